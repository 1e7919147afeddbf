"""Functions that keep tensors between calls, and the states that hold those tensors."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from .arguments import as_array, bind_symbols, in_order, is_native
from .buffers import aligned_copy
from .errors import TenloomError
from .forking import cached_property, new_lock
from .program import Entry
from .shapes import evaluate_dim
from .signals import signals_deferred
from .signature import Parameter, Signature
from .timing import BenchmarkResult, measure

MIN_CAPACITY = 64
"""Rows that no call has reached cost no physical memory, so the smallest caches are skipped."""


class Kept(Protocol):
    """An array in the memory of the device that runs the function."""

    def __getitem__(self, subscript: Any, /) -> Any: ...

    def __setitem__(self, subscript: Any, value: Any, /) -> None: ...


class Bare(Protocol):
    """A compiled function that knows nothing of state."""

    def allocate(self, shape: Sequence[int], dtype: str) -> Kept: ...

    def call_native(self, arrays: list[Any], key: list[Any]) -> Any: ...


class StatefulFunction:
    """A compiled function with state. Calling it uses its own `state`."""

    def __init__(self, name: str, entry: Entry, load: Callable[[str, Entry], Bare]) -> None:
        self.name = name
        self.signature = signature = entry.signature
        self.length = next(iter(signature.of_kind("length")), None)
        weights = (it.name for it in signature.of_kind("weight"))
        self.weights = dict(zip(weights, entry.weights, strict=True))
        self.bare = load(name, replace(entry, signature=_opened(signature)))
        """The function that takes the kept tensors as its last arguments."""
        # What changes a spare is done again to the state itself, and must not stop half-way.
        self.uninterrupted = signals_deferred if signature.of_kind("spare") else nullcontext

    def __repr__(self) -> str:
        arguments = ", ".join(it.label for it in self.signature.arguments)
        return f"<tenloom function {self.name}({arguments}) with state>"

    @cached_property
    def state(self) -> State:
        return self.new_state()

    def new_state(self, /, capacity: int = 0, **sizes: int) -> State:
        """A state as it is before any call, whose caches have room for `capacity` rows."""
        return State(self, _size(capacity, "capacity"), sizes)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.state(*args, **kwargs)

    def call_flat(self, values: Sequence[object]) -> Any:
        return self.state.call_flat(values)

    def timer(
        self, number: int, repeat: int, min_repeat_ms: float
    ) -> Callable[..., BenchmarkResult]:
        """A function that times calls with the arguments that it is given."""
        return lambda *args, **kwargs: self.time_flat(
            in_order(self.name, self.signature.arguments, args, kwargs),
            number,
            repeat,
            min_repeat_ms,
        )

    def time_flat(
        self, values: Sequence[object], number: int, repeat: int, min_repeat_ms: float
    ) -> BenchmarkResult:
        """Time calls on a copy of `state`, each at the length that it has now."""
        state, length = self.state.copy(), self.state.length

        def call() -> None:
            state.call_flat(values)
            state.truncate(length)

        return measure(call, number, repeat, min_repeat_ms)


def _opened(signature: Signature) -> Signature:
    """The signature with its kept tensors as buffers. `State` has checked the shapes by then."""

    def opened(parameter: Parameter) -> Parameter:
        if parameter.is_kept:
            return Parameter("buffer", parameter.name, parameter.dtype, parameter.shape)
        if parameter.is_argument:
            shape = (it if str(it).isidentifier() else None for it in parameter.shape)
            return replace(parameter, shape=tuple(shape))
        return parameter

    return Signature(tuple(map(opened, signature.parameters)), signature.returns)


class State:
    """What one series of calls has left. Call it as you would the model.

    A subscript gives a copy of a kept tensor. A call that fails leaves it as it was.
    """

    def __init__(self, function: StatefulFunction, capacity: int, sizes: Mapping[str, int]) -> None:
        signature = function.signature
        self._function, self._arguments = function, signature.arguments
        self._kept = {it.name: it for it in signature.kept}
        for name in sizes.keys() - signature.state_symbols:
            note = f"its sizes are {', '.join(signature.state_symbols) or 'all fixed'}"
            raise TenloomError(f"the state has no size '{name}'", notes=[note])
        self._stated = {name: _size(size, name) for name, size in sizes.items()}
        self._lock = new_lock()
        self._capacity = capacity
        self.reset()

    def __repr__(self) -> str:
        return f"<tenloom state of {self._function.name}, of length {self.length}>"

    @property
    def length(self) -> int:
        """How many rows each cache holds."""
        return int(self._length[0])

    @property
    def capacity(self) -> int:
        """How many rows each cache can hold before it has to move."""
        return self._capacity

    def reset(self) -> None:
        """Go back to how it was before any call."""
        with self._lock:
            self._start({})

    def truncate(self, length: int) -> None:
        """Forget the rows of each cache from `length` on. Tensors of fixed shape do not change."""
        with self._lock:
            if _size(length, "length") > self.length:
                raise TenloomError(f"cannot truncate a state of length {self.length} to {length}")
            self._length[0] = length

    def copy(self) -> State:
        """An independent state that holds the same."""
        with self._lock:
            other = State(self._function, self._capacity, self._stated)
            other._start(self._sizes)
            for name, parameter in self._kept.items():
                used = self._used(parameter)
                other._arrays[name][used] = self._arrays[name][used]
            other._is_new, other._spares_differ = self._is_new, self._spares_differ
            return other

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        """The names of the kept tensors."""
        return [name for name, it in self._kept.items() if it.kind in ("state", "cache")]

    def __getitem__(self, name: str) -> np.ndarray:
        with self._lock:
            if name not in (names := self.keys()):
                note = f"it has {', '.join(names)}"
                raise TenloomError(f"the state has no tensor called {name!r}", notes=[note])
            return self._arrays[name][self._used(self._kept[name])].copy()

    def __setitem__(self, name: str, value: object) -> None:
        """Give a tensor of fixed shape a value."""
        if name not in self._kept or self._kept[name].kind != "state":
            raise TenloomError(f"the state has no tensor of fixed shape called {name!r}")
        array = as_array(self._kept[name], value, "state")
        with self._lock:
            self._bind([self._kept[name]], [array], "state")
            self._is_new, self._spares_differ = False, True
            self._arrays[name][...] = array

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.call_flat(in_order(self._function.name, self._arguments, args, kwargs))

    def call_flat(self, values: Sequence[object]) -> Any:
        """Call with one value for each of the signature's `arguments`."""
        arrays = list(map(as_array, self._arguments, values))
        arrays = [array if is_native(array) else aligned_copy(array) for array in arrays]
        with self._lock:
            sizes = self._bind(self._arguments, arrays, "argument")
            if (length := self._function.length) is not None:
                self._reserve(evaluate_dim(length.next, sizes))
            if self._spares_differ:
                self._restore_spares()
            # The compiled code stores the new state last, so an interrupt cannot split a call.
            was_new, self._is_new, self._spares_differ = self._is_new, False, True
            key = [*(array.shape for array in arrays), self._capacity, *self._sizes.values()]
            try:
                with self._function.uninterrupted():
                    result = self._function.bare.call_native([*arrays, *self._arrays.values()], key)
            except TenloomError:
                self._is_new = was_new
                raise
            self._spares_differ = False
            return result

    def _bind(
        self, parameters: Sequence[Parameter], arrays: Sequence[np.ndarray], role: str
    ) -> dict[str, int]:
        """The value of each symbol. A new state takes the sizes that it was not told from here."""
        known = dict(self._stated if self._is_new else self._sizes)
        if (length := self._function.length) is not None:
            known[length.size] = self.length
        sizes = bind_symbols(parameters, arrays, role, known)
        if any(sizes.get(name, size) != size for name, size in self._sizes.items()):
            self._start(sizes)
        return self._sizes | sizes

    def _start(self, found: Mapping[str, int]) -> None:
        given = {**found, **self._stated}
        sizes = {name: given.get(name, 1) for name in self._function.signature.state_symbols}
        arrays = {name: self._empty(it, sizes, self._capacity) for name, it in self._kept.items()}
        for name, parameter in self._kept.items():
            if parameter.kind in ("state", "length"):
                arrays[name][...] = self._function.weights.get(parameter.initial, 0)
        length = self._function.length
        self._length = np.zeros(1, np.int64) if length is None else arrays[length.name]
        self._sizes, self._arrays = sizes, arrays
        self._is_new = self._spares_differ = True

    def _reserve(self, rows: int) -> None:
        """Make room for `rows`. Doubling copies each row about once, however long a cache gets."""
        if rows <= self._capacity:
            return
        capacity, arrays = max(rows, 2 * self._capacity, MIN_CAPACITY), dict(self._arrays)
        for parameter in self._function.signature.of_kind("cache"):
            name, used = parameter.name, self._used(parameter)
            arrays[name] = self._empty(parameter, self._sizes, capacity)
            arrays[name][used] = self._arrays[name][used]
        self._arrays, self._capacity = arrays, capacity

    def _restore_spares(self) -> None:
        for spare in self._function.signature.of_kind("spare"):
            self._arrays[spare.name][...] = self._arrays[spare.initial]

    def _used(self, parameter: Parameter) -> tuple[Any, ...]:
        """The subscript for the part of a kept array that has a value."""
        ends = (self.length if dim == parameter.size else None for dim in parameter.shape)
        return (*map(slice, ends), ...)

    def _empty(self, parameter: Parameter, sizes: Mapping[str, int], capacity: int) -> Kept:
        known = {**sizes, parameter.size: capacity}
        shape = [evaluate_dim(dim, known) for dim in parameter.shape if dim is not None]
        try:
            return self._function.bare.allocate(shape, parameter.dtype)
        except (MemoryError, ValueError):
            raise TenloomError(
                f"out of memory: cannot keep '{parameter.name}' as {shape}"
            ) from None


def _size(value: object, name: str) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise TenloomError(f"'{name}' must be an integer from 0 upwards, not {value!r}")
    return int(value)
