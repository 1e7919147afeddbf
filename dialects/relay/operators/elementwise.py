"""Operators that compute each element from the elements at the same place."""

from __future__ import annotations

import numpy as np

from ....runtime.errors import TenloomError
from ...dtypes import is_float
from ..operator import Fusion, Operator
from ..types import Tensor
from .broadcasting import broadcast_shapes


class BinaryOp(Operator):
    """Combines two tensors of one dtype, with broadcasting."""

    fusion = Fusion.BROADCAST

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        if lhs.dtype != rhs.dtype:
            raise TenloomError("the dtypes differ", notes=["cast one of the operands"])
        return Tensor(broadcast_shapes(self, lhs.shape, rhs.shape), lhs.dtype)


class AddOp(BinaryOp):
    """The sum of two tensors."""

    name = "relay.add"
    commutative = True

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return lhs + rhs


class MultiplyOp(BinaryOp):
    """The product of two tensors."""

    name = "relay.multiply"
    commutative = True

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return lhs * rhs


class LogOp(Operator):
    """The natural logarithm."""

    name = "relay.log"
    fusion = Fusion.ELEMENTWISE

    def infer(self, data: Tensor) -> Tensor:
        if not is_float(data.dtype):
            raise TenloomError("the operand must hold floats")
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.log(data)
