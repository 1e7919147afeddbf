"""Classes that walk or rebuild a Relax function, with a method for each kind of part."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from xdsl.ir import Operation, OpResult

from ...dialects import relay
from ...dialects.relay.relations import contradicts, refine
from ...passes.patterns.replacement import inputs_of
from ...passes.patterns.subjects import inside_block
from ...runtime.callers import misuse, unexpected
from ..relax.calls import is_format
from ..relax.expr import (
    Call,
    Constant,
    DataflowVar,
    Expr,
    ExternFunc,
    GlobalVar,
    PrimValue,
    ShapeExpr,
    StructInfo,
    Tuple,
    TupleGetItem,
    Var,
    wrap_variable,
)
from ..relax.function import (
    Binding,
    BindingBlock,
    DataflowBlock,
    Function,
    If,
    MatchCast,
    SeqExpr,
    VarBinding,
    sequence_of,
    with_local_body,
)
from ..relay.expr import GlobalVar as RelayGlobalVar
from ..relay.expr import Op, attrs_for
from .block_builder import BlockBuilder
from .module import IRModule

ClassT = TypeVar("ClassT", bound=type)

_METHODS: dict[type, str] = {
    Call: "visit_call_",
    Constant: "visit_constant_",
    DataflowVar: "visit_dataflow_var_",
    Expr: "visit_local_function_",
    ExternFunc: "visit_extern_func_",
    Function: "visit_function_",
    GlobalVar: "visit_global_var_",
    If: "visit_if_",
    Op: "visit_op_",
    PrimValue: "visit_prim_value_",
    RelayGlobalVar: "visit_global_var_",
    SeqExpr: "visit_seq_expr_",
    ShapeExpr: "visit_shape_expr_",
    Tuple: "visit_tuple_",
    TupleGetItem: "visit_tuple_getitem_",
    Var: "visit_var_",
}


def visitor(cls: ClassT) -> ClassT:
    """Mark a subclass of `PyExprVisitor` or of `PyExprMutator`, which works without it too."""
    if _Functor not in getattr(cls, "__mro__", ()):
        raise unexpected(cls, "a subclass of PyExprVisitor or PyExprMutator")
    return cls


mutator = visitor


def _method_of(expr: object) -> str:
    if type(expr) not in _METHODS:
        raise unexpected(expr, "a Relax expression or function")
    return _METHODS[type(expr)]


def _parts(expr: object) -> list[Any]:
    """The expressions that one without bindings is made of."""
    match expr:
        case Call():
            return [expr.op, *expr.args]
        case Tuple():
            return expr.fields
        case TupleGetItem():
            return [expr.tuple_value]
        case If():
            return [expr.cond, expr.true_branch, expr.false_branch]
    return []


class _Functor:
    """Chooses the method for each kind of part."""

    def _dispatch(self, method: str, part: object) -> Any:
        return getattr(self, method)(part)

    def visit_expr(self, expr: object) -> Any:
        return self._dispatch(_method_of(expr), expr)

    def _visit_parts(self, op: object) -> list[Any]:
        return [it if is_format(op, it) else self.visit_expr(it) for it in _parts(op)]

    def visit_binding(self, binding: Binding) -> None:
        is_cast = isinstance(binding, MatchCast)
        self._dispatch("visit_match_cast_" if is_cast else "visit_var_binding_", binding)

    def visit_binding_block(self, block: BindingBlock) -> Any:
        is_pure = isinstance(block, DataflowBlock)
        return self._dispatch("visit_dataflow_block_" if is_pure else "visit_binding_block_", block)

    def visit_var_def(self, var: Var) -> Any:
        is_local = isinstance(var, DataflowVar)
        return self._dispatch("visit_dataflow_var_def_" if is_local else "visit_var_def_", var)


class PyExprVisitor(_Functor):
    """Each method visits what its part is made of."""

    def _descend(self, op: object) -> None:
        self._visit_parts(op)

    visit_call_ = visit_tuple_ = visit_tuple_getitem_ = visit_if_ = _descend
    visit_constant_ = visit_prim_value_ = visit_shape_expr_ = visit_op_ = _descend
    visit_var_ = visit_global_var_ = visit_extern_func_ = visit_var_def_ = _descend

    def visit_dataflow_var_(self, op: DataflowVar) -> None:
        self.visit_var_(op)

    def visit_dataflow_var_def_(self, var: DataflowVar) -> None:
        self.visit_var_def_(var)

    def visit_function_(self, op: Function) -> None:
        for param in op.params:
            self.visit_var_def(param)
        self.visit_expr(op.body)

    def visit_local_function_(self, op: Expr) -> None:
        function = op._owner(relay.FnOp)
        for param in function.params:
            self.visit_var_def(wrap_variable(param))
        self.visit_expr(sequence_of(function.block))

    def visit_seq_expr_(self, op: SeqExpr) -> None:
        for block in op.blocks:
            self.visit_binding_block(block)
        self.visit_expr(op.body)

    def visit_binding_block_(self, block: BindingBlock) -> None:
        for binding in block.bindings:
            self.visit_binding(binding)

    def visit_var_binding_(self, binding: Binding) -> None:
        self.visit_expr(binding.value)
        self.visit_var_def(binding.var)

    visit_dataflow_block_ = visit_binding_block_
    visit_match_cast_ = visit_var_binding_


class PyExprMutator(_Functor):
    """Each method gives its part again, made of what visiting its own parts gives.

    What is emitted through `builder_` goes before the binding that is being visited. A variable
    stays the same one unless its type changes.
    """

    def __init__(self, mod: IRModule | None = None) -> None:
        self.builder_ = BlockBuilder(mod)
        self._remapped: dict[Var, Var] = {}

    def _dispatch(self, method: str, part: object) -> Any:
        result = super()._dispatch(method, part)
        if result is None and not isinstance(part, Binding):
            raise misuse(f"a mutator's {method} must return what takes the place of its argument")
        return result

    def visit_expr_post_order(self, expr: object) -> Any:
        """`expr` with its parts visited, but not itself."""
        return getattr(PyExprMutator, _method_of(expr))(self, expr)

    def lookup_binding(self, var: Expr) -> Expr | None:
        return self.builder_.lookup_binding(var) if isinstance(var, Var) else None

    def set_var_remap(self, vid: Var, var: Var) -> None:
        self._remapped[vid] = var

    def get_var_remap(self, vid: Var) -> Var | None:
        return self._remapped.get(vid)

    def with_struct_info(self, var: Var, struct_info: StructInfo) -> Var:
        """`var`, or a new variable of its name if it has another type."""
        return var if var.struct_info == struct_info else type(var)(var.name_hint, struct_info)

    def _rebuild(self, op: Any) -> Any:
        new = self._visit_parts(op)
        if all(map(_is_same, _parts(op), new)):
            return op
        match op:
            case Call():
                rebuilt = Call(new[0], new[1:], attrs_for(new[0], op.attrs), op.sinfo_args)
            case Tuple():
                rebuilt = Tuple(new)
            case TupleGetItem():
                rebuilt = TupleGetItem(new[0], op.index)
            case _:
                rebuilt = If(*new)
        rebuilt._owner(Operation).location = op._owner(Operation).location
        return rebuilt

    visit_call_ = visit_tuple_ = visit_tuple_getitem_ = visit_if_ = _rebuild
    visit_constant_ = visit_prim_value_ = visit_shape_expr_ = visit_op_ = _rebuild
    visit_global_var_ = visit_extern_func_ = visit_var_def_ = _rebuild

    def visit_var_(self, op: Var) -> Expr:
        return self._remapped.get(op, op)

    def visit_dataflow_var_(self, op: DataflowVar) -> Expr:
        return self._remapped.get(op, op)

    def visit_dataflow_var_def_(self, var: DataflowVar) -> Var:
        return var

    def visit_function_(self, op: Function) -> Function:
        params = [self._define(it, self.visit_var_def(it)) for it in op.params]
        function = Function(params, self.visit_expr(op.body), None, op.is_pure)
        new, old = function.op, op.op
        if not contradicts(old.result_type, new.result_type):
            new.set_result_type(refine(old.result_type, new.result_type))
        new.sym_name, new.sym_visibility = old.sym_name, old.sym_visibility
        new.attributes, new.location = dict(old.attributes), old.location
        return function

    def visit_local_function_(self, op: Expr) -> Expr:
        function = op._owner(relay.FnOp)
        return with_local_body(function, self.visit_expr(sequence_of(function.block)))

    def visit_seq_expr_(self, op: SeqExpr) -> SeqExpr:
        blocks = list(map(self.visit_binding_block, op.blocks))
        self.builder_._begin_binding_block()
        body = self.visit_expr(op.body)
        last = self.builder_._end_block()
        renamed = {inside_block(old.ssa): new.ssa for old, new in self._remapped.items()}
        checks = [(binder and renamed.get(binder, binder), check) for binder, check in op.checks]
        return SeqExpr([it for it in (*blocks, last) if it.bindings], body, checks)

    def visit_binding_block_(self, block: BindingBlock) -> BindingBlock:
        self.builder_._begin_binding_block()
        return self._visit_bindings(block)

    def visit_dataflow_block_(self, block: DataflowBlock) -> BindingBlock:
        self.builder_._begin_dataflow_block()
        return self._visit_bindings(block)

    def _visit_bindings(self, block: BindingBlock) -> BindingBlock:
        for binding in block.bindings:
            self.visit_binding(binding)
        return self.builder_._end_block()

    def visit_var_binding_(self, binding: VarBinding) -> None:
        recorded = self.builder_._recording.bindings if self.builder_._recording else []
        start = len(recorded)
        value = self.visit_expr(binding.value)
        if not isinstance(value, Expr):
            raise unexpected(value, f"the visit of '{binding.var}' to give an expression")
        if _is_needed(binding.value, value, recorded[start:]):
            recorded.insert(start, binding)
        var = self.visit_var_def(binding.var)
        if contradicts(var.ssa.type, value.ssa.type):
            var = self.with_struct_info(var, value.struct_info)
        self.builder_.emit_normalized(VarBinding(self._define(binding.var, var), value))

    def visit_match_cast_(self, binding: MatchCast) -> None:
        value = self.visit_expr(binding.value)
        var = self._define(binding.var, self.visit_var_def(binding.var))
        self.builder_.emit_normalized(MatchCast(var, value, binding.struct_info))

    def _define(self, old: Var, new: Var) -> Var:
        self._remapped.pop(old, None)  # A `Var` may be the parameter of several functions.
        if new != old:
            self._remapped[old] = new
        return new


def _is_same(old: object, new: object) -> bool:
    return old is new or (isinstance(old, Expr | Op) and type(old) is type(new) and old == new)


def _is_needed(old: Expr, new: Expr, emitted: Sequence[Binding]) -> bool:
    """Whether the expression that was visited is a part of the new one, or of what was emitted."""
    value = inside_block(old.ssa)
    if isinstance(old, Var) or not isinstance(value, OpResult) or value.op.parent is None:
        return False
    used = {it.value.ssa for it in emitted if isinstance(it, MatchCast)}
    pending = [new.ssa, *(it.value.ssa for it in emitted)]
    for current in pending:
        if isinstance(current, OpResult) and current.op.parent is None:
            pending += (inputs := [it for it in inputs_of(current.op) if it not in used])
            used.update(inputs)
    return value in used
