"""Activation functions, softmax and dropout."""

from __future__ import annotations

from torch.fx import Node

from ....dialects.relay import Tensor
from ....runtime.errors import TenloomError
from ...importing.arrays import full, minimum, reshape, where, widened
from ...importing.values import Value, apply
from .table import aten, converter, name_of, with_an_axis


@converter(aten.relu)
def relu(x: Value) -> Value:
    return apply("nn.relu", x)


@converter(aten.leaky_relu)
def leaky_relu(x: Value, slope: float) -> Value:
    return apply("nn.leaky_relu", x, alpha=float(slope))


@converter(aten.rrelu_with_noise_functional)
def rrelu(
    x: Value, noise: Value, lower: float, upper: float, is_training: bool, _generator: object
) -> list[Value]:
    if is_training:
        notes = ["call model.eval() first"]
        raise TenloomError("rrelu in training mode is random, and not supported", notes=notes)
    return [leaky_relu(x, (lower + upper) / 2), noise]


@converter(aten.gelu)
def gelu(x: Value, *, approximate: str) -> Value:
    return apply("nn.gelu", x, approximate=approximate)


@converter(aten.silu)
def silu(x: Value) -> Value:
    x = widened(x)
    return x * apply("sigmoid", x)


@converter(aten.elu)
def elu(x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    x = widened(x)
    return where(x > 0, x * scale, apply("expm1", x * input_scale) * (alpha * scale))


@converter(aten.log_sigmoid)
def log_sigmoid(x: Value) -> Value:
    x = widened(x)
    return minimum(x, 0) - apply("log1p", apply("exp", -abs(x)))


@converter(aten.softmax.int, aten._softmax, aten.log_softmax.int, aten._log_softmax)
def softmax(x: Value, dim: int, _dtype: object, *, out: Tensor, node: Node) -> Value:
    rows = with_an_axis(x).astype(out.dtype)
    return reshape(apply(f"nn.{name_of(node).lstrip('_')}", rows, axis=dim), x.shape)


def check_no_dropout(probability: float, is_training: bool | None = True) -> None:
    if is_training is not False and probability != 0:
        notes = ["call model.eval() first"]
        raise TenloomError("dropout in training mode is random, and not supported", notes=notes)


@converter(aten.dropout)
def dropout(x: Value, probability: float, is_training: bool) -> Value:
    check_no_dropout(probability, is_training)
    return x


@converter(aten.native_dropout)
def native_dropout(x: Value, probability: float, is_training: bool | None) -> list[Value]:
    check_no_dropout(probability, is_training)
    return [x, full(x.shape, True, "bool")]
