"""What joins operators to xDSL's folder and to its `canonicalize` pass."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from xdsl.dialect_interfaces.constant_materialization import ConstantMaterializationInterface
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import ConstantLike

from ..weights import TensorData, tensor_array
from .ops import ConstantOp

Constants = Callable[[SSAValue], np.ndarray | None]
"""Gives the data of a value that is a constant."""


def constant_data(value: SSAValue) -> np.ndarray | None:
    """The data of any op that xDSL knows to be a constant."""
    data = ConstantLike.get_constant_value(value)
    return tensor_array(data) if isinstance(data, TensorData) else None


class MaterializeConstant(ConstantMaterializationInterface):
    def materialize_constant(self, value: Attribute, type: Attribute) -> Operation | None:
        return ConstantOp(value) if isinstance(value, TensorData) and value.type == type else None
