"""The elementary functions in float64, as branch-free arithmetic, since a GPU has no C library.

Each reduces its argument until a Taylor series converges quickly. Zeros, infinities and NaN give
what C99 says.
"""

from __future__ import annotations

import functools
import itertools
import math
from decimal import Decimal

from xdsl.dialects import arith
from xdsl.dialects import math as math_ops

from ...loops.lanes import Lanes

_FRACTION_BITS, _BIAS = 52, 1023
# Beyond these, `exp` is infinity or zero, and `expm1` and `tanh` are their limits to the last bit.
_EXP_OVERFLOWS, _EXP_UNDERFLOWS, _EXPM1_SATURATES, _TANH_SATURATES = 710.0, -746.0, -40.0, 20.0
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_LN2 = Decimal(2).ln()
# The first part is short enough that its product with an exponent is exact.
_LN2_HIGH = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)
_LN2_LOW = float(_LN2 - Decimal(_LN2_HIGH))

_EXP = [1 / math.factorial(n) for n in range(2, 15)]
_SIN = [(-1) ** n / math.factorial(2 * n + 1) for n in range(9)]
_COS = [(-1) ** n / math.factorial(2 * n) for n in range(10)]
_ATANH = [2 / (2 * n + 1) for n in range(1, 13)]
_ATAN = [(-1) ** n / (2 * n + 1) for n in range(22)]
# erf(x) * exp(x^2) / x, which has no terms that cancel. It takes this many to reach x = 6.
_ERF = [2**n / math.prod(range(1, 2 * n + 2, 2)) * 2 / math.sqrt(math.pi) for n in range(110)]


def _power_of_two(exponent: Lanes) -> Lanes:
    return ((exponent + _BIAS) << _FRACTION_BITS).bitcast()


def _scaled(x: Lanes, exponent: Lanes) -> Lanes:
    """`x * 2^exponent`, in two steps so that subnormal results and overflow come out right."""
    half = exponent >> 1
    return x * _power_of_two(half) * _power_of_two(exponent - half)


def _decomposed(x: Lanes) -> tuple[Lanes, Lanes]:
    """A positive `x` as `m * 2^e`, with `m` from sqrt(1/2) up to sqrt(2)."""
    is_subnormal = x.compare("olt", 2.0**-1022)
    bits = is_subnormal.select(x * 2.0**_FRACTION_BITS, x).bitcast()
    exponent = (bits - _SQRT_HALF_BITS) >> _FRACTION_BITS
    mantissa = (bits - (exponent << _FRACTION_BITS)).bitcast()
    return mantissa, is_subnormal.select(exponent - _FRACTION_BITS, exponent)


def _is_finite(x: Lanes) -> Lanes:
    return abs(x).compare("olt", math.inf)


def _exp_parts(x: Lanes, tail: Lanes | float) -> tuple[Lanes, Lanes, Lanes]:
    """`exp(x + tail)` as `2^n * (1 + r + rest)`, where `r` is exact."""
    n = (x * (1 / math.log(2))).apply(math_ops.RoundEvenOp)
    r, low = n.fma(-_LN2_HIGH, x), n.fma(-_LN2_LOW, tail)
    whole = r + low
    return n.to_integer(), r, (whole * whole).fma(whole.polynomial(_EXP), low)


def exp(x: Lanes, tail: Lanes | float = 0.0) -> Lanes:
    n, r, rest = _exp_parts(x.at_most(_EXP_OVERFLOWS).at_least(_EXP_UNDERFLOWS), tail)
    leading = r + 1.0
    return _scaled(leading + (r - (leading - 1.0) + rest), n)


def _exp_of_product(x: Lanes, high: Lanes | float, low: Lanes | float) -> Lanes:
    """`exp(x * (high + low))`, without the error of rounding the product."""
    product = x * high
    tail = x.fma(low, x.fma(high, -product))
    return exp(product, abs(product).compare("olt", 1000.0).select(tail, x.like(0.0)))


def exp2(x: Lanes) -> Lanes:
    return _exp_of_product(x, math.log(2), float(_LN2 - Decimal(math.log(2))))


def expm1(x: Lanes) -> Lanes:
    n, r, rest = _exp_parts(x.at_most(_EXP_OVERFLOWS).at_least(_EXPM1_SATURATES), 0.0)
    half = _power_of_two(n - 1)
    result = n.compare("eq", 0).select(r + rest, half.fma(r + rest, half - 0.5) * 2.0)
    return result.with_sign_of(x)


