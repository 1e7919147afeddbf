"""Element types, under NumPy's names and as MLIR types.

Tensors and buffers spell signed integers `i32` and unsigned ones `ui32`. Scalars are signless, as
`arith` requires: there the op says how to read the bits.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.dialects.builtin import IntegerType, Signedness, f16, f32, f64, i1
from xdsl.ir import Attribute

from ..runtime.errors import TenloomError

_WIDTHS = (8, 16, 32, 64)
_TYPES: dict[str, Attribute] = {
    "bool": i1,
    **{f"int{width}": IntegerType(width) for width in _WIDTHS},
    **{f"uint{width}": IntegerType(width, Signedness.UNSIGNED) for width in _WIDTHS},
    "float16": f16,
    "float32": f32,
    "float64": f64,
}
_NAMES = {type_: name for name, type_ in _TYPES.items()}
_SHORT_NAMES = {"float": "float32", "int": "int32"}

DTYPES = tuple(_TYPES)


def canonical_dtype(dtype: Any) -> str:
    """The name of a dtype given as a string, a NumPy dtype or a NumPy scalar type."""
    try:
        name = _SHORT_NAMES.get(dtype, dtype) if isinstance(dtype, str) else np.dtype(dtype).name
    except TypeError:
        name = repr(dtype)
    if name not in _TYPES:
        raise TenloomError(f"unsupported dtype '{name}'", notes=[f"use {', '.join(DTYPES)}"])
    return name


def element_type(dtype: str) -> Attribute:
    """The element type of a tensor or buffer of `dtype`."""
    return _TYPES[canonical_dtype(dtype)]


def scalar_type(dtype: str) -> Attribute:
    """The signless type of one value of `dtype`."""
    return element_type(dtype.removeprefix("u"))


def storage_type(dtype: str) -> Attribute:
    """The element type of a lowered memref. A bool takes a byte, as in NumPy."""
    return scalar_type("int8" if dtype == "bool" else dtype)


def dtype_of(type_: Attribute) -> str:
    """The name of an element type. A signless integer counts as signed."""
    if type_ not in _NAMES:
        supported = ", ".join(map(str, _NAMES))
        raise TenloomError(f"unsupported element type '{type_}'", notes=[f"use {supported}"])
    return _NAMES[type_]


def is_float(dtype: str) -> bool:
    return dtype.startswith("float")


def is_unsigned(dtype: str) -> bool:
    """Whether `dtype` has no negative values, which holds for bool too."""
    return dtype.startswith(("uint", "bool"))


def itemsize(dtype: str) -> int:
    """Bytes in one stored element."""
    return np.dtype(dtype).itemsize
