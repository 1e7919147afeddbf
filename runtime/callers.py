"""Where in their Python a user called tenloom, and checks on arguments that point there."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any

from .errors import SourceLocation, TenloomError

_LIBRARY_PACKAGES = ("tenloom.", "xdsl.", "contextlib.", "functools.")
_DRIVERS = (
    "tenloom.frontend.script.evaluator",
    "tenloom.passes.manager.runner",
    "tenloom.tools.cli.console",
)
"""What a script, a pass or a command builds was not written by whoever started it."""


def caller_location() -> SourceLocation | None:
    """The position in the user's Python that called into tenloom."""
    frame = sys._getframe(1)
    while f"{(module := frame.f_globals.get('__name__'))}.".startswith(_LIBRARY_PACKAGES):
        frame = frame.f_back
        if frame is None or module in _DRIVERS:
            return None
    return _instruction_location(frame.f_code.co_filename, frame.f_code, frame.f_lasti)


@lru_cache(maxsize=4096)
def _instruction_location(file: str, code: CodeType, offset: int) -> SourceLocation:
    # Code objects compare equal across files, so the file is part of the cache key.
    line, _, column, _ = next(islice(code.co_positions(), offset // 2, None))
    return SourceLocation(file, line or code.co_firstlineno, (column or 0) + 1)


def misuse(message: str, *notes: str) -> TenloomError:
    """An error that points at the user's call, for the caller to raise."""
    return TenloomError(message, caller_location(), notes)


def unexpected(found: object, wanted: str, *notes: str) -> TenloomError:
    """The error for an argument that is not what `wanted` describes, for the caller to raise."""
    return misuse(f"expected {wanted}, but found {type(found).__name__}", *notes)


def as_list(items: object, wanted: str) -> list[Any]:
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


def require_function(function: object, role: str) -> None:
    if not callable(function):
        raise unexpected(function, f"a function as {role}")


def require_name(name: str, role: str) -> None:
    if not isinstance(name, str):
        raise unexpected(name, f"a string as the name of {role}")
