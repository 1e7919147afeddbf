"""How many threads run parallel loops."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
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


def _container_quota(root: Path = Path("/")) -> int:
    """A container may see every core of its host, and have the time of only a few.

    The limit of each control group above this process applies too.
    """
    quotas = [MAX_THREADS]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="replace").splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # Version 1 mounts each controller by itself, and version 2 names none.
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            own = Path(group.lstrip("/"))
            quotas += (_quota(mount / folder, names) for folder in (own, *own.parents))
    return min(quotas)


def _quota(folder: Path, names: Sequence[str]) -> int:
    """No limit is written as "max" or as -1."""
    with suppress(OSError, ValueError):
        quota, period = map(int, " ".join((folder / it).read_text() for it in names).split())
        if quota > 0:
            return math.ceil(quota / period)
    return MAX_THREADS
