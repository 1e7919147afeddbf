"""Functions of one element."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from ...dtypes import is_float
from ..operator import Fusion, Operator
from ..types import Tensor
from . import numerics
from .ufuncs import from_ufunc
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

    is_idempotent = True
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
    is_involution = True
    accepts = Elements.NUMBERS
    ufunc = np.negative


class AbsOp(UnaryOp):
    """The absolute value. That of the lowest signed integer is itself."""

    name = "relay.abs"
    is_idempotent = True
    accepts = Elements.NUMBERS
    ufunc = np.absolute


class SignOp(UnaryOp):
    """-1, 0 or 1 by the sign of each element, and NaN for NaN."""

    name = "relay.sign"
    is_idempotent = True
    accepts = Elements.NUMBERS

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.sign(numerics.widen(data))  # bfloat16's own would keep the sign of a zero.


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


ExpOp = from_ufunc(UnaryOp, "exp", np.exp, "The exponential.")
Expm1Op = from_ufunc(UnaryOp, "expm1", np.expm1, "`exp(data) - 1`, accurate near zero.")
LogOp = from_ufunc(UnaryOp, "log", np.log, "The natural logarithm.")
Log1pOp = from_ufunc(UnaryOp, "log1p", np.log1p, "`log(1 + data)`, accurate near zero.")
Log2Op = from_ufunc(UnaryOp, "log2", np.log2, "The logarithm to base 2.")
Log10Op = from_ufunc(UnaryOp, "log10", np.log10, "The logarithm to base 10.")
SqrtOp = from_ufunc(UnaryOp, "sqrt", np.sqrt, "The square root.")
SinOp = from_ufunc(UnaryOp, "sin", np.sin, "The sine.")
CosOp = from_ufunc(UnaryOp, "cos", np.cos, "The cosine.")
TanOp = from_ufunc(UnaryOp, "tan", np.tan, "The tangent.")
SinhOp = from_ufunc(UnaryOp, "sinh", np.sinh, "The hyperbolic sine.")
CoshOp = from_ufunc(UnaryOp, "cosh", np.cosh, "The hyperbolic cosine.")
TanhOp = from_ufunc(UnaryOp, "tanh", np.tanh, "The hyperbolic tangent.")
AsinOp = from_ufunc(UnaryOp, "asin", np.arcsin, "The inverse sine.")
AcosOp = from_ufunc(UnaryOp, "acos", np.arccos, "The inverse cosine.")
AtanOp = from_ufunc(UnaryOp, "atan", np.arctan, "The inverse tangent.")
AsinhOp = from_ufunc(UnaryOp, "asinh", np.arcsinh, "The inverse hyperbolic sine.")
AcoshOp = from_ufunc(UnaryOp, "acosh", np.arccosh, "The inverse hyperbolic cosine.")
AtanhOp = from_ufunc(UnaryOp, "atanh", np.arctanh, "The inverse hyperbolic tangent.")
FloorOp = from_ufunc(RoundingOp, "floor", np.floor, "Rounds down.")
CeilOp = from_ufunc(RoundingOp, "ceil", np.ceil, "Rounds up.")
TruncOp = from_ufunc(RoundingOp, "trunc", np.trunc, "Rounds towards zero.")
RoundOp = from_ufunc(
    RoundingOp, "round", np.rint, "Rounds to the nearest whole number, and a half to the even one."
)
