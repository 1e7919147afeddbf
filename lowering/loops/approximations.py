"""Branch-free `exp`, `log`, `tanh` and `erf` for float32, written over any number of lanes.

The coefficients are minimax fits for relative error, lowest power first. `ULP_BOUNDS` holds the
largest error of each function, in units in the last place.
"""

from __future__ import annotations

import math

from .lanes import Lanes

ULP_BOUNDS = {"exp": 2, "log": 2, "tanh": 4, "erf": 8}

# (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2
_EXP = (0.49999997, 0.16666543, 0.0416672, 0.008366538, 0.0013882518)
# (log(1 + f) - f) / f^2 for sqrt(1/2) <= 1 + f <= sqrt(2)
_LOG = (
    *(-0.49999988, 0.33333325, -0.25001585, 0.20001987, -0.16609),
    *(0.14181511, -0.13243394, 0.12906756, -0.07623684),
)
# erf(x) / x as a ratio of polynomials in x^2, for |x| <= 4
_ERF_ABOVE = (1.1283791, 0.19354555, 0.053101815, 0.0038833672, 0.00028456684, 1.9867837e-06)
_ERF_BELOW = (1.0, 0.50485784, 0.11535021, 0.015207296, 0.0011855776, 3.7420235e-05)

# ln(2) in two parts. The first is short enough that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this rounds a small number to an integer, which then sits in the low bits of the sum.
_ROUNDER = 1.5 * 2**23
_MANTISSA_BITS = 23
_EXPONENT_MASK = 0x7F800000
_BIAS = 127
# More than the bits of a mantissa, so that 2^(n + this) is normal wherever exp is not zero.
_HEADROOM = 32
_SQRT_HALF_BITS = 0x3F3504F3
# Beyond these, the float32 result no longer changes: it is 0, infinity, 1 and 1.
_EXP_LOW, _EXP_HIGH, _TANH_HIGH, _ERF_HIGH = -104.0, 89.0, 10.0, 4.0


def _reduce(x: Lanes, bias: int) -> tuple[Lanes, Lanes]:
    """`x` as `n * ln(2) + r`. Gives `n + bias` in the low bits of an integer, and `r`."""
    rounded = x.fma(1 / math.log(2), _ROUNDER + bias)
    n = rounded - (_ROUNDER + bias)
    return rounded.bitcast(), n.fma(-_LN2_LOW, n.fma(-_LN2_HIGH, x))


def exp(x: Lanes) -> Lanes:
    # Results that underflow are not computed, since many CPUs take a slow path for them.
    vanishes = x.compare("olt", _EXP_LOW)
    exponent, r = _reduce(vanishes.select(x.like(0.0), x.at_most(_EXP_HIGH)), 2 * _BIAS)
    # 2^n is applied in two halves, so that subnormal results and overflow come out right.
    half = (exponent << _MANTISSA_BITS - 1) & _EXPONENT_MASK
    rest = (exponent << _MANTISSA_BITS) - half
    result = r.polynomial((1.0, 1.0, *_EXP)) * half.bitcast() * rest.bitcast()
    return vanishes.select(x.like(0.0), result)


def exp_at_most_one(x: Lanes) -> Lanes:
    """`exp` of what is not positive. It cannot overflow, so 2^n needs only one factor."""
    # The polynomial is scaled down and 2^n up, so that subnormal results come out right. At the
    # floor, the exponent's field is zero and so is the result.
    floor = -(_BIAS + _HEADROOM) * math.log(2)
    exponent, r = _reduce(x.compare("olt", floor).select(x.like(floor), x), _BIAS + _HEADROOM)
    small = r.polynomial([each * 2.0**-_HEADROOM for each in (1.0, 1.0, *_EXP)])
    return small * (exponent << _MANTISSA_BITS).bitcast()


def log(x: Lanes) -> Lanes:
    is_subnormal = x.compare("olt", 2.0**-126)
    bits = is_subnormal.select(x * 2.0**_MANTISSA_BITS, x).bitcast()
    exponent = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    f = (bits - (exponent << _MANTISSA_BITS)).bitcast() - 1.0
    n = is_subnormal.select(exponent - _MANTISSA_BITS, exponent).to_float()
    result = n.fma(_LN2_HIGH, (f * f).fma(f.polynomial(_LOG), n * _LN2_LOW) + f)
    not_positive = x.compare("oeq", 0.0).select(x.like(-math.inf), x.like(math.nan))
    result = x.compare("ogt", 0.0).select(result, not_positive)
    return x.compare("oeq", math.inf).select(x, result)


def tanh(x: Lanes) -> Lanes:
    """`e / (e + 2)` for `e = exp(2|x|) - 1`, which is formed without cancellation."""
    magnitude = abs(x).at_most(_TANH_HIGH)
    exponent, r = _reduce(magnitude + magnitude, _BIAS)
    scale = (exponent << _MANTISSA_BITS).bitcast()
    e = scale.fma((r * r).fma(r.polynomial(_EXP), r), scale - 1.0)
    return (e / (e + 2.0)).with_sign_of(x)


def erf(x: Lanes) -> Lanes:
    magnitude = abs(x).at_most(_ERF_HIGH)
    square = magnitude * magnitude
    ratio = magnitude * square.polynomial(_ERF_ABOVE) / square.polynomial(_ERF_BELOW)
    return ratio.at_most(1.0).with_sign_of(x)
