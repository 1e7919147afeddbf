"""Operators that read or write at indices which are data."""

from __future__ import annotations

from collections.abc import Callable

from ....dialects.dtypes import is_float, is_unsigned
from ....dialects.relay.operators.validation import resolve_axis
from ...importing.arrays import (
    along,
    arange,
    broadcast_to,
    concatenate,
    expand_dims,
    flatten,
    full,
    move_axis,
    narrow,
    pick,
    take,
    true_positions,
    unravel,
    where,
)
from ...importing.builder import require
from ...importing.values import Value, apply, static
from .table import choose, converter

_UPDATES = {"none": "update", "add": "add", "mul": "mul", "min": "min", "max": "max"}


@converter("Gather")
def gather(data: Value, indices: Value, *, axis: int) -> Value:
    if data.data is None and indices.is_constant and indices.ndim == 0:
        size, index = data.shape[resolve_axis(axis, data.ndim)], indices.item()
        require(size, ">=", max(index + 1, -index), f"the index {index} is out of range")
        return pick(data, axis, index if index >= 0 else size + index)
    return take(data, indices, axis)


@converter("GatherElements")
def gather_elements(data: Value, indices: Value, *, axis: int) -> Value:
    axis = resolve_axis(axis, data.ndim)
    for other in range(data.ndim):
        if other != axis:
            data = narrow(data, other, 0, indices.shape[other])
    return apply("gather", data, indices, axis=axis)


def _coordinates(indices: Value) -> Value:
    """Relay has the coordinates of an index along the first axis. Their number decides a rank."""
    static(indices.shape[-1])
    return move_axis(indices, -1, 0)


@converter("GatherND")
def gather_nd(data: Value, indices: Value, *, batch_dims: int | None) -> Value:
    return apply("gather_nd", data, _coordinates(indices), batch_dims=batch_dims or 0)


@converter("Scatter", "ScatterElements")
def scatter_elements(
    data: Value, indices: Value, updates: Value, *, axis: int, reduction: str | None
) -> Value:
    axis = resolve_axis(axis, data.ndim)

    def scatter(data: Value, updates: Value, update: str) -> Value:
        return apply("scatter_elements", data, indices, updates, axis=axis, reduction=update)

    return _scattered(scatter, data, updates, reduction)


@converter("ScatterND")
def scatter_nd(data: Value, indices: Value, updates: Value, *, reduction: str | None) -> Value:
    def scatter(data: Value, updates: Value, update: str) -> Value:
        return apply("scatter_nd", data, _coordinates(indices), updates, mode=update)

    return _scattered(scatter, data, updates, reduction)


def _scattered(
    scatter: Callable[[Value, Value, str], Value],
    data: Value,
    updates: Value,
    reduction: str | None,
) -> Value:
    if reduction != "mean":
        return scatter(data, updates, choose("reduction", reduction or "none", _UPDATES))
    counts = scatter(full(data.shape, 1, "int64"), full(updates.shape, 1, "int64"), "add")
    wide = "float64" if is_float(data.dtype) else "uint64" if is_unsigned(data.dtype) else "int64"
    counts = counts.astype(wide)
    if is_float(wide):
        means = scatter(data.astype(wide), updates.astype(wide), "add") / counts
        return means.astype(data.dtype)
    # The high and low halves are summed apart, so that no sum wraps.
    old, new = data.astype(wide), updates.astype(wide)
    highs = scatter(apply("right_shift", old, 32), apply("right_shift", new, 32), "add")
    lows = scatter(old % 2**32, new % 2**32, "add")
    carried = apply("floor_divide", highs % counts * 2**32 + lows, counts)
    return (apply("floor_divide", highs, counts) * 2**32 + carried).astype(data.dtype)


@converter("TensorScatter")
def tensor_scatter(
    cache: Value, update: Value, write_indices: Value | None, *, axis: int, mode: str
) -> Value:
    axis = resolve_axis(axis, cache.ndim)
    places = along(arange(update.shape[axis]), axis, cache.ndim)
    if write_indices is not None:
        places += along(write_indices, 0, cache.ndim)
    if choose("mode", mode, {"linear": False, "circular": True}):
        places %= cache.shape[axis]
    return apply("scatter_elements", cache, broadcast_to(places, update.shape), update, axis=axis)


@converter("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, batch_axis: int, time_axis: int) -> Value:
    times = along(arange(x.shape[time_axis]), time_axis, x.ndim)
    lengths = along(lengths.astype("int64"), batch_axis, x.ndim)
    sources = where(times < lengths, lengths - 1 - times, times)
    return apply("gather", x, broadcast_to(sources, x.shape), axis=time_axis)


@converter("NonZero")
def non_zero(x: Value) -> Value:
    positions = expand_dims(true_positions(flatten(x).astype("bool")), 0)
    rows = unravel(positions, x.shape)
    return concatenate(rows) if rows else narrow(positions, 0, 0, 0)


@converter("Compress")
def compress(x: Value, condition: Value, *, axis: int | None) -> Value:
    return take(flatten(x) if axis is None else x, true_positions(condition), axis or 0)
