"""Linear quantisation, and the products that take quantised operands."""

from __future__ import annotations

from ....dialects.relay.operators.validation import resolve_axis
from ...importing.arrays import (
    along,
    expand_dims,
    matmul,
    reshape,
)
from ...importing.values import Value, apply, constant
from ..loading import dtype_name
from ..node import Node
from .convolution import WINDOW_ATTRIBUTES, convolve
from .table import converter


def _spread(parameter: Value, x: Value, axis: int | None, block_size: int | None = None) -> Value:
    """A scale or zero point, which is for all of `x`, for each slice or for each block."""
    if parameter.tensor.size == 1:
        return reshape(parameter, ())
    if block_size:
        return parameter
    return along(parameter, resolve_axis(1 if axis is None else axis, x.ndim), x.ndim)


def _convert(
    name: str, x: Value, scale: Value, zero_point: Value, axis: int | None, block_size: int | None
) -> Value:
    parameters = (_spread(it, x, axis, block_size) for it in (scale, zero_point))
    blocks = {"axis": axis, "block_size": block_size} if block_size else {}
    return apply(name, x, *parameters, **blocks)


def quantize(
    x: Value, scale: Value, zero_point: Value, axis: int | None = 1, block_size: int | None = None
) -> Value:
    """`x` in the dtype of `zero_point`, with parameters shaped as ONNX shapes them."""
    return _convert("quantize", x, scale, zero_point, axis, block_size)


def dequantize(
    x: Value,
    scale: Value,
    zero_point: Value | None,
    axis: int | None = 1,
    block_size: int | None = None,
) -> Value:
    """The numbers that `x` stands for, with parameters shaped as ONNX shapes them."""
    return _convert("dequantize", x, scale, zero_point or constant(0, x.dtype), axis, block_size)


def _centred(x: Value, zero_point: Value | None) -> Value:
    wide = x.astype("int32")
    return wide if zero_point is None else wide - zero_point.astype("int32")


def requantize(total: Value, multiplier: Value, zero_point: Value) -> Value:
    """Integer sums, scaled in float32 as ONNX Runtime scales them, and rounded."""
    real = total.astype("float32") * multiplier.astype("float32")
    return apply("quantize", real, constant(1, "float32"), zero_point)


# `saturate` applies only to 8-bit floats.
@converter("QuantizeLinear", ignore=("saturate",))
def quantize_linear(
    x: Value,
    scale: Value,
    zero_point: Value | None,
    *,
    axis: int | None,
    block_size: int | None,
    output_dtype: int | None,
    precision: int | None,
) -> Value:
    zero_point = zero_point or constant(0, dtype_name(output_dtype) if output_dtype else "uint8")
    working = dtype_name(precision) if precision else scale.dtype.replace("int32", "float64")
    return quantize(x.astype(working), scale.astype(working), zero_point, axis, block_size)


@converter("DequantizeLinear")
def dequantize_linear(
    x: Value,
    scale: Value,
    zero_point: Value | None,
    *,
    axis: int | None,
    block_size: int | None,
    output_dtype: int | None,
) -> Value:
    dtype = dtype_name(output_dtype) if output_dtype else scale.dtype
    working = scale if dtype == scale.dtype else scale.astype("float32")
    return dequantize(x, working, zero_point, axis, block_size).astype(dtype)


def _per_row(parameter: Value) -> Value:
    is_vector = parameter.ndim == 1 and parameter.shape[0] != 1
    return expand_dims(parameter, 1) if is_vector else parameter


@converter("MatMulInteger")
def matmul_integer(a: Value, b: Value, a_zero: Value | None, b_zero: Value | None) -> Value:
    return matmul(_centred(a, a_zero and _per_row(a_zero)), _centred(b, b_zero))


@converter("QLinearMatMul")
def qlinear_matmul(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    y_scale: Value,
    y_zero: Value,
) -> Value:
    multiplier = _per_row(a_scale) * b_scale / _per_row(y_scale)
    return requantize(matmul_integer(a, b, a_zero, b_zero), multiplier, _per_row(y_zero))


@converter("ConvInteger", ignore=WINDOW_ATTRIBUTES)
def conv_integer(
    x: Value, w: Value, x_zero: Value | None, w_zero: Value | None, *, group: int, node: Node
) -> Value:
    weight = _centred(w, w_zero and _spread(w_zero, w, 0))
    return convolve(_centred(x, x_zero), weight, group, node)


@converter("QLinearConv", ignore=WINDOW_ATTRIBUTES)
def qlinear_conv(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    w: Value,
    w_scale: Value,
    w_zero: Value,
    y_scale: Value,
    y_zero: Value,
    bias: Value | None,
    *,
    group: int,
    node: Node,
) -> Value:
    total = conv_integer(x, w, x_zero, w_zero, group=group, node=node)
    total = total if bias is None else total + along(bias, 1, x.ndim)
    multiplier = x_scale * _spread(w_scale, total, 1) / y_scale
    return requantize(total, multiplier, _spread(y_zero, total, 1))
