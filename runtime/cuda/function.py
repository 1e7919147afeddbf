"""Calling one compiled entry whose arrays are on a GPU."""

from __future__ import annotations

import functools
import math
import struct
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arguments import as_array, bind_symbols, in_order, overlap, shared_memory_error
from ..buffers import address_of, aligned_copy
from ..errors import TenloomError
from ..function import output_shape
from ..program import Entry, Program
from ..signature import Parameter, Tree
from ..timing import BenchmarkResult, measure
from . import dlpack
from .api import STREAM_LEGACY
from .arrays import DeviceArray, KeptArray
from .context import Context, Memory, platform
from .session import Arguments, Session

_ALIGNMENT = 16
"""Kernels load and store vectors of this many bytes."""
_MAX_PLANS = 256
"""How many sets of checked shapes a function remembers, lest ever new ones fill the memory."""

Value = DeviceArray | np.ndarray
"""A parameter's value. Only a scalar is on the host."""


def cuda_loader(program: Program) -> Callable[[str, Entry], CudaFunction]:
    """What makes a function of each entry. They share a session on each device that they run on."""
    sessions: dict[Context, Session] = {}
    lock = threading.Lock()

    def session_on(context: Context) -> Session:
        with lock:
            if context not in sessions:
                for stale in [it for it in sessions if it.driver is not context.driver]:
                    del sessions[stale]  # Each `simulate_cuda` has a driver of its own.
                sessions[context] = Session(program, context)
            return sessions[context]

    return functools.partial(CudaFunction, session_on=session_on)


@dataclass
class PlacedCall:
    """A call whose arguments and outputs are on the device, so that it can be run many times."""

    session: Session
    entry: Entry
    stream: int
    values: dict[int, Value]
    """By position in the signature."""

    @functools.cached_property
    def _arguments(self) -> Arguments:
        values = [self.values[position] for position in sorted(self.values)]
        addresses = [
            it.memory.use_on(self.stream) if isinstance(it, DeviceArray) else address_of(it)
            for it in values
        ]
        dims = [dim for value in values for dim in value.shape]
        return Arguments(
            struct.pack(f"{len(addresses)}Q", *addresses),
            struct.pack(f"{len(dims)}q", *dims),
            b"".join(it.tobytes() for it in values if isinstance(it, np.ndarray)),
            tuple(it.memory.address for it in values if isinstance(it, DeviceArray)),
        )

    def run(self) -> dict[int, Value]:
        """Put the work on the stream. Gives the results whose shapes only the call could tell."""
        parameters = self.entry.signature.parameters
        expected = {at: it for at, it in enumerate(parameters) if it.kind == "result"}
        if not expected:
            self.session.run(self.entry, self._arguments, self.stream)
            return {}
        slots = np.zeros(sum(1 + len(it.shape) for it in expected.values()), np.uint64)
        try:
            self.session.run(self.entry, self._arguments, self.stream, address_of(slots))
        finally:  # Whatever was handed over before a failure is thus freed.
            words: Iterator[int] = iter(slots.tolist())
            results: dict[int, Value] = {}
            for position, result in expected.items():
                address, shape = next(words), tuple(next(words) for _ in result.shape)
                if address:
                    memory = Memory(self.session.context, address, self.stream)
                    results[position] = DeviceArray(memory, shape, result.dtype)
        return results


