"""A program on one device: its kernels, its weights, and the graphs that replay its calls."""

from __future__ import annotations

import ctypes
import re
import struct
import sys
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from ctypes import CFUNCTYPE, c_char_p, c_int32, c_int64, c_void_p
from functools import partial
from typing import NamedTuple

import numpy as np

from ..errors import TenloomError
from ..loader import JitCode
from ..packed import exception_for
from ..program import Entry, Program
from . import api
from .api import DriverError
from .arrays import DeviceArray
from .context import Context

NATIVE_FUNCTIONS = (
    "cuMemAllocFromPoolAsync",
    "cuMemFreeAsync",
    "cuMemcpyHtoDAsync_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuMemcpyDtoDAsync_v2",
    "cuStreamSynchronize",
    "cuLaunchKernel",
)
"""What compiled code calls, in the order that `driver_calls.ll` and saved models rely on."""

_RUN = "tenloom_cuda_run"
_Run = CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_char_p, c_char_p, c_char_p, c_void_p)
_Load = CFUNCTYPE(c_void_p, c_char_p, c_char_p)
_LOG_BYTES = 4096
# A graph holds one set of addresses. Allocators cycle through a few, and callers through a few
# shapes; each graph costs memory, and about as long to make as ten calls.
_MAX_GRAPHS = 32


class _Call(ctypes.Structure):
    """What compiled code knows of the call in hand: `%call` in `driver_calls.ll`."""

    _fields_ = (
        ("functions", c_void_p),
        ("load", _Load),
        ("stream", c_void_p),
        ("pool", c_void_p),
        ("status", c_int64),
        ("allocations", c_void_p),
        ("launches", c_int32),
        ("has_checks", c_int32),
        ("has_waited", c_int32),
        ("error", c_int32),
        ("failed_function", c_int32),
    )


class Arguments(NamedTuple):
    """The slots of an entry's call, as `to_llvm/boundary.py` describes them."""

    addresses: bytes
    shapes: bytes
    scalars: bytes
    """What the scalars hold. Their addresses are the host's, and so are not in `pointers`."""
    pointers: tuple[int, ...]


class _Replay(NamedTuple):
    graph: int | None
    """None until the same call comes again, and 0 if it could not be captured then."""
    has_checks: bool


