"""MXNet's operators at inference. Inputs are positional, and attributes have MXNet's defaults."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from ...dialects.relay.operators.windows import spatial_letters
from ...dialects.symbolic import ceildiv
from ...runtime.errors import TenloomError
from ..importing import arrays
from ..importing.builder import require
from ..importing.values import Value, apply

IGNORED = {
    *("cudnn_off", "cudnn_tune", "workspace", "ctx_group", "mirror_stage", "num_args"),
    *("lr_mult", "wd_mult", "momentum", "use_global_stats"),
    *("grad_scale", "ignore_label", "normalization", "out_grad", "smooth_alpha", "use_ignore"),
}
"""Attributes that concern only speed or training."""

_ACTIVATIONS = {"relu": "nn.relu", "sigmoid": "sigmoid", "tanh": "tanh"}


def _check_choice(name: str, found: object, supported: Collection[object]) -> None:
    if found not in supported:
        notes = [f"the supported values are {', '.join(map(str, supported))}"]
        raise TenloomError(f"{name}={found} is not supported", notes=notes)


def _channels_first(x: Value, layout: str | None) -> str:
    _check_choice("the rank", x.ndim, [3, 4, 5])
    supported = "NC" + spatial_letters(x.ndim - 2)
    _check_choice("layout", layout or supported, [supported])
    return supported


def _biased(x: Value, bias: Value | None, no_bias: bool, axis: int) -> Value:
    if (bias is None) != bool(no_bias):
        raise TenloomError(f"no_bias={no_bias} contradicts the number of inputs")
    return x if bias is None else apply("nn.bias_add", x, bias, axis=axis)


def convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    /,
    *,
    kernel: Sequence[int],
    num_filter: int,
    stride: Sequence[int] = (),
    dilate: Sequence[int] = (),
    pad: Sequence[int] = (),
    num_group: int = 1,
    no_bias: bool = False,
    layout: str | None = None,
) -> Value:
    data_layout = _channels_first(x, layout)
    result = apply(
        f"nn.conv{x.ndim - 2}d",
        x,
        weight,
        kernel_size=kernel,
        channels=num_filter,
        strides=stride or [1],
        dilation=dilate or [1],
        padding=pad or [0],
        groups=num_group,
        data_layout=data_layout,
    )
    return _biased(result, bias, no_bias, 1)


def fully_connected(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    /,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Value:
    rows = _as_rows(x) if flatten else x
    return _biased(apply("nn.dense", rows, weight, units=num_hidden), bias, no_bias, -1)


def batch_norm(
    x: Value,
    gamma: Value,
    beta: Value,
    mean: Value,
    variance: Value,
    /,
    *,
    eps: float = 1e-3,
    fix_gamma: bool = True,
    axis: int = 1,
    output_mean_var: bool = False,  # Any use of those outputs is refused.
) -> Value:
    # The statistics of a float16 network are float32.
    data = x.astype(mean.dtype)
    options = {"axis": axis, "epsilon": eps, "scale": not fix_gamma}
    return apply("nn.batch_norm", data, gamma, beta, mean, variance, **options).astype(x.dtype)


def pooling(
    x: Value,
    /,
    *,
    kernel: Sequence[int] = (),
    pool_type: str = "max",
    global_pool: bool = False,
    pooling_convention: str = "valid",
    stride: Sequence[int] = (),
    pad: Sequence[int] = (),
    count_include_pad: bool | None = None,
    layout: str | None = None,
) -> Value:
    _check_choice("pool_type", pool_type, ["max", "avg"])
    _check_choice("pooling_convention", pooling_convention, ["valid", "full"])
    layout, rank = _channels_first(x, layout), x.ndim - 2
    if global_pool:
        return arrays.global_pool(x, is_max=pool_type == "max")
    stride, pad, is_full = stride or [1] * rank, pad or [0] * rank, pooling_convention == "full"
    options = {"pool_size": kernel, "strides": stride, "padding": pad, "ceil_mode": is_full}
    if pool_type == "avg":
        options["count_include_pad"] = count_include_pad is None or bool(count_include_pad)
    result = apply(f"nn.{pool_type}_pool{rank}d", x, layout=layout, **options)
    for axis in range(rank if is_full else 0):
        windows = ceildiv(x.shape[2 + axis] + 2 * pad[axis] - kernel[axis], stride[axis]) + 1
        require(result.shape[2 + axis], "==", windows, "the last window lies outside the input")
    return result


def activation(x: Value, /, *, act_type: str) -> Value:
    _check_choice("act_type", act_type, _ACTIVATIONS)
    return apply(_ACTIVATIONS[act_type], x)


def clip(x: Value, /, *, a_min: float | str, a_max: float | str) -> Value:
    return apply("clip", x, a_min=float(a_min), a_max=float(a_max))


def concat(*parts: Value, dim: int = 1) -> Value:
    return arrays.concatenate(parts, dim)


def dropout(
    x: Value, /, *, p: float = 0.5, axes: Sequence[int] = (), mode: str = "training"
) -> Value:
    _check_choice("mode", mode, ["training"])
    return x


def softmax(x: Value, /, *, axis: int = -1) -> Value:
    return apply("nn.softmax", x, axis=axis)


def softmax_output(
    x: Value, /, *, multi_output: bool = False, preserve_shape: bool = False
) -> Value:
    if multi_output or preserve_shape:
        return softmax(x, axis=1 if multi_output else -1)
    return arrays.reshape(softmax(_as_rows(x)), x.shape)


def _as_rows(x: Value, /) -> Value:
    return arrays.flatten(x, 1)


def _add(lhs: Value, rhs: Value, /) -> Value:
    return lhs + rhs


CONVERTERS: dict[str, Callable[..., Value]] = {
    "Activation": activation,
    "BatchNorm": batch_norm,
    "Concat": concat,
    "Convolution": convolution,
    "Dropout": dropout,
    "Flatten": _as_rows,
    "FullyConnected": fully_connected,
    "Pooling": pooling,
    "SoftmaxOutput": softmax_output,
    "broadcast_add": _add,
    "clip": clip,
    "elemwise_add": _add,
    "softmax": softmax,
}
