"""Special functions. They are worked out in float64, from series that float32 would not survive."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from itertools import accumulate

from torch.fx import Node

from ....dialects.dtypes import is_float
from ....dialects.relay import Tensor
from ...importing.arrays import (
    broadcast_to,
    clip,
    equal,
    flatten,
    full,
    maximum,
    minimum,
    reduce,
    where,
)
from ...importing.flow import Step, loop
from ...importing.values import Operand, Value, apply, combine, constant
from .table import aten, converter, name_of, typed

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
"""B(2), B(4) and so on, from which the asymptotic series of the gamma functions are made."""
_SHIFT = 10
"""From here on those series are exact in float64. A recurrence carries smaller arguments there."""

_TAIL = 3.0
"""Below this, `1 - erf` keeps 11 digits. Above it, `_FRACTION_DEPTH` terms give more."""
_FRACTION_DEPTH = 24
_NEWTON_STEPS = 10
"""Each doubles the digits, and the first guess is less than 0.4 off."""

_MAX_EXPONENT = 1000
"""Two to this power, and its reciprocal, are normal numbers in float64."""
_BESSEL_FAR = 16
"""Here the asymptotic series has 13 digits after 16 terms, and the power series after 32."""


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The coefficients are those of the first, second and further powers."""
    total = x * coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = (total + coefficient) * x
    return total


def _fraction_of(x: Value) -> Value:
    """The distance from the nearest integer, which keeps `sin(pi * x)` exact near its zeros."""
    return x - apply("round", x)


@converter(aten.lgamma)
def lgamma(x: Value) -> Value:
    x = x.astype("float64")
    positive = where(x < 0, 1 - x, x)
    small = minimum(positive, _SHIFT)
    steps = math.prod((small + step for step in range(1, _SHIFT)), start=small)
    z = where(positive < _SHIFT, positive + _SHIFT, positive)
    terms = [it / (2 * k * (2 * k - 1)) for k, it in enumerate(_BERNOULLI, 1)]
    stirling = (z - 0.5) * (apply("log", z) - 1) + (math.log(2 * math.pi) - 1) / 2
    result = stirling + _polynomial(1 / (z * z), terms[1:]) / z + terms[0] / z
    result -= where(positive < _SHIFT, apply("log", steps), 0)
    mirrored = apply("log", math.pi / abs(apply("sin", math.pi * _fraction_of(x)))) - result
    return where(apply("isinf", x), math.inf, where(x < 0, mirrored, result))


@converter(aten.digamma)
def digamma(x: Value) -> Value:
    x = x.astype("float64")
    positive = where(x < 0, 1 - x, x)
    z, terms = positive + _SHIFT, [it / (2 * k) for k, it in enumerate(_BERNOULLI, 1)]
    result = apply("log", z) - 0.5 / z - _polynomial(1 / (z * z), terms)
    result -= sum((1 / (positive + step) for step in range(1, _SHIFT)), start=1 / positive)
    mirrored = result - math.pi / apply("tan", math.pi * _fraction_of(x))
    return where(x < 0, where(equal(_fraction_of(x), 0), math.nan, mirrored), result)


@converter(aten.special_zeta)
def zeta(power: Operand, offset: Operand, *, out: Tensor) -> Value:
    """Hurwitz's sum of `(offset + k) ** -power`. Its tail is Euler and Maclaurin's series."""
    s, q = (broadcast_to(typed(it, "float64"), out.shape) for it in (power, offset))
    is_pole = (q <= 0) & equal(q, apply("floor", q))

    def step(_index: Value, state: Sequence[Value]) -> Step:
        total, z = state
        is_low = reduce("any", flatten(z < 2 * _SHIFT), [0])
        return Step([total + combine("power", z, -s), z + 1], (), is_low)

    total, z = loop(None, [full(out.shape, 0, s.dtype), where(is_pole, 1, q)], step)
    series, factor = z / (s - 1) + 0.5, s / z
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        series += factor * (bernoulli / math.factorial(2 * k))
        factor *= (s + (2 * k - 1)) * (s + 2 * k) / (z * z)
    tail = combine("power", z, -s)
    result = where(is_pole, math.inf, total + where(equal(tail, 0), 0, tail * series))
    return where(s > 1, result, where(equal(s, 1), math.inf, full((), math.nan, s.dtype)))


