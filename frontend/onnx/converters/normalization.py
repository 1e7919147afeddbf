"""Normalisations.

The function bodies of LayerNormalization and GroupNormalization take the variance as the mean of
squares less the square of the mean. That gives NaN for data far from zero, so they are converted.
"""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.relay.operators.validation import resolve_axis
from ....runtime.errors import TenloomError
from ...importing.arrays import (
    along,
    equal,
    expand_dims,
    moments,
    narrow,
    pad,
    reduce,
    reshape,
    where,
    widened,
)
from ...importing.values import Value, apply, combine
from ..loading import dtype_name
from ..node import Node
from .elementwise import sum_
from .table import converter


def _standardized(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    _, deviation, variance = moments(x, axes)
    return deviation / apply("sqrt", variance + epsilon)


def stashed(x: Value, stash_type: int | None) -> Value:
    """`x` in the precision that the node asks for, or in its own if that is higher."""
    return x if x.dtype == "float64" else x.astype(dtype_name(stash_type or 1))


def _per_channel(x: Value, scale: Value, bias: Value) -> Value:
    return x * along(scale, 1, x.ndim) + along(bias, 1, x.ndim)


@converter("LayerNormalization")
def layer_normalization(
    x: Value, scale: Value, bias: Value | None, *, axis: int, epsilon: float, stash_type: int
) -> tuple[Value, Value, Value]:
    axes = range(resolve_axis(axis, x.ndim), x.ndim)
    mean, deviation, variance = moments(stashed(x, stash_type), axes)
    spread = apply("sqrt", variance + epsilon)
    result, stash = (deviation / spread).astype(x.dtype) * scale, dtype_name(stash_type)
    return result if bias is None else result + bias, mean.astype(stash), (1 / spread).astype(stash)


@converter("InstanceNormalization")
def instance_normalization(x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    standardized = _standardized(widened(x), range(2, x.ndim), epsilon)
    return _per_channel(standardized, widened(scale), widened(bias)).astype(x.dtype)


@converter("GroupNormalization")
def group_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    *,
    epsilon: float,
    num_groups: int,
    stash_type: int | None,
    node: Node,
) -> Value:
    batch, channels, *spatial = x.shape
    groups = reshape(stashed(x, stash_type), [batch, num_groups, channels // num_groups, *spatial])
    groups = _standardized(groups, range(2, groups.ndim), epsilon).astype(x.dtype)
    if node.version < 21:
        return reshape(_per_channel(groups, scale, bias), x.shape)
    return _per_channel(reshape(groups, x.shape), scale, bias)


@converter("BatchNormalization")
def batch_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float,
    momentum: float,
    training_mode: int | None,
) -> tuple[Value, ...]:
    # A vector is a batch with one channel.
    data = widened(expand_dims(x, 1) if x.ndim == 1 else x)
    scale, bias, *running = (it.astype(data.dtype) for it in (scale, bias, mean, variance))
    if not training_mode:
        result = apply("nn.batch_norm", data, scale, bias, *running, epsilon=epsilon)
        return (reshape(result, x.shape).astype(x.dtype),)
    batch_mean, deviation, batch_variance = moments(data, [0, *range(2, x.ndim)])
    result = _per_channel(deviation / apply("sqrt", batch_variance + epsilon), scale, bias)
    updated = (
        (old * momentum + reshape(new, old.shape) * (1 - momentum)).astype(mean.dtype)
        for old, new in zip(running, (batch_mean, batch_variance), strict=True)
    )
    return reshape(result, x.shape).astype(x.dtype), *updated


@converter("LRN")
def local_response_normalization(
    x: Value, *, alpha: float, beta: float, bias: float, size: int
) -> Value:
    data = widened(x)
    widths = [((size - 1) // 2, size // 2) if axis == 1 else (0, 0) for axis in range(x.ndim)]
    squares = pad(data * data, widths)
    total = sum_(*(narrow(squares, 1, offset, x.shape[1]) for offset in range(size)))
    return (data / combine("power", total * (alpha / size) + bias, beta)).astype(x.dtype)


@converter("LpNormalization")
def lp_normalization(x: Value, *, axis: int, p: int) -> Value:
    if p not in (1, 2):
        raise TenloomError(f"p must be 1 or 2, not {p}")
    data = widened(x)
    total = reduce("sum", abs(data) if p == 1 else data * data, [axis], keepdims=True)
    norm = total if p == 1 else apply("sqrt", total)
    return where(equal(norm, 0), 0, data / norm).astype(x.dtype)
