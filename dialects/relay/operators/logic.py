"""Comparisons, logic, operations on bits, and the choice between two tensors."""

from __future__ import annotations

import numpy as np

from ..operator import Fusion, Operator
from ..types import Tensor
from .arithmetic import BinaryOp
from .broadcasting import broadcast_shapes
from .elementwise import UnaryOp
from .validation import Elements


class ComparisonOp(BinaryOp):
    """Compares two tensors, with broadcasting, and gives bools."""

    accepts = Elements.ANYTHING

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return Tensor(super().infer(lhs, rhs).shape, "bool")


class EqualOp(ComparisonOp):
    """Whether `lhs == rhs`."""

    name = "relay.equal"
    commutative = True
    ufunc = np.equal


class NotEqualOp(ComparisonOp):
    """Whether `lhs != rhs`."""

    name = "relay.not_equal"
    commutative = True
    ufunc = np.not_equal


class LessOp(ComparisonOp):
    """Whether `lhs < rhs`."""

    name = "relay.less"
    ufunc = np.less


class LessEqualOp(ComparisonOp):
    """Whether `lhs <= rhs`."""

    name = "relay.less_equal"
    ufunc = np.less_equal


class GreaterOp(ComparisonOp):
    """Whether `lhs > rhs`."""

    name = "relay.greater"
    ufunc = np.greater


class GreaterEqualOp(ComparisonOp):
    """Whether `lhs >= rhs`."""

    name = "relay.greater_equal"
    ufunc = np.greater_equal


class LogicalAndOp(BinaryOp):
    """Whether both elements are true."""

    name = "relay.logical_and"
    commutative = True
    accepts = Elements.BOOLS
    ufunc = np.logical_and


class LogicalOrOp(BinaryOp):
    """Whether either element is true."""

    name = "relay.logical_or"
    commutative = True
    accepts = Elements.BOOLS
    ufunc = np.logical_or


class LogicalXorOp(BinaryOp):
    """Whether exactly one of two elements is true."""

    name = "relay.logical_xor"
    commutative = True
    accepts = Elements.BOOLS
    ufunc = np.logical_xor


class LogicalNotOp(UnaryOp):
    """Whether an element is false."""

    name = "relay.logical_not"
    accepts = Elements.BOOLS
    ufunc = np.logical_not


class BitwiseAndOp(BinaryOp):
    """The bits that are set in both elements."""

    name = "relay.bitwise_and"
    commutative = True
    accepts = Elements.INTEGERS_OR_BOOLS
    ufunc = np.bitwise_and


class BitwiseOrOp(BinaryOp):
    """The bits that are set in either element."""

    name = "relay.bitwise_or"
    commutative = True
    accepts = Elements.INTEGERS_OR_BOOLS
    ufunc = np.bitwise_or


class BitwiseXorOp(BinaryOp):
    """The bits that are set in exactly one of two elements."""

    name = "relay.bitwise_xor"
    commutative = True
    accepts = Elements.INTEGERS_OR_BOOLS
    ufunc = np.bitwise_xor


class BitwiseNotOp(UnaryOp):
    """Every bit inverted."""

    name = "relay.bitwise_not"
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
