"""The error that every user mistake raises, and the place it points to."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SourceLocation:
    """A position in a user's file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    text: str | None = field(default=None, compare=False)
    """The line itself, for a source that is not on disk."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        """The line and a caret under the column, or nothing if the source is gone."""
        text = linecache.getline(self.file, self.line) if self.text is None else self.text
        text = text.rstrip()
        if not text:
            return []
        indent = "".join("\t" if char == "\t" else " " for char in text[: self.column - 1])
        return [text, indent + "^"]


class Remark(UserWarning):
    """Says why a part of a program is compiled in a slower way. Its text starts with the place."""


class TenloomError(Exception):
    """The base of every error that a user can cause."""

    def __init__(
        self, message: str, location: SourceLocation | None = None, notes: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.notes = list(notes)

    def __str__(self) -> str:
        lines = [self.message]
        if self.location is not None:
            lines = [f"{self.location}: error: {self.message}", *self.location.excerpt()]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])
