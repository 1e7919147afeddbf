"""NumPy-like functions on values, from which converters compose their operators."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from ...dialects.relay.operators.validation import resolve_axes, resolve_axis
from ...dialects.symbolic import Expr, as_expr, ceildiv, product
from ...runtime.errors import TenloomError
from .folding import larger, less, simplified, smaller
from .values import ENDLESS, Operand, Value, apply, as_value, combine, constant

Size = Expr | int


def full(shape: Sequence[Size], fill: Operand, dtype: str) -> Value:
    """A tensor whose elements are all `fill`."""
    return broadcast_to(as_value(fill, dtype), shape)


def arange(count: Size, dtype: str = "int64") -> Value:
    """The integers from zero up to `count`."""
    return apply("arange", start=0, stop=count, step=1, dtype="int64").astype(dtype)


def reshape(x: Value, shape: Iterable[Size]) -> Value:
    sizes = tuple(map(as_expr, shape))
    if any(size.constant is not None and size.constant < 0 for size in sizes):
        raise TenloomError(f"the shape {list(sizes)} has a negative size")
    return x if sizes == x.shape else apply("reshape", x, newshape=sizes, allowzero=0 in sizes)


def flatten(x: Value, axis: int = 0) -> Value:
    """Merge `axis` and all after it into one."""
    return reshape(x, [*x.shape[:axis], product(x.shape[axis:])])


def expand_dims(x: Value, *axes: int) -> Value:
    """Add axes of size one. They are counted in the result."""
    ndim = x.ndim + len(axes)
    added, sizes = resolve_axes(axes, ndim), iter(x.shape)
    return reshape(x, [1 if axis in added else next(sizes) for axis in range(ndim)])


def squeeze(x: Value, *axes: int) -> Value:
    """Drop axes of size one."""
    dropped = resolve_axes(axes, x.ndim)
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


def append_axes(x: Value, count: int) -> Value:
    """Add axes of size one at the end, so that `x` broadcasts along earlier ones."""
    return reshape(x, [*x.shape, *[1] * count])


def along(vector: Value, axis: int, ndim: int) -> Value:
    """A vector, shaped to broadcast along one axis of a tensor of rank `ndim`."""
    return reshape(vector, [vector.tensor.size, *[1] * (ndim - axis - 1)])


def broadcast_to(x: Value, shape: Sequence[Size]) -> Value:
    sizes = tuple(map(as_expr, shape))
    return x if sizes == x.shape else apply("broadcast_to", x, shape=sizes)


def transpose(x: Value, axes: Iterable[int]) -> Value:
    order = list(axes)
    return x if order == list(range(x.ndim)) else apply("transpose", x, axes=order)


def undo_transpose(x: Value, axes: Sequence[int]) -> Value:
    return transpose(x, map(axes.index, range(x.ndim)))


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = list(range(x.ndim))
    order.insert(resolve_axis(destination, x.ndim), order.pop(resolve_axis(source, x.ndim)))
    return transpose(x, order)


def concatenate(parts: Sequence[Value], axis: int = 0) -> Value:
    axis = resolve_axis(axis, parts[0].ndim)
    filled = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    return filled[0] if len(filled) == 1 else apply("concatenate", *filled, axis=axis)


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return concatenate([expand_dims(part, axis) for part in parts], axis)


def narrow(x: Value, axis: int, start: Size, count: Size, step: int = 1) -> Value:
    """`count` elements along an axis, which must all lie within it."""
    axis = resolve_axis(axis, x.ndim)
    if start == 0 and step == 1 and x.shape[axis] == count:
        return x
    return apply("slice", x, axes=[axis], starts=[start], sizes=[count], steps=[step])


def slice_bound(index: Size, size: Expr, low: Size, high: Size) -> Expr:
    """A bound of a slice, which counts from the end if it is negative, within its limits."""
    index = as_expr(index)
    if index.constant is not None and abs(index.constant) >= ENDLESS:
        return as_expr(high) if index.constant > 0 else smaller(low, high)
    return smaller(larger(from_start(index, size), low), high)


def from_start(index: Size, size: Expr) -> Expr:
    """An index that may count from the end, counted from the start."""
    return index + size * less(index, 0)


def strided(x: Value, axis: int, start: Expr, stop: Expr, step: int) -> Value:
    """The elements from `start` towards `stop`, which have been clamped to the axis."""
    distance = stop - start if step > 0 else start - stop
    return narrow(x, axis, start, simplified(ceildiv(larger(distance, 0), abs(step))), step)


def flip(x: Value, axis: int) -> Value:
    return apply("reverse", x, axis=axis)


def pick(x: Value, axis: int, index: Size) -> Value:
    """One position along an axis, which is dropped."""
    return squeeze(narrow(x, axis, index, 1), axis)


def split(x: Value, axis: int, sizes: Iterable[Size]) -> list[Value]:
    parts, start = [], as_expr(0)
    for size in sizes:
        parts.append(narrow(x, axis, start, size))
        start += size
    return parts


def pad(x: Value, widths: Sequence[tuple[Size, Size]], fill: Operand = 0) -> Value:
    """Add elements before and after each axis."""
    if all(before == 0 and after == 0 for before, after in widths):
        return x
    return apply("nn.pad", x, as_value(fill, x.dtype), pad_width=widths)


def take(x: Value, indices: Value, axis: int = 0) -> Value:
    """A negative index counts from the end, and one that is out of range raises an error."""
    return apply("take", x, indices, axis=resolve_axis(axis, x.ndim))


def where(condition: Value, x: Operand, y: Operand) -> Value:
    return combine("where", condition, x, y)


def equal(x: Operand, y: Operand) -> Value:
    return combine("equal", x, y)


def maximum(*operands: Operand) -> Value:
    return _combine_all("maximum", operands)


def minimum(*operands: Operand) -> Value:
    return _combine_all("minimum", operands)


def _combine_all(name: str, operands: Sequence[Operand]) -> Value:
    return as_value(functools.reduce(functools.partial(combine, name), operands), "int64")


def clip(x: Value, low: Operand, high: Operand) -> Value:
    return minimum(maximum(x, low), high)


def reduce(name: str, x: Value, axes: Iterable[int], keepdims: bool = False) -> Value:
    """Reduce with `sum`, `mean`, `prod`, `max` or `min`. With no axes it does nothing."""
    reduced = sorted(resolve_axes(axes, x.ndim))
    return apply(name, x, axis=reduced, keepdims=keepdims) if reduced else x


def matmul(lhs: Value, rhs: Value) -> Value:
    """NumPy's matrix product."""
    return apply("matmul", lhs, rhs)


