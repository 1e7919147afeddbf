"""Operators that read or write at indices which are data."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.dtypes import is_float
from ....dialects.relay import Tensor
from ....dialects.relay.operators.broadcasting import common_shape
from ....dialects.relay.operators.validation import replaced, resolve_axis
from ...importing.arrays import (
    Size,
    along,
    append_axes,
    broadcast_to,
    flatten,
    full,
    maximum,
    narrow,
    pad,
    pick,
    reshape,
    stack,
    take,
    transpose,
    true_positions,
    undo_transpose,
    unravel,
    where,
)
from ...importing.values import Operand, Value, apply, combine
from .table import aten, converter, typed, with_an_axis

_UPDATES = {
    None: "update",
    "add": "add",
    "sum": "add",
    "mean": "add",
    "multiply": "mul",
    "prod": "mul",
    "amax": "max",
    "amin": "min",
}


@converter(aten.index_select.default)
def index_select(x: Value, dim: int, index: Value, *, out: Tensor) -> Value:
    return reshape(take(with_an_axis(x), flatten(index), dim), out.shape)


@converter(aten.take)
def take_flat(x: Value, index: Value) -> Value:
    return take(flatten(x), index)


@converter(aten.gather.default)
def gather(x: Value, dim: int, index: Value) -> Value:
    return reshape(apply("gather", with_an_axis(x), with_an_axis(index), axis=dim), index.shape)


def _scattered(x: Value, dim: int, index: Value, source: Operand, reduce: str | None) -> Value:
    if index.tensor.size == 0:
        return x
    data, index, updates = with_an_axis(x), with_an_axis(index), typed(source, x.dtype)
    if updates.ndim == 0:
        updates = broadcast_to(updates, index.shape)
    for axis, size in enumerate(index.shape):
        updates = narrow(updates, axis, 0, size)
    axis, update = resolve_axis(dim, data.ndim), _UPDATES[reduce]
    result = apply("scatter_elements", data, index, updates, axis=axis, reduction=update)
    return reshape(result, x.shape)


@converter(aten.scatter)
def scatter(
    x: Value, dim: int, index: Value, source: Operand, *, reduce: str | None = None
) -> Value:
    return _scattered(x, dim, index, source, reduce)


@converter(aten.scatter_add)
def scatter_add(x: Value, dim: int, index: Value, source: Value) -> Value:
    return _scattered(x, dim, index, source, "add")


@converter(aten.scatter_reduce)
def scatter_reduce(
    x: Value, dim: int, index: Value, source: Value, reduce: str, *, include_self: bool
) -> Value:
    if not include_self:
        # One of the updates is as good a start for their maximum as the lowest number is.
        start = {"add": 0, "mul": 1}.get(_UPDATES[reduce], source)
        x = _scattered(x, dim, index, start, None)
    result = _scattered(x, dim, index, source, reduce)
    if reduce != "mean":
        return result
    counts = _scattered(full(x.shape, int(include_self), "int64"), dim, index, 1, "add")
    divide = "divide" if is_float(x.dtype) else "floor_divide"
    return combine(divide, result, maximum(counts, 1).astype(x.dtype))


@converter(aten.index_reduce)
def index_reduce(
    x: Value, dim: int, index: Value, source: Value, reduce: str, *, include_self: bool
) -> Value:
    source = with_an_axis(source)
    places = broadcast_to(along(index, resolve_axis(dim, source.ndim), source.ndim), source.shape)
    return scatter_reduce(x, dim, places, source, reduce, include_self=include_self)


@converter(aten.put)
def put(x: Value, index: Value, source: Value, accumulate: bool) -> Value:
    reduce = "add" if accumulate else None
    return reshape(_scattered(flatten(x), 0, flatten(index), flatten(source), reduce), x.shape)


def _coordinates(mask: Value) -> list[Value]:
    """For each axis, where the true elements are along it."""
    return unravel(true_positions(flatten(mask).astype("bool")), mask.shape)


@converter(aten.nonzero)
def nonzero(x: Value) -> Value:
    return narrow(stack(_coordinates(with_an_axis(x)), 1), 1, 0, x.ndim)


@converter(aten.nonzero_static)
def nonzero_static(x: Value, *, size: Size, fill_value: int) -> Value:
    return narrow(pad(nonzero(x), [(0, size), (0, 0)], fill_value), 0, 0, size)


@converter(aten.masked_select)
def masked_select(x: Value, mask: Value) -> Value:
    shape = common_shape(x.shape, mask.shape)
    return take(flatten(broadcast_to(x, shape)), true_positions(flatten(broadcast_to(mask, shape))))


@converter(aten.masked_scatter)
def masked_scatter(x: Value, mask: Value, source: Value, *, out: Tensor) -> Value:
    if source.tensor.size == 0:
        return broadcast_to(x, out.shape)
    flags = flatten(broadcast_to(mask, out.shape))
    places = where(flags, apply("cumsum", flags.astype("int64"), axis=0, exclusive=True), 0)
    return where(mask, reshape(take(flatten(source), places), out.shape), x)


def _is_mask(index: Value) -> bool:
    return index.dtype in ("bool", "uint8")


class _Subscript:
    """NumPy's advanced indexing, with the indexed axes moved to the front."""

    def __init__(self, x: Value, indices: Sequence[Value | None]) -> None:
        per_axis: list[Value | None] = []
        for index in indices:
            per_axis += _coordinates(index) if index is not None and _is_mask(index) else [index]
        self.axes = [axis for axis, index in enumerate(per_axis) if index is not None]
        self.indices = [index.astype("int64") for index in per_axis if index is not None]
        self.order = [*self.axes, *(axis for axis in range(x.ndim) if axis not in self.axes)]
        self.shape = common_shape(*(index.shape for index in self.indices))
        # The axes of the indices take the place of adjacent indexed axes, and otherwise come first.
        is_adjacent = self.axes[-1] - self.axes[0] == len(self.axes) - 1
        before, rank = self.axes[0] if is_adjacent else 0, len(self.shape)
        self.picked_shape = [*self.shape, *(x.shape[it] for it in self.order[len(self.axes) :])]
        self.result_order = [
            *range(rank, rank + before),
            *range(rank),
            *range(rank + before, len(self.picked_shape)),
        ]

    def tuples(self) -> Value:
        return stack([broadcast_to(index, self.shape) for index in self.indices])


