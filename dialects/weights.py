"""Constant tensor data in attributes.

A small array is an inline `dense<...>`. A large one is a `dense_resource<name>` whose handle holds
the array itself, so the data is never copied or hashed and is freed with the last op that uses it.
"""

from __future__ import annotations

import math
import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    StringAttr,
    TensorType,
)
from xdsl.ir import Operation

from .dtypes import bit_width, canonical_dtype, dtype_of, element_type, is_float, is_sub_byte
from .locations import error_at

TensorData: TypeAlias = DenseIntOrFPElementsAttr | DenseResourceAttr

MAX_INLINE_ELEMENTS = 256


class Weight(str):
    """The name of a resource, carrying its data.

    Two weights are equal only if they are one object: the name is a hint, made unique in print.
    """

    data: np.ndarray | None = None
    """The array; bytes if it was read from text; None if the text left it out."""

    @staticmethod
    def holding(name: str, data: np.ndarray) -> Weight:
        weight = Weight(name)
        weight.data = data
        return weight

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    __hash__ = object.__hash__


def tensor_attr(array: ArrayLike, name: str = "weight") -> TensorData:
    """The attribute that holds `array`. A large array is shared, so do not change it afterwards."""
    array = np.asarray(array)
    dtype = canonical_dtype(array.dtype)
    array = array.astype(dtype, copy=False)
    type_: TensorType[Any] = TensorType(element_type(dtype), array.shape)
    if array.size <= MAX_INLINE_ELEMENTS:
        # xDSL stores what is narrower than a byte sign-extended, a true i1 too.
        stored = array.astype(np.int8) if bit_width(dtype) < 8 else array
        stored = -stored if dtype == "bool" else stored
        return DenseIntOrFPElementsAttr(type_, BytesAttr(stored.tobytes()))
    identifier = re.sub(r"^(?![A-Za-z_])|[^\w.]", "_", name, flags=re.ASCII)
    return DenseResourceAttr(StringAttr(Weight.holding(identifier, array)), type_)


def tensor_array(attr: TensorData, user: Operation | None = None) -> np.ndarray:
    """A read-only view of the data in `attr`. Errors point at `user`."""
    type_: Any = attr.type
    dtype, shape = np.dtype(dtype_of(type_.get_element_type())), type_.get_shape()
    if isinstance(attr, DenseResourceAttr):
        data = _resource_data(attr.resource_handle.data, user)
    else:
        data = np.frombuffer(attr.data.data, np.uint8)
    if data.dtype != dtype or data.shape != shape:
        needed = math.prod(shape) * dtype.itemsize
        if data.nbytes != needed:
            raise error_at(user, f"{type_} takes {needed} bytes, but its data has {data.nbytes}")
        if is_sub_byte(dtype.name):
            data = data & ((1 << bit_width(dtype.name)) - 1)
        data = (data != 0 if dtype == np.bool_ else data.reshape(-1).view(dtype)).reshape(shape)
    view = data.view()
    view.flags.writeable = False
    return view


def is_filled_with(array: np.ndarray, number: float) -> bool:
    """Whether there are elements, and each is `number`, sign included."""
    if not array.size:
        return False
    if not is_float(array.dtype.name):
        return array.flat[0].item() == number and bool(np.all(array == array.flat[0]))
    with np.errstate(over="ignore"):
        wanted = np.asarray(float(number), array.dtype)
    if np.isnan(wanted):
        return bool(np.all(np.isnan(array)))
    bits = f"u{array.itemsize}"
    return array.flat[0] == wanted and bool(np.all(array.view(bits) == wanted.view(bits)))


def _resource_data(handle: str, user: Operation | None) -> np.ndarray:
    if isinstance(handle, Weight) and handle.data is not None:
        return handle.data
    raise error_at(
        user,
        f"the data of weight '{handle}' is not in this text",
        "print the module with its data: tenloom-opt --print-weights, or mod.mlir(weights=True)",
    )