def _log_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """`log(x)` as a sum of two floats, by `log(m) = 2 * atanh(s)` for `s = (m - 1) / (m + 1)`."""
    m, exponent = _decomposed(x)
    n, below = exponent.to_float(), m + 1.0
    s = (m - 1.0) / below
    s_error = ((-s).fma(below, m - 1.0) - s * (m - (below - 1.0))) / below
    square, whole = s * s, n * _LN2_HIGH
    rest = (s * square).fma(square.polynomial(_ATANH), s_error * square.fma(2.0, 2.0))
    leading = whole + s * 2.0
    rest = n.fma(_LN2_LOW, rest) + (s * 2.0 - (leading - whole))
    high = leading + rest
    odd = x.compare("oeq", 0.0).select(x.like(-math.inf), x.apply(math_ops.SqrtOp))
    is_regular = x.compare("ogt", 0.0) & _is_finite(x)
    return is_regular.select(high, odd), rest - (high - leading)


def log(x: Lanes) -> Lanes:
    return _log_parts(x)[0]


def log_to_base(base: int, x: Lanes) -> Lanes:
    high, low = _log_parts(x)
    scale = 1 / Decimal(base).ln()
    tail = low.fma(float(scale), high * float(scale - Decimal(float(scale))))
    return _is_finite(high).select(high.fma(float(scale), tail), high)


def log1p(x: Lanes) -> Lanes:
    rounded = x + 1.0
    high, low = _log_parts(rounded)
    result = (high + (low + (x - (rounded - 1.0)) / rounded)).with_sign_of(x)
    return _is_finite(high).select(result, high)


def power(x: Lanes, y: Lanes) -> Lanes:
    one, is_whole = x.like(1.0), y.apply(math_ops.TruncOp).compare("oeq", y)
    is_odd = is_whole & (y * 0.5).apply(math_ops.TruncOp).compare("one", y * 0.5)
    result = abs(x).compare("oeq", 1.0).select(one, _exp_of_product(y, *_log_parts(abs(x))))
    result = is_odd.select(result.with_sign_of(x), result)
    is_negative = x.compare("olt", 0.0) & _is_finite(x)
    result = is_whole.select(result, is_negative.select(x.like(math.nan), result))
    return y.compare("oeq", 0.0).select(one, result)


