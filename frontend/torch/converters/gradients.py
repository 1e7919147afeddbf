"""The backward operators that PyTorch does not decompose."""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch.fx import Node

from ....dialects.relay.operators.validation import replaced
from ....dialects.relay.operators.windows import per_axis
from ....dialects.symbolic import Expr, ceildiv
from ...importing.arrays import (
    Size,
    along,
    append_axes,
    arange,
    clip,
    expand_dims,
    flatten,
    full,
    matmul,
    maximum,
    minimum,
    narrow,
    pad,
    reduce,
    reshape,
    take,
    transpose,
    where,
    widened,
)
from ...importing.attention import with_heads
from ...importing.folding import larger, simplified
from ...importing.values import Value, apply
from .pooling import pool_rank
from .products import attention_scale, attention_scores
from .shapes import swap_axes
from .table import Ints, aten, converter


@converter(aten.convolution_backward.default)
def convolution_backward(
    grad: Value,
    x: Value,
    weight: Value,
    _bias_shape: Ints | None,
    strides: Ints,
    padding: Ints,
    dilation: Ints,
    is_transposed: bool,
    _output_padding: Ints,
    groups: int,
    wanted: Sequence[bool],
) -> list[Value | None]:
    """A transposed convolution is the same product, with the roles of its two images swapped."""
    rank = weight.ndim - 2
    name, padding = f"nn.conv{rank}d", per_axis(padding, rank, "padding")
    windows = {"strides": strides, "dilation": dilation, "groups": groups}
    of_x = of_weight = of_bias = None
    if wanted[0] and is_transposed:
        of_x = _cropped(apply(name, grad, weight, padding=padding, **windows), x.shape)
    elif wanted[0]:
        of_x = _cropped(apply(f"{name}_transpose", grad, weight, **windows), x.shape, padding)
    if wanted[1]:
        image, kernel = (grad, x) if is_transposed else (x, grad)
        windows |= {"strides": dilation, "dilation": strides, "padding": padding}
        taps = apply(name, _batch_as_channels(image, groups), swap_axes(kernel, 0, 1), **windows)
        of_weight = _cropped(swap_axes(taps, 0, 1), weight.shape)
    if wanted[2]:
        of_bias = reduce("sum", grad, [0, *range(2, grad.ndim)])
    return [of_x, of_weight, of_bias]


