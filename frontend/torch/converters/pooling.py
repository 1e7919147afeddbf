"""Pools. The batch axis of their data may be absent."""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch.fx import Node

from ....dialects.relay import Tensor
from ....dialects.relay.operators.windows import per_axis, spatial_letters
from ....dialects.symbolic import ceildiv, product
from ...importing.arrays import (
    Size,
    along,
    arange,
    expand_dims,
    flatten,
    minimum,
    move_axis,
    reshape,
    take,
    widened,
)
from ...importing.values import Value, apply, static
from .table import Ints, aten, converter, name_of


def pool_rank(node: Node) -> int:
    """The number of spatial axes, which is the digit in the operator's name."""
    return int(next(filter(str.isdigit, name_of(node))))


def _batched(x: Value, rank: int) -> Value:
    return expand_dims(x, *range(rank + 2 - x.ndim))


@converter(aten.max_pool2d_with_indices, aten.max_pool3d_with_indices)
@converter(aten.max_pool1d, aten.max_pool2d, aten.max_pool3d)
def max_pool(
    x: Value,
    taps: Ints,
    strides: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    *,
    out: Tensor,
    node: Node,
) -> Value | list[Value]:
    rank = pool_rank(node)
    x = _batched(x, rank)
    windows = {"pool_size": taps, "strides": strides or taps, "padding": padding}
    windows |= {"dilation": dilation, "ceil_mode": ceil_mode}
    maxima = reshape(apply(f"nn.max_pool{rank}d", x, **windows), out.shape)
    if not name_of(node).endswith("with_indices"):
        return maxima
    places = apply("nn.max_pool_indices", x, layout="NC" + spatial_letters(rank), **windows)
    return [maxima, reshape(places % product(x.shape[2:]), out.shape)]


@converter(aten.avg_pool1d, aten.avg_pool2d, aten.avg_pool3d)
def avg_pool(
    x: Value,
    taps: Ints,
    strides: Ints,
    padding: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None = None,
    *,
    out: Tensor,
    node: Node,
) -> Value:
    rank = pool_rank(node)
    x = _batched(x, rank)
    taps, strides, padding = (per_axis(it, rank, "size") for it in (taps, strides or taps, padding))
    means = apply(
        f"nn.avg_pool{rank}d",
        x if divisor is None else widened(x),
        pool_size=taps,
        strides=strides,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad or divisor is not None,
    )
    if divisor is None:
        return reshape(means, out.shape)
    for axis, (size, stride, pad) in enumerate(zip(taps, strides, padding, strict=True), 2):
        # The last window may hang over the padding, and then its mean is of fewer elements.
        counts = minimum(x.shape[axis] + 2 * pad - arange(means.shape[axis]) * stride, size)
        means *= along(counts, axis, x.ndim).astype(means.dtype)
    return reshape(means / divisor, out.shape)


@converter(aten.adaptive_avg_pool1d, aten.adaptive_avg_pool2d, aten.adaptive_avg_pool3d)
@converter(aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d)
def adaptive_avg_pool(x: Value, _sizes: Sequence[Size], *, out: Tensor, node: Node) -> Value:
    rank = pool_rank(node)
    x, sizes = _batched(x, rank), [static(size) for size in out.shape[-rank:]]
    if sizes == [1, 1]:
        return reshape(apply("nn.global_avg_pool2d", x), out.shape)
    return reshape(apply(f"nn.adaptive_avg_pool{rank}d", x, output_size=sizes), out.shape)


@converter(aten.adaptive_max_pool2d, aten.adaptive_max_pool3d)
def adaptive_max_pool(x: Value, _sizes: Ints, *, out: Tensor, node: Node) -> list[Value]:
    rank = pool_rank(node)
    x, sizes = _batched(x, rank), [static(size) for size in out.shape[-rank:]]
    maxima = apply(f"nn.adaptive_max_pool{rank}d", x, output_size=sizes)
    places = flatten(_region_places(x.shape[2:], sizes), rank)
    winners = apply("argmax", take(flatten(x, 2), places, 2), axis=[-1], dtype="int64")
    starts = reshape(arange(math.prod(sizes)) * places.shape[-1], sizes)
    indices = take(flatten(places), starts + winners)
    return [reshape(maxima, out.shape), reshape(indices, out.shape)]


def _region_places(sizes: Sequence[Size], counts: Ints) -> Value:
    """The flat places of each region, with the axes of the regions first and then those within.

    A region that is smaller than the largest repeats its last element.
    """
    places = reshape(arange(product(sizes)), sizes)
    for axis, (size, count) in enumerate(zip(sizes, counts, strict=True)):
        regions = expand_dims(arange(count), 1)
        first, last = regions * size / count, ((regions + 1) * size - 1) / count
        within = minimum(first + arange(ceildiv(size, count) + 1), last)
        places = move_axis(take(places, within, axis), axis + 1, -1)
    return places
