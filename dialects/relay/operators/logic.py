"""Comparisons, logic, operations on bits, and the choice between two tensors."""

from __future__ import annotations

import numpy as np

from ..operator import Fusion, Operator
from ..types import Tensor
from .arithmetic import BinaryOp
from .broadcasting import broadcast_shapes
from .elementwise import UnaryOp
from .ufuncs import from_ufunc
from .validation import Elements


class ComparisonOp(BinaryOp):
    """Compares two tensors, with broadcasting, and gives bools."""

    accepts = Elements.ANYTHING

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return Tensor(super().infer(lhs, rhs).shape, "bool")


class EqualityOp(ComparisonOp):
    commutative = True


class LogicalOp(BinaryOp):
    commutative = True
    accepts = Elements.BOOLS


class BitwiseOp(BinaryOp):
    commutative = True
    accepts = Elements.INTEGERS_OR_BOOLS


EqualOp = from_ufunc(EqualityOp, "equal", np.equal, "Whether `lhs == rhs`.")
NotEqualOp = from_ufunc(EqualityOp, "not_equal", np.not_equal, "Whether `lhs != rhs`.")
LessOp = from_ufunc(ComparisonOp, "less", np.less, "Whether `lhs < rhs`.")
LessEqualOp = from_ufunc(ComparisonOp, "less_equal", np.less_equal, "Whether `lhs <= rhs`.")
GreaterOp = from_ufunc(ComparisonOp, "greater", np.greater, "Whether `lhs > rhs`.")
GreaterEqualOp = from_ufunc(
    ComparisonOp, "greater_equal", np.greater_equal, "Whether `lhs >= rhs`."
)
LogicalAndOp = from_ufunc(LogicalOp, "logical_and", np.logical_and, "Whether both are true.")
LogicalOrOp = from_ufunc(LogicalOp, "logical_or", np.logical_or, "Whether either is true.")
LogicalXorOp = from_ufunc(LogicalOp, "logical_xor", np.logical_xor, "Whether exactly one is true.")
BitwiseAndOp = from_ufunc(BitwiseOp, "bitwise_and", np.bitwise_and, "The bits set in both.")
BitwiseOrOp = from_ufunc(BitwiseOp, "bitwise_or", np.bitwise_or, "The bits set in either.")
BitwiseXorOp = from_ufunc(BitwiseOp, "bitwise_xor", np.bitwise_xor, "The bits set in exactly one.")


class LogicalNotOp(UnaryOp):
    """Whether an element is false."""

    name = "relay.logical_not"
    is_involution = True
    accepts = Elements.BOOLS
    ufunc = np.logical_not


class BitwiseNotOp(UnaryOp):
    """Every bit inverted."""

    name = "relay.bitwise_not"
    is_involution = True
    accepts = Elements.INTEGERS_OR_BOOLS
    ufunc = np.invert


class LeftShiftOp(BinaryOp):
    """`lhs << rhs`. A negative shift, or one by the width or more, gives 0."""

    name = "relay.left_shift"
    accepts = Elements.INTEGERS
    ufunc = np.left_shift


class RightShiftOp(BinaryOp):
    """`lhs >> rhs`. A negative shift, or one by the width or more, leaves only the sign."""

    name = "relay.right_shift"
    accepts = Elements.INTEGERS
    ufunc = np.right_shift


class WhereOp(Operator):
    """`x` where `condition` is not zero and `y` elsewhere, with broadcasting."""

    name = "relay.where"
    fusion = Fusion.BROADCAST

    def infer(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        dtype = Elements.ANYTHING.check(x, y)
        return Tensor(broadcast_shapes(self, condition.shape, x.shape, y.shape), dtype)

    def compute(self, condition: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where(condition, x, y)