class Session:
    """It links the program for itself, since the code keeps each loaded kernel in a global."""

    def __init__(self, program: Program, context: Context) -> None:
        self.context = context
        self.kernels = _Kernels(context)
        self._load = _Load(self.kernels.load)
        self._replays: dict[Hashable, _Replay] = {}
        self._weights: dict[int, DeviceArray] = {}
        self._weight_slots: dict[Entry, bytes] = {}
        self._lock = threading.RLock()
        """Calls share the status word, so they take turns to put their work on a stream."""
        _require_capability(program.target, context)
        self._code = JitCode(program)
        self._run = _Run(self._code.support.address(_RUN))
        self.functions = function_table(context.driver.addresses)
        self._status = DeviceArray.of(context, np.zeros((), np.uint64), api.STREAM_LEGACY)

    def _weight(self, data: np.ndarray) -> DeviceArray:
        """A weight on the device. It has arrived, so any stream may read it."""
        if id(data) not in self._weights:
            self._weights[id(data)] = DeviceArray.of(self.context, data, api.STREAM_LEGACY)
        return self._weights[id(data)]

    def run(self, entry: Entry, arguments: Arguments, stream: int, results: int = 0) -> None:
        """Put a call's work on `stream`. Wait for it only if one of its kernels can fail.

        A call that never waits for the device depends on its shapes, scalars and addresses alone.
        So when those come a second time it is captured, and from then on it is replayed.
        """
        key = entry, arguments.pointers, arguments.shapes, arguments.scalars
        with self._lock:
            try:
                if replay := self._replay(key, partial(self._launch, entry, arguments, 0)):
                    self.context.call("cuGraphLaunch", replay.graph, stream)
                    has_checks = replay.has_checks
                else:
                    call = self._launch(entry, arguments, results, stream)
                    has_checks = bool(call.has_checks)
                    if call.launches > 1 and not call.has_waited and not results:
                        self._remember(key, self._replays.get(key, _Replay(None, has_checks)))
                failure = self._take_failure(stream) if has_checks else None
            except BaseException as error:
                # What goes wrong after a failed check follows from it, and the word must be reset.
                with suppress(TenloomError):
                    error = self._take_failure(stream) or error
                raise error from error.__cause__
            if failure:
                raise failure

    def forget_graphs(self) -> None:
        with self._lock:
            while self._replays:
                self._forget(next(iter(self._replays)))

    def _launch(self, entry: Entry, arguments: Arguments, results: int, stream: int) -> _Call:
        if entry not in self._weight_slots:
            addresses = [self._weight(data).memory.address for data in entry.weights]
            self._weight_slots[entry] = struct.pack(f"{len(addresses)}Q", *addresses)
        functions, status = ctypes.addressof(self.functions), self._status.memory.address
        call = _Call(functions, self._load, stream, self.context.pool, status)
        slots = arguments.addresses, arguments.shapes, self._weight_slots[entry], results
        message = self._run(ctypes.byref(call), self._code.address(entry.symbol), *slots)
        if error := self.kernels.error:
            self.kernels.error = None
            raise error
        if call.error:
            raise self.context.driver.error(call.error, NATIVE_FUNCTIONS[call.failed_function])
        if message:
            raise exception_for(message)
        return call

    def _take_failure(self, stream: int) -> BaseException | None:
        """The error of a kernel whose check has failed, once the stream's work is done."""
        word, address = np.zeros((), np.uint64), self._status.memory.address
        self.context.read(address, word, stream)
        if not word:
            return None
        self.context.write(address, np.zeros_like(word), stream)
        return exception_for(int(word))

    def _replay(self, key: Hashable, launch: Callable[[int], object]) -> _Replay | None:
        if (replay := self._replays.pop(key, None)) is None:
            return None
        if replay.graph is None:
            try:
                replay = replay._replace(graph=self.context.capture(launch))
            except DriverError:
                # Another library may have synchronised the device. Launching does the same work.
                replay = replay._replace(graph=0)
        self._remember(key, replay)
        return replay if replay.graph else None

    def _remember(self, key: Hashable, replay: _Replay) -> None:
        self._replays[key] = replay
        if len(self._replays) > _MAX_GRAPHS:
            self._forget(next(iter(self._replays)))

    def _forget(self, key: Hashable) -> None:
        if graph := self._replays.pop(key).graph:
            self.context.call("cuGraphExecDestroy", graph)

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        context, weights, modules = self.context, self._weights, self.kernels.modules
        graphs = [replay.graph for replay in self._replays.values() if replay.graph]

        def release() -> None:
            for graph in graphs:
                context.call("cuGraphExecDestroy", graph)
            for module in modules.values():
                context.call("cuModuleUnload", module)
            weights.clear()
            context.call("cuStreamSynchronize", api.STREAM_LEGACY)
            context.trim()

        if not is_exiting():
            context.release_when_idle(release)


class _Kernels:
    """Compiled code asks for each kernel once, at its first launch."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.modules: dict[bytes, int] = {}
        self.names: dict[int, str] = {}
        self.error: BaseException | None = None

    def load(self, ptx: bytes, name: bytes) -> int | None:
        try:
            if ptx not in self.modules:
                self.modules[ptx] = _load_module(self.context, ptx)
            function = self.context.call("cuModuleGetFunction", self.modules[ptx], name)
        except BaseException as error:
            self.error = error
            return None
        self.names[function] = name.decode()
        return function


def function_table(addresses: Mapping[str, int]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(NATIVE_FUNCTIONS))(*map(addresses.__getitem__, NATIVE_FUNCTIONS))


def _require_capability(target: str, context: Context) -> None:
    arch = re.search(r"arch=sm_(\d+)", target)
    needed, found = int(arch[1]) if arch else 0, context.capability
    if found < needed:
        notes = [f"compile for the target 'cuda -arch=sm_{found}', or for an older one"]
        raise TenloomError(
            f"cuda({context.ordinal}) is too old: it is sm_{found}; the model needs sm_{needed}",
            notes=notes if found >= 75 else ["tenloom needs sm_75 (Turing) or later"],
        )


def _load_module(context: Context, ptx: bytes) -> int:
    """The driver compiles the PTX for the device, and caches the result."""
    log = ctypes.create_string_buffer(_LOG_BYTES)
    options = (ctypes.c_int * 2)(api.JIT_ERROR_LOG_BUFFER, api.JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
    values = (c_void_p * 2)(ctypes.addressof(log), _LOG_BYTES)
    try:
        return context.call("cuModuleLoadDataEx", ptx, len(options), options, values)
    except DriverError as error:
        error.notes += log.value.decode(errors="replace").splitlines()
        raise
