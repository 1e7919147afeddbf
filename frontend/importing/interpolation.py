"""Interpolation: each result is a weighted sum of taps, whose places are computed."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...dialects.symbolic import Expr, product
from .arrays import (
    along,
    append_axes,
    arange,
    broadcast_to,
    clip,
    equal,
    expand_dims,
    flatten,
    full,
    maximum,
    minimum,
    pick,
    reduce,
    reflected,
    reshape,
    take,
    where,
    widened,
)
from .values import Value, apply, static

_FEW_TAPS = 4
"""So few are written out, which keeps the rank and lets a resize follow the graph's layout."""


@dataclass(frozen=True)
class Kernel:
    """An interpolation: the weight of a tap by its distance, which is zero from `radius` on."""

    radius: int
    weight: Callable[[Value], Value]

    def taps(self, places: Value, stretch: float = 1) -> tuple[Value, Value]:
        """The indices and weights for real `places`, along a new last axis."""
        reach, places = math.ceil(self.radius * stretch), expand_dims(places, -1)
        indices = apply("floor", places) + (arange(2 * reach, places.dtype) - (reach - 1))
        return indices.astype("int64"), self.weight(abs(indices - places) / stretch)


LINEAR = Kernel(1, lambda distance: maximum(1 - distance, 0))


def cubic(a: float) -> Kernel:
    """Keys' cubic convolution, whose slope at a distance of one is `a`."""

    def weight(d: Value) -> Value:
        near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
        return where(d <= 1, near, where(d < 2, far, 0))

    return Kernel(2, weight)


def blend(x: Value, axis: int, indices: Value, weights: Value, exclude_outside: bool) -> Value:
    """Resample one axis, given a row of taps for each result. Those outside it read its edge."""
    size = x.shape[axis]
    if exclude_outside:
        weights = where((indices >= 0) & (indices < size), weights, 0)
    weights = (weights / reduce("sum", weights, [1], keepdims=True)).astype(x.dtype)
    indices, count = clip(indices, 0, size - 1), static(indices.shape[1])
    if count > _FEW_TAPS:
        weights = append_axes(weights, x.ndim - axis - 1)
        return reduce("sum", take(x, indices, axis) * weights, [axis + 1])
    first, *others = (
        take(x, pick(indices, 1, tap), axis) * along(pick(weights, 1, tap), axis, x.ndim)
        for tap in range(count)
    )
    return sum(others, first)


def _nearest_tap(places: Value) -> tuple[Value, Value]:
    indices = expand_dims(apply("round", places), -1)
    return indices.astype("int64"), full(indices.shape, 1, places.dtype)


Sampler = Callable[[Value], tuple[Value, Value]]
"""Gives the indices and weights of the taps for real places."""

SAMPLERS: dict[str, Sampler] = {
    "nearest": _nearest_tap,
    "linear": LINEAR.taps,
    "cubic": cubic(-0.75).taps,
}


def grid_sample(
    x: Value, grid: Value, sampler: Sampler, padding_mode: str, align_corners: bool
) -> Value:
    """`x` at the places in `grid`, from -1 to 1. The padding is zeros, border or reflection."""
    (batch, channels, *sizes), data = x.shape, flatten(widened(x), 2)
    grid = grid.astype("float64") if x.dtype == "float64" else widened(grid)
    points = reshape(grid, [batch, 1, product(grid.shape[1:-1]), len(sizes)])
    # Each axis multiplies the taps of a point, which lie along the last axis.
    offsets, weights = full([1], 0, "int64"), full([1], 1, data.dtype)
    for axis, size in enumerate(sizes):
        unit = pick(points, 3, len(sizes) - 1 - axis) + 1
        indices, shares = sampler(unit * (size - 1) / 2 if align_corners else (unit * size - 1) / 2)
        inside = _within(indices, size, padding_mode == "reflection", align_corners)
        if padding_mode == "zeros":
            shares = where(equal(indices, inside), shares, 0)
        offsets = flatten(expand_dims(offsets * size, -1) + expand_dims(inside, -2), 3)
        weights = flatten(expand_dims(weights, -1) * expand_dims(shares.astype(data.dtype), -2), 3)
    shape = [batch, channels, *offsets.shape[2:]]
    taps = apply("gather", data, flatten(broadcast_to(offsets, shape), 2), axis=2)
    result = reduce("sum", reshape(taps, shape) * weights, [3])
    return reshape(result, [batch, channels, *grid.shape[1:-1]]).astype(x.dtype)


def _within(indices: Value, size: Expr, reflect: bool, align_corners: bool) -> Value:
    if not reflect:
        return clip(indices, 0, size - 1)
    if align_corners:
        return reflected(indices, size - 1)
    return minimum(indices % (2 * size), (-1 - indices) % (2 * size))
