"""Loop forms of activation functions and of softmax."""

from __future__ import annotations

import math

from ....dialects.relay.operators.validation import resolve_axis
from ... import te
from ..reduction import Rows
from ..stages import Index, map_elements, tabulate, widen


def relu(x: te.Tensor) -> te.Tensor:
    """`maximum(x, 0)`, which keeps NaN."""
    return map_elements(x, lambda value: te.select(value <= 0, 0, value), "relu")


def leaky_relu(x: te.Tensor, alpha: float) -> te.Tensor:
    """`x`, times `alpha` where it is negative."""
    return map_elements(x, lambda value: te.select(value < 0, value * alpha, value), "leaky_relu")


def prelu(x: te.Tensor, slope: te.Tensor, axis: int = 1) -> te.Tensor:
    """`x`, times its channel's slope where it is negative."""
    axis = resolve_axis(axis, x.ndim)

    def element(index: Index) -> te.PrimExpr:
        value = x[index]
        return te.select(value < 0, value * slope[index[axis]], value)

    return tabulate(x.extents, element, "prelu")


def gelu(x: te.Tensor, approximate: str = "none") -> te.Tensor:
    """`x` times the normal distribution function of `x`, or with "tanh" an approximation."""

    def element(stored: te.PrimExpr) -> te.PrimExpr:
        value = widen(stored)
        if approximate == "tanh":
            curve = te.tanh(math.sqrt(2 / math.pi) * value * (1 + 0.044715 * value * value))
        else:
            curve = te.erf(value * math.sqrt(0.5))
        return te.cast(0.5 * value * (1 + curve), x.dtype)

    return map_elements(x, element, "gelu")


def bias_add(data: te.Tensor, bias: te.Tensor, axis: int = 1) -> te.Tensor:
    """`data` plus a vector along one axis."""
    axis = resolve_axis(axis, data.ndim)
    return tabulate(data.extents, lambda index: data[index] + bias[index[axis]], "bias_add")


def softmax(x: te.Tensor, axis: int = -1) -> te.Tensor:
    """`exp(x) / sum(exp(x))` along `axis`."""
    rows = Rows.of(x, axis)
    peak = rows.reduce(lambda i: widen(x[i]), "peak", te.reduce_max)
    weights = tabulate(x.extents, lambda i: te.exp(widen(x[i]) - peak[rows.row(i)]), "exp")
    total = rows.reduce(lambda i: weights[i], "total")
    share = map_elements(total, lambda value: 1 / value, "share")
    return tabulate(
        x.extents, lambda i: te.cast(weights[i] * share[rows.row(i)], x.dtype), "softmax"
    )


def log_softmax(x: te.Tensor, axis: int = -1) -> te.Tensor:
    """The logarithm of `softmax`."""
    rows = Rows.of(x, axis)
    peak = rows.reduce(lambda i: widen(x[i]), "peak", te.reduce_max)

    def shifted(index: Index) -> te.PrimExpr:
        return widen(x[index]) - peak[rows.row(index)]

    # The peak's own term is 1. Adding the others to it would lose those that are tiny.
    ties = rows.reduce(lambda i: te.cast(shifted(i) == 0, peak.dtype), "ties")
    rest = rows.reduce(lambda i: te.select(shifted(i) == 0, 0, te.exp(shifted(i))), "rest")
    total = tabulate(peak.extents, lambda i: te.log1p(rest[i] + (ties[i] - 1)), "log_total")
    return tabulate(
        x.extents, lambda i: te.cast(shifted(i) - total[rows.row(i)], x.dtype), "log_softmax"
    )