class CudaFunction:
    """A compiled function. Call it with arrays, by position or by name.

    Arrays on a GPU are used where they are, and then the results are on it too, and may not be
    ready when the call returns. If all are NumPy's, they are copied in and the results out.
    """

    def __init__(self, name: str, entry: Entry, session_on: Callable[[Context], Session]) -> None:
        self.name, self.signature = name, entry.signature
        self._entry, self._session_on = entry, session_on
        listed = list(enumerate(entry.signature.parameters))
        self._arguments = {at: it for at, it in listed if it.is_argument}
        self._outputs = {at: it for at, it in listed if it.kind == "output"}
        weights = [at for at, it in listed if it.kind == "weight"]
        self._weights = dict(zip(weights, entry.weights, strict=True))
        self._parameters = entry.signature.arguments
        self._takes_tuples = any(it.path for it in self._parameters)
        self._plans: dict[tuple[object, ...], list[tuple[int, ...]]] = {}

    def __repr__(self) -> str:
        return f"<tenloom function {self.name}({', '.join(it.label for it in self._parameters)})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.call_flat(self._in_order(args, kwargs))

    def _in_order(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Sequence[object]:
        if len(args) == len(self._parameters) and not kwargs and not self._takes_tuples:
            return args
        return in_order(self.name, self._parameters, args, kwargs)

    def call_flat(self, values: Sequence[object]) -> Any:
        """Call with one value for each of `signature.arguments`."""
        return self._call(values, *_placement(self._parameters, values))

    def allocate(self, shape: Sequence[int], dtype: str) -> KeptArray:
        """An array for a state to keep, on the first GPU."""
        with (context := platform().context(0)):
            zeros = DeviceArray.of(context, np.zeros(shape, dtype), STREAM_LEGACY)
        return KeptArray(zeros.memory, zeros.shape, dtype)

    def call_native(self, arrays: list[Any], key: list[Any]) -> Any:
        """A state's call. What it keeps is on the device, but its caller has NumPy's arrays."""
        context, stream, _ = _placement(self._parameters, arrays)
        return self._call(arrays, context, stream, on_gpu=False)

    def _call(self, values: Sequence[object], context: Context, stream: int, on_gpu: bool) -> Any:
        with context:
            call, originals = self._place(context, stream, values)
            results = call.values | call.run()
            for position, original in originals.items():
                if self._arguments[position].kind == "buffer" and results[position] is not original:
                    _copy_back(results[position], original)
            if self.signature.returns is None:
                return None
            return self._nest(self.signature.returns, call, results, on_gpu, set())

    def place(self, values: Sequence[object]) -> PlacedCall:
        """What `call_flat` would run, to be run inside `with call.session.context:`."""
        context, stream, _ = _placement(self._parameters, values)
        with context:
            return self._place(context, stream, values)[0]

    def timer(
        self, number: int, repeat: int, min_repeat_ms: float
    ) -> Callable[..., BenchmarkResult]:
        """A function that times calls with the arguments that it is given."""
        return lambda *args, **kwargs: self.time_flat(
            self._in_order(args, kwargs), number, repeat, min_repeat_ms
        )

    def time_flat(
        self, values: Sequence[object], number: int, repeat: int, min_repeat_ms: float
    ) -> BenchmarkResult:
        """Time calls by the device's events, with the arguments copied there beforehand."""
        call = self.place(values)
        with (context := call.session.context):
            call.run()  # It loads the kernels. The call that warms up then makes the graph.
            if not context.driver.keeps_time:
                return BenchmarkResult((math.nan,) * max(repeat, 1))
            stopwatch = functools.partial(context.seconds, call.stream)
            return measure(call.run, number, repeat, min_repeat_ms, stopwatch)

    def _place(
        self, context: Context, stream: int, values: Sequence[object]
    ) -> tuple[PlacedCall, dict[int, Value]]:
        """The call, and each argument where the caller has it."""
        if stream != STREAM_LEGACY and context.call("cuStreamIsCapturing", stream):
            note = "it makes and replays CUDA graphs by itself"
            raise TenloomError("a model cannot be called on a stream under capture", notes=[note])
        originals = {
            position: _checked(parameter, value, context, stream)
            for (position, parameter), value in zip(self._arguments.items(), values, strict=True)
        }
        shapes = self._output_shapes(list(originals.values()))
        _reject_overlap(self._parameters, list(originals.values()))
        session = self._session_on(context)
        placed = {
            position: _usable(self._arguments[position], value, context, stream)
            for position, value in originals.items()
        }
        for (position, output), shape in zip(self._outputs.items(), shapes, strict=True):
            placed[position] = DeviceArray.empty(context, shape, output.dtype, stream)
        return PlacedCall(session, self._entry, stream, placed), originals

    def _output_shapes(self, values: Sequence[Value]) -> list[tuple[int, ...]]:
        """Check the arguments' shapes, and work out the outputs' from those and the scalars."""
        pairs = list(zip(self._parameters, values, strict=True))
        key = tuple((it.shape, p.kind == "scalar" and np.asarray(it).tobytes()) for p, it in pairs)
        if (shapes := self._plans.get(key)) is None:
            arrays = [
                np.asarray(it) if p.kind == "scalar" else np.broadcast_to(False, it.shape)
                for p, it in pairs
            ]
            sizes = bind_symbols(self._parameters, arrays)
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            shapes = self._plans[key] = [output_shape(it, sizes) for it in self._outputs.values()]
        return shapes

    def _nest(
        self, tree: Tree, call: PlacedCall, values: dict[int, Value], on_gpu: bool, given: set[int]
    ) -> Any:
        """No two returned arrays share memory, with each other or with anything else."""
        if isinstance(tree, tuple):
            return tuple(self._nest(branch, call, values, on_gpu, given) for branch in tree)
        value = self._weights[tree] if tree in self._weights else values[tree]
        if not on_gpu:
            return value.copy() if isinstance(value, np.ndarray) else value.numpy()
        if isinstance(value, np.ndarray):
            return DeviceArray.of(call.session.context, value, call.stream)
        is_fresh = tree not in self._arguments and tree not in given
        given.add(tree)
        return value if is_fresh else value.copy()


def _placement(
    parameters: Sequence[Parameter], values: Sequence[object]
) -> tuple[Context, int, bool]:
    """The device and the stream of a call, and whether any argument is on that device.

    The stream is PyTorch's current one for its tensors, or else that of the first device array.
    """
    contexts: dict[Context, Parameter] = {}
    streams: list[int] = []
    for parameter, value in zip(parameters, values, strict=True):
        if isinstance(value, DeviceArray):
            contexts.setdefault(value.memory.context, parameter)
            streams.append(value.memory.stream)
        elif (ordinal := dlpack.ordinal_of(value)) is not None:
            contexts.setdefault(platform().context(ordinal), parameter)
            if stream := dlpack.current_stream(value):
                streams.insert(0, stream)
    if len(contexts) > 1:
        first, second, *_ = (it.label for it in contexts.values())
        note = "copy one of them with .copyto(device)"
        raise TenloomError(f"arguments '{first}' and '{second}' are on two devices", notes=[note])
    context = next(iter(contexts), None) or platform().context(0)
    return context, next(iter(streams), STREAM_LEGACY), bool(contexts)


def _checked(parameter: Parameter, value: object, context: Context, stream: int) -> Value:
    """`value` as an array of the parameter's dtype, over the same memory if it has any."""
    subject = f"argument '{parameter.label}'"
    if not isinstance(value, DeviceArray):
        if dlpack.ordinal_of(value) is None:
            return as_array(parameter, value)
        value = DeviceArray(*dlpack.borrow(value, context, stream, subject))
    if value.dtype != parameter.dtype:
        raise TenloomError(f"{subject} must have dtype {parameter.dtype}, not {value.dtype}")
    value.memory.use_on(stream)
    return value.numpy() if parameter.kind == "scalar" else value


def _usable(parameter: Parameter, value: Value, context: Context, stream: int) -> Value:
    """`value`, or a copy of it that compiled code can use."""
    if isinstance(value, DeviceArray):
        return value.copy() if value.memory.address % _ALIGNMENT else value
    if parameter.kind == "scalar":
        return aligned_copy(value)
    return DeviceArray.of(context, value, stream)


def _copy_back(copy: Value, original: Value) -> None:
    if isinstance(original, DeviceArray):
        original.copyfrom(copy)
    else:
        original[...] = np.asarray(copy)


def _reject_overlap(parameters: Sequence[Parameter], values: Sequence[Value]) -> None:
    """Threads run in no order, so a written array may share memory with no other."""
    for written, target in zip(parameters, values, strict=True):
        if written.kind == "buffer":
            for other, value in zip(parameters, values, strict=True):
                if other is not written and _overlap(target, value):
                    raise shared_memory_error(written, other)


def _overlap(first: Value, second: Value) -> bool:
    if isinstance(first, DeviceArray) and isinstance(second, DeviceArray):
        starts = first.memory.address, second.memory.address
        return max(starts) < min(starts[0] + first.nbytes, starts[1] + second.nbytes)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return overlap(first, second)
    return False