def vector(sizes: Iterable[Size]) -> Value:
    """Sizes as the elements of an int64 vector."""
    return constant(np.array(list(sizes), object))


def widened(x: Value) -> Value:
    """`x` in the dtype in which a chain of operators on it should be computed."""
    return x if x.dtype == "float64" else x.astype("float32")


def global_pool(x: Value, is_max: bool) -> Value:
    """The maximum or the mean of each channel, over all axes after the first two."""
    if x.ndim == 4:
        return apply("nn.global_max_pool2d" if is_max else "nn.global_avg_pool2d", x)
    return reduce("max" if is_max else "mean", x, range(2, x.ndim), keepdims=True)


def moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value, Value]:
    """The mean, the deviations from it, and the variance. The axes are kept."""
    mean = reduce("mean", x, axes, keepdims=True)
    deviation = x - mean
    return mean, deviation, reduce("mean", deviation * deviation, axes, keepdims=True)


def true_positions(mask: Value) -> Value:
    """The positions of the true elements of a vector. Their number is a new symbol."""
    flags = mask.astype("int64")
    (count,) = reduce("sum", flags, [0]).bound_sizes()
    # Each true element writes its position to its place, and the others write to a spare one.
    places = where(mask, apply("cumsum", flags, axis=0, exclusive=True), count)
    positions = apply(
        "scatter_elements", full([count + 1], 0, "int64"), places, arange(mask.shape[0])
    )
    return narrow(positions, 0, 0, count)


def unravel(index: Value, shape: Sequence[Expr]) -> list[Value]:
    """For each axis, the coordinate of a flat index along it."""
    return [index / product(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]


def reflected(index: Value, last: Value | Size) -> Value:
    """The position from 0 to `last` that `index` is a mirror image of."""
    period = maximum(2 * (last if isinstance(last, Value) else constant(last)), 1)
    return minimum(index % period, period - index % period)
