"""Loop forms that combine tensors element by element, with broadcasting."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ...dialects import symbolic
from ...dialects.dtypes import is_float, is_unsigned
from ...dialects.relay.operators.broadcasting import common_shape, is_at_most_one
from ...dialects.relay.types import is_anonymous
from ...dialects.symbolic import ZERO, Expr
from ...runtime.errors import TenloomError
from .. import te
from .stages import Index, loop_nest, tabulate

Input: TypeAlias = "te.Tensor | te.Operand"
"""A tensor, or a scalar that stands for every element."""

_LARGEST_UNROLLED_POWER = 4


def broadcast_index(shape: Index, index: Index, target: Index) -> Index:
    """Where a tensor of `shape`, stretched to `target`, is read for the element at `index`."""

    def coordinate(size: Expr, at: Expr, wanted: Expr) -> Expr:
        if size == 1 or (size != wanted and is_at_most_one(size)):
            return ZERO
        return symbolic.minimum(at, size - 1) if size != wanted and is_anonymous(size) else at

    skipped = len(target) - len(shape)
    return tuple(map(coordinate, shape, index[skipped:], target[skipped:]))


def _read(operand: Input, index: Index, target: Index) -> Any:
    if not isinstance(operand, te.Tensor):
        return operand
    return operand[broadcast_index(operand.extents, index, target)]


def _shape(*operands: Input) -> Index:
    return common_shape(*(each.extents for each in operands if isinstance(each, te.Tensor)))


def combine(function: Callable[..., te.Operand], name: str, *operands: Input) -> te.Tensor:
    """`function` of the elements that broadcasting brings together."""
    shape = _shape(*operands)
    return tabulate(shape, lambda i: function(*(_read(x, i, shape) for x in operands)), name)


def _binary(name: str, function: Callable[[Any, Any], Any]) -> Callable[[Input, Input], te.Tensor]:
    def loop_form(lhs: Input, rhs: Input) -> te.Tensor:
        return combine(function, name, lhs, rhs)

    loop_form.__name__ = loop_form.__qualname__ = name
    loop_form.__doc__ = f"The loop form of `relay.{name}`. Either operand may be a scalar."
    return loop_form


def _are_floats(*operands: te.Operand) -> bool:
    return any(is_float(te.as_prim(operand).dtype) for operand in operands)


def _divide(lhs: Any, rhs: Any) -> te.PrimExpr:
    return lhs / rhs if _are_floats(lhs, rhs) else te.truncdiv(lhs, rhs)


def _floor_mod(lhs: Any, rhs: Any) -> te.PrimExpr:
    rest = lhs % rhs
    return te.copysign(rest, rhs) if _are_floats(rest) else rest


add = _binary("add", operator.add)
subtract = _binary("subtract", operator.sub)
multiply = _binary("multiply", operator.mul)
divide = _binary("divide", _divide)
floor_divide = _binary("floor_divide", operator.floordiv)
trunc_divide = _binary("trunc_divide", lambda lhs, rhs: te.trunc(_divide(lhs, rhs)))
mod = _binary("mod", te.truncmod)
floor_mod = _binary("floor_mod", _floor_mod)
maximum = _binary("maximum", te.maximum)
minimum = _binary("minimum", te.minimum)
equal = _binary("equal", operator.eq)
not_equal = _binary("not_equal", operator.ne)
less = _binary("less", operator.lt)
less_equal = _binary("less_equal", operator.le)
greater = _binary("greater", operator.gt)
greater_equal = _binary("greater_equal", operator.ge)
logical_and = _binary("logical_and", operator.and_)
logical_or = _binary("logical_or", operator.or_)
logical_xor = _binary("logical_xor", operator.xor)
bitwise_and = _binary("bitwise_and", operator.and_)
bitwise_or = _binary("bitwise_or", operator.or_)
bitwise_xor = _binary("bitwise_xor", operator.xor)
left_shift = _binary("left_shift", operator.lshift)
right_shift = _binary("right_shift", operator.rshift)


def power(lhs: Input, rhs: Input) -> te.Tensor:
    """`lhs` to the power of `rhs`. A small constant exponent becomes multiplications."""
    shape = _shape(lhs, rhs)
    base, exponent = (te.as_prim(_read(x, (ZERO,) * len(shape), shape)) for x in (lhs, rhs))
    if exponent.literal in range(1, _LARGEST_UNROLLED_POWER + 1):
        count = int(exponent.literal)
        return combine(lambda x, _: functools.reduce(operator.mul, [x] * count), "power", lhs, rhs)
    if _are_floats(base, exponent):
        return combine(te.power, "power", lhs, rhs)

    def write(builder: te.KernelBuilder, result: te.Tensor) -> None:
        with loop_nest(builder, shape) as index:
            operands = (te.cast(_read(x, index, shape), base.dtype) for x in (lhs, rhs))
            builder.store(result, index, _power_by_squaring(builder, *operands))

    return te.imperative([(shape, base.dtype)], write, "power")[0]


def _power_by_squaring(
    builder: te.KernelBuilder, base: te.PrimExpr, exponent: te.PrimExpr
) -> te.PrimExpr:
    total, square, bits = (builder.alloc((), base.dtype, n) for n in ("total", "square", "bits"))
    start: te.Operand = 1
    if not is_unsigned(base.dtype):
        # Only 1 and -1 have a reciprocal that is not rounded to zero.
        start = te.cast((exponent >= 0) | (te.absolute(base) == 1), base.dtype)
        exponent = te.select(exponent < 0, exponent & 1, exponent)
    builder.store_all([(total, (), start), (square, (), base), (bits, (), exponent)])
    with builder.while_(bits[()] != 0):
        builder.store(total, (), te.select(bits[()] & 1, total[()] * square[()], total[()]))
        builder.store(square, (), square[()] * square[()])
        builder.store(bits, (), bits[()] >> 1)
    return total[()]


def where(condition: Input, x: Input, y: Input) -> te.Tensor:
    """`x` where `condition` is not zero, and `y` elsewhere."""
    return combine(te.select, "where", condition, x, y)


def broadcast_to(data: te.Tensor, shape: te.Sizes) -> te.Tensor:
    """`data` stretched to `shape`."""
    target = te.as_shape(shape)
    stretched = common_shape(data.extents, target)
    if len(stretched) > len(target) or any(
        wanted == 1 and size.constant not in (1, None)
        for size, wanted in zip(stretched, target, strict=True)
    ):
        raise TenloomError(f"cannot broadcast {list(data.extents)} to {list(target)}")
    return tabulate(target, lambda index: _read(data, index, target), "broadcast_to")


def elemwise_sum(xs: Sequence[te.Tensor]) -> te.Tensor:
    """The sum of several tensors."""
    return combine(lambda *terms: functools.reduce(operator.add, terms), "elemwise_sum", *xs)
