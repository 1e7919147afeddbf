"""Putting object code into this process, with LLVM's ORC linker."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from ctypes import CFUNCTYPE, c_int64, c_void_p
from typing import Any, Protocol

from .errors import TenloomError
from .host import require_runnable
from .packed import Handler, make_handler
from .program import Program
from .signals import INTERPRETER
from .threads import follow_thread_count

SUPPORT_SYMBOLS = tuple(
    f"tenloom_{name}"
    for name in ("alloc", "release", "set_num_threads", "set_packed_handler", "trim")
)
_SET_INTERPRETER = "tenloom_set_interpreter"


class Support:
    """The loaded thread pool and allocator. Their threads never end, so they are never unloaded."""

    def __init__(self, address: Callable[[str], int]) -> None:
        self.address = address

        def function(name: str, *types: Any) -> Any:
            return CFUNCTYPE(*types)(address(f"tenloom_{name}"))

        self.release: Callable[[int], None] = function("release", None, c_void_p)
        self.trim: Callable[[], None] = function("trim", None)
        follow_thread_count(function("set_num_threads", None, c_int64))
        self._handler = make_handler(function("alloc", c_void_p, c_void_p, c_int64, c_int64))
        function("set_packed_handler", None, Handler)(self._handler)


class Code(Protocol):
    """Machine code in this process."""

    @property
    def support(self) -> Support: ...

    def address(self, symbol: str) -> int: ...


class JitCode:
    """A program's objects. They are linked when first needed, and freed with this object."""

    def __init__(self, program: Program, services: tuple[str, ...] = ()) -> None:
        """`services` are further symbols of the support code, whose addresses are wanted."""
        self._program, self._services = program, services
        self._linked: tuple[Support, Any] | None = None

    @property
    def support(self) -> Support:
        return self._link()[0]

    def address(self, symbol: str) -> int:
        return self._link()[1][symbol]

    def _link(self) -> tuple[Support, Any]:
        program = self._program
        with _lock:
            if self._linked is None:
                require_runnable(program.triple, program.features)
                support, name = _load_support(program.support, self._services)
                symbols = [entry.symbol for entry in program.entries.values()]
                self._linked = support, link_objects(program.objects, symbols, name)
                weakref.finalize(self, support.trim).atexit = False
        return self._linked


_lock = threading.RLock()
_library_numbers = itertools.count()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


@functools.cache
def _jit() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    # Compiled code calls the C maths library, which a static build of Python need not load.
    with suppress(OSError):
        ctypes.CDLL("libm.so.6", os.RTLD_GLOBAL)
    return binding.create_lljit_compiler(suppress_errors=True)


def link_objects(objects: Iterable[bytes], symbols: Iterable[str], against: str = "") -> Any:
    """Link objects into a new library, which gives the addresses of `symbols` while it lives."""
    from llvmlite import binding

    builder = binding.JITLibraryBuilder()
    for code in objects:
        builder.add_object_img(code)
    for symbol in symbols:
        builder.export_symbol(symbol)
    if against:
        builder.add_jit_library(against)
    try:
        return builder.add_current_process().link(_jit(), f"tenloom{next(_library_numbers)}")
    except RuntimeError as error:
        raise TenloomError("cannot link the compiled code", notes=[str(error)]) from None


@functools.cache
def _load_support(code: bytes, services: tuple[str, ...]) -> tuple[Support, str]:
    # The support code in a model of an earlier release may lack it.
    setters = [_SET_INTERPRETER] if _SET_INTERPRETER.encode() in code else []
    library = link_objects([code], [*SUPPORT_SYMBOLS, *services, *setters])
    library.detach()
    if setters:
        CFUNCTYPE(None, c_void_p)(library[_SET_INTERPRETER])(INTERPRETER)
    return Support(library.__getitem__), library.name
