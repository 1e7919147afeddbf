"""Functions of one element."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from ...dtypes import is_float
from ..operator import Fusion, Operator
from ..types import Tensor
from . import numerics
from .validation import Elements


class UnaryOp(Operator):
    """Maps each element to one of the same dtype."""

    fusion = Fusion.ELEMENTWISE
    accepts: ClassVar[Elements] = Elements.FLOATS
    ufunc: ClassVar[np.ufunc]

    def infer(self, data: Tensor) -> Tensor:
        self.accepts.check(data)
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        return self.ufunc(data)


class RoundingOp(UnaryOp):
    """Rounds floats to whole numbers, and leaves integers as they are."""

    accepts = Elements.NUMBERS

    def compute(self, data: np.ndarray) -> np.ndarray:
        return self.ufunc(data) if is_float(data.dtype.name) else data


class PredicateOp(UnaryOp):
    """Tests each element, and gives bools."""

    def infer(self, data: Tensor) -> Tensor:
        return Tensor(data.shape, "bool")


class NegativeOp(UnaryOp):
    """The opposite of each element."""

    name = "relay.negative"
    accepts = Elements.NUMBERS
    ufunc = np.negative


class AbsOp(UnaryOp):
    """The absolute value. That of the lowest signed integer is itself."""

    name = "relay.abs"
    accepts = Elements.NUMBERS
    ufunc = np.absolute


class SignOp(UnaryOp):
    """-1, 0 or 1 by the sign of each element, and NaN for NaN."""

    name = "relay.sign"
    accepts = Elements.NUMBERS
    ufunc = np.sign


class ExpOp(UnaryOp):
    """The exponential."""

    name = "relay.exp"
    ufunc = np.exp


class Expm1Op(UnaryOp):
    """`exp(data) - 1`, accurate near zero."""

    name = "relay.expm1"
    ufunc = np.expm1


class LogOp(UnaryOp):
    """The natural logarithm."""

    name = "relay.log"
    ufunc = np.log


class Log1pOp(UnaryOp):
    """`log(1 + data)`, accurate near zero."""

    name = "relay.log1p"
    ufunc = np.log1p


class Log2Op(UnaryOp):
    """The logarithm to base 2."""

    name = "relay.log2"
    ufunc = np.log2


class Log10Op(UnaryOp):
    """The logarithm to base 10."""

    name = "relay.log10"
    ufunc = np.log10


class SqrtOp(UnaryOp):
    """The square root."""

    name = "relay.sqrt"
    ufunc = np.sqrt


class RsqrtOp(UnaryOp):
    """The reciprocal of the square root."""

    name = "relay.rsqrt"

    def compute(self, data: np.ndarray) -> np.ndarray:
        return 1 / np.sqrt(numerics.widen(data))


class ErfOp(UnaryOp):
    """The error function."""

    name = "relay.erf"

    def compute(self, data: np.ndarray) -> np.ndarray:
        return numerics.erf(data)


class SigmoidOp(UnaryOp):
    """The logistic function, `1 / (1 + exp(-data))`."""

    name = "relay.sigmoid"

    def compute(self, data: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-numerics.widen(data)))


class SinOp(UnaryOp):
    """The sine."""

    name = "relay.sin"
    ufunc = np.sin


class CosOp(UnaryOp):
    """The cosine."""

    name = "relay.cos"
    ufunc = np.cos


class TanOp(UnaryOp):
    """The tangent."""

    name = "relay.tan"
    ufunc = np.tan


class SinhOp(UnaryOp):
    """The hyperbolic sine."""

    name = "relay.sinh"
    ufunc = np.sinh


class CoshOp(UnaryOp):
    """The hyperbolic cosine."""

    name = "relay.cosh"
    ufunc = np.cosh


class TanhOp(UnaryOp):
    """The hyperbolic tangent."""

    name = "relay.tanh"
    ufunc = np.tanh


class AsinOp(UnaryOp):
    """The inverse sine."""

    name = "relay.asin"
    ufunc = np.arcsin


class AcosOp(UnaryOp):
    """The inverse cosine."""

    name = "relay.acos"
    ufunc = np.arccos


class AtanOp(UnaryOp):
    """The inverse tangent."""

    name = "relay.atan"
    ufunc = np.arctan


class AsinhOp(UnaryOp):
    """The inverse hyperbolic sine."""

    name = "relay.asinh"
    ufunc = np.arcsinh


class AcoshOp(UnaryOp):
    """The inverse hyperbolic cosine."""

    name = "relay.acosh"
    ufunc = np.arccosh


class AtanhOp(UnaryOp):
    """The inverse hyperbolic tangent."""

    name = "relay.atanh"
    ufunc = np.arctanh


class FloorOp(RoundingOp):
    """Rounds down."""

    name = "relay.floor"
    ufunc = np.floor


class CeilOp(RoundingOp):
    """Rounds up."""

    name = "relay.ceil"
    ufunc = np.ceil


class TruncOp(RoundingOp):
    """Rounds towards zero."""

    name = "relay.trunc"
    ufunc = np.trunc


class RoundOp(RoundingOp):
    """Rounds to the nearest whole number, and a half to the even one."""

    name = "relay.round"
    ufunc = np.rint


class IsNanOp(PredicateOp):
    """Whether an element is NaN."""

    name = "relay.isnan"
    ufunc = np.isnan


class IsInfOp(PredicateOp):
    """Whether an element is infinite."""

    name = "relay.isinf"
    ufunc = np.isinf


class IsFiniteOp(PredicateOp):
    """Whether an element is neither infinite nor NaN."""

    name = "relay.isfinite"
    ufunc = np.isfinite
