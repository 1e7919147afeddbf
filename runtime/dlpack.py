"""Sharing memory through DLPack. NumPy lacks its bfloat16, which so passes NumPy as uint16."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from .dtypes import DTYPES, numpy_dtype

_BFLOAT, _UINT = DTYPES["bfloat16"].dlpack, DTYPES["uint16"].dlpack
# Where the `DLTensor` lies in a `DLManagedTensor` and in a `DLManagedTensorVersioned`.
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
_DEVICE_OFFSET, _CODE_OFFSET = 8, 20
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def from_dlpack(tensor: Any) -> np.ndarray:
    """An array over the memory of anything that has `__dlpack__`."""
    producer = _Relabelled(tensor)
    array = np.from_dlpack(producer)
    return array.view(numpy_dtype("bfloat16")) if producer.is_bfloat else array


def to_dlpack(array: np.ndarray, **options: Any) -> object:
    """What `array.__dlpack__` would give, if NumPy knew bfloat16."""
    if array.dtype.name != "bfloat16":
        return array.__dlpack__(**options)
    capsule = array.view(np.uint16).__dlpack__(**options)
    _type_code(capsule).value = _BFLOAT
    return capsule


class Capsule:
    """A bare capsule, as older libraries hand them out, with the protocol of a tensor."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, ...]:
        address = tensor_address(self._capsule) + _DEVICE_OFFSET
        return tuple((ctypes.c_int32 * 2).from_address(address))


class _Relabelled:
    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.is_bfloat = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.tensor.__dlpack__(**options)
        code = _type_code(capsule)
        if code.value == _BFLOAT:
            code.value, self.is_bfloat = _UINT, True
        return capsule


def tensor_address(capsule: object) -> int:
    """Where a capsule's `DLTensor` is."""
    if (name := _capsule_name(capsule)) not in _TENSOR_OFFSETS:
        raise BufferError("the capsule has been used already")
    return _capsule_pointer(capsule, name) + _TENSOR_OFFSETS[name]


def _type_code(capsule: object) -> ctypes.c_uint8:
    return ctypes.c_uint8.from_address(tensor_address(capsule) + _CODE_OFFSET)
