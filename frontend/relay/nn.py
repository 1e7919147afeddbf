"""The operators of neural networks as Python functions: those whose names start with `nn.`."""

from __future__ import annotations

from collections.abc import Callable

from . import op
from .expr import Expr
from .namespace import OperatorNamespace

_operators = OperatorNamespace(__name__, prefix="nn.")


@_operators.also
def dropout(data: Expr, rate: float = 0.5) -> Expr:
    """`data` itself, as nothing is dropped at inference."""
    return op.copy(data)


def __getattr__(name: str) -> Callable[..., Expr]:
    return _operators[name]


__all__ = []
__all__ += _operators.names()
