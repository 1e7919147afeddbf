"""The kinds of Relay expression."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import relay
from ...dialects.dtypes import canonical_dtype
from ...dialects.relay import UNKNOWN, Operator
from ...dialects.relay.attributes import decode, encode
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp, VarOp
from ...dialects.relay.spellings import COMPOSED
from ...dialects.text import error_at
from ...passes.patterns.subjects import full_op_name, plain_value
from ...passes.relay.gather import gather_function, variable_name
from ...passes.relay.scatter import scatter_function
from ...runtime import ndarray
from ...runtime.callers import as_dict, as_list, misuse, require_name, unexpected
from ..handles.expression import Global
from .construction import (
    call_op,
    constant_array,
    constant_op,
    item_op,
    operator_named,
    operator_op,
    unwrap,
)
from .handle import Expr, Operand, wrap
from .ty import Dimension, TensorType, Type, type_attr, wrap_type

__all__ = [
    "Call",
    "Constant",
    "Expr",
    "Function",
    "GlobalVar",
    "If",
    "Let",
    "Op",
    "Tuple",
    "TupleGetItem",
    "Var",
    "const",
    "var",
]


class Var(Expr):
    """A local variable, to be bound by a function or a `Let`."""

    _op_types = (VarOp,)

    def __init__(self, name_hint: str, type_annotation: Type | str | None = None) -> None:
        annotation = None if type_annotation is None else type_attr(type_annotation)
        self._build(VarOp(str(name_hint), annotation))

    @property
    def name_hint(self) -> str:
        return variable_name(self.ssa)

    @property
    def type_annotation(self) -> Type | None:
        owner = self.ssa.owner
        annotation = owner.annotation if isinstance(owner, VarOp) else self.ssa.type
        return None if annotation is None else wrap_type(annotation)

    def __repr__(self) -> str:
        typed = "" if self.type_annotation is None else f", ty={self.type_annotation!r}"
        return f"Var({self.name_hint}{typed})"


class GlobalVar(Global, Expr):
    """The name of a function in a module. Those of one name are equal."""

    _op_types = (relay.GlobalOp,)

    def __init__(self, name_hint: str) -> None:
        self._build(relay.GlobalOp(str(name_hint)))

    def __repr__(self) -> str:
        return f"GlobalVar({self.name_hint})"


class Constant(Expr):
    """A constant tensor, with the dtype of `data`. A writable array is copied."""

    _op_types = (relay.ConstantOp,)

    def __init__(self, data: ndarray.NDArray | np.ndarray) -> None:
        self._build(constant_op(data))

    @property
    def data(self) -> ndarray.NDArray:
        return ndarray.array(self._owner(relay.ConstantOp).array)

    def __repr__(self) -> str:
        return f"Constant({self._owner(relay.ConstantOp).array})"


class Op:
    """The callee of an operator. Its `name` is as Relay or as Relax spells it."""

    def __init__(self, ir_name: str, name: str | None = None) -> None:
        self.ir_name = ir_name
        self.name = name or ir_name.removeprefix("relay.")

    @staticmethod
    def get(name: str) -> Op:
        """The operator called `nn.conv2d`, `relax.permute_dims` or `relax.call_tir`."""
        require_name(name, "an operator")
        if name.startswith("relax.") and name.removeprefix("relax.") in COMPOSED:
            return Op(name, name)
        if name.startswith("relax."):
            return Op(full_op_name(name), name)
        return Op(operator_named(name).name)

    def same_as(self, other: object) -> bool:
        return self == other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Op) and self.ir_name == other.ir_name

    def __hash__(self) -> int:
        return hash(self.ir_name)

    def __repr__(self) -> str:
        return f"Op({self.name})"


class Attrs(SimpleNamespace):
    """The attributes of a call or a function, by `attrs.name` or `attrs["name"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def keys(self) -> Iterable[str]:
        return vars(self).keys()

    def items(self) -> Iterable[tuple[str, Any]]:
        return vars(self).items()

    def get(self, name: str, default: object = None) -> Any:
        return vars(self).get(name, default)


def attrs_for(callee: Op | Expr, attrs: Attrs | None) -> Attrs | None:
    """What a call keeps of its attributes when it gets another callee: all that this can take."""
    if attrs is None or not isinstance(callee, Op):
        return attrs
    kind = relay.find_operator(callee.ir_name)
    names = ("inplace_indices",) if kind is None else kind.attribute_defs
    return Attrs(**{name: value for name, value in attrs.items() if name in names})


def encoded(attrs: Mapping[str, object] | Attrs | None) -> dict[str, Attribute]:
    """The attributes that a user gives a function or a call, as the IR holds them."""
    return {str(key): encode(plain_value(it)) for key, it in as_dict(attrs, "attributes").items()}


def make_node(type_key: str, **fields: object) -> Attrs:
    """A set of attributes. No other kind of node is made by name."""
    if not type_key.endswith("Attrs"):
        raise misuse(f"cannot make a '{type_key}' by name", "call its class")
    return Attrs(**fields)


class Call(Expr):
    """A call of an operator, a global function or a function value."""

    _op_types = (Operator, relay.CallOp, relay.ApplyOp)

    def __init__(
        self,
        op: Op | Expr,
        args: Sequence[Operand],
        attrs: Mapping[str, object] | Attrs | None = None,
        type_args: object = None,
        span: object = None,
    ) -> None:
        """Types are inferred and the caller's line is recorded, so the last two are not read."""
        operands = as_list(args, "arguments")
        if isinstance(op, Op):
            kind = operator_named(op.ir_name)
            if kind.is_variadic and len(operands) == 1 and isinstance(operands[0], Tuple):
                operands = operands[0].fields
            self._build(operator_op(kind, operands, as_dict(attrs, "attributes")))
        elif isinstance(op, str):
            raise unexpected(op, "an operator or a function", f"use Op.get({op!r})")
        else:
            self._build(call := call_op(op, operands))
            call.attributes |= encoded(attrs)

    @property
    def op(self) -> Op | Expr:
        call = self._owner(Operation)
        if isinstance(call, Operator):
            return Op(call.name)
        if isinstance(call, relay.CallOp):
            return GlobalVar(call.callee_name)
        return wrap(call.operands[0])

    @property
    def args(self) -> list[Expr]:
        call = self._owner(Operation)
        return list(map(wrap, call.args if isinstance(call, relay.ApplyOp) else call.operands))

    @property
    def attrs(self) -> Attrs | None:
        if isinstance(call := self._owner(Operation), Operator):
            return Attrs(**call.attrs)
        return (
            Attrs(**{key: decode(it) for key, it in call.attributes.items()})
            if call.attributes
            else None
        )

    type_args: ClassVar = ()


class Tuple(Expr):
    """A tuple of expressions."""

    _op_types = (relay.TupleOp,)

    def __init__(self, fields: Iterable[Expr]) -> None:
        self._build(relay.TupleOp([unwrap(field) for field in as_list(fields, "fields")]))

    @property
    def fields(self) -> list[Expr]:
        return list(map(wrap, self._owner(relay.TupleOp).fields))

    def __getitem__(self, index: int) -> Expr:
        return self.fields[index]


class TupleGetItem(Expr):
    """One field of a tuple."""

    _op_types = (relay.ItemOp,)

    def __init__(self, tuple_value: Expr, index: int) -> None:
        self._build(item_op(tuple_value, index))

    @property
    def tuple_value(self) -> Expr:
        return wrap(self._owner(relay.ItemOp).source)

    @property
    def index(self) -> int:
        return self._owner(relay.ItemOp).index


class If(Expr):
    """A choice by a scalar bool. Only the branch taken is computed."""

    _op_types = (IfExprOp,)

    def __init__(self, cond: Expr, true_branch: Expr, false_branch: Expr) -> None:
        self._build(IfExprOp(unwrap(cond), unwrap(true_branch), unwrap(false_branch)))

    @property
    def cond(self) -> Expr:
        return wrap(self._owner(IfExprOp).condition)

    @property
    def true_branch(self) -> Expr:
        return wrap(self._owner(IfExprOp).then)

    @property
    def false_branch(self) -> Expr:
        return wrap(self._owner(IfExprOp).otherwise)


class Let(Expr):
    """Binds `variable` to `value` in `body`, and in `value` too if that is a function."""

    _op_types = (LetExprOp,)

    def __init__(self, variable: Var, value: Expr, body: Expr) -> None:
        self._build(LetExprOp(_variable(variable), unwrap(value), unwrap(body)))

    @property
    def var(self) -> Expr:
        return wrap(self._owner(LetExprOp).var)

    @property
    def value(self) -> Expr:
        return wrap(self._owner(LetExprOp).value)

    @property
    def body(self) -> Expr:
        return wrap(self._owner(LetExprOp).body)


def _variable(var: Expr) -> SSAValue:
    if not isinstance(unwrap(var).owner, VarOp):
        raise misuse(f"only a variable can be bound, not a {type(var).__name__}")
    return var.ssa


class Function(Expr):
    """A function. It is global once it is put in a module, and is otherwise a closure."""

    _op_types = (FnExprOp,)

    def __init__(
        self,
        params: Iterable[Expr],
        body: Expr,
        ret_type: Type | None = None,
        type_params: Sequence[object] | None = None,
        attrs: Mapping[str, object] | Attrs | None = None,
    ) -> None:
        if type_params:
            note = "leave the parameters untyped: the first call gives them their types"
            raise misuse("a function cannot have type parameters", note)
        variables = [_variable(param) for param in as_list(params, "parameters")]
        op = FnExprOp(variables, unwrap(body), type_attr(ret_type))
        op.attributes |= encoded(attrs)
        self._build(op)
        if len(set(variables)) < len(variables):
            raise error_at(op, "a variable is listed twice among the function's parameters")

    @property
    def params(self) -> list[Expr]:
        return list(map(wrap, self._owner(FnExprOp).params))

    @property
    def body(self) -> Expr:
        return wrap(self._owner(FnExprOp).body)

    @property
    def ret_type(self) -> Type | None:
        result = self._owner(FnExprOp).result_type
        return None if result == UNKNOWN else wrap_type(result)

    @property
    def type_params(self) -> list[object]:
        return []

    @property
    def attrs(self) -> Attrs:
        return Attrs(**{key: decode(it) for key, it in self._owner(FnExprOp).attributes.items()})

    def with_attr(self, key: str | Mapping[str, object], value: object = None) -> Function:
        """A function like this one, with one more attribute or several."""
        added = {key: value} if isinstance(key, str) else as_dict(key, "attributes")
        op = self._owner(FnExprOp).clone()
        op.attributes |= encoded(added)
        return self.of(op.result)

    @classmethod
    def from_op(cls, op: relay.FunctionOp) -> Self:
        """The expression for a function in a module. It is a copy, which passes leave alone."""
        return cls.of(scatter_function(op).result)

    def to_op(self, name: str) -> relay.FuncOp:
        """A new global function called `name`."""
        return gather_function(self._owner(FnExprOp), name)


def var(
    name_hint: str,
    type_annotation: Type | str | None = None,
    shape: Iterable[Dimension] | None = None,
    dtype: DTypeLike | None = None,
) -> Var:
    """A variable, typed by an annotation, by a dtype's name (a scalar), or by shape and dtype."""
    if type_annotation is not None and shape is not None:
        raise misuse("give a type or a shape, not both")
    if shape is not None:
        type_annotation = TensorType(shape, dtype or "float32")
    elif type_annotation is None and dtype is not None:
        type_annotation = wrap_type(relay.tensor_type(None, canonical_dtype(dtype)))
    return Var(name_hint, type_annotation)


def const(value: ArrayLike | ndarray.NDArray, dtype: DTypeLike | None = None) -> Constant:
    """A constant. Python's numbers default to float32 and int32, and arrays keep their dtype."""
    return Constant(constant_array(value, dtype))
