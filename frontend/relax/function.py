"""Relax's functions, and the blocks and bindings that their bodies are made of.

Bindings, blocks and sequences are records. A function is built from them, and shows its op as them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import dataflow, relay
from ...dialects.relay.attributes import decode
from ...dialects.text import locate_at_caller, verify
from ...passes.graph.dce import erase_dead_ops
from ...passes.patterns import subjects
from ...passes.relay.sizes import symbols_bound_by
from ...runtime.callers import as_list, misuse, unexpected
from ..handles.script_function import GLOBAL_SYMBOL, ScriptFunction
from ..relay.expr import Attrs, encoded
from .emitter import Emitter, check_annotation, make_if, returned_type
from .expr import (
    DataflowVar,
    Expr,
    StructInfo,
    TypeLike,
    Var,
    as_value,
    type_attr,
    wrap,
    wrap_subject,
    wrap_type,
    wrap_variable,
)

__all__ = ["BindingBlock", "DataflowBlock", "Function", "If", "MatchCast", "SeqExpr", "VarBinding"]

OpT = TypeVar("OpT", bound=Operation)


@dataclass(frozen=True, repr=False)
class VarBinding:
    """`var = value`."""

    var: Var
    value: Expr

    def __repr__(self) -> str:
        return f"{self.var} = {self.value}"


@dataclass(frozen=True, repr=False)
class MatchCast:
    """`var = R.match_cast(value, struct_info)`."""

    var: Var
    value: Expr
    struct_info: TypeLike

    def __repr__(self) -> str:
        return f"{self.var} = R.match_cast({self.value}, {self.struct_info})"


Binding = VarBinding | MatchCast


class BindingBlock:
    """Bindings that run in order."""

    def __init__(self, bindings: Iterable[Binding]) -> None:
        self.bindings = as_list(bindings, "bindings")

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.bindings))


class DataflowBlock(BindingBlock):
    """Pure bindings. Those of a `DataflowVar` are not visible after the block."""

    op: dataflow.BlockOp | None = None
    """The op that this shows, if it comes from a function."""


@dataclass(frozen=True)
class SeqExpr:
    """Blocks of bindings, and then a result."""

    blocks: Sequence[BindingBlock]
    body: Expr
    checks: Sequence[tuple[SSAValue | None, dataflow.AssertOp]] = ()
    """The assertions on sizes, each with the last value before it that binds any."""


def _binding(op: Operation) -> Binding:
    var = wrap_variable(op.results[0])
    if isinstance(op, dataflow.MatchCastOp):
        return MatchCast(var, wrap(op.value), wrap_type(op.result.type))
    return VarBinding(var, wrap(op.value) if isinstance(op, relay.LetOp) else wrap(var.ssa, True))


def _is_binding(op: Operation) -> bool:
    is_inline = isinstance(op, subjects.LITERALS) and relay.result_name(op.result) is None
    return len(op.results) == 1 and not is_inline


def sequence_of(body: Block) -> SeqExpr:
    """A view of the body of a function or of a branch."""
    blocks: list[BindingBlock] = []
    for op in body.ops:
        if isinstance(op, dataflow.BlockOp):
            blocks.append(block := DataflowBlock(map(_binding, filter(_is_binding, op.block.ops))))
            block.op = op
        elif _is_binding(op):
            if not blocks or isinstance(blocks[-1], DataflowBlock):
                blocks.append(BindingBlock([]))
            blocks[-1].bindings.append(_binding(op))
    assert body.last_op is not None
    return SeqExpr(blocks, wrap(subjects.inside_block(body.last_op.operands[0])), _checks(body))


def _checks(body: Block) -> list[tuple[SSAValue | None, dataflow.AssertOp]]:
    checks: list[tuple[SSAValue | None, dataflow.AssertOp]] = []
    binder = None
    for outer in body.ops:
        for op in outer.block.ops if isinstance(outer, dataflow.BlockOp) else [outer]:
            if isinstance(op, dataflow.AssertOp):
                checks.append((binder, op))
            elif symbols_bound_by(op):
                binder = op.results[0]
    return checks


def emit_binding(emitter: Emitter, binding: Binding) -> SSAValue:
    """Bind a record's value, and have its variable stand for that."""
    if not isinstance(binding, Binding):
        raise unexpected(binding, "a VarBinding or a MatchCast")
    var, value = binding.var, as_value(binding.value)
    if not isinstance(var, Var):
        raise unexpected(var, "a Var to bind")
    if isinstance(binding, MatchCast):
        cast = locate_at_caller(dataflow.MatchCastOp(value, type_attr(binding.struct_info)))
        bound = emitter.name(emitter.emit(cast), var.name_hint)
    elif isinstance(binding.value, Var):
        bound = emitter.value(value)
        check_annotation(var.name_hint, var.ssa.type, bound.type)
    else:
        assert isinstance(value.owner, Operation)
        bound = emitter.name(emitter.emit(value.owner), var.name_hint, var.ssa.type)
    emitter.bind(var.ssa, bound)
    if emitter.in_dataflow and not isinstance(var, DataflowVar):
        emitter.output(bound)
    return bound


