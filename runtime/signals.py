"""What compiled code needs to run Python's signal handlers, so that Ctrl-C stops a long call."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_FUNCTIONS = ("PyGILState_Ensure", "PyErr_CheckSignals", "PyErr_Fetch", "PyGILState_Release")

# `%interpreter` in `signals.ll`: a thread, the functions, and room for an exception.
_fields = (ctypes.c_void_p * 8)(
    threading.main_thread().ident,
    *(ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p) for name in _FUNCTIONS),
)
INTERPRETER = ctypes.addressof(_fields)
"""It is also the status of a call that a handler's exception has stopped."""


def take_exception() -> BaseException:
    """What the handler raised."""
    try:
        ctypes.pythonapi["PyErr_Restore"](*map(ctypes.c_void_p, _fields[5:]))
    except BaseException as error:
        return error
    raise AssertionError("no signal handler has raised")


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Within it, compiled code runs to its end."""
    if _fields[0] != threading.get_ident():
        yield
        return
    try:
        _fields[0] = None
        yield
    finally:
        _handle_on_this_thread()


def _handle_on_this_thread() -> None:
    _fields[0] = threading.get_ident()


os.register_at_fork(after_in_child=_handle_on_this_thread)
