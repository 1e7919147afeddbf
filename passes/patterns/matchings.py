"""What a match has found, in the form in which callbacks see it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from xdsl.ir import Operation, OpResult

from ...dialects.relay import FnOp
from .matcher import Bindings, Pattern
from .subjects import LITERALS, Subject, Wrap


def pattern_bindings(bindings: Bindings) -> dict[Any, Subject]:
    """The part of a matcher's bindings that says what each pattern matched."""
    return {key: subject for key, subject in bindings.items() if isinstance(key, Pattern)}


def matched_ops(bindings: Bindings) -> set[Operation]:
    """The ops that a match has looked into, but for literals and functions."""
    ops: set[Operation] = set()
    for key, subject in bindings.items():
        ops.update(bindings.get((key, "between"), ()))  # A dominator's path, or a recursion.
        if isinstance(key, Pattern) and key.is_structural and isinstance(subject, OpResult):
            ops.add(subject.op)
    return {op for op in ops if not isinstance(op, (*LITERALS, FnOp))}


class Matchings(Mapping[Any, Any]):
    """A handle for each pattern: on the expression if it was looked into, else on its variable.

    A handle is made when it is asked for, as a rewriter reads few of them.
    """

    def __init__(self, bindings: Bindings, wrap: Wrap) -> None:
        self._found, self._wrap = pattern_bindings(bindings), wrap
        self._opened = {id(it) for pattern, it in self._found.items() if pattern.is_structural}

    def __getitem__(self, pattern: Pattern) -> Any:
        subject = self._found[pattern]
        return self._wrap(subject, id(subject) in self._opened)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)