def _emit_body(emitter: Emitter, body: Expr | SeqExpr) -> SSAValue:
    if not isinstance(body, SeqExpr):
        return emitter.value(as_value(body))
    waiting = list(body.checks)

    def check_after(value: SSAValue | None) -> None:
        for pair in [it for it in waiting if it[0] is value]:
            emitter.append_copy(pair[1])
            waiting.remove(pair)

    check_after(None)
    for block in as_list(body.blocks, "blocks"):
        if not isinstance(block, BindingBlock):
            raise unexpected(block, "a BindingBlock or a DataflowBlock")
        if isinstance(block, DataflowBlock):
            locate_at_caller(emitter.begin_dataflow())
        for binding in block.bindings:
            emit_binding(emitter, binding)
            check_after(binding.var.ssa)
        if isinstance(block, DataflowBlock):
            emitter.end_dataflow()
    for _, assertion in waiting:
        emitter.append_copy(assertion)
    return _emit_body(emitter, body.body)


def with_local_body(op: relay.FnOp, body: Expr | SeqExpr) -> Expr:
    """A local function like `op`, with a body that is written in terms of its variables."""
    emitter = Emitter(block := Block(arg_types=op.block.arg_types))
    emitter.free = lambda value: value
    for old, new in zip(op.block.args, block.args, strict=True):
        emitter.bind(old, new)
        new.name_hint = old.name_hint
    block.add_op(relay.ReturnOp(_emit_body(emitter, body)))
    function = relay.FnOp(Region(block), op.names, op.result_type, impure=bool(op.impure))
    function.attributes, function.location = dict(op.attributes), op.location
    return Expr.of(function.result)


class If(Expr):
    """A choice by a scalar bool. Only the branch taken runs."""

    _op_types = (relay.IfOp,)

    def __init__(
        self, cond: Expr, true_branch: Expr | SeqExpr, false_branch: Expr | SeqExpr
    ) -> None:
        blocks = Block(), Block()
        for block, branch in zip(blocks, (true_branch, false_branch), strict=True):
            emitter = Emitter(block)
            emitter.free = lambda value: value  # Whoever binds the `if` binds what it captures.
            block.add_op(relay.YieldOp(_emit_body(emitter, branch)))
        self._build(make_if(as_value(cond), *blocks))

    @property
    def cond(self) -> Expr:
        return wrap(self._owner(relay.IfOp).condition)

    @property
    def true_branch(self) -> SeqExpr:
        return sequence_of(self._owner(relay.IfOp).then_region.block)

    @property
    def false_branch(self) -> SeqExpr:
        return sequence_of(self._owner(relay.IfOp).else_region.block)


def bind_parameters(emitter: Emitter, params: Iterable[Var]) -> list[str]:
    """Give the emitter's block an argument for each variable, and return their names."""
    params = as_list(params, "parameters")
    for param in params:
        if not isinstance(param, Var):
            raise misuse(f"a parameter must be a Var, not {param!r}")
        emitter.add_parameter(param.ssa, param.name_hint)
    if len(set(params)) < len(params):
        raise misuse("a variable is listed twice among the parameters")
    return [param.name_hint for param in params]


