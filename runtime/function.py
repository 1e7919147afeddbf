"""Calling one compiled entry."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .arguments import as_array, bind_symbols, in_order, is_native, reject_overlap
from .buffers import address_of, aligned_copy, aligned_empty, view_memory
from .dtypes import is_integer
from .errors import TenloomError
from .forking import cached_property
from .loader import Code
from .packed import exception_for
from .program import Entry
from .shapes import evaluate_dim
from .signature import Parameter, Tree
from .timing import BenchmarkResult, measure

_NativeEntry = ctypes.CFUNCTYPE(ctypes.c_void_p, *[ctypes.c_char_p] * 4)

# NumPy's flags for row-major and aligned, and for writeable too.
_READABLE, _WRITABLE = 0x101, 0x501
_ALIGNED_FROM_BYTES = 4096
_MAX_PLANS = 256


class _Plan(NamedTuple):
    """What follows from the shapes of a call's arguments, worked out once for each."""

    allocators: Sequence[Callable[[], np.ndarray]]
    shapes: bytes


class Function:
    """A compiled function. Call it with arrays, by position or by name."""

    def __init__(self, name: str, entry: Entry, code: Code) -> None:
        self.name = name
        self.signature = signature = entry.signature
        self._entry = entry
        self._code = code
        self._arguments = signature.arguments
        self._positional = -1 if any(p.path for p in self._arguments) else len(self._arguments)
        self._names = [parameter.name for parameter in self._arguments]
        self._layouts = [
            (np.dtype(p.dtype), _WRITABLE if p.kind == "buffer" else _READABLE)
            for p in self._arguments
        ]
        self._sizes = [
            i for i, p in enumerate(self._arguments) if p.kind == "scalar" and is_integer(p.dtype)
        ]
        self._writes = bool(signature.of_kind("buffer"))
        self._results = signature.of_kind("result")
        self._weights = struct.pack(f"{len(entry.weights)}P", *map(address_of, entry.weights))
        self._plans: dict[tuple[Hashable, ...], _Plan] = {}

        # A call lists its arguments, outputs, results and weights, in that order.
        kinds = [p.kind for p in signature.parameters]
        rank = {"output": 1, "result": 2, "weight": 3}
        listed = sorted(range(len(kinds)), key=lambda position: rank.get(kinds[position], 0))
        self._place = {position: place for place, position in enumerate(listed)}
        self._slots = [self._place[i] for i, kind in enumerate(kinds) if rank.get(kind, 0) < 2]
        self._pack = struct.Struct(f"{len(self._slots)}P").pack
        self._only_output = None
        if isinstance(signature.returns, int) and kinds[signature.returns] == "output":
            self._only_output = self._place[signature.returns]

    def __repr__(self) -> str:
        return f"<tenloom function {self.name}({', '.join(p.label for p in self._arguments)})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        values: Sequence[Any] = args
        if kwargs or len(args) != self._positional:
            values = self._in_order(args, kwargs)
        key: list[Hashable] = []
        for value, (dtype, flags) in zip(values, self._layouts):  # noqa: B905 (strict is slow)
            if type(value) is not np.ndarray or value.dtype is not dtype:
                return self.call_flat(values)
            if value.flags.num & flags != flags:
                return self.call_flat(values)
            key.append(value.shape)
        if self._writes:
            reject_overlap(self._arguments, values)
        return self.call_native([*values], key)

    def _in_order(self, args: Sequence[object], kwargs: Mapping[str, object]) -> list[Any]:
        if len(args) + len(kwargs) == self._positional:
            try:
                return [*args, *[kwargs[name] for name in self._names[len(args) :]]]
            except KeyError:
                pass
        return in_order(self.name, self._arguments, args, kwargs)

    def timer(
        self, number: int, repeat: int, min_repeat_ms: float
    ) -> Callable[..., BenchmarkResult]:
        """A function that times calls with the arguments that it is given."""

        def evaluate(*args: object, **kwargs: object) -> BenchmarkResult:
            return self.time_flat(self._in_order(args, kwargs), number, repeat, min_repeat_ms)

        return evaluate

    def time_flat(
        self, values: Sequence[object], number: int, repeat: int, min_repeat_ms: float
    ) -> BenchmarkResult:
        """Time calls with one value for each of `signature.arguments`."""
        arrays = list(map(as_array, self._arguments, values))
        call = partial(self.call_flat, arrays) if self._positional < 0 else partial(self, *arrays)
        return measure(call, number, repeat, min_repeat_ms)

    def call_flat(self, values: Sequence[object]) -> Any:
        """Call with one value for each of `signature.arguments`, converting those that need it."""
        originals = list(map(as_array, self._arguments, values))
        reject_overlap(self._arguments, originals)
        try:
            arrays = [array if is_native(array) else aligned_copy(array) for array in originals]
        except MemoryError as error:
            raise TenloomError(f"out of memory: cannot copy an argument: {error}") from None
        returned = self.call_native([*arrays], [array.shape for array in arrays])
        for parameter, original, array in zip(self._arguments, originals, arrays, strict=True):
            if parameter.kind == "buffer" and array is not original:
                original[...] = array
        return returned

    def allocate(self, shape: Sequence[int], dtype: str) -> np.ndarray:
        """An array that `call_native` takes."""
        return aligned_empty(shape, dtype)

    def call_native(self, arrays: list[np.ndarray], key: list[Hashable]) -> Any:
        """Call with arrays that need no conversion. Equal keys must mean equal shapes."""
        for position in self._sizes:
            key.append(arrays[position].tobytes())
        allocators, shapes = self._plans.get(tuple(key)) or self._plan(tuple(key), arrays)
        try:
            for allocate in allocators:
                arrays.append(allocate())
        except (MemoryError, ValueError) as error:
            raise TenloomError(f"out of memory: cannot allocate an output: {error}") from None
        addresses = self._pack(*[address_of(arrays[slot]) for slot in self._slots])
        if self._results:
            arrays += self._run_for_results(addresses, shapes)
        elif status := self._native(addresses, shapes, self._weights, None):
            raise exception_for(status)
        if self._only_output is not None:
            return arrays[self._only_output]
        if self.signature.returns is None:
            return None
        return self._nest(self.signature.returns, [*arrays, *self._entry.weights], set())

    @cached_property
    def _native(self) -> Callable[..., int | None]:
        return _NativeEntry(self._code.address(self._entry.symbol))

    def _plan(self, key: tuple[Hashable, ...], arrays: Sequence[np.ndarray]) -> _Plan:
        sizes = bind_symbols(self._arguments, arrays)
        outputs = self.signature.of_kind("output")
        output_shapes = [output_shape(output, sizes) for output in outputs]
        shapes = [*(array.shape for array in arrays), *output_shapes]
        dims = [dim for slot in self._slots for dim in shapes[slot]]
        allocators = list(map(_allocator, outputs, output_shapes))
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        plan = self._plans[key] = _Plan(allocators, struct.pack(f"{len(dims)}q", *dims))
        return plan

    def _run_for_results(self, addresses: bytes, shapes: bytes) -> list[np.ndarray]:
        memory = np.zeros(sum(1 + len(result.shape) for result in self._results), np.uint64)
        status = self._native(addresses, shapes, self._weights, ctypes.c_char_p(address_of(memory)))
        slots: Iterator[int] = iter(memory.tolist())
        exported = [(next(slots), [next(slots) for _ in r.shape], r.dtype) for r in self._results]
        try:
            if status:
                raise exception_for(status)
            return [view_memory(*result).copy() for result in exported]
        finally:
            for address, _, _ in exported:
                self._code.support.release(address)

    def _nest(self, tree: Tree, arrays: Sequence[np.ndarray], given: set[int]) -> Any:
        """No two returned arrays share memory, with each other or with anything else."""
        if isinstance(tree, tuple):
            return tuple(self._nest(branch, arrays, given) for branch in tree)
        is_fresh = (
            self.signature.parameters[tree].kind in ("output", "result") and tree not in given
        )
        given.add(tree)
        return arrays[self._place[tree]] if is_fresh else arrays[self._place[tree]].copy()


def output_shape(output: Parameter, sizes: dict[str, int]) -> tuple[int, ...]:
    shape = tuple(evaluate_dim(dim, sizes) for dim in output.shape if dim is not None)
    if not all(0 <= size < 1 << 63 for size in shape):
        bindings = ", ".join(f"{name} = {size}" for name, size in sizes.items())
        raise TenloomError(f"output '{output.name}' would have shape {shape}, since {bindings}")
    return shape


def _allocator(output: Parameter, shape: tuple[int, ...]) -> Callable[[], np.ndarray]:
    dtype = np.dtype(output.dtype)
    is_small = math.prod(shape) * dtype.itemsize < _ALIGNED_FROM_BYTES
    return partial(np.empty if is_small else aligned_empty, shape, dtype)
