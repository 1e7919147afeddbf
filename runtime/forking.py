"""Locks that a forked child can take, although the thread that held them does not exist there."""

from __future__ import annotations

import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_locks: weakref.WeakSet[Any] = weakref.WeakSet()


def new_lock() -> threading.RLock:
    _locks.add(lock := threading.RLock())
    return lock


def cached_property(compute: Callable[[Any], T]) -> functools.cached_property[T]:
    """That of `functools`, which before Python 3.12 holds one lock for all instances."""
    descriptor = functools.cached_property(compute)
    vars(descriptor)["lock"] = new_lock()
    return descriptor


def _free_abandoned_locks() -> None:
    for lock in _locks:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()


os.register_at_fork(after_in_child=_free_abandoned_locks)
