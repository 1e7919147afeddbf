"""Activation functions, softmax, and the addition of a bias."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from ...dtypes import is_float
from ..operator import Fusion, Operator
from ..types import Tensor
from . import numerics
from .elementwise import UnaryOp
from .validation import Elements, check_shape, resolve_axis


def along(vector: np.ndarray, axis: int, rank: int) -> np.ndarray:
    """`vector` shaped to broadcast along one axis of a tensor."""
    return vector.reshape(vector.shape + (1,) * (rank - 1 - axis % rank))


class ReluOp(UnaryOp):
    """`maximum(data, 0)`, which keeps NaN."""

    name = "relay.nn.relu"
    is_idempotent = True
    accepts = Elements.NUMBERS

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.where(data <= 0, 0, data)


class LeakyReluOp(UnaryOp):
    """`data`, times `alpha` where it is negative."""

    name = "relay.nn.leaky_relu"
    alpha: float = 0.01

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.where(data < 0, data * self.alpha, data)


class GeluOp(UnaryOp):
    """`data` times the normal distribution function of `data`, or an approximation of that."""

    name = "relay.nn.gelu"
    approximate: Literal["none", "tanh"] = "none"

    def compute(self, data: np.ndarray) -> np.ndarray:
        x = data.astype(np.float64)
        if self.approximate == "tanh":
            return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
        return x / 2 * (1 + numerics.erf(x / math.sqrt(2)))


class ClipOp(UnaryOp):
    """Raises what is below `a_min`, then lowers what is above `a_max`. It keeps NaN."""

    name = "relay.clip"
    accepts = Elements.NUMBERS
    a_min: int | float
    a_max: int | float

    def bounds(self, dtype: str) -> list[np.ndarray]:
        """The bounds as values of `dtype`. One that is out of its range saturates."""
        bounds = [self.a_min, self.a_max]
        if not is_float(dtype):
            limits = np.iinfo(dtype)
            bounds = [min(max(bound, limits.min), limits.max) for bound in bounds]
        with np.errstate(all="ignore"):
            return [numerics.convert(np.asarray(bound), dtype) for bound in bounds]

    def compute(self, data: np.ndarray) -> np.ndarray:
        low, high = self.bounds(data.dtype.name)
        raised = np.where(data <= low, low, data)
        return np.where(raised >= high, high, raised)


class PreluOp(Operator):
    """`data`, times its channel's `alpha` where it is negative."""

    name = "relay.nn.prelu"
    fusion = Fusion.BROADCAST
    axis: int = 1

    def infer(self, data: Tensor, alpha: Tensor) -> Tensor:
        Elements.NUMBERS.check(data, alpha)
        check_shape(self, alpha.shape, [data.shape[resolve_axis(self.axis, data.ndim)]], "slopes")
        return data

    def compute(self, data: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        return np.where(data < 0, data * along(alpha, self.axis, data.ndim), data)


class BiasAddOp(Operator):
    """Adds a vector along one axis."""

    name = "relay.nn.bias_add"
    fusion = Fusion.BROADCAST
    axis: int = 1

    def infer(self, data: Tensor, bias: Tensor) -> Tensor:
        Elements.NUMBERS.check(data, bias)
        check_shape(self, bias.shape, [data.shape[resolve_axis(self.axis, data.ndim)]], "bias")
        return data

    def compute(self, data: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return data + along(bias, self.axis, data.ndim)


class DistributionOp(Operator):
    """Turns the scores along one axis into a distribution."""

    fusion = Fusion.REDUCTION
    axis: int = -1

    def infer(self, data: Tensor) -> Tensor:
        Elements.FLOATS.check(data)
        resolve_axis(self.axis, data.ndim)
        return data

    def shifted(self, data: np.ndarray) -> np.ndarray:
        """The scores less the highest one, so that their exponentials cannot overflow."""
        return numerics.widen(data) - data.max(self.axis, keepdims=True, initial=-np.inf)


class SoftmaxOp(DistributionOp):
    """`exp(data) / sum(exp(data))` along one axis."""

    name = "relay.nn.softmax"

    def compute(self, data: np.ndarray) -> np.ndarray:
        weights = np.exp(self.shifted(data))
        return weights / weights.sum(self.axis, keepdims=True)


class LogSoftmaxOp(DistributionOp):
    """The logarithm of `softmax`, accurate where that would round to zero or to one."""

    name = "relay.nn.log_softmax"

    def compute(self, data: np.ndarray) -> np.ndarray:
        scores = self.shifted(data)
        excess = np.where(scores == 0, 0, np.exp(scores)).sum(self.axis, keepdims=True)
        return scores - np.log1p(excess + ((scores == 0).sum(self.axis, keepdims=True) - 1))


def total_may_overflow(data: Tensor, axis: int) -> bool:
    """Whether a softmax's total, to which each element adds up to 1, may not fit in float16."""
    length = data.shape[axis].constant
    return data.dtype == "float16" and (length is None or length > int(np.finfo("float16").max))
