"""Normalisations. The `native` ones also give the statistics that their gradients read."""

from __future__ import annotations

from collections.abc import Sequence

from torch.fx import Node

from ....dialects.dtypes import float_info
from ....runtime.errors import TenloomError
from ...importing.arrays import Size, full, moments, reshape, widened
from ...importing.values import Value, apply
from .table import aten, converter


def _or_filled(parameter: Value | None, fill: int, shape: Sequence[Size], dtype: str) -> Value:
    return full(shape, fill, dtype) if parameter is None else parameter.astype(dtype)


def _affine(
    x: Value, weight: Value | None, bias: Value | None, shape: Sequence[Size]
) -> tuple[Value, Value]:
    return _or_filled(weight, 1, shape, x.dtype), _or_filled(bias, 0, shape, x.dtype)


def _statistics(x: Value, axes: Sequence[int], epsilon: float) -> list[Value]:
    """The mean, and one over the standard deviation."""
    mean, _, variance = moments(x, axes)
    return [mean, apply("rsqrt", variance + epsilon)]


@converter(aten.layer_norm)
def layer_norm(
    x: Value,
    shape: Sequence[Size],
    weight: Value | None,
    bias: Value | None,
    epsilon: float,
    _use_cudnn: bool = False,
) -> Value:
    x, axes = widened(x), tuple(range(x.ndim - len(shape), x.ndim))
    return apply("nn.layer_norm", x, *_affine(x, weight, bias, shape), axis=axes, epsilon=epsilon)


@converter(aten.native_layer_norm)
def native_layer_norm(
    x: Value, shape: Sequence[Size], weight: Value | None, bias: Value | None, epsilon: float
) -> list[Value]:
    statistics = _statistics(widened(x), range(x.ndim - len(shape), x.ndim), epsilon)
    return [layer_norm(x, shape, weight, bias, epsilon), *statistics]


@converter(aten.rms_norm)
def rms_norm(x: Value, shape: Sequence[Size], weight: Value | None, epsilon: float | None) -> Value:
    x, axes = widened(x), tuple(range(x.ndim - len(shape), x.ndim))
    epsilon = float(float_info(x.dtype).eps) if epsilon is None else epsilon
    return apply(
        "nn.rms_norm", x, _or_filled(weight, 1, shape, x.dtype), axis=axes, epsilon=epsilon
    )


@converter(aten.native_group_norm)
def native_group_norm(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    batch: Size,
    channels: Size,
    area: Size,
    groups: int,
    epsilon: float,
) -> list[Value]:
    x = widened(x)
    affine = _affine(x, weight, bias, [channels])
    result = apply("nn.group_norm", x, *affine, num_groups=groups, epsilon=epsilon)
    statistics = _statistics(reshape(x, [batch, groups, channels // groups * area]), [2], epsilon)
    return [result, *(reshape(it, [batch, groups]) for it in statistics)]


@converter(aten.instance_norm)
def instance_norm(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value | None,
    variance: Value | None,
    uses_own_statistics: bool,
    _momentum: float,
    epsilon: float,
    _use_cudnn: bool,
    *,
    node: Node,
) -> Value:
    """Running statistics are not updated, so nothing in the graph may go on to read them."""
    if not uses_own_statistics and mean is not None and variance is not None:
        return _by_running_statistics(x, weight, bias, mean, variance, epsilon)
    for running in node.args[3:5]:
        if isinstance(running, Node) and (running.op != "placeholder" or len(running.users) > 1):
            raise TenloomError(f"instance_norm changes {running.name}, which is used elsewhere")
    x = widened(x)
    return apply("nn.instance_norm", x, *_affine(x, weight, bias, [x.shape[1]]), epsilon=epsilon)


@converter(aten._native_batch_norm_legit_no_training)
def batch_norm(
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    _momentum: float,
    epsilon: float,
    *,
    node: Node,
) -> list[Value]:
    """On a CPU it keeps no statistics, and on a GPU the running ones."""
    result = _by_running_statistics(x, weight, bias, mean, variance, epsilon)
    if node.meta["val"][0].is_cpu:
        empty = full([0], 0, result.dtype)
        return [result, empty, empty]
    return [result, mean, apply("rsqrt", widened(variance) + epsilon)]


def _by_running_statistics(
    x: Value, weight: Value | None, bias: Value | None, mean: Value, variance: Value, epsilon: float
) -> Value:
    x = widened(x)
    running = mean.astype(x.dtype), variance.astype(x.dtype)
    affine = _affine(x, weight, bias, [x.shape[1]])
    return apply("nn.batch_norm", x, *affine, *running, epsilon=epsilon)