@converter(aten.polygamma)
def polygamma(order: int, x: Value, *, out: Tensor) -> Value:
    if order == 0:
        return digamma(x)
    return zeta(order + 1, x, out=out) * float((-1) ** (order + 1) * math.factorial(order))


def _scaled_tail(x: Value) -> Value:
    """`exp(x * x) * erfc(x)` for large `x`, by Laplace's continued fraction."""
    x = denominator = maximum(x, _TAIL)
    for depth in range(_FRACTION_DEPTH, 0, -1):
        denominator = x + (depth / 2) / denominator
    return 1 / (denominator * math.sqrt(math.pi))


@converter(aten.erfc)
def erfc(x: Value) -> Value:
    x = x.astype("float64")
    return where(x < _TAIL, 1 - apply("erf", x), apply("exp", -(x * x)) * _scaled_tail(x))


@converter(aten.special_erfcx)
def erfcx(x: Value) -> Value:
    x = x.astype("float64")
    return where(x < _TAIL, apply("exp", x * x) * (1 - apply("erf", x)), _scaled_tail(x))


def _inverse_erfc(logarithm: Value) -> Value:
    """The positive number whose `erfc` has this logarithm, by Newton's method from above."""

    def step(_index: Value, state: Sequence[Value]) -> Step:
        (x,) = state
        scaled = erfcx(x)
        found = where(x < 1, apply("log1p", -apply("erf", x)), apply("log", scaled) - x * x)
        return Step([x + (found - logarithm) * scaled * (math.sqrt(math.pi) / 2)])

    (root,) = loop(constant(_NEWTON_STEPS), [apply("sqrt", -logarithm)], step)
    return where(equal(logarithm, -math.inf), math.inf, root)


@converter(aten.erfinv)
def erfinv(x: Value) -> Value:
    x = x.astype("float64")
    return apply("sign", x) * _inverse_erfc(apply("log1p", -abs(x)))


@converter(aten.special_ndtri)
def ndtri(p: Value) -> Value:
    p = p.astype("float64")
    root = _inverse_erfc(apply("log", 2 * minimum(p, 1 - p)))
    return apply("sign", p - 0.5) * root * math.sqrt(2)


@converter(aten.i0, aten.special_i0e, aten.special_i1, aten.special_i1e)
@converter(aten.special_modified_bessel_i0, aten.special_modified_bessel_i1)
def modified_bessel(x: Value, *, node: Node) -> Value:
    """The names that end in `e` are scaled by `exp(-abs(x))`."""
    order, x = int("1" in name_of(node)), x.astype("float64")
    near, far = minimum(abs(x), _BESSEL_FAR), maximum(abs(x), _BESSEL_FAR)
    ratios = [1 / (k * (k + order)) for k in range(1, 2 * _BESSEL_FAR)]
    series = 1 + _polynomial(near * near / 4, list(accumulate(ratios, operator.mul)))
    series *= apply("exp", -near) * (x / 2 if order else 1)
    ratios = [((2 * k - 1) ** 2 - 4 * order) / (8 * k) for k in range(1, _BESSEL_FAR)]
    tail = 1 + _polynomial(1 / far, list(accumulate(ratios, operator.mul)))
    tail *= apply("rsqrt", 2 * math.pi * far) * (apply("sign", x) if order else 1)
    scaled = where(abs(x) < _BESSEL_FAR, series, tail)
    return scaled if name_of(node).endswith("e") else scaled * apply("exp", abs(x))


@converter(aten.ldexp)
def ldexp(x: Value, exponent: Value) -> Value:
    """As in PyTorch, an integer exponent is exact even where its power of two is out of range."""
    x, rest = x.astype("float64"), exponent.astype("float64")
    if is_float(exponent.dtype):
        return x * combine("power", 2, rest)
    # Three factors span float64. The smallest step goes first, so that only one product rounds.
    steps: list[Value] = []
    for _ in range(3):
        steps.insert(0, clip(rest, -_MAX_EXPONENT, _MAX_EXPONENT))
        rest -= steps[0]
    return math.prod((combine("power", 2, step) for step in steps), start=x)
