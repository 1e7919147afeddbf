"""Checks on the arguments of public functions, with errors that point at the caller's Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from ..runtime.errors import TenloomError


def unexpected(found: object, wanted: str, *notes: str) -> TenloomError:
    """The error for an argument that is not what `wanted` describes, for the caller to raise."""
    from ..dialects.text import caller_location  # A cached model must load without xDSL.

    message = f"expected {wanted}, but found {type(found).__name__}"
    return TenloomError(message, caller_location(), notes)


def as_list(items: Any, wanted: str) -> list[Any]:
    """The items of a sequence. `wanted` says what they are, in the plural."""
    iterator = None
    # An expression is iterable only if it is a tuple, which its class cannot show.
    if isinstance(items, Iterable) and not isinstance(items, str):
        with suppress(TypeError):
            iterator = iter(items)
    if iterator is None:
        raise unexpected(items, f"a list of {wanted}")
    return list(iterator)


def as_dict(items: Any, wanted: str) -> dict[str, Any]:
    """A copy of a mapping from names, which is empty for None."""
    if items is not None and not hasattr(items, "keys"):
        raise unexpected(items, f"a dict of {wanted}")
    return dict(items or {})


def require_function(function: Callable[..., Any], role: str) -> None:
    if not callable(function):
        raise unexpected(function, f"a function as {role}")


def require_name(name: str, role: str) -> None:
    if not isinstance(name, str):
        raise unexpected(name, f"a string as the name of {role}")