def set_attributes(op: relay.FunctionOp, attrs: Mapping[str, object] | Attrs | None) -> None:
    """Annotate a function. A `global_symbol` that is just its name is not recorded twice."""
    op.attributes |= encoded(attrs)
    if op.attributes.get(GLOBAL_SYMBOL) == op.properties.get("sym_name"):
        op.attributes.pop(GLOBAL_SYMBOL, None)


class Function(ScriptFunction[dataflow.FuncOp]):
    """A Relax function. `op` is its `dataflow.func`, which no method changes."""

    _annotate = staticmethod(set_attributes)

    def __init__(
        self,
        params: Iterable[Var],
        body: Expr | SeqExpr,
        ret_struct_info: TypeLike = None,
        is_pure: bool = True,
        attrs: Mapping[str, object] | Attrs | None = None,
    ) -> None:
        emitter = Emitter(block := Block())
        names = bind_parameters(emitter, params)
        block.add_op(locate_at_caller(relay.ReturnOp(_emit_body(emitter, body))))
        result = returned_type(block, type_attr(ret_struct_info))
        self.op = dataflow.FuncOp("main", Region(block), names, result, impure=not is_pure)
        set_attributes(locate_at_caller(self.op), attrs)
        verify(self.op)

    @property
    def params(self) -> list[Var]:
        return list(map(wrap_variable, self.op.params))

    @property
    def body(self) -> SeqExpr:
        return sequence_of(self.op.block)

    @property
    def ret_struct_info(self) -> StructInfo:
        return wrap_type(self.op.result_type)

    @property
    def struct_info(self) -> StructInfo:
        return wrap_type(self.op.function_type)

    @property
    def is_pure(self) -> bool:
        return self.op.impure is None

    @property
    def attrs(self) -> Attrs:
        public = {} if self.op.is_private else {GLOBAL_SYMBOL: self.op.sym_name.data}
        return Attrs(**public | {key: decode(it) for key, it in self.op.attributes.items()})

    def same_as(self, other: object) -> bool:
        return self == other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and self.op is other.op

    def __hash__(self) -> int:
        return hash(self.op)


def get_var2val(func: Function) -> dict[Var, Expr]:
    """The expression that each variable of a function is bound to."""
    if not isinstance(func, Function):
        raise unexpected(func, "a Relax function")
    ops = (op for op in func.op.walk() if _is_binding(op) and not isinstance(op, dataflow.BlockOp))
    return {binding.var: binding.value for binding in map(_binding, ops)}


def remove_all_unused(func: Function) -> Function:
    """A function like `func`, without the pure bindings that nothing uses."""
    if not isinstance(func, Function):
        raise unexpected(func, "a Relax function")
    return subjects.edit_copy(func, lambda op, _: erase_dead_ops(op.regions[0].block))


@wrap_subject.register
def _(op: dataflow.FuncOp, expand: bool) -> Function:
    return Function.from_op(op)


@subjects.unwrap.register
def _(handle: Function) -> tuple[subjects.Subject, subjects.Wrap]:
    return handle.op, wrap_subject


@subjects.unwrap.register
def _(handle: DataflowBlock) -> tuple[subjects.Subject, subjects.Wrap]:
    if handle.op is None:
        raise misuse("this block is not part of a function", "take it from function.body.blocks")
    return handle.op, wrap_subject


def _copy_in_order(op: OpT, copies: dict[SSAValue, SSAValue]) -> OpT:
    """A clone in one pass, where xDSL needs two: in a graph, each use follows its definition."""
    if op.regions and any(len(region.blocks) != 1 for region in op.regions):
        return op.clone(copies)
    new = op.clone_without_regions(copies)
    for region, into in zip(op.regions, new.regions, strict=True):
        into.add_block(block := Block())
        for argument in region.block.args:
            copies[argument] = block.insert_arg(argument.type, argument.index, argument.location)
            copies[argument].name_hint = argument.name_hint
        for inner in region.block.ops:
            block.add_op(_copy_in_order(inner, copies))
    return new


@subjects.edit_copy.register
def _(handle: Function, edit: Callable[[Operation, subjects.Wrap], object]) -> Function:
    op = _copy_in_order(handle.op, {})
    edit(op, wrap_subject)
    return Function.from_op(op)