@functools.cache
def _two_over_pi() -> list[int]:
    """The binary digits of 2 / pi in signed words of 64, after one word of zeros."""
    words, scale = 20, 1 << 64 * 21

    def arccot(x: int) -> int:
        return sum((-1) ** n * (scale // x ** (2 * n + 1) // (2 * n + 1)) for n in range(300))

    # Machin's formula for pi / 2.
    digits = (scale << 64 * (words - 1)) // (8 * arccot(5) - 2 * arccot(239))
    data = digits.to_bytes(8 * words)
    return [int.from_bytes(data[at : at + 8], signed=True) for at in range(0, len(data), 8)]


def _quarter_turns(x: Lanes, max_exponent: int) -> tuple[Lanes, Lanes]:
    """`|x|` as `turns * pi / 2 + rest`, however large it is, with `turns` modulo four.

    The mantissa is multiplied by just those 192 digits of 2 / pi that bear on the result.
    """
    bits, table = abs(x).bitcast(), _two_over_pi()
    mantissa = (bits & (1 << _FRACTION_BITS) - 1) | 1 << _FRACTION_BITS
    offset = 62 - _FRACTION_BITS
    first_digit = (bits >> _FRACTION_BITS) + (offset - _BIAS)
    words = [bits.like(word) for word in table[:4]]
    for start in range(1, (max_exponent + offset) // 64 + 1):
        is_here = (first_digit >> 6).compare("eq", start)
        words = [is_here.select(bits.like(table[start + at]), words[at]) for at in range(4)]
    shift = first_digit & 63
    top, middle, bottom = (
        (word << shift) | following.apply(arith.ShRUIOp, bits.like(64) - shift)
        for word, following in itertools.pairwise(words)
    )
    low = mantissa * middle + mantissa.high_product(bottom)
    carry = low.compare("ult", mantissa * middle).select(bits.like(1), bits.like(0))
    # `low` counts as signed, so that nothing cancels when `rest` is just below zero.
    high = mantissa * top + mantissa.high_product(middle) + carry - (low >> 63)
    turns = (high + (1 << 61)) >> 62
    fraction = low.to_float().fma(2.0**-64, (high - (turns << 62)).to_float())
    rest = _is_finite(x).select(fraction * math.ldexp(math.pi, -63), x.like(math.nan))
    is_small = abs(x).compare("olt", math.pi / 4)
    return is_small.select(bits.like(0), turns), is_small.select(abs(x), rest)


def _sine(turns: Lanes, rest: Lanes) -> Lanes:
    square = rest * rest
    is_even = (turns & 1).compare("eq", 0)
    value = is_even.select(rest * square.polynomial(_SIN), square.polynomial(_COS))
    return (turns & 2).compare("eq", 0).select(value, -value)


def sin(x: Lanes, max_exponent: int) -> Lanes:
    return _sine(*_quarter_turns(x, max_exponent)) * x.like(1.0).with_sign_of(x)


def cos(x: Lanes, max_exponent: int) -> Lanes:
    turns, rest = _quarter_turns(x, max_exponent)
    return _sine(turns + 1, rest)


def tan(x: Lanes, max_exponent: int) -> Lanes:
    turns, rest = _quarter_turns(x, max_exponent)
    return _sine(turns, rest) / _sine(turns + 1, rest) * x.like(1.0).with_sign_of(x)


def atan2(y: Lanes, x: Lanes) -> Lanes:
    small, large = abs(x).at_most(abs(y)), abs(x).at_least(abs(y))
    ratio = small.compare("oeq", large).select(x.like(1.0), small / large)
    ratio = large.compare("oeq", 0.0).select(large, ratio)
    is_steep = ratio.compare("ogt", math.tan(math.pi / 8))
    t = is_steep.select((ratio - 1.0) / (ratio + 1.0), ratio)
    angle = t.fma((t * t).polynomial(_ATAN), is_steep.select(x.like(math.pi / 4), x.like(0.0)))
    angle = abs(y).compare("ogt", abs(x)).select(-angle + math.pi / 2, angle)
    return x.bitcast().compare("slt", 0).select(-angle + math.pi, angle).with_sign_of(y)


def atan(x: Lanes) -> Lanes:
    return atan2(x, x.like(1.0))


def _other_side(x: Lanes) -> Lanes:
    """`sqrt(1 - x^2)`"""
    return (-x).fma(x, 1.0).apply(math_ops.SqrtOp)


def asin(x: Lanes) -> Lanes:
    return atan2(x, _other_side(x))


def acos(x: Lanes) -> Lanes:
    return atan2(_other_side(x), x)


def cosh(x: Lanes) -> Lanes:
    """By way of `exp(|x| / 2)`, which does not overflow before the result does."""
    root = exp(abs(x) * 0.5)
    return root * 0.5 * root + x.like(0.5) / root / root


def sinh(x: Lanes) -> Lanes:
    e = expm1(abs(x))
    is_large = abs(x).compare("ogt", _TANH_SATURATES)
    return is_large.select(cosh(x), (e + e / (e + 1.0)) * 0.5).with_sign_of(x)


def tanh(x: Lanes) -> Lanes:
    e = expm1(abs(x).at_most(_TANH_SATURATES) * 2.0)
    return (e / (e + 2.0)).with_sign_of(x)


def _log1p_or_log_of_twice(small: Lanes, x: Lanes) -> Lanes:
    """`log1p(small)`, or `log(2 * x)` if `x` is so large that its square might overflow."""
    is_large = x.compare("ogt", 2.0**28)
    doubling = is_large.select(x.like(math.log(2)), x.like(0.0))
    return log1p(is_large.select(x - 1.0, small)) + doubling


def asinh(x: Lanes) -> Lanes:
    small = abs(x) + x * x / (x.fma(x, 1.0).apply(math_ops.SqrtOp) + 1.0)
    return _log1p_or_log_of_twice(small, abs(x)).with_sign_of(x)


def acosh(x: Lanes) -> Lanes:
    root = (x - 1.0).apply(math_ops.SqrtOp) * (x + 1.0).apply(math_ops.SqrtOp)
    return _log1p_or_log_of_twice(x - 1.0 + root, x)


def atanh(x: Lanes) -> Lanes:
    result = (log1p(abs(x) * 2.0 / (-abs(x) + 1.0)) * 0.5).with_sign_of(x)
    return abs(x).compare("ogt", 1.0).select(x.like(math.nan), result)


def erf(x: Lanes) -> Lanes:
    square = x * x
    series = (abs(x) * (exp(-square) * square.polynomial(_ERF))).at_most(1.0)
    return abs(x).compare("ogt", 6.0).select(x.like(1.0), series).with_sign_of(x)


def fmod(x: Lanes, y: Lanes, max_exponent: int) -> Lanes:
    """Long division, which is exact. Each step takes off a quotient of up to 50 bits."""
    mantissa, exponent = _decomposed(abs(y))

    def step(rest: Lanes) -> Lanes:
        scale = (_decomposed(rest)[1] - 49).apply(arith.MaxSIOp, exponent)
        divisor = _scaled(rest.like(mantissa), scale)
        rest = (-(rest / divisor).apply(math_ops.TruncOp)).fma(divisor, rest)
        return rest.compare("olt", 0.0).select(rest + divisor, rest)

    rest = abs(x).repeat((2 * max_exponent + _FRACTION_BITS) // 48 + 1, step).with_sign_of(x)
    is_defined = _is_finite(x) & y.compare("one", 0.0)
    return is_defined.select(_is_finite(y).select(rest, x), x.like(math.nan))
