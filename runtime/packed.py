"""Python functions that compiled code calls by name."""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arguments import as_array
from .buffers import CACHE_LINE, view_memory
from .errors import TenloomError
from .ndarray import NDArray
from .shapes import format_shape
from .signals import INTERPRETER, take_exception
from .signature import Parameter, Signature

Allocate = Callable[[int, int, int], int | None]

_Words = ctypes.POINTER(ctypes.c_uint64)
Handler = ctypes.CFUNCTYPE(
    ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p, _Words, _Words, _Words
)

NEXT_DRAW = "tenloom.next_draw"
"""Gives two uint64: how often it was called before, and the time. Compiled code has its own."""

PRINT = "tenloom.print"
"""Takes the bytes of a format, and the tensors to print."""
ASSERT = "tenloom.assert"
"""Takes a condition, and then what `PRINT` does, for the message."""


def _formatted(text: np.ndarray, *values: np.ndarray) -> str:
    return text.tobytes().decode().format(*values) if text.size else " ".join(map(str, values))


def _assert(condition: np.ndarray, *message: np.ndarray) -> None:
    if not condition:
        raise AssertionError(_formatted(*message))


_draws = itertools.count()
_registry: dict[str, Callable[..., object]] = {
    NEXT_DRAW: lambda: np.array([next(_draws), time.monotonic_ns()], np.uint64),
    PRINT: lambda *message: print(_formatted(*message)),
    ASSERT: _assert,
}

# Native code passes errors as addresses of messages. An exception travels as an address in this
# buffer. A parallel loop reports only its first error, so the places are reused in a ring.
_TICKETS = ctypes.create_string_buffer(1024)
_next_ticket = itertools.count()
_raised: dict[int, BaseException] = {}


def register_func(
    func_name: str | Callable[..., object],
    f: Callable[..., object] | None = None,
    override: bool = False,
) -> Any:
    """Let compiled code call `f` under a name. Works as a decorator, with or without the name."""
    if callable(func_name):
        return register_func(func_name.__name__, func_name, override)
    if f is None:
        return functools.partial(register_func, func_name, override=override)
    if not isinstance(func_name, str) or not callable(f):
        raise TenloomError("register_func takes a name and a function")
    if func_name in _registry and not override:
        raise TenloomError(
            f"a function is already registered as '{func_name}'", notes=["pass override=True"]
        )
    _registry[func_name] = f
    return f


def get_global_func(name: str, allow_missing: bool = False) -> Any:
    """The function registered under a name."""
    if name not in _registry and not allow_missing:
        raise TenloomError(
            f"no function is registered as '{name}'",
            notes=[f"register one with tenloom.register_func('{name}')"],
        )
    return _registry.get(name)


def exception_for(status: int) -> BaseException:
    """What to raise when a native call gives an error."""
    if status == INTERPRETER:
        return take_exception()
    if status in _raised:
        return _raised.pop(status)
    return TenloomError(ctypes.string_at(status).decode(errors="replace"))


def make_handler(allocate: Allocate) -> Any:
    """The C function that support code calls, which puts results in memory from `allocate`."""

    def handle(context: int, description: bytes, arguments: Any, shapes: Any, results: Any) -> int:
        try:
            name, signature = _parse(description)
            returned = get_global_func(name)(*_read_arguments(signature, arguments, shapes))
            slots = itertools.count()
            for array in _check_results(name, signature.of_kind("result"), returned):
                address = allocate(context, array.nbytes, CACHE_LINE)
                if not address:
                    raise TenloomError(f"out of memory: cannot keep the result of '{name}'")
                view_memory(address, array.shape, array.dtype.name)[...] = array
                for word in (address, *array.shape):
                    results[next(slots)] = word
        except BaseException as error:
            ticket = ctypes.addressof(_TICKETS) + next(_next_ticket) % len(_TICKETS)
            _raised[ticket] = error
            return ticket
        return 0

    return Handler(handle)


@functools.lru_cache(maxsize=1024)
def _parse(description: bytes) -> tuple[str, Signature]:
    data = json.loads(description)
    return data["name"], Signature.from_json(data)


class _Argument(np.ndarray):
    """A NumPy array with the methods of an `NDArray` by which TVM's functions use theirs."""

    def numpy(self) -> np.ndarray:
        return np.array(self)

    def copyfrom(self, source: object) -> _Argument:
        NDArray(self).copyfrom(source)
        return self

    def copyto(self, target: NDArray) -> NDArray:
        return target.copyfrom(self)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


def _read_arguments(signature: Signature, addresses: Any, shapes: Any) -> list[Any]:
    dims = itertools.count()
    values: list[Any] = []
    for position, parameter in enumerate(p for p in signature.parameters if p.kind != "result"):
        shape = [shapes[next(dims)] for _ in parameter.shape]
        array = view_memory(addresses[position], shape, parameter.dtype).view(_Argument)
        array.flags.writeable = parameter.kind in ("buffer", "output")
        values.append(array.item() if parameter.kind == "scalar" else array)
    return values


def _check_results(name: str, expected: Sequence[Parameter], returned: object) -> list[np.ndarray]:
    if not expected:
        return []
    values = [returned] if len(expected) == 1 else returned
    if not isinstance(values, tuple | list) or len(values) != len(expected):
        raise TenloomError(f"'{name}' must return {len(expected)} values")
    role = f"in '{name}', result"
    arrays = [as_array(p, value, role) for p, value in zip(expected, values, strict=True)]
    for parameter, array in zip(expected, arrays, strict=True):
        dims = zip(parameter.shape, array.shape, strict=False)
        if array.ndim != len(parameter.shape) or any(
            isinstance(d, int) and d != n for d, n in dims
        ):
            raise TenloomError(
                f"{role} '{parameter.name}' must have shape {format_shape(parameter.shape)}, "
                f"not {array.shape}"
            )
    return arrays
