"""Arithmetic on two tensors, with broadcasting. Integers wrap, and give 0 when divided by 0."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from xdsl.ir import SSAValue

from ...dtypes import is_float
from ...weights import is_filled_with
from ..folding import Constants
from ..operator import Fusion, Operator
from ..types import Tensor
from . import numerics
from .broadcasting import broadcast_shapes
from .validation import Elements


class BinaryOp(Operator):
    """Combines two tensors of one dtype, with broadcasting."""

    fusion = Fusion.BROADCAST
    accepts: ClassVar[Elements] = Elements.NUMBERS
    ufunc: ClassVar[np.ufunc]
    neutral: ClassVar[float | None] = None
    """The second operand that leaves the first as it is."""

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        dtype = self.accepts.check(lhs, rhs)
        return Tensor(broadcast_shapes(self, lhs.shape, rhs.shape), dtype)

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return self.ufunc(lhs, rhs)

    def same_value(self, constants: Constants) -> SSAValue | None:
        if self.neutral is None:
            return None
        lhs, rhs = self.operands
        for kept, other in [(lhs, rhs), (rhs, lhs)] if self.commutative else [(lhs, rhs)]:
            data = constants(other) if self.keeps_type(kept) else None
            if data is not None and is_filled_with(data, self.neutral):
                return kept
        return None


class AddOp(BinaryOp):
    """The sum of two tensors."""

    name = "relay.add"
    neutral = -0.0  # Adding 0.0 would turn -0.0 into 0.0.
    commutative = True
    accepts = Elements.NUMBERS_OR_BOOLS
    ufunc = np.add


class SubtractOp(BinaryOp):
    """The difference of two tensors."""

    name = "relay.subtract"
    neutral = 0
    ufunc = np.subtract


class MultiplyOp(BinaryOp):
    """The product of two tensors."""

    name = "relay.multiply"
    neutral = 1
    commutative = True
    accepts = Elements.NUMBERS_OR_BOOLS
    ufunc = np.multiply


class DivideOp(BinaryOp):
    """The quotient of two tensors. That of integers is rounded towards zero."""

    name = "relay.divide"
    neutral = 1

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return lhs / rhs if is_float(lhs.dtype.name) else numerics.divide_towards_zero(lhs, rhs)


class FloorDivideOp(BinaryOp):
    """The quotient, rounded down."""

    name = "relay.floor_divide"

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return np.floor(lhs / rhs) if is_float(lhs.dtype.name) else lhs // rhs


class TruncDivideOp(BinaryOp):
    """The quotient, rounded towards zero."""

    name = "relay.trunc_divide"

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        if is_float(lhs.dtype.name):
            return np.trunc(lhs / rhs)
        return numerics.divide_towards_zero(lhs, rhs)


class ModOp(BinaryOp):
    """The remainder that has the sign of the dividend."""

    name = "relay.mod"
    ufunc = np.fmod


class FloorModOp(BinaryOp):
    """The remainder that has the sign of the divisor."""

    name = "relay.floor_mod"
    ufunc = np.mod


class PowerOp(BinaryOp):
    """`lhs` to the power of `rhs`. A negative power of an integer is rounded towards zero."""

    name = "relay.power"
    neutral = 1

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        if is_float(lhs.dtype.name):
            # NumPy takes the square root for one exponent of 0.5, which differs at -0.0 and -inf.
            return np.power(*(np.array(each) for each in np.broadcast_arrays(lhs, rhs)))
        inverse = np.where(abs(lhs) == 1, lhs ** (rhs & 1), 0)
        return np.where(rhs < 0, inverse, lhs ** np.maximum(rhs, 0))


class MaximumOp(BinaryOp):
    """The larger of two elements, or NaN if either is."""

    name = "relay.maximum"
    commutative = True
    accepts = Elements.NUMBERS_OR_BOOLS

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return numerics.maximum(lhs, rhs)


class MinimumOp(BinaryOp):
    """The smaller of two elements, or NaN if either is."""

    name = "relay.minimum"
    commutative = True
    accepts = Elements.NUMBERS_OR_BOOLS

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        return numerics.minimum(lhs, rhs)
