"""ONNX Runtime's products and lookups over weights that are quantised in blocks.

Each becomes a `dequantize` of the unpacked levels, as a standard model would spell it.
"""

from __future__ import annotations

import numpy as np

from ....dialects.dtypes import canonical_dtype, is_sub_byte
from ....dialects.relay.operators.packed import BLOCK
from ....dialects.relay.operators.validation import resolve_axis
from ....runtime.errors import TenloomError
from ...importing.arrays import append_axes, where
from ...importing.values import Value, apply, constant
from ..loading import split_bytes
from .table import runtime_converter


@runtime_converter("com.microsoft.MatMulNBits", weight_prepacked=0)
def matmul_nbits(
    x: Value,
    weight: Value,
    scales: Value,
    zero_points: Value | None,
    g_idx: Value | None,
    bias: Value | None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Value:
    _check_format(weight, bits, block_size)
    if g_idx is not None:
        raise TenloomError("the input 'g_idx' is not supported")
    blocks = -(-K // block_size)
    levels = _unpacked(_rows(weight, "weight", N, blocks * block_size * bits // 8), bits, K)
    scales = constant(_rows(scales, "scales", N, blocks))
    if zero_points is None:
        zeros = constant(2 ** (bits - 1), levels.dtype)
    elif zero_points.dtype == "uint8":
        zeros = _unpacked(
            _rows(zero_points, "zero points", N, -(-blocks * bits // 8)), bits, blocks
        )
    else:
        # No integer stands for these, so the matrix is worked out now.
        parameters = _rows(zero_points, "zero points", N, blocks), scales.array()
        zero, scale = (it.astype("float32").repeat(block_size, 1)[:, :K] for it in parameters)
        real = (levels.array().astype("float32") - zero) * scale
        return _biased_product(x, constant(real.astype(x.dtype)), bias)
    matrix = apply("dequantize", levels, scales, zeros, block_size=block_size)
    if accuracy_level == 4 and block_size % BLOCK == 0:
        return _biased_product(_in_int8(x), matrix, bias).astype(x.dtype)
    return _biased_product(x, matrix, bias)


@runtime_converter("com.microsoft.GatherBlockQuantized")
def gather_block_quantized(
    data: Value,
    indices: Value,
    scales: Value,
    zero_points: Value | None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    zeros = zero_points or constant(0, data.dtype)
    if not is_sub_byte(data.dtype):
        _check_format(data, bits, block_size)
        data = _unpacked(data.array(), bits, None)
        zeros = constant(2 ** (bits - 1), data.dtype)
        if zero_points is not None:
            zeros = _unpacked(zero_points.array(), bits, int(scales.shape[-1]))
    table = apply("dequantize", data, scales, zeros, axis=quantize_axis, block_size=block_size)
    axis, indices = resolve_axis(gather_axis, data.ndim), indices.astype("int64")
    # Unlike in Gather, an index that is out of range gives zeros.
    size = constant(int(data.shape[axis]), "int64")
    is_valid = apply("logical_and", indices >= -size, indices < size)
    rows = apply("take", table, where(is_valid, indices, 0), axis=axis)
    return where(append_axes(is_valid, data.ndim - axis - 1), rows, 0)


def _check_format(weight: Value, bits: int, block_size: int) -> None:
    if (
        weight.dtype != "uint8"
        or bits not in (2, 4, 8)
        or block_size < 16
        or block_size.bit_count() > 1
    ):
        raise TenloomError(
            f"it cannot take {bits} bits in {weight.dtype}, in blocks of {block_size}",
            notes=["use 2, 4 or 8 bits in uint8, and a power of two from 16 up for the blocks"],
        )


def _rows(value: Value, role: str, rows: int, length: int) -> np.ndarray:
    """An input that may have been flattened, with a row for each column of the result."""
    if value.array().size != rows * length:
        raise TenloomError(
            f"the {role} must have {rows} x {length} elements, not {value.array().size}"
        )
    return value.array().reshape(rows, length)


def _unpacked(packed: np.ndarray, bits: int, length: int | None) -> Value:
    levels = split_bytes(packed, bits)[..., :length]
    return constant(levels.view(canonical_dtype("uint8" if bits == 8 else "uint4")))


def _in_int8(x: Value) -> Value:
    real = x.astype("float32")
    parameters = apply("block_scale", real, block_size=BLOCK), constant(0, "int8")
    levels = apply("quantize", real, *parameters, block_size=BLOCK)
    return apply("dequantize", levels, *parameters, block_size=BLOCK)


def _biased_product(x: Value, matrix: Value, bias: Value | None) -> Value:
    product = apply("matmul", x, matrix, transpose_b=True, out_dtype=x.dtype)
    return product if bias is None else product + bias.astype(x.dtype)
