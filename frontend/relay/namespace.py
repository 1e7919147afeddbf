"""Modules whose functions are derived from the definitions of the operators."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from ...dialects.relay import OPERATORS
from .expr import Expr
from .operator_function import operator_function

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_function_of = functools.cache(operator_function)


class OperatorNamespace:
    """The functions of the operators whose names are `prefix` and one more word."""

    def __init__(self, module: str, prefix: str) -> None:
        self._module, self._prefix = module, prefix
        self._written: list[str] = []

    def also(self, function: FunctionT) -> FunctionT:
        """Export a function that is written out, as its arguments are not just an operator's."""
        self._written.append(function.__name__)
        return function

    def names(self) -> list[str]:
        """The names of all the functions."""
        tails = (name[len(self._prefix) :] for name in OPERATORS if name.startswith(self._prefix))
        return sorted({*self._written, *(tail for tail in tails if "." not in tail)})

    def __getitem__(self, name: str) -> Callable[..., Expr]:
        definition = OPERATORS.get(self._prefix + name)
        if definition is None:
            raise AttributeError(f"module '{self._module}' has no operator '{name}'")
        return _function_of(definition)
