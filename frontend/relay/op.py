"""The operators as Python functions. Defining an operator is enough for it to appear here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .expr import Expr
from .namespace import OperatorNamespace

_operators = OperatorNamespace(__name__, prefix="")


@_operators.also
def trunc_mod(lhs: Expr, rhs: Expr) -> Expr:
    """Another name for `mod`."""
    return _operators["mod"](lhs, rhs)


@_operators.also
def std(
    data: Expr,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> Expr:
    """The square root of `variance`."""
    return _operators["sqrt"](_operators["variance"](data, axis, keepdims, exclude, unbiased))


@_operators.also
def clip(a: Expr, a_min: Any, a_max: Any) -> Expr:
    """`minimum(maximum(a, a_min), a_max)`, for bounds that are numbers."""
    return _operators["clip"](a, a_min, a_max)


def __getattr__(name: str) -> Callable[..., Expr]:
    return _operators[name]


__all__ = []
__all__ += _operators.names()
