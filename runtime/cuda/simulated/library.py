"""The driver's functions over the simulator. It rejects what the real one would, and more.

A method takes its function's parameters but the `Out` one, whose value it returns.
"""

from __future__ import annotations

import ctypes
import itertools
import math
import re
import threading
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from ...simulator import Kernel, Module, Simulator
from ...simulator.device import MAX_BLOCK, MAX_GRID, MAX_THREADS
from .. import api
from ..api import DeviceAttribute, Error
from .objects import Event, Executable, Graph, Heap, RejectedError, Stream, require

T = TypeVar("T")

_WITHOUT_INIT = re.compile("cuInit|cuDriverGetVersion|cuGetErrorString")
_WITHOUT_CONTEXT = re.compile("cuDevice|cuCtxPush")
# The device has more, but only for a function that has asked for it.
_MAX_SHARED_BYTES = 48 * 1024
_ERROR_STRINGS = {it: it.name.lower().replace("_", " ").encode() for it in Error}


class _Thread(threading.local):
    def __init__(self) -> None:
        self.contexts: list[int] = []


class Library:
    """A context's handle is its device's number plus one."""

    def __init__(self, capability: int, devices: int, memory: int, version: int = 13000) -> None:
        self.capability, self.devices, self.version = capability, devices, version
        self.simulator = Simulator()
        self.heap = Heap(self.simulator, memory)
        self.calls: Counter[str] = Counter()
        self.objects: dict[int, tuple[int, object]] = {}
        """The context of each handle, and what it stands for."""
        self._handles = itertools.count(0x1000)
        self._legacy = {device + 1: Stream(is_eager=True) for device in range(devices)}
        self._freeable: set[int] = set()
        self._thread = _Thread()
        self._is_initialized = False

    def call(self, name: str, args: Sequence[object]) -> object:
        self.calls[name] += 1
        if not _WITHOUT_INIT.match(name):
            require(self._is_initialized, Error.NOT_INITIALIZED, "cuInit has not been called")
            has_context = self._thread.contexts or _WITHOUT_CONTEXT.match(name)
            require(has_context, Error.INVALID_CONTEXT, "the thread has no current context")
        return getattr(self, name)(*args)

    def _new(self, thing: object) -> int:
        self.objects[handle := next(self._handles)] = self._thread.contexts[-1], thing
        return handle

    def _get(self, handle: int, kind: type[T]) -> T:
        context, thing = self.objects.get(handle, (None, None))
        if not isinstance(thing, kind) or context != self._thread.contexts[-1]:
            reason = f"{handle:#x} is no {kind.__name__.lower()} of the current context"
            raise RejectedError(Error.INVALID_HANDLE, reason)
        return thing

    def _destroy(self, handle: int, kind: type[T]) -> T:
        thing = self._get(handle, kind)
        del self.objects[handle]
        return thing

    def _stream(self, handle: int) -> Stream:
        if handle in (0, api.STREAM_LEGACY):
            return self._legacy[self._thread.contexts[-1]]
        return self._get(handle, Stream)

    def _uncaptured(self, stream: Stream, what: str) -> Stream:
        if stream.capture is not None:
            stream.capture.is_invalidated = True
            raise RejectedError(Error.STREAM_CAPTURE_UNSUPPORTED, f"{what} during a capture")
        return stream

    # Devices and contexts

    def cuDriverGetVersion(self) -> int:
        return self.version

    def cuInit(self, flags: int) -> None:
        require(flags == 0, Error.INVALID_VALUE, "the flags must be 0")
        require(self.devices > 0, Error.NO_DEVICE, "no GPU is simulated")
        self._is_initialized = True

    def cuGetErrorString(self, code: int) -> bytes:
        return _ERROR_STRINGS[Error(code)]

    def cuDeviceGetCount(self) -> int:
        return self.devices

    def cuDeviceGet(self, ordinal: int) -> int:
        require(0 <= ordinal < self.devices, Error.INVALID_DEVICE, f"there is no GPU {ordinal}")
        return ordinal

    def cuDeviceGetAttribute(self, attribute: int, device: int) -> int:
        """It has one of everything else, its clocks' kilohertz included."""
        known: dict[int, int] = {
            DeviceAttribute.COMPUTE_CAPABILITY_MAJOR: self.capability // 10,
            DeviceAttribute.COMPUTE_CAPABILITY_MINOR: self.capability % 10,
        }
        return known.get(DeviceAttribute(attribute), 1)

    def cuDevicePrimaryCtxRetain(self, device: int) -> int:
        return self.cuDeviceGet(device) + 1

    def cuDeviceGraphMemTrim(self, device: int) -> None:
        self.cuDeviceGet(device)

    def cuCtxPushCurrent_v2(self, context: int) -> None:
        require(context in self._legacy, Error.INVALID_CONTEXT, f"{context:#x} is no context")
        self._thread.contexts.append(context)

    def cuCtxPopCurrent_v2(self) -> int:
        return self._thread.contexts.pop()

    def cuCtxSynchronize(self) -> None:
        current = self._thread.contexts[-1]
        things = (it for context, it in self.objects.values() if context == current)
        for stream in [self._stream(0), *(it for it in things if isinstance(it, Stream))]:
            self._uncaptured(stream, "the device is synchronised").synchronize()

    # Memory

    def cuMemPoolCreate(self, address: int) -> int:
        properties = api.PoolProperties.from_address(address)
        kinds = properties.allocType, properties.location_type
        is_valid = kinds == (api.MEM_ALLOCATION_TYPE_PINNED, api.MEM_LOCATION_TYPE_DEVICE)
        require(is_valid and not any(properties.reserved), Error.INVALID_VALUE, "bad properties")
        self.cuDeviceGet(properties.location_id)
        return self._new(self.heap)

    def cuMemPoolSetAttribute(self, pool: int, attribute: int, value: int) -> None:
        self._get(pool, Heap)
        require(value, Error.INVALID_VALUE, "the value is passed by its address")

    def cuMemPoolTrimTo(self, pool: int, kept_bytes: int) -> None:
        self._get(pool, Heap).trim()

    def cuMemAllocFromPoolAsync(self, size: int, pool: int, stream: int) -> int:
        require(size, Error.INVALID_VALUE, "an allocation of no bytes has no address")
        graph, address = self._stream(stream).capture, self._get(pool, Heap).allocate(size)
        if graph is None:
            self._freeable.add(address)
        else:
            graph.allocations.append(address)
            graph.unfreed.add(address)
        return address

    def cuMemFreeAsync(self, address: int, handle: int) -> None:
        stream = self._stream(handle)
        freeable = self._freeable if stream.capture is None else stream.capture.unfreed
        require(address in freeable, Error.INVALID_VALUE, f"{address:#x} cannot be freed here")
        freeable.remove(address)
        if stream.capture is None:
            stream.submit(partial(self.heap.free, address))
        else:
            stream.submit(partial(self.simulator.memory.forget, address, self.heap.sizes[address]))

    def _require_device(self, address: int, size: int) -> None:
        reason = f"{size} bytes at {address:#x} are not device memory"
        require(self.heap.holds(address, size), Error.INVALID_VALUE, reason)

    def _host_copy(self, device: int, host: int, size: int, stream: int) -> Stream:
        self._require_device(device, size)
        is_host = host and not self.heap.holds(host)
        require(is_host, Error.INVALID_VALUE, f"{host:#x} is not host memory")
        return self._uncaptured(self._stream(stream), "pageable memory is copied")

    def cuMemcpyHtoDAsync_v2(self, device: int, host: int, size: int, handle: int) -> None:
        stream = self._host_copy(device, host, size, handle)
        stream.submit(partial(self.simulator.memory.write, device, ctypes.string_at(host, size)))

    def cuMemcpyDtoHAsync_v2(self, host: int, device: int, size: int, handle: int) -> None:
        stream = self._host_copy(device, host, size, handle)

        def fetch() -> None:
            data = self.simulator.memory.read(device, size)
            stream.deliveries.append(partial(ctypes.memmove, host, data, size))

        stream.submit(fetch)

    def cuMemcpyDtoDAsync_v2(self, target: int, source: int, size: int, stream: int) -> None:
        self._require_device(target, size)
        self._require_device(source, size)
        require(abs(target - source) >= size, Error.INVALID_VALUE, "the two regions overlap")
        self._stream(stream).submit(partial(self.simulator.memory.copy, target, source, size))

    # Streams and events

    def cuStreamCreate(self, flags: int) -> int:
        reason = "a stream that synchronises with the legacy one is not simulated"
        require(flags == api.STREAM_NON_BLOCKING, Error.INVALID_VALUE, reason)
        return self._new(Stream())

    def cuStreamSynchronize(self, stream: int) -> None:
        self._uncaptured(self._stream(stream), "a stream is synchronised").synchronize()

    def cuEventCreate(self, flags: int) -> int:
        return self._new(Event(has_timing=not flags & api.EVENT_DISABLE_TIMING))

    def cuEventRecord(self, handle: int, stream: int) -> None:
        event, on = self._get(handle, Event), self._stream(stream)
        event.recorded = self._uncaptured(on, "an event is recorded"), on.given
        event.is_complete = False

    def cuStreamWaitEvent(self, stream: int, event: int, flags: int) -> None:
        waiting = self._uncaptured(self._stream(stream), "an event is awaited")
        if recorded := self._get(event, Event).recorded:
            waiting.submit(partial(Stream.run_until, *recorded))

    def cuEventSynchronize(self, handle: int) -> None:
        if (event := self._get(handle, Event)).recorded:
            Stream.run_until(*event.recorded)
            event.is_complete = True

    def cuEventElapsedTime(self, start: int, end: int) -> float:
        events = self._get(start, Event), self._get(end, Event)
        is_timed = all(it.has_timing and it.recorded for it in events)
        require(is_timed, Error.INVALID_HANDLE, "both events must have been recorded, with timing")
        require(events[1].is_complete, Error.NOT_READY, "the second event has not been awaited")
        return math.nan

    def cuEventDestroy_v2(self, event: int) -> None:
        self._destroy(event, Event)

    # Kernels

    def cuModuleLoadDataEx(self, image: bytes, count: int, options: int, values: int) -> int:
        module = self.simulator.load(image.decode())
        needed = int(re.sub(r"\D", "", module.target))
        require(needed <= self.capability, Error.INVALID_PTX, f"the PTX is for {module.target}")
        return self._new(module)

    def cuModuleGetFunction(self, handle: int, name: bytes) -> int:
        kernel = self._get(handle, Module).kernels.get(name.decode())
        require(kernel, Error.NOT_FOUND, f"the module has no kernel {name.decode()}")
        return self._new(kernel)

    def cuModuleUnload(self, handle: int) -> None:
        module = self._destroy(handle, Module)
        kernels = set(map(id, module.kernels.values()))
        self.objects = {at: it for at, it in self.objects.items() if id(it[1]) not in kernels}
        self.simulator.unload(module)

    def cuLaunchKernel(self, handle: int, *configuration: int) -> None:
        kernel, grid, block = self._get(handle, Kernel), configuration[:3], configuration[3:6]
        shared_bytes, stream, parameters, extra = configuration[6:]
        sizes = zip((*grid, *block), (*MAX_GRID, *MAX_BLOCK), strict=True)
        fits = all(1 <= size <= most for size, most in sizes) and math.prod(block) <= MAX_THREADS
        require(fits, Error.INVALID_VALUE, f"no GPU launches {grid} blocks of {block} threads")
        has_room = kernel.shared_bytes + shared_bytes <= _MAX_SHARED_BYTES
        require(has_room, Error.INVALID_VALUE, "a block has 48 KiB of shared memory")
        count = len(kernel.parameter_sizes)
        require((parameters or not count) and not extra, Error.INVALID_VALUE, "bad parameters")
        pointers = (ctypes.c_void_p * count).from_address(parameters) if count else ()
        values = list(map(ctypes.string_at, pointers, kernel.parameter_sizes))
        launch = partial(self.simulator.launch, kernel, grid, block, values, shared_bytes)
        self._stream(stream).submit(launch)

    # Graphs

    def cuStreamIsCapturing(self, stream: int) -> int:
        graph = self._stream(stream).capture
        return 0 if graph is None else 1 + graph.is_invalidated

    def cuStreamBeginCapture_v2(self, handle: int, mode: int) -> None:
        stream = self._stream(handle)
        require(not stream.is_eager, Error.STREAM_CAPTURE_UNSUPPORTED, "it is the legacy stream")
        require(stream.capture is None, Error.ILLEGAL_STATE, "the stream is being captured already")
        is_relaxed = mode == api.STREAM_CAPTURE_MODE_RELAXED
        require(is_relaxed, Error.INVALID_VALUE, "only the relaxed mode is simulated")
        stream.capture = Graph()

    def cuStreamEndCapture(self, handle: int) -> int:
        stream = self._stream(handle)
        graph, stream.capture = stream.capture, None
        if graph is None:
            raise RejectedError(Error.ILLEGAL_STATE, "the stream is not being captured")
        if graph.is_invalidated:
            self._free_allocations(graph)
            raise RejectedError(Error.STREAM_CAPTURE_INVALIDATED, "an illegal call has ended it")
        return self._new(graph)

    def cuGraphInstantiateWithFlags(self, handle: int, flags: int) -> int:
        graph = self._get(handle, Graph)
        require(not graph.unfreed, Error.INVALID_VALUE, "a graph that leaks cannot be relaunched")
        allocations, graph.allocations = graph.allocations, []
        return self._new(Executable(Graph(graph.work, allocations)))

    def cuGraphLaunch(self, handle: int, stream: int) -> None:
        on = self._uncaptured(self._stream(stream), "a graph is launched")
        for work in self._get(handle, Executable).graph.work:
            on.submit(work)

    def cuGraphDestroy(self, handle: int) -> None:
        self._free_allocations(self._destroy(handle, Graph))

    def cuGraphExecDestroy(self, handle: int) -> None:
        """The real one lets launches in flight finish."""
        graph = self._destroy(handle, Executable).graph
        for _, thing in list(self.objects.values()):
            if isinstance(thing, Stream):
                thing.run_until(thing.given)
        self._free_allocations(graph)

    def _free_allocations(self, graph: Graph) -> None:
        for address in graph.allocations:
            self.heap.free(address)
