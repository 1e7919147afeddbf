"""How many threads run parallel loops."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Callable
from pathlib import Path

from .errors import TenloomError

MAX_THREADS = 256
_VARIABLE = "TENLOOM_NUM_THREADS"

_count: int | None = None
_pools: list[Callable[[int], None]] = []


def get_num_threads() -> int:
    """The number of threads, the caller's included, that share a parallel loop."""
    global _count
    if _count is None:
        _count = _default()
    return _count


def set_num_threads(count: int | None) -> None:
    """Change the number of threads for all later calls. `None` restores the default."""
    global _count
    _count = _default() if count is None else _checked(count, "the number of threads")
    for resize in _pools:
        resize(_count)


def follow_thread_count(resize: Callable[[int], None]) -> None:
    """Keep a native pool at the chosen size, from now on."""
    resize(get_num_threads())
    _pools.append(resize)


def _checked(count: int | str, subject: str) -> int:
    try:
        number = int(count) if isinstance(count, str) else operator.index(count)
    except (TypeError, ValueError):
        number = 0
    if not 1 <= number <= MAX_THREADS:
        raise TenloomError(f"{subject} must be from 1 to {MAX_THREADS}, not {count!r}")
    return number


def _default() -> int:
    if text := os.environ.get(_VARIABLE, "").strip():
        return _checked(text, _VARIABLE)
    return available_processors()


def available_processors() -> int:
    """How many CPUs this process may keep busy."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _container_quota(), MAX_THREADS)


def _container_quota() -> int:
    """A container may see every core of its host, and have the time of only a few."""
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(math.ceil(int(quota) / int(period)), 1)
    except (OSError, ValueError):
        return MAX_THREADS
