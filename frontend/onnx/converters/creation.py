"""Operators that make a tensor from attributes, sizes or a few scalars."""

from __future__ import annotations

import numpy as np

from ....dialects.dtypes import compute_dtype, is_float
from ....dialects.relay.operators.validation import resolve_axis
from ....dialects.symbolic import ceildiv
from ....runtime.errors import TenloomError
from ...importing import arrays
from ...importing.arrays import (
    arange,
    equal,
    expand_dims,
    full,
    maximum,
    pick,
    vector,
    where,
)
from ...importing.folding import larger
from ...importing.values import Value, apply, constant
from ..loading import dtype_name
from .table import converter


@converter("Constant")
def constant_(
    *,
    value: np.ndarray | None,
    sparse_value: np.ndarray | None,
    value_float: float | None,
    value_floats: list[float] | None,
    value_int: int | None,
    value_ints: list[int] | None,
) -> Value:
    forms = {
        None: (value, sparse_value),
        "float32": (value_float, value_floats),
        "int64": (value_int, value_ints),
    }
    (result,) = (constant(it, dtype) for dtype in forms for it in forms[dtype] if it is not None)
    return result


@converter("Shape")
def shape(data: Value, *, start: int | None, end: int | None) -> Value:
    return vector(data.shape[start:end])


@converter("Size")
def size(data: Value) -> Value:
    return constant(data.tensor.size)


@converter("ConstantOfShape")
def constant_of_shape(sizes: Value, *, value: np.ndarray | None) -> Value:
    fill = constant(np.float32(0) if value is None else value.reshape(()))
    return full(sizes.sizes(), fill, fill.dtype)


@converter("Range")
def range_(start: Value, limit: Value, delta: Value, *, stash_type: int | None) -> Value:
    """The schema's body is a `Loop`, which would make the length depend on data."""
    start, limit, delta = (arrays.reshape(it, ()) for it in (start, limit, delta))
    if delta.is_constant and delta.item() == 0:
        raise TenloomError("the step of Range is zero")
    dtype = start.dtype
    if is_float(dtype):
        working = compute_dtype(dtype)
        steps = (limit.astype(working) - start.astype(working)) / delta.astype(working)
        (count,) = maximum(apply("ceil", steps), 0).astype("int64").sizes()
    elif delta.is_constant and start.data is not None and limit.data is not None:
        (near,), (far,) = start.sizes(), limit.sizes()
        distance = larger(far - near if delta.item() > 0 else near - far, 0)
        count = ceildiv(distance, abs(delta.item()))
    else:
        (count,) = _count_steps(*(it.astype("int64") for it in (start, limit, delta))).sizes()
    if compute_dtype(dtype) != dtype:
        start, delta = (it.astype(dtype_name(stash_type or 1)) for it in (start, delta))
    result = arange(count, start.dtype)
    result = result if delta.is_constant and delta.item() == 1 else result * delta
    result = result if start.is_constant and start.item() == 0 else result + start
    return result.astype(dtype)


def _count_steps(start: Value, limit: Value, delta: Value) -> Value:
    """The distance between two int64s may need all of a uint64."""
    low, high = where(delta > 0, start, limit), where(delta > 0, limit, start)
    distance, step = (high - low).astype("uint64"), abs(delta).astype("uint64")
    return where(low < high, ((distance - 1) / step + 1).astype("int64"), 0)


def _diagonal_numbers(matrices: Value) -> Value:
    """For each element of a matrix, how far it lies above the main diagonal."""
    *_, rows, columns = matrices.shape
    return arange(columns) - expand_dims(arange(rows), 1)


@converter("EyeLike")
def eye_like(x: Value, *, dtype: int | None, k: int) -> Value:
    return equal(_diagonal_numbers(x), k).astype(dtype_name(dtype) if dtype else x.dtype)


@converter("Trilu")
def trilu(x: Value, k: Value | None, *, upper: int) -> Value:
    numbers, limit = _diagonal_numbers(x), 0 if k is None else arrays.reshape(k, ())
    return where(numbers >= limit if upper else numbers <= limit, x, 0)


@converter("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int) -> Value:
    axis, (count,) = resolve_axis(axis, indices.ndim + 1), depth.astype("int64").sizes()
    indices = expand_dims(indices.astype("int64"), axis)
    classes = arrays.along(arange(count), axis, indices.ndim)
    is_hot = equal(where(indices < 0, indices + count, indices), classes)
    return where(is_hot, pick(values, 0, 1), pick(values, 0, 0))
