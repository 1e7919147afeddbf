"""Putting object code into this process, with LLVM's ORC linker."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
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
# As it stands in an object's table of names: one of our functions, or a float16 routine of LLVM's.
_SERVICE = re.compile(rb"(tenloom_\w+|__(?:extendhf[sd]f|trunc[sd]fhf)2)\0")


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

    def __init__(self, program: Program) -> None:
        self._program = program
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
                support, services = _load_support(program.support)
                symbols = [entry.symbol for entry in program.entries.values()]
                self._linked = support, _link_objects(program.objects, symbols, services)
                weakref.finalize(self, support.trim).atexit = False
        return self._linked


_lock = threading.RLock()
_held_over_fork = ExitStack()


def _wait_for_llvm() -> None:
    """A child could neither finish what another thread was doing in LLVM, nor undo it."""
    _lock.acquire()
    _held_over_fork.callback(_lock.release)
    if library := getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None):
        _held_over_fork.enter_context(library._lock)


def _resume() -> None:
    _held_over_fork.pop_all().close()


os.register_at_fork(before=_wait_for_llvm, after_in_parent=_resume, after_in_child=_resume)


@functools.cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    # Compiled code calls the C maths library, which a static build of Python need not load.
    with suppress(OSError):
        ctypes.CDLL("libm.so.6", os.RTLD_GLOBAL)
    return binding


def load_library(path: str | os.PathLike[str]) -> None:
    """Let compiled code call the C functions of a shared library."""
    try:
        ctypes.CDLL(os.fspath(path), os.RTLD_GLOBAL)
    except OSError as error:
        raise TenloomError(f"cannot load the library '{path}'", notes=[str(error)]) from None


def is_loaded(symbol: str) -> bool:
    """Whether compiled code could be linked with a C function of this name."""
    _llvm()
    try:
        return bool(ctypes.CDLL(None)[symbol])
    except (AttributeError, ValueError):
        return False


def _link_objects(
    objects: Iterable[bytes], symbols: Iterable[str], imports: Mapping[str, int]
) -> Any:
    """Link objects into a new library, which gives the addresses of `symbols` while it lives.

    Each library has a JIT of its own, since one never forgets a library that it has held.
    """
    builder = _llvm().JITLibraryBuilder().add_current_process()
    for code in objects:
        builder.add_object_img(code)
    for symbol in symbols:
        builder.export_symbol(symbol)
    for symbol, address in imports.items():
        builder.import_symbol(symbol, address)
    try:
        return builder.link(_llvm().create_lljit_compiler(suppress_errors=True), "tenloom")
    except RuntimeError as error:
        raise TenloomError("cannot link the compiled code", notes=[str(error)]) from None


@functools.cache
def _load_support(code: bytes) -> tuple[Support, dict[str, int]]:
    """With the address of each function that it defines, which depends on its release."""
    names = {name.decode() for name in _SERVICE.findall(code)}
    library = _link_objects([code], names, {})
    library.detach()
    services = {name: library[name] for name in names}
    if setter := services.get("tenloom_set_interpreter"):
        CFUNCTYPE(None, c_void_p)(setter)(INTERPRETER)
    return Support(services.__getitem__), services
