"""Where an op came from, kept in xDSL's `Operation.location` so that cloning preserves it."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr, UnknownLoc
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ..runtime.callers import caller_location
from ..runtime.errors import Remark, SourceLocation, TenloomError

OpT = TypeVar("OpT", bound=Operation)


class SourceName(str):
    """A file name that carries the file's lines, since a string or a pipe cannot be read again."""

    lines: Sequence[str] | dict[int, str]
    """The text of each line, by its number."""

    def line(self, number: int) -> str | None:
        try:
            return self.lines[number]
        except LookupError:
            return None


def source_location(attr: FileLineColLoc) -> SourceLocation:
    """The position that a location attribute names."""
    name, line = attr.filename.data, attr.line.data
    text = name.line(line) if isinstance(name, SourceName) else None
    return SourceLocation(str(name), line, attr.column.data, text)


def location_of(op: Operation | None) -> SourceLocation | None:
    """The position of `op`, or of the nearest enclosing op that has one."""
    while op is not None:
        if isinstance(op.location, FileLineColLoc):
            return source_location(op.location)
        op = op.parent_op()
    return None


def set_location(op: Operation, location: SourceLocation | None) -> None:
    """Record that `op` was written at `location`."""
    if location is None:
        op.location = UnknownLoc()
        return
    name = SourceName(location.file)
    name.lines = {} if location.text is None else {location.line: location.text}
    op.location = FileLineColLoc(StringAttr(name), IntAttr(location.line), IntAttr(location.column))


def inherit_location(source: Operation, *new_ops: Operation) -> None:
    """Give the location of `source` to those new ops, nested ones included, that have none."""
    location = source.location
    for new_op in new_ops:
        for op in new_op.walk() if new_op.regions else (new_op,):
            if isinstance(op.location, UnknownLoc):
                op.location = location


@dataclass(eq=False)
class KeepLocations(RewritePattern):
    """Applies a pattern, and gives the matched op's location to every op that it inserts."""

    pattern: RewritePattern

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        handlers = rewriter.operation_insertion_handler
        handlers.append(lambda new_op: inherit_location(op, new_op))
        try:
            self.pattern.match_and_rewrite(op, rewriter)
        finally:
            handlers.pop()


@lru_cache(maxsize=4096)
def _attribute(location: SourceLocation) -> FileLineColLoc:
    line, column = IntAttr(location.line), IntAttr(location.column)
    return FileLineColLoc(StringAttr(location.file), line, column)


def locate_at_caller(op: OpT) -> OpT:
    """Record that `op` was built by the user's Python that called into tenloom."""
    if (location := caller_location()) is not None:
        op.location = _attribute(location)
    return op


def error_at(op: Operation | None, message: str, *notes: str) -> TenloomError:
    """An error that points at `op`, for the caller to raise."""
    return TenloomError(message, location_of(op), notes)


def remark_at(op: Operation, message: str) -> None:
    """Tell the user something about `op`, as a warning."""
    place = location_of(op)
    warnings.warn(f"{f'{place}: ' if place else ''}remark: {message}", Remark, stacklevel=2)


@contextmanager
def located(op: Operation) -> Generator[None, None, None]:
    """Point at `op` from any error raised inside that has no location of its own."""
    try:
        yield
    except TenloomError as error:
        error.location = error.location or location_of(op)
        raise