@converter(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(x: Value, indices: Sequence[Value | None]) -> Value:
    subscript = _Subscript(x, indices)
    if len(subscript.axes) == 1:
        return take(x, subscript.indices[0], subscript.axes[0])
    picked = apply("gather_nd", transpose(x, subscript.order), subscript.tuples())
    return transpose(picked, subscript.result_order)


@converter(aten.index_put, aten._unsafe_index_put)
def index_put(x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool) -> Value:
    values, mask = values.astype(x.dtype), indices[0]
    if len(indices) == 1 and mask is not None and _is_mask(mask) and values.tensor.size == 1:
        mask = append_axes(mask.astype("bool"), x.ndim - mask.ndim)
        return where(mask, x + reshape(values, ()) if accumulate else reshape(values, ()), x)
    subscript = _Subscript(x, indices)
    shape = [subscript.picked_shape[axis] for axis in subscript.result_order]
    while values.ndim > len(shape):
        values = pick(values, 0, 0)
    if len(subscript.axes) == 1 and (axis := subscript.axes[0]) > 0:
        # With no transposes around it, the scatter can be done in place.
        places = flatten(subscript.indices[0])
        rows = replaced(x.shape, axis, places.shape[0])
        places = broadcast_to(along(places, axis, x.ndim), rows)
        updates = reshape(broadcast_to(values, shape), rows)
        return _scattered(x, axis, places, updates, "add" if accumulate else None)
    updates = undo_transpose(broadcast_to(values, shape), subscript.result_order)
    data, mode = transpose(x, subscript.order), "add" if accumulate else "update"
    result = apply("scatter_nd", data, subscript.tuples(), updates, mode=mode)
    return undo_transpose(result, subscript.order)
