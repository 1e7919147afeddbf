"""ONNX Runtime's own quantised operators.

Each is a float operator between a dequantize and a quantize, which the graph passes fuse.
"""

from __future__ import annotations

from ....dialects.relay.operators.validation import resolve_axis
from ....runtime.errors import TenloomError
from ...importing.arrays import (
    concatenate,
    equal,
    flatten,
    maximum,
    minimum,
    move_axis,
    reduce,
    reshape,
    where,
)
from ...importing.values import Value, apply, constant
from ..node import Node
from .convolution import WINDOW_ATTRIBUTES
from .pooling import average_pool
from .quantization import dequantize, matmul_integer, quantize, requantize
from .table import runtime_converter


def _like(x: Value, real: Value, scale: Value, zero_point: Value | None) -> Value:
    """`real`, quantised to the dtype of `x` if there is no zero point to give one."""
    return quantize(real, scale, zero_point or constant(0, x.dtype))


@runtime_converter("com.microsoft.QuantizeLinear")
def quantize_linear(x: Value, scale: Value, zero_point: Value | None, *, axis: int = 1) -> Value:
    return quantize(x, scale, zero_point or constant(0, "uint8"), axis)


@runtime_converter("com.microsoft.DequantizeLinear")
def dequantize_linear(x: Value, scale: Value, zero_point: Value | None, *, axis: int = 1) -> Value:
    return dequantize(x, scale, zero_point, axis)


@runtime_converter("com.microsoft.QLinearAdd")
@runtime_converter("com.microsoft.QLinearMul")
def qlinear_arithmetic(
    a: Value,
    a_scale: Value,
    a_zero: Value | None,
    b: Value,
    b_scale: Value,
    b_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None,
    *,
    node: Node,
) -> Value:
    lhs, rhs = dequantize(a, a_scale, a_zero), dequantize(b, b_scale, b_zero)
    return _like(a, lhs + rhs if node.schema.name == "QLinearAdd" else lhs * rhs, y_scale, y_zero)


@runtime_converter("com.microsoft.QLinearSigmoid")
def qlinear_sigmoid(
    x: Value, x_scale: Value, x_zero: Value | None, y_scale: Value, y_zero: Value | None
) -> Value:
    return _like(x, apply("sigmoid", dequantize(x, x_scale, x_zero)), y_scale, y_zero)


@runtime_converter("com.microsoft.QLinearLeakyRelu")
def qlinear_leaky_relu(
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None,
    *,
    alpha: float = 0.01,
) -> Value:
    real = apply("nn.leaky_relu", dequantize(x, x_scale, x_zero), alpha=alpha)
    return _like(x, real, y_scale, y_zero)


@runtime_converter("com.microsoft.QLinearSoftmax")
def qlinear_softmax(
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value,
    *,
    opset: int,
    axis: int = -1,
) -> Value:
    real, axis = dequantize(x, x_scale, x_zero), resolve_axis(axis, x.ndim)
    shares = apply("nn.softmax", flatten(real, axis) if opset < 13 else real, axis=axis)
    return quantize(reshape(shares, x.shape), y_scale, y_zero)


@runtime_converter("com.microsoft.QLinearWhere")
def qlinear_where(
    condition: Value,
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    y_scale: Value,
    y_zero: Value,
) -> Value:
    real = where(condition, dequantize(a, a_scale, a_zero), dequantize(b, b_scale, b_zero))
    return quantize(real, y_scale, y_zero)


@runtime_converter("com.microsoft.QLinearConcat")
def qlinear_concat(y_scale: Value, y_zero: Value, *inputs: Value, axis: int) -> Value:
    if not inputs or len(inputs) % 3:
        raise TenloomError("each input must come with a scale and a zero point")
    parts = map(dequantize, inputs[::3], inputs[1::3], inputs[2::3])
    return concatenate([quantize(part, y_scale, y_zero) for part in parts], axis)


@runtime_converter("com.microsoft.QLinearGlobalAveragePool")
def qlinear_global_average_pool(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    y_scale: Value,
    y_zero: Value,
    *,
    channels_last: int = 0,
) -> Value:
    axes = range(1, x.ndim - 1) if channels_last else range(2, x.ndim)
    means = reduce("mean", dequantize(x, x_scale, x_zero), axes, keepdims=True)
    return quantize(means, y_scale, y_zero)


@runtime_converter(
    "com.microsoft.QLinearAveragePool",
    extends="AveragePool",
    ignore=(*WINDOW_ATTRIBUTES, "ceil_mode"),
)
def qlinear_average_pool(
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None,
    *,
    count_include_pad: int = 0,
    channels_last: int = 0,
    node: Node,
) -> Value:
    channels = -1 if channels_last else 1
    real = move_axis(dequantize(x, x_scale, x_zero), channels, 1)
    means = average_pool(real, count_include_pad=count_include_pad, node=node)
    return _like(x, move_axis(means, 1, channels), y_scale, y_zero)


@runtime_converter("com.microsoft.QGemm")
def qgemm(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    bias: Value | None,
    y_scale: Value | None,
    y_zero: Value | None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    a, b = (move_axis(it, 0, 1) if swapped else it for it, swapped in ((a, transA), (b, transB)))
    total = matmul_integer(a, b, a_zero, b_zero)
    total, scale = total if bias is None else total + bias, alpha * a_scale * b_scale
    if y_scale is None:
        return total.astype(scale.dtype) * scale
    return requantize(total, scale / y_scale, y_zero or constant(0, a.dtype))


@runtime_converter("com.microsoft.MatMulIntegerToFloat")
def matmul_integer_to_float(
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None,
    b_zero: Value | None,
    bias: Value | None,
) -> Value:
    scale = a_scale.astype("float32") * b_scale.astype("float32")
    result = (matmul_integer(a, b, a_zero, b_zero).astype("float32") * scale).astype(a_scale.dtype)
    return result if bias is None else result + bias


@runtime_converter("com.microsoft.DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    a: Value, b: Value, b_scale: Value, b_zero: Value | None, bias: Value | None
) -> Value:
    low = minimum(reduce("min", a, range(a.ndim)), 0)
    span = maximum(reduce("max", a, range(a.ndim)), 0) - low
    scale = where(equal(span, 0), 1, span / 255)
    zero = quantize(-low, scale, constant(0, "uint8"))
    return matmul_integer_to_float(quantize(a, scale, zero), b, scale, b_scale, zero, b_zero, bias)
