"""`relay.testing`: networks with random weights, and running a pass on an expression."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...runtime import ndarray
from ...runtime.callers import misuse
from ..ir.module import IRModule
from ..relay import nn
from ..relay.expr import Expr, Function, var
from .relay import InferType

Workload = tuple[IRModule, dict[str, ndarray.NDArray]]

_UNITS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}
"""By the depth of a ResNet, the residual units in each of its stages."""


def run_opt_pass(expr: Expr, opt_pass: Callable[[IRModule], IRModule]) -> Expr:
    """What a pass makes of an expression or a function."""
    main = opt_pass(InferType()(IRModule.from_expr(expr)))["main"]
    return main if isinstance(expr, Function) else main.body


def run_infer_type(expr: Expr) -> Expr:
    """A copy of `expr` in which everything has its type."""
    return run_opt_pass(expr, InferType())


def create_workload(net: Expr, *, seed: int = 0) -> Workload:
    """The module of `net`, and a value for each parameter but `data`, chosen by its name."""
    module, random = InferType()(IRModule.from_expr(net)), np.random.default_rng(seed)
    params: dict[str, ndarray.NDArray] = {}
    for param in module["main"].params:
        name, type_ = param.name_hint, param.checked_type
        if name == "data":
            continue
        shape = type_.concrete_shape
        if name.endswith(("gamma", "var")):
            values = np.ones(shape)
        elif name.endswith(("bias", "beta", "mean")):
            values = np.zeros(shape)
        else:  # Glorot's bound keeps the scale of the signal from layer to layer.
            bound = math.sqrt(6 / max(sum(shape[:2]) * math.prod(shape[2:]), 1))
            values = random.uniform(-bound, bound, shape)
        params[name] = ndarray.array(values.astype(type_.dtype))
    return module, params


def mlp(
    batch_size: int,
    num_classes: int = 10,
    image_shape: Sequence[int] = (1, 28, 28),
    dtype: str = "float32",
) -> Workload:
    """A perceptron with hidden layers of 128 and 64 units, and random weights."""
    x = nn.batch_flatten(var("data", shape=(batch_size, *image_shape), dtype=dtype))
    x = nn.relu(_dense(nn.relu(_dense(x, "fc1", 128)), "fc2", 64))
    return create_workload(nn.softmax(_dense(x, "fc3", num_classes)))


def resnet(
    batch_size: int = 1,
    num_classes: int = 1000,
    num_layers: int = 18,
    image_shape: Sequence[int] = (3, 224, 224),
    dtype: str = "float32",
) -> Workload:
    """A ResNet whose units normalise before they convolve, with random weights."""
    if num_layers not in _UNITS:
        raise misuse(f"a ResNet has {', '.join(map(str, _UNITS))} layers, not {num_layers}")
    x = _norm(var("data", shape=(batch_size, *image_shape), dtype=dtype), "bn_data", scale=False)
    if image_shape[1] <= 32:
        x = _conv(x, "conv0", 64, 3, 1)
    else:
        x = nn.relu(_norm(_conv(x, "conv0", 64, 7, 2), "bn0"))
        x = nn.max_pool2d(x, pool_size=(3, 3), strides=(2, 2), padding=(1, 1))
    for stage, count in enumerate(_UNITS[num_layers]):
        width = 64 * 2**stage
        for unit in range(count):
            stride = 2 if stage and not unit else 1
            layers = [(width, 3, stride), (width, 3, 1)]
            if num_layers >= 50:
                layers = [(width, 1, stride), (width, 3, 1), (4 * width, 1, 1)]
            x = _residual(x, f"stage{stage + 1}_unit{unit + 1}", layers, projects=not unit)
    x = nn.batch_flatten(nn.global_avg_pool2d(nn.relu(_norm(x, "bn1"))))
    return create_workload(nn.softmax(_dense(x, "fc1", num_classes)))


def _residual(x: Expr, name: str, layers: list[tuple[int, int, int]], projects: bool) -> Expr:
    """Each layer is its channels, the size of its filter and its stride."""
    shortcut = x
    for number, layer in enumerate(layers, 1):
        x = nn.relu(_norm(x, f"{name}_bn{number}"))
        if projects and number == 1:
            shortcut = _conv(x, f"{name}_sc", layers[-1][0], 1, layer[2])
        x = _conv(x, f"{name}_conv{number}", *layer)
    return x + shortcut


def _dense(x: Expr, name: str, units: int) -> Expr:
    return nn.bias_add(nn.dense(x, var(f"{name}_weight"), units=units), var(f"{name}_bias"), -1)


def _conv(x: Expr, name: str, channels: int, size: int, stride: int) -> Expr:
    window = {"kernel_size": (size, size), "strides": (stride, stride), "padding": size // 2}
    return nn.conv2d(x, var(f"{name}_weight"), channels=channels, **window)


def _norm(x: Expr, name: str, scale: bool = True) -> Expr:
    weights = (var(f"{name}_{part}") for part in ("gamma", "beta", "moving_mean", "moving_var"))
    return nn.batch_norm(x, *weights, epsilon=2e-5, scale=scale)[0]
