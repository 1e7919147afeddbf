"""TVM's arrays and devices, as thin handles on NumPy's arrays."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import dlpack
from .buffers import aligned_copy, aligned_empty
from .dtypes import DTYPES
from .errors import TenloomError


class Device:
    """Where an array lives. This class is the local CPU."""

    def __repr__(self) -> str:
        return "cpu(0)"

    @property
    def exist(self) -> bool:
        """Whether the device is there to be used."""
        return True

    def hold(self, data: np.ndarray) -> NDArray:
        """An array on this device with the contents of `data`, which it may keep."""
        return NDArray(data)

    def empty(self, shape: Sequence[int], dtype: np.dtype) -> NDArray:
        """An array on this device whose contents are not set."""
        return self.hold(aligned_empty(shape, dtype))

    def sync(self) -> None:
        """Wait for running calls. They are all synchronous, so there never are any."""


_CPU = Device()


def cpu(dev_id: int = 0) -> Device:
    """This machine's CPU."""
    return _CPU


class NDArray:
    """An array that compiled functions read and write in place."""

    def __init__(self, data: np.ndarray) -> None:
        self.data = data
        """The NumPy array itself."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def dtype(self) -> str:
        return self.data.dtype.name

    @property
    def device(self) -> Device:
        return _CPU

    def numpy(self) -> np.ndarray:
        """A copy of the contents."""
        return self.data.copy()

    def asnumpy(self) -> np.ndarray:
        """The older name of `numpy`."""
        return self.numpy()

    def copyfrom(self, source: object) -> NDArray:
        """Overwrite the contents with an array of the same shape."""
        self.data[...] = self._conforming(source)
        return self

    def copyto(self, target: NDArray | Device) -> NDArray:
        """Copy the contents into another array, or to a new one on a device."""
        return array(self, target) if isinstance(target, Device) else target.copyfrom(self)

    def _conforming(self, source: object) -> np.ndarray:
        data = _numeric(source)
        if data.shape != self.shape:
            raise TenloomError(f"cannot copy shape {data.shape} into shape {self.shape}")
        return data.astype(self.dtype, copy=False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return dlpack.to_dlpack(np.asarray(self), **options)

    def to_dlpack(self) -> Any:
        """A DLPack capsule that shares the memory."""
        return self.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.asarray(self).__dlpack_device__()

    def __repr__(self) -> str:
        return f"<tenloom.nd.NDArray shape={self.shape}, {self.device}>\n{self.numpy()!r}"

    def __str__(self) -> str:
        return str(self.numpy())


class DistantArray(NDArray):
    """An array that is not in this process's memory, so that NumPy only ever sees a copy."""

    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        self._shape, self._dtype = shape, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        fetched = np.asarray(self.numpy(), dtype)
        # Writing to a supposed view would not reach the array.
        fetched.flags.writeable = bool(copy)
        return fetched


def array(arr: object, device: Device = _CPU, *, ctx: Device | None = None) -> NDArray:
    """A copy of `arr` on a device. `ctx` is the older name of `device`."""
    return (ctx or device).hold(aligned_copy(_numeric(arr)))


def empty(
    shape: int | Sequence[int],
    dtype: DTypeLike = "float32",
    device: Device = _CPU,
    *,
    ctx: Device | None = None,
) -> NDArray:
    """An array whose contents are not set."""
    try:
        sizes = [operator.index(size) for size in np.atleast_1d(np.array(shape, object))]
        if min(sizes, default=0) < 0:
            raise ValueError("a size is negative")
        return (ctx or device).empty(sizes, _numeric(aligned_empty([0], dtype)).dtype)
    except (TypeError, ValueError, MemoryError) as error:
        raise TenloomError(f"cannot make a {dtype} array of shape {shape}: {error}") from None


def from_dlpack(tensor: Any) -> NDArray:
    """An array that shares the memory of a DLPack tensor, such as one of PyTorch."""
    try:
        return NDArray(dlpack.from_dlpack(tensor))
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TenloomError(f"cannot share this tensor's memory: {error}") from None


def _numeric(source: object) -> np.ndarray:
    try:
        data = np.asarray(source)
    except ValueError as error:
        raise TenloomError(f"cannot make an array of this: {error}") from None
    if data.dtype.kind not in "biuf" and data.dtype.name not in DTYPES:
        raise TenloomError(f"an array holds booleans, integers or floats, not {data.dtype}")
    return data
