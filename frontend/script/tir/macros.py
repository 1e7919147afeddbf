"""`T.macro`: statements that are written once, and expanded wherever a kernel calls them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..source import Script, capture


@dataclass(frozen=True)
class Expansion:
    """A call of a macro, which the parser carries out."""

    script: Script
    arguments: Mapping[str, object]
    is_hygienic: bool


def macro(function: Callable[..., object] | None = None, /, *, hygienic: bool = True) -> Any:
    """Decorate a function of statements. Unless `hygienic`, it sees the names of its caller."""
    if function is None:
        return functools.partial(macro, hygienic=hygienic)
    script, signature = capture(function), inspect.signature(function)

    def expand(*args: object, **kwargs: object) -> Expansion:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return Expansion(script, bound.arguments, hygienic)

    return functools.wraps(function)(expand)
