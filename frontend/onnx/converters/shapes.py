"""Operators that rearrange a tensor as sizes and axes say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ....dialects.relay.operators.broadcasting import common_shape, is_at_most_one
from ....dialects.relay.operators.validation import resolve_axes, resolve_axis
from ....dialects.relay.types import is_anonymous
from ....dialects.symbolic import ZERO, Expr, as_expr, ceildiv, product
from ....runtime.errors import TenloomError
from ...importing import arrays
from ...importing.arrays import (
    Size,
    arange,
    broadcast_to,
    clip,
    equal,
    expand_dims,
    narrow,
    reduce,
    reflected,
    reshape,
    slice_bound,
    take,
    vector,
    where,
)
from ...importing.builder import require
from ...importing.folding import larger, smaller
from ...importing.values import ENDLESS, Value, apply, static
from ..node import Node
from .table import choose, converter, optional_ints


@converter("Reshape")
def reshape_(data: Value, shape: Value, *, allowzero: int | None) -> Value:
    if shape.data is None:
        shape.prefer_known()
        return reshape(data, _resolved_at_run_time(data, shape, bool(allowzero)).sizes())
    sizes = shape.sizes()
    if not allowzero:
        sizes = [data.shape[axis] if size == 0 else size for axis, size in enumerate(sizes)]
    if sizes.count(as_expr(-1)) > 1:
        raise TenloomError("the new shape has more than one -1")
    return reshape(data, [_left_over(data.shape, sizes) if size == -1 else size for size in sizes])


def _left_over(old: Sequence[Expr], new: Sequence[Expr]) -> Expr:
    """The size that -1 stands for. Sizes on both sides cancel, so none of them is a divisor."""
    before, after = Counter(old), Counter(size for size in new if size != -1)
    return product((before - after).elements()) // product((after - before).elements())


def _resolved_at_run_time(data: Value, shape: Value, allowzero: bool) -> Value:
    """`shape` with its zeros and its -1 replaced by the sizes that they stand for."""
    if not allowzero:
        rank = static(shape.shape[0])
        shape = where(equal(shape, 0), vector([*data.shape, *[0] * rank][:rank]), shape)
    known = reduce("prod", where(equal(shape, -1), 1, shape), [0])
    return where(equal(shape, -1), data.tensor.size / known, shape)


@converter("Flatten")
def flatten(x: Value, *, axis: int) -> Value:
    axis = axis if axis == x.ndim else resolve_axis(axis, x.ndim)
    return reshape(x, [product(x.shape[:axis]), product(x.shape[axis:])])


@converter("Squeeze")
def squeeze(data: Value, axes: Value | None) -> Value:
    if axes is None:
        return reshape(data, [size for size in data.shape if static(size) != 1])
    return arrays.squeeze(data, *axes.ints())


@converter("Unsqueeze")
def unsqueeze(data: Value, axes: Value) -> Value:
    return expand_dims(data, *axes.ints())


@converter("Transpose")
def transpose(data: Value, *, perm: list[int] | None) -> Value:
    return arrays.transpose(data, reversed(range(data.ndim)) if perm is None else perm)


@converter("Concat")
def concat(*inputs: Value, axis: int) -> Value:
    return arrays.concatenate(inputs, axis)


@converter("Expand")
def expand(x: Value, shape: Value) -> Value:
    wanted = shape.sizes()
    x = expand_dims(x, *range(len(wanted) - x.ndim))
    wanted = [*[as_expr(1)] * (x.ndim - len(wanted)), *wanted]
    return broadcast_to(x, list(map(_broadcast_size, x.shape, wanted)))


def _broadcast_size(size: Expr, wanted: Expr) -> Expr:
    if size == 1 or wanted == 1:
        return size * wanted
    if is_at_most_one(wanted):
        (result,) = common_shape((size,), (wanted,))
        require((wanted - 1) * result, "==", 0, "the shapes do not broadcast")
        return result
    if is_anonymous(wanted) and size != wanted:
        result = size if size.constant is not None else larger(size, wanted)
        require((wanted - 1) * (wanted - result), "==", 0, "the shapes do not broadcast")
        return result
    return wanted


@converter("Tile")
def tile(x: Value, repeats: Value) -> Value:
    require(repeats.tensor.size, "==", x.ndim, "Tile needs a number of repeats for each axis")
    return apply("tile", x, reps=repeats.sizes())


@converter("Split")
def split_(
    x: Value, split: Value | None, *, axis: int, num_outputs: int | None, node: Node
) -> tuple[Value, ...]:
    size, count = x.shape[resolve_axis(axis, x.ndim)], len(node.proto.output)
    require(num_outputs or count, "==", count, "num_outputs is not the number of outputs")
    if split is None:
        part = ceildiv(size, count)
        sizes = [smaller(part, larger(size - part * index, 0)) for index in range(count)]
    else:
        sizes = split.sizes()
        require(sum(sizes), "==", size, "the parts do not add up to the axis")
    return tuple(arrays.split(x, axis, sizes))


@converter("Slice")
def slice_(
    data: Value, starts: Value, ends: Value, axes: Value | None, steps: Value | None
) -> Value:
    count = static(starts.tensor.size)
    sliced = resolve_axes(optional_ints(axes) or range(count), data.ndim)
    bounds = starts.sizes(signed=True), ends.sizes(signed=True)
    strides = optional_ints(steps) or [1] * count
    if 0 in strides:
        raise TenloomError("a step of Slice is zero")
    for axis, start, end, step in zip(sliced, *bounds, strides, strict=True):
        size, backwards = data.shape[axis], int(step < 0)
        first = slice_bound(start, size, 0, size - backwards)
        last = slice_bound(end, size, -backwards, size - backwards)
        data = arrays.strided(data, axis, first, last, max(-ENDLESS, min(step, ENDLESS)))
    return data


@converter("Pad")
def pad(
    data: Value,
    pads: Value,
    constant_value: Value | None,
    axes: Value | None,
    *,
    mode: str,
    value: float | None,
) -> Value:
    padded = resolve_axes(optional_ints(axes) or range(data.ndim), data.ndim)
    amounts = pads.sizes(signed=True)
    befores, afters = amounts[: len(padded)], amounts[len(padded) :]
    given = {axis: (lo, hi) for axis, lo, hi in zip(padded, befores, afters, strict=True)}
    widths = [given.get(axis, (ZERO, ZERO)) for axis in range(data.ndim)]
    added = [(larger(before, 0), larger(after, 0)) for before, after in widths]
    if mode != "constant":
        return _padded_from_itself(_cropped(data, widths), added, mode)
    is_given = constant_value is not None and constant_value.tensor.size != 0
    fill = reshape(constant_value, ()) if constant_value and is_given else value or 0
    return _cropped(arrays.pad(data, added, fill), widths)


def _cropped(data: Value, widths: Sequence[tuple[Expr, Expr]]) -> Value:
    """Negative padding removes elements."""
    for axis, (before, after) in enumerate(widths):
        kept = data.shape[axis] + smaller(before, 0) + smaller(after, 0)
        data = narrow(data, axis, larger(-before, 0), kept)
    return data


_PAD_SOURCES = {
    "edge": lambda index, size: clip(index, 0, size - 1),
    "reflect": lambda index, size: reflected(index, size - 1),
    "wrap": lambda index, size: index % size,
}


def _padded_from_itself(data: Value, widths: Sequence[tuple[Size, Size]], mode: str) -> Value:
    source = choose("mode", mode, _PAD_SOURCES)
    for axis, (before, after) in enumerate(widths):
        if before != 0 or after != 0:
            size = data.shape[axis]
            data = take(data, source(arange(size + before + after) - before, size), axis)
    return data
