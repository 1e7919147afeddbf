"""`relax.op`: every operator, and the calls that leave the graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...dialects.relay import tensor_parts
from ...dialects.relay.operators.validation import resolve_axes
from ...dialects.relay.spellings import COMPOSED
from ...runtime.errors import TenloomError
from ..relay import op as relay_op
from . import image, nn
from .calls import (
    assert_op,
    call_dps_packed,
    call_packed,
    call_pure_packed,
    call_tir,
    call_tir_inplace,
    print_values,
    shape_of,
    shape_to_tensor,
    tensor_to_shape,
)
from .expr import Call, Expr, ExprLike, as_value, as_values, plain_argument, wrap
from .operators import find_function, operator_names


def flatten(x: Expr) -> Call:
    """The elements of a tensor, in one dimension."""
    return find_function("reshape")(x, (-1,))


def square(x: Expr) -> Call:
    """`x * x`."""
    return find_function("multiply")(x, x)


def linear(
    data: Expr, weight: Expr, bias: Expr | None = None, out_dtype: DTypeLike | None = None
) -> Call:
    """`data` times the transpose of `weight`, plus `bias`."""
    product = find_function("matmul")(data, find_function("permute_dims")(weight), out_dtype)
    return product if bias is None else find_function("add")(product, bias)


def ewise_fma(x1: Expr, x2: Expr, x3: Expr) -> Call:
    """`x1 * x2 + x3`."""
    return find_function("add")(find_function("multiply")(x1, x2), x3)


def std(x: Expr, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Call:
    """The square root of `variance`."""
    return find_function("sqrt")(find_function("variance")(x, axis, keepdims))


def tril(x: Expr, k: int = 0) -> Call:
    """`x` with zeros above its diagonal `k`."""
    return find_function("trilu")(x, k, upper=False)


def triu(x: Expr, k: int = 0) -> Call:
    """`x` with zeros below its diagonal `k`."""
    return find_function("trilu")(x, k, upper=True)


def arange(start: Any, end: Any = None, step: Any = 1, dtype: DTypeLike | None = None) -> Call:
    """From `start` up to `end`, or from 0 up to `start`. They are int64 unless one is a float."""
    bounds = [plain_argument(bound) for bound in (start, end, step)]
    has_floats = any(isinstance(bound, float | np.floating) for bound in bounds)
    dtype = dtype or ("float32" if has_floats else "int64")
    return Call.of(relay_op.arange(*bounds, dtype=dtype).ssa)


def concat(tensors: ExprLike, axis: int | None = 0) -> Call:
    """Tensors joined along an axis. With None for that, they are flattened first."""
    parts = list(map(wrap, as_values(tensors)))
    return find_function("concat")(list(map(flatten, parts)) if axis is None else parts, axis or 0)


def repeat(data: Expr, repeats: int | Sequence[int], axis: int | None = None) -> Call:
    """Each element `repeats` times along an axis, or with None for that, in one dimension."""
    return find_function("repeat")(flatten(data) if axis is None else data, repeats, axis or 0)


def expand_dims(x: Expr, axis: int | Sequence[int], num_newaxis: int = 1) -> Expr:
    """`x` with an axis of size 1 at each of these positions in the result."""
    if not isinstance(axis, list | tuple):
        return find_function("expand_dims")(x, axis, num_newaxis)
    if (shape := tensor_parts(as_value(x).type)[0]) is None:
        raise TenloomError("several axes can be added only to a tensor of known rank")
    positions = sorted(resolve_axes(tuple(axis), len(shape) + len(axis)))
    return functools.reduce(find_function("expand_dims"), positions, x)


def gather_elements(data: Expr, indices: Expr, axis: int = 0) -> Call:
    """For each index, the element that is there along `axis` and at its own place on the others."""
    return find_function("gather")(data, indices, axis)


def gather_nd(data: Expr, indices: Expr, batch_dims: int = 0, *, coordinate_axis: int = -1) -> Call:
    """The slices of `data` at the points that lie along the last axis of `indices`."""
    return find_function("gather_nd")(data, _points_first(indices, coordinate_axis), batch_dims)


def scatter_nd(
    data: Expr,
    indices: Expr,
    updates: Expr,
    reduction: str = "update",
    *,
    coordinate_axis: int = -1,
    mode: str | None = None,
) -> Call:
    """`data` with `updates` where `gather_nd` would read. `mode` is Relay's `reduction`."""
    points = _points_first(indices, coordinate_axis)
    return find_function("scatter_nd")(data, points, updates, mode or reduction)


def _points_first(indices: Expr, coordinate_axis: int) -> Expr:
    """`indices` with its coordinates along the first axis, as the operators take them."""
    if coordinate_axis == 0:
        return indices
    if (shape := tensor_parts(as_value(indices).type)[0]) is None:
        raise TenloomError("the rank of the indices must be known")
    (axis,) = resolve_axes((coordinate_axis,), len(shape))
    order = [axis, *(other for other in range(len(shape)) if other != axis)]
    return find_function("permute_dims")(indices, order) if axis else indices


def masked_fill(x: Expr, mask: Expr, value: Expr) -> Call:
    """`x` with `value` where `mask` is true."""
    return find_function("where")(mask, full_like(x, value), x)


def zeros_like(x: Expr, dtype: DTypeLike | None = None) -> Call:
    """Zeros in the shape of `x`."""
    return find_function("zeros_like")(_as_dtype(x, dtype))


def ones_like(x: Expr, dtype: DTypeLike | None = None) -> Call:
    """Ones in the shape of `x`."""
    return find_function("ones_like")(_as_dtype(x, dtype))


def full_like(x: Expr, fill_value: Expr, dtype: DTypeLike | None = None) -> Call:
    """`fill_value` in the shape of `x`."""
    return find_function("full_like")(_as_dtype(x, dtype), fill_value)


def _as_dtype(x: Expr, dtype: DTypeLike | None) -> Expr:
    return x if dtype in (None, "void") else x.astype(dtype)


def _composed(name: str) -> Callable[..., Call]:
    function = getattr(nn, name[3:]) if name.startswith("nn.") else globals()[name]
    return lambda args, attrs, _: function(*args, **attrs)


Call.builders |= {f"relax.{name}": _composed(name) for name in COMPOSED}


def __getattr__(name: str) -> Callable[..., Call]:
    # `print` is not in `__all__`, where `import *` would hide Python's.
    return print_values if name == "print" else find_function(name)


__all__ = [
    "assert_op",
    "call_dps_packed",
    "call_packed",
    "call_pure_packed",
    "call_tir",
    "call_tir_inplace",
    "ewise_fma",
    "flatten",
    "gather_elements",
    "image",
    "linear",
    "masked_fill",
    "nn",
    "shape_of",
    "shape_to_tensor",
    "square",
    "std",
    "tensor_to_shape",
    "tril",
    "triu",
]
__all__ += operator_names("")  # pyright: ignore[reportUnsupportedDunderAll]
