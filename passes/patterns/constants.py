"""Making and reading the constants that rules use."""

from __future__ import annotations

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
)
from xdsl.ir import Attribute, SSAValue

from ...dialects import relay
from ...dialects.dtypes import dtype_of, element_type, is_float
from ...dialects.relay.types import is_tensor
from ...runtime.callers import misuse
from .subjects import inside_block


def constant(value: object, dtype: str | None = None) -> SSAValue:
    """The result of a new constant op. A number must be one that `dtype` can hold."""
    try:
        array = np.asarray(value, dtype)
    except (OverflowError, ValueError):
        array = None
    if array is None or (
        isinstance(value, float) and not is_float(array.dtype.name) and array != value
    ):
        raise misuse(f"{value!r} is not a value of {dtype}")
    return relay.ConstantOp(array).result


def constant_like(number: float, like: SSAValue) -> SSAValue:
    """A scalar of the dtype of `like`: a tensor if that is one, and else an `arith.constant`."""
    if is_tensor(like.type):
        return constant(number, relay.tensor_of(like).dtype)
    if isinstance(like.type, IntegerType | IndexType) and number % 1 == 0:
        return arith.ConstantOp(IntegerAttr(int(number), like.type)).result
    if isinstance(like.type, AnyFloat):
        return arith.ConstantOp(FloatAttr(float(number), like.type)).result
    raise misuse(f"{number!r} is not a value of {like.type}")


def array_of(value: SSAValue) -> np.ndarray | None:
    """The data of a constant, or None if `value` is not one."""
    op = inside_block(value).owner
    if isinstance(op, relay.ConstantOp):
        return op.array
    if not isinstance(op, arith.ConstantOp):
        return None
    if isinstance(op.value, IntegerAttr | FloatAttr):
        return _array(op.value.value.data, op.value.type)
    if isinstance(op.value, DenseIntOrFPElementsAttr):
        flat = _array(op.value.get_values(), op.value.get_element_type())
        return flat.reshape(op.value.get_shape())
    return None


def _array(data: object, element: Attribute) -> np.ndarray:
    """Integers of every width fit NumPy's widest. A float keeps its type, which rounds it."""
    if element == element_type("bool"):
        return np.asarray(data, "bool")
    return np.asarray(data, dtype_of(element) if isinstance(element, AnyFloat) else None)
