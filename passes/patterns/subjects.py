"""What patterns are matched against, and how they read it off the IR.

A subject is usually an SSA value. It may also be an op without a result, such as a global
function, or a part of a call that Relax spells as an expression and the IR keeps in the op.
"""

from __future__ import annotations

import difflib
import enum
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import Commutative

from ...dialects import dataflow, relay
from ...dialects.relay.attributes import decode
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp, VarOp
from ...dialects.relay.spellings import COMPOSED, RELAX_NAMES, spelling_of
from ...dialects.relay.types import as_shape
from ...dialects.symbolic import Expr
from ...runtime.callers import misuse


@dataclass(frozen=True)
class OpName:
    """The callee of an op: the kind of op that it is."""

    name: str
    kind: type[Operation]


@dataclass(frozen=True)
class GlobalName:
    """A callee that is a function of the module."""

    name: str


@dataclass(frozen=True)
class ExternName:
    """A callee that the host registers."""

    name: str


@dataclass(frozen=True)
class Fields:
    """Operands that Relay and Relax pass as one tuple."""

    values: tuple[SSAValue, ...]


@dataclass(frozen=True)
class Sizes:
    """A shape that an op holds: that of a `reshape`, or the `tir_vars` of a call."""

    dims: relay.Shape


@dataclass(frozen=True)
class Setting:
    """An attribute that Relax passes as an argument: a number, or a tuple of them."""

    value: Any


Subject = SSAValue | Operation | OpName | GlobalName | ExternName | Fields | Sizes | Setting

MISSING = object()
"""The value of an attribute that a subject does not have."""

LOCAL = "dataflow.local"
"""The attribute that makes a detached variable a DataflowVar."""

LITERALS = (relay.ConstantOp, relay.GlobalOp, dataflow.ShapeOp, dataflow.ExternOp)
"""The ops that Relax writes in place, without binding them to a variable."""

NOT_CALLS = (
    *LITERALS, VarOp, LetExprOp, IfExprOp, FnExprOp,
    relay.TupleOp, relay.ItemOp, relay.LetOp, relay.IfOp, relay.FunctionOp, dataflow.BlockOp,
)  # fmt: skip
"""The ops that a call pattern matches only by name, as the languages do not see them as calls."""

_SHAPES = ("shape", "newshape", "size")
"""The attributes that Relax passes as shapes."""

RELAX_CALLS = {
    "relax.call_tir": dataflow.CallTirOp.name,
    "relax.call_tir_inplace": dataflow.CallTirOp.name,
    "relax.call_dps_packed": dataflow.CallDpsPackedOp.name,
}
"""The op behind each call to which Relax passes its callee and a tuple."""

_OWN_PREFIXES = ("relay", "relax", "dataflow", "nn", "image")


def full_op_name(name: str) -> str:
    """The name in the IR of the op called `add`, `relax.add`, `relay.add` or `arith.addi`."""
    if not isinstance(name, str):
        raise misuse(f"an op is named by a string, not by {name!r}")
    if (operator := relay.find_operator(name)) is not None:
        return operator.name
    if (short := name.removeprefix("relax.")) in RELAX_NAMES:
        return RELAX_NAMES[short]
    if short in COMPOSED:
        raise misuse(f"'{name}' is not one operator here", f"it is built as {COMPOSED[short]}")
    known = [op.name for dialect in (relay.Relay, dataflow.Dataflow) for op in dialect.operations]
    if name in known or ("." in name and name.partition(".")[0] not in _OWN_PREFIXES):
        return name
    near = difflib.get_close_matches(short, [*relay.OPERATORS, *RELAX_NAMES, *known], 1)
    notes = [f"did you mean '{it}'?" for it in near]
    raise misuse(f"there is no operator '{name}'", *notes)


def spellings(op: Operation) -> Iterator[tuple[Subject, Sequence[Subject]]]:
    """Each way to read `op` as a callee and arguments, starting with the one in the IR."""
    operands = tuple(op.operands)
    callee = OpName(op.name, type(op))
    yield callee, operands
    if len(operands) == 2 and _commutes(type(op)) and operands[0] is not operands[1]:
        yield callee, operands[::-1]
    if isinstance(op, relay.Operator):
        if op.operand_defs and op.operand_defs[0].kind is op.operand_defs[0].VAR_POSITIONAL:
            yield callee, [Fields(operands)]
    elif isinstance(op, dataflow.CallTirOp):
        sizes = [Sizes(op.tir_vars)] if op.tir_vars else []
        args = [GlobalName(op.callee_name), Fields(operands), *sizes]
        name = "relax.call_tir" if op.updating is None else "relax.call_tir_inplace"
        yield OpName(name, type(op)), args
    elif isinstance(op, dataflow.CallDpsPackedOp):
        args = [ExternName(op.callee_name), Fields(operands)]
        yield OpName("relax.call_dps_packed", type(op)), args
    elif isinstance(op, dataflow.CallPackedOp):
        yield ExternName(op.callee_name), operands
    elif isinstance(op, relay.CallOp):
        yield GlobalName(op.callee_name), operands
    elif isinstance(op, relay.ApplyOp):
        yield op.function, tuple(op.args)


def relax_spellings(op: Operation) -> Iterator[tuple[Subject, Sequence[Subject]]]:
    """The further ways to read an operator whose attributes are arguments in Relax."""
    if not isinstance(op, relay.Operator) or not (names := spelling_of(op.short_name).arguments):
        return
    callee = OpName(op.name, type(op))
    args = [_relax_argument(op, name) for name in names.split()]
    yield callee, args
    if names.endswith("strides") and "strides" not in op.properties:
        yield callee, args[:-1]


