"""TVM's spellings of scalar functions, shared by `te`, `tir` and the script."""

from __future__ import annotations

import builtins
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ...dialects.dtypes import canonical_dtype, float_info, is_float
from ...dialects.symbolic import fresh_name
from ...lowering import te
from ...lowering.te import Operand, PrimExpr
from ...runtime.errors import TenloomError

IntegerT = TypeVar("IntegerT", int, PrimExpr)

_SERIAL_NUMBERS = itertools.count()


def _extreme(
    on_numbers: Callable[..., Any], on_scalars: Callable[..., PrimExpr], reducer: te.Reducer
) -> Callable[..., Any]:
    def extreme(*operands: Any, **reduction: Any) -> Any:
        """The extreme of several scalars, or of one expression along an `axis`."""
        if reduction or (len(operands) > 1 and isinstance(operands[1], list | tuple)):
            return reducer(*operands, **reduction)
        if len(operands) < 2:
            raise TenloomError(f"{reducer.name} takes two values, or one value and an axis")
        if all(isinstance(operand, int) for operand in operands):
            return on_numbers(operands)
        if _reads_like_a_reduction(*operands):
            return reducer(*operands)
        return functools.reduce(on_scalars, operands)

    return extreme


def _reads_like_a_reduction(value: Operand, axis: object, *_: object) -> bool:
    """Whether `max(value, axis)` names an axis, as it does when the value is data."""
    is_axis = isinstance(axis, te.IterVar) and axis.kind == "reduce"
    return is_axis and te.as_prim(value).symbolic is None


maximum = _extreme(builtins.max, te.maximum, te.reduce_max)
minimum = _extreme(builtins.min, te.minimum, te.reduce_min)


def var(name: str | None = None, dtype: DTypeLike = "int32") -> PrimExpr:
    """A symbolic size. Sizes of one name are one size, and each one without a name is new.

    With a dtype that is no integer, it is a number to list among a kernel's arguments.
    """
    if is_float(dtype := canonical_dtype(dtype)) or dtype == "bool":
        return te.scalar_input(name or "scalar", dtype)
    return te.var(f"size{next(_SERIAL_NUMBERS)}" if name is None else fresh_name(name))


def typed_cast(dtype: DTypeLike, value: Operand) -> PrimExpr:
    """`value` converted to `dtype`."""
    return te.cast(value, dtype)


def typed_const(dtype: DTypeLike, value: float) -> PrimExpr:
    """The constant `value` of `dtype`."""
    return te.const(value, dtype)


def reinterpret(dtype: DTypeLike, value: Operand) -> PrimExpr:
    """The bits of `value`, read as `dtype`."""
    return te.reinterpret(value, dtype)


def min_value(dtype: DTypeLike) -> PrimExpr:
    """The lowest finite value of `dtype`."""
    dtype = canonical_dtype(dtype)
    return te.const(float_info(dtype).min, dtype) if is_float(dtype) else te.lowest(dtype)


def max_value(dtype: DTypeLike) -> PrimExpr:
    """The highest finite value of `dtype`."""
    dtype = canonical_dtype(dtype)
    return te.const(float_info(dtype).max, dtype) if is_float(dtype) else te.highest(dtype)


def infinity(dtype: DTypeLike) -> PrimExpr:
    """Positive infinity as a float of `dtype`."""
    return te.const(np.inf, dtype)


def floordiv(lhs: IntegerT, rhs: IntegerT | int) -> IntegerT:
    """Division that rounds down."""
    return lhs // rhs


def floormod(lhs: IntegerT, rhs: IntegerT | int) -> IntegerT:
    """The remainder with the divisor's sign."""
    return lhs % rhs


def ceildiv(lhs: IntegerT, rhs: IntegerT | int) -> IntegerT:
    """Division that rounds up, for a positive divisor."""
    return (lhs + rhs - 1) // rhs


def div(lhs: Operand, rhs: Operand) -> PrimExpr:
    """Division as in C: integers round towards zero."""
    on_floats = any(is_float(te.as_prim(each).dtype) for each in (lhs, rhs))
    return te.as_prim(lhs) / rhs if on_floats else te.truncdiv(lhs, rhs)


def logical_not(condition: Operand) -> PrimExpr:
    """Whether `condition` is false."""
    return ~te.cast(condition, "bool")


def get_const_int(expr: Operand) -> int:
    """A fixed size as an `int`."""
    return int(te.as_prim(expr))


def get_const_tuple(in_tuple: Iterable[Operand]) -> tuple[int | PrimExpr, ...]:
    """A shape, with an `int` for each size that is fixed."""
    return tuple(PrimExpr(it) if it.symbols else int(it) for it in te.as_shape(in_tuple))
