"""`relax.op`: every operator, and the calls that leave the graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import image, nn
from .calls import (
    call_dps_packed,
    call_packed,
    call_pure_packed,
    call_tir,
    shape_of,
    tensor_to_shape,
)
from .expr import Call, Expr
from .operators import find_function, operator_names


def flatten(x: Expr) -> Call:
    """The elements of a tensor, in one dimension."""
    return find_function("reshape")(x, (-1,))


def square(x: Expr) -> Call:
    """`x * x`."""
    return find_function("multiply")(x, x)


def linear(data: Expr, weight: Expr, bias: Expr | None = None, out_dtype: Any = None) -> Call:
    """`data` times the transpose of `weight`, plus `bias`."""
    product = find_function("matmul")(data, find_function("permute_dims")(weight), out_dtype)
    return product if bias is None else find_function("add")(product, bias)


def __getattr__(name: str) -> Callable[..., Call]:
    return find_function(name)


__all__ = [
    "call_dps_packed",
    "call_packed",
    "call_pure_packed",
    "call_tir",
    "flatten",
    "image",
    "linear",
    "nn",
    "shape_of",
    "square",
    "tensor_to_shape",
]
__all__ += operator_names("")  # pyright: ignore[reportUnsupportedDunderAll]
