"""Recursion that is not limited by Python's stack."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeVar

T = TypeVar("T")

Task = Generator["Task[Any]", Any, T]
"""A recursive function written as a generator, in which `x = yield f(...)` is a call."""


def run(task: Task[T]) -> T:
    """Run `task` and the tasks that it yields. An exception ends them all."""
    stack: list[Task[Any]] = [task]
    value: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(value))
            value = None
        except StopIteration as done:
            stack.pop()
            value = done.value
    return value