def _batch_as_channels(x: Value, groups: int) -> Value:
    """Swap the batch with the channels within a group, so that a convolution sums the batch."""
    batch, channels, *sizes = x.shape
    grouped = reshape(x, [batch, groups, channels // groups, *sizes])
    swapped = transpose(grouped, [2, 1, 0, *range(3, grouped.ndim)])
    return reshape(swapped, [channels // groups, groups * batch, *sizes])


def _cropped(x: Value, shape: Sequence[Expr], starts: Ints | None = None) -> Value:
    """The part of `x` with these spatial sizes. It is zero where no window reached."""
    for axis, start in enumerate(starts or [0] * (x.ndim - 2), 2):
        widths: list[tuple[Size, Size]] = [(0, 0)] * x.ndim
        widths[axis] = (0, simplified(larger(start + shape[axis] - x.shape[axis], 0)))
        x = narrow(pad(x, widths), axis, start, shape[axis])
    return x


@converter(aten.max_pool2d_with_indices_backward, aten.max_pool3d_with_indices_backward)
@converter(aten.adaptive_max_pool2d_backward, aten.adaptive_max_pool3d_backward)
def max_pool_backward(grad: Value, x: Value, *rest: Value, node: Node) -> Value:
    """The last argument says where each maximum was found."""
    axis = x.ndim - pool_rank(node)
    zeros = full(flatten(x, axis).shape, 0, grad.dtype)
    places, updates = flatten(rest[-1], axis), flatten(grad, axis)
    sums = apply("scatter_elements", zeros, places, updates, axis=axis, reduction="add")
    return reshape(sums, x.shape)


@converter(aten.avg_pool2d_backward, aten.avg_pool3d_backward)
def avg_pool_backward(
    grad: Value,
    x: Value,
    taps: Ints,
    strides: Ints,
    padding: Ints,
    _ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
    *,
    node: Node,
) -> Value:
    rank, grad = pool_rank(node), widened(grad)
    settings = (per_axis(it, rank, "size") for it in (taps, strides or taps, padding))
    for axis, (size, stride, margin) in enumerate(zip(*settings, strict=True), x.ndim - rank):
        if divisor is None:
            starts = arange(grad.shape[axis]) * stride - margin
            counted = margin if count_include_pad else 0
            counts = minimum(starts + size, x.shape[axis] + counted) - maximum(starts, -counted)
            grad /= along(counts, axis, x.ndim).astype(grad.dtype)
        places = arange(x.shape[axis]) + margin
        first, last = maximum(places - size + stride, 0) / stride, places / stride
        grad = _sum_of_windows(grad, axis, first, last, math.ceil(size / stride))
    return grad if divisor is None else grad / divisor


@converter(aten._adaptive_avg_pool2d_backward, aten._adaptive_avg_pool3d_backward)
def adaptive_avg_pool_backward(grad: Value, x: Value, *, node: Node) -> Value:
    grad = widened(grad)
    for axis in range(x.ndim - pool_rank(node), x.ndim):
        size, count = x.shape[axis], grad.shape[axis]
        windows, places = arange(count), arange(size)
        lengths = ((windows + 1) * size + (count - 1)) / count - windows * size / count
        grad /= along(lengths, axis, x.ndim).astype(grad.dtype)
        first, last = places * count / size, ((places + 1) * count - 1) / size
        grad = _sum_of_windows(grad, axis, first, last, ceildiv(count, size) + 1)
    return grad


def _sum_of_windows(grad: Value, axis: int, first: Value, last: Value, at_most: Size) -> Value:
    """For each place on an axis, the sum of `grad` from its `first` window to its `last`."""
    windows, final = expand_dims(first, 1) + arange(at_most), grad.shape[axis] - 1
    covers = windows <= expand_dims(minimum(last, final), 1)
    covers = append_axes(covers, grad.ndim - axis - 1)
    return reduce("sum", where(covers, take(grad, clip(windows, 0, final), axis), 0), [axis + 1])


@converter(aten._scaled_dot_product_flash_attention_for_cpu_backward)
def attention_backward(
    grad: Value,
    query: Value,
    key: Value,
    value: Value,
    result: Value,
    logsumexp: Value,
    _dropout: float,
    is_causal: bool,
    *,
    attn_mask: Value | None,
    scale: float | None,
) -> list[Value]:
    scores = attention_scores(query, key, attn_mask, is_causal, scale)
    weights = apply("exp", scores - expand_dims(logsumexp, -1))
    grad, heads = widened(grad), query.shape[-3]
    keys, values = (widened(with_heads(it, heads)) for it in (key, value))
    of_weights = matmul(grad, swap_axes(values, -2, -1))
    expected = reduce("sum", grad * widened(result), [-1], keepdims=True)
    of_scores = weights * (of_weights - expected) * attention_scale(query, scale)
    of_keys = matmul(swap_axes(of_scores, -2, -1), widened(query))
    of_values = matmul(swap_axes(weights, -2, -1), grad)
    return [matmul(of_scores, keys), _by_group(of_keys, key), _by_group(of_values, value)]


def _by_group(grad: Value, shared: Value) -> Value:
    """The sum over the heads that share a key or a value."""
    axis = grad.ndim - 3
    groups = shared.shape[axis]
    if groups == grad.shape[axis]:
        return grad
    grouped = reshape(grad, replaced(grad.shape, axis, groups, grad.shape[axis] // groups))
    return reduce("sum", grouped, [axis + 1])
