"""The operators on images as Python functions: those whose names start with `image.`."""

from __future__ import annotations

from collections.abc import Callable

from .expr import Expr
from .namespace import OperatorNamespace

_operators = OperatorNamespace(prefix="image.")


def __getattr__(name: str) -> Callable[..., Expr]:
    return _operators[name]


__all__ = _operators.names()  # pyright: ignore[reportUnsupportedDunderAll]