def _relax_argument(op: relay.Operator, name: str) -> Subject:
    if name not in op.attribute_defs:
        given = dict(zip((it.name for it in op.operand_defs), op.operands, strict=False))
        return given.get(name, Setting(0))  # Only the value to pad with may be absent.
    value = getattr(op, name)
    if name in _SHAPES:
        # The result's shape has a size for each -1 that was written.
        shape = relay.shape_of(op.result.type) if name == "newshape" else None
        return Sizes(as_shape(value) if shape is None or relay.ANY in shape else shape)
    if value is None and name in ("axes", "strides"):
        count = len(op.attrs["begin"])
        value = tuple(range(count)) if name == "axes" else (1,) * count
    return Setting(plain_value(value))


@functools.cache
def _commutes(kind: type[Operation]) -> bool:
    return kind.has_trait(Commutative)


def arguments(op: Operation) -> Sequence[SSAValue]:
    """The operands of `op` that an edge's index counts: all but a callee."""
    return op.args if isinstance(op, relay.ApplyOp) else op.operands


def inside_block(value: SSAValue) -> SSAValue:
    """The value that a dataflow block yields as `value`. Any other value stands for itself."""
    # Here and on other hot paths, `type` is tested because xDSL's classes make `isinstance` slow.
    while type(value) is OpResult and type(value.op) is dataflow.BlockOp:
        value = value.op.output.values[value.index]
    return value


def variable_name(value: SSAValue) -> str | None:
    """The name, perhaps empty, of a parameter, a `let` or a Relax binding. Else None."""
    if isinstance(value, BlockArgument):
        function = value.block.parent_op()
        if isinstance(function, relay.FunctionOp) and value.index < len(function.param_names):
            return function.param_names.data[value.index].data
        return value.name_hint or ""
    if not isinstance(value, OpResult):
        return None
    if isinstance(value.op, VarOp | relay.LetOp):
        return value.op.var_name.data
    if isinstance(value.op, LITERALS):
        return None
    scope = value.op.parent_op()
    while scope is not None and not isinstance(scope, dataflow.BlockOp | dataflow.FuncOp):
        scope = scope.parent_op()
    return None if scope is None else relay.result_name(value) or ""


def is_local(value: SSAValue) -> bool:
    """Whether `value` is a DataflowVar: bound in a dataflow block, and not among its outputs."""
    if type(value) is not OpResult:
        return False
    if type(value.op) is VarOp:
        return LOCAL in value.op.attributes
    is_output = any(type(use.operation) is dataflow.OutputOp for use in value.uses)
    return isinstance(value.op.parent_op(), dataflow.BlockOp) and not is_output


def attribute_of(owner: Operation | OpName, name: str) -> Any:
    """An attribute or property as a Python value, or `MISSING`."""
    kind = owner.kind if isinstance(owner, OpName) else type(owner)
    if issubclass(kind, relay.Operator) and name == "TOpPattern":
        return int(kind.fusion)
    if isinstance(owner, OpName):
        return MISSING
    if isinstance(owner, relay.Operator):
        spelling = spelling_of(owner.short_name)
        if name in spelling.opposites:
            return not getattr(owner, spelling.opposites[name])
        if (own := spelling.keywords.get(name, name)) in owner.attribute_defs:
            return getattr(owner, own)
    attr = owner.get_attr_or_prop(name)
    if attr is None and name == "global_symbol" and isinstance(owner, relay.GlobalFunctionOp):
        return MISSING if owner.is_private else owner.sym_name.data
    if isinstance(attr, SymbolRefAttr):
        return attr.root_reference.data
    return MISSING if attr is None else decode(attr)


def plain_value(value: object) -> Any:
    """An attribute's value in the form in which it is read off an op."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, enum.IntEnum):
        return int(value)
    if isinstance(size := getattr(value, "symbolic", value), Expr):
        return size if size.constant is None else size.constant
    if isinstance(value, list | tuple):
        return tuple(map(plain_value, value))
    return decode(value) if isinstance(value, Attribute) else value


def describe_subject(subject: Subject) -> str:
    """A short phrase for messages, such as `relay.add (%sum)`."""
    match subject:
        case OpResult(op=VarOp()) | BlockArgument():
            return f"the variable %{variable_name(subject) or '?'}"
        case OpResult():
            name = relay.result_name(subject)
            return describe_subject(subject.op) + (f" (%{name})" if name else "")
        case Operation():
            names = (attribute_of(subject, key) for key in ("callee", "symbol", "sym_name"))
            return " ".join([subject.name, *(f"'{it}'" for it in names if isinstance(it, str))])
        case OpName():
            return subject.name
        case GlobalName() | ExternName():
            return f"'{subject.name}'"
        case Fields():
            return f"a tuple of {len(subject.values)}"
        case Sizes():
            return f"the sizes {list(subject.dims)}"
        case Setting():
            return f"the attribute value {subject.value}"
    return "an erased value"


Wrap = Callable[[Subject, bool], Any]
"""Makes a handle on a subject. The flag asks for the expression rather than its variable."""


def no_handle(subject: Subject, _: bool) -> Subject:
    return subject


@functools.singledispatch
def unwrap(handle: object) -> tuple[Subject, Wrap]:
    """What a handle stands for, and how to make more of its kind. Front ends register theirs."""
    subject = getattr(handle, "ssa", handle)
    if isinstance(subject, Operation) and len(subject.results) == 1:
        subject = subject.results[0]
    if not isinstance(subject, Subject):
        raise misuse(f"expected an expression or a value, not {type(handle).__name__}")
    return subject, no_handle


@functools.singledispatch
def edit_copy(handle: object, edit: Callable[[Operation, Wrap], object]) -> Any:
    """A handle on a copy that `edit` has changed. Front ends register their kinds of handle."""
    raise misuse(f"expected a function or an expression, not {type(handle).__name__}")
