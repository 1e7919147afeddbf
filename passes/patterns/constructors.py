"""The functions that make node patterns, under TVM's names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from numpy.typing import DTypeLike

from ...runtime.callers import require_name
from .leaves import (
    ConstantPattern,
    DataflowVarPattern,
    ExprPattern,
    ExternFuncPattern,
    GlobalVarPattern,
    PrimArrPattern,
    VarPattern,
)
from .nodes import (
    AttrPattern,
    CallPattern,
    DataTypePattern,
    DFPattern,
    DominatorPattern,
    NamedPattern,
    OpPattern,
    ShapePattern,
    TypePattern,
    WildcardPattern,
)
from .structures import (
    IfPattern,
    LetPattern,
    TupleGetItemPattern,
    TuplePattern,
    UnorderedTuplePattern,
)

Arguments = Sequence[DFPattern] | DFPattern | None
"""A pattern for each argument, one for the tuple of them, or None for any."""


def wildcard() -> WildcardPattern:
    """Anything."""
    return WildcardPattern()


def captures(names: str) -> list[NamedPattern]:
    """A named wildcard for each word: `x, axes = captures("x axes")`."""
    return [wildcard().named(name) for name in names.replace(",", " ").split()]


def is_var(name: str = "") -> VarPattern:
    """A parameter, a `let` or a Relax binding."""
    return VarPattern(name)


def is_dfv(name: str = "") -> DataflowVarPattern:
    """A binding that does not leave its dataflow block."""
    return DataflowVarPattern(name)


def is_gv(name: str = "") -> GlobalVarPattern:
    """A function of the module."""
    return GlobalVarPattern(name)


def is_const(value: float | None = None) -> ConstantPattern:
    """A constant. With `value`, one whose every element is that number."""
    return ConstantPattern(value)


def is_expr(expr: object) -> ExprPattern:
    """This very expression."""
    return ExprPattern(expr)


def is_op(op_name: str) -> OpPattern:
    """An op by name, such as `add`, `relax.nn.relu` or `arith.addi`. Call it with its operands."""
    return OpPattern(op_name)


def is_tuple(fields: Sequence[DFPattern] | None, unordered: bool = False) -> TuplePattern:
    """A tuple of these fields."""
    return UnorderedTuplePattern(fields) if unordered else TuplePattern(fields)


def is_tuple_get_item(tuple_value: DFPattern, index: int | None = None) -> TupleGetItemPattern:
    """One item of a tuple."""
    return TupleGetItemPattern(tuple_value, index)


def is_shape(shape: Sequence[object]) -> PrimArrPattern:
    """A shape that is passed as a value."""
    return PrimArrPattern(shape)


def is_if(cond: DFPattern, true_branch: DFPattern, false_branch: DFPattern) -> IfPattern:
    """An `if`."""
    return IfPattern(cond, true_branch, false_branch)


def is_let(var: DFPattern, value: DFPattern, body: DFPattern) -> LetPattern:
    """A `let`."""
    return LetPattern(var, value, body)


def has_type(type_: object, pattern: DFPattern | None = None) -> TypePattern:
    """A value of this type."""
    return TypePattern(wildcard() if pattern is None else pattern, type_)


def has_dtype(dtype: DTypeLike, pattern: DFPattern | None = None) -> DataTypePattern:
    """A tensor of this dtype."""
    return DataTypePattern(wildcard() if pattern is None else pattern, dtype)


def has_shape(shape: Sequence[object], pattern: DFPattern | None = None) -> ShapePattern:
    """A tensor of this shape."""
    return ShapePattern(wildcard() if pattern is None else pattern, shape)


def has_attr(attrs: Mapping[str, object], pattern: DFPattern | None = None) -> AttrPattern:
    """An op or function with these attributes."""
    return AttrPattern(wildcard() if pattern is None else pattern, attrs)


def dominates(parent: DFPattern, path: DFPattern, child: DFPattern) -> DominatorPattern:
    """A `child` that every use of a `parent` leads to, through ops that each match `path`."""
    return DominatorPattern(parent, path, child)


def is_call_tir(
    func_name: str, args: Arguments = None, tir_vars: DFPattern | None = None
) -> CallPattern:
    """A call of the kernel `func_name`."""
    if tir_vars is None and not isinstance(args, DFPattern):
        return _call_of("dataflow.call_tir", func_name, args)
    inputs = args if isinstance(args, DFPattern) else TuplePattern(args)
    sizes = [] if tir_vars is None else [tir_vars]
    return is_op("relax.call_tir")(is_gv(func_name), inputs, *sizes, varg_default_wildcard=True)


def is_call_dps_packed(func_name: str, args: Arguments = None) -> CallPattern:
    """A destination-passing call of the registered function `func_name`."""
    if isinstance(args, DFPattern):
        return is_op("relax.call_dps_packed")(ExternFuncPattern(func_name), args)
    return _call_of("dataflow.call_dps_packed", func_name, args)


def is_call_packed(func_name: str, args: Sequence[DFPattern] | None = None) -> CallPattern:
    """A call of the registered function `func_name`."""
    return CallPattern(ExternFuncPattern(func_name), args)


def _call_of(op_name: str, callee: str, args: Sequence[DFPattern] | None) -> CallPattern:
    require_name(callee or "", "a function")
    attrs = {"callee": callee} if callee else {}
    return CallPattern(is_op(op_name), args, attrs=attrs)


def make_fused_bias_activation_pattern(
    op_name: str, with_bias: bool = False, activation: str | None = None
) -> DFPattern:
    """An op of two operands, then perhaps the addition of a bias, then perhaps an activation."""
    pattern = is_op(op_name)(wildcard(), wildcard())
    if with_bias:
        pattern = is_op("add")(pattern, wildcard())
    return is_op(activation)(pattern) if activation else pattern
