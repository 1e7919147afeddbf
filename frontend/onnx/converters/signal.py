"""Fourier transforms, as products with small matrices, and the mel filter bank.

Signals are held as `[..., parts, length]`. The parts are the real one and, unless the signal is
real, the imaginary one.
"""

from __future__ import annotations

import math

import numpy as np

from ....dialects.relay.operators.validation import resolve_axis
from ....dialects.symbolic import Expr, as_expr, product
from ....runtime.errors import TenloomError
from ...importing.arrays import (
    Size,
    arange,
    concatenate,
    equal,
    expand_dims,
    flatten,
    matmul,
    minimum,
    move_axis,
    narrow,
    pad,
    pick,
    reshape,
    stack,
    take,
    where,
    widened,
)
from ...importing.builder import require
from ...importing.folding import smaller
from ...importing.values import Value, apply, as_value, constant, static
from ..loading import dtype_name
from .table import converter

# Up to here, one product is as quick as two smaller ones with a pass over the data between them.
_MAX_UNSPLIT = 64
# The matrix of a longer transform would be too large to fold while importing.
_MAX_PRIME = 127

_FORWARD, _INVERSE = -1, 1


@converter("DFT")
def dft(
    x: Value, length: Value | None, axis: Value | None, *, inverse: int, onesided: int
) -> Value:
    along = resolve_axis(-2 if axis is None else axis.item(), x.ndim)
    if along == x.ndim - 1:
        raise TenloomError("the last axis holds the parts of complex numbers, and has no transform")
    size = 2 * (x.shape[along] - 1) if inverse and onesided else x.shape[along]
    if length is not None:
        (size,) = length.sizes()
    require(size, ">=", 1, "a transform needs at least one element")
    signals = move_axis(widened(x), along, -1)
    if inverse and onesided:
        result = _real_inverse(signals, size) / size
    elif inverse:
        result = _transform(_fitted(signals, size), _INVERSE) / size
    else:
        result = _spectrum(_fitted(signals, size), onesided)
    return move_axis(result, -1, along).astype(x.dtype)


@converter("STFT")
def stft(
    signal: Value, step: Value, window: Value | None, length: Value | None, *, onesided: int
) -> Value:
    # PyTorch's exporter leaves out the axis of the parts, and ONNX Runtime accepts that.
    batch, samples, parts = (*signal.shape, 1) if signal.ndim == 2 else signal.shape
    (hop,), size = step.sizes(), samples if window is None else window.shape[0]
    if length is not None:
        (size,) = length.sizes()
    require(smaller(hop, size), ">=", 1, "the step and the length of a frame must be positive")
    require(size, "<=", samples, "the signal is shorter than one frame")
    places = expand_dims(arange((samples - size) // hop + 1) * hop, 1) + arange(size)
    # In float32 a weak frequency can cancel to exactly zero, and a model that takes its phase as
    # `atan(imaginary / real)` then gives NaN.
    wide = reshape(signal.astype("float64"), [batch, samples, parts])
    frames = move_axis(take(wide, places, 1), 3, 2)
    if window is not None:
        require(window.shape[0], "==", size, "the window must be as long as a frame")
        frames *= window.astype("float64")
    return move_axis(_spectrum(frames, onesided), 2, 3).astype(signal.dtype)


def _fitted(signals: Value, length: Size) -> Value:
    """Cut the signals to `length`, or fill them out with zeros."""
    kept = smaller(signals.shape[-1], length)
    return pad(narrow(signals, -1, 0, kept), [*[(0, 0)] * (signals.ndim - 1), (0, length - kept)])


def _spectrum(signals: Value, onesided: int) -> Value:
    *_, parts, length = signals.shape
    if onesided and parts != 1:
        raise TenloomError("only a real signal has a one-sided transform")
    return narrow(_transform(signals, _FORWARD), -1, 0, length // 2 + 1 if onesided else length)


def _real_inverse(halves: Value, length: Expr) -> Value:
    """Each frequency counts twice, for its conjugate, unless it is its own conjugate."""
    counts = 2 - equal(arange(length) * 2 % length, 0).astype(halves.dtype)
    whole = _fitted(_fitted(halves, length // 2 + 1), length)
    return narrow(_transform(whole * counts, _INVERSE), -2, 0, 1)


def _transform(signals: Value, sign: int) -> Value:
    """The transform of any length, not yet divided by the length if it is the inverse."""
    *_, parts, length = signals.shape
    if static(parts) not in (1, 2):
        raise TenloomError("the last axis of a signal must have the size 1 or 2")
    factors = None if length.constant is None else _factors(length.constant)
    return _by_chirp(signals, sign) if factors is None else _by_factors(signals, factors, sign)


def _factors(length: int) -> list[Size] | None:
    """Short lengths whose product is `length`, unless it has a large prime factor."""
    if length <= _MAX_UNSPLIT:
        return [length]
    divisor = next(it for it in range(math.isqrt(length), 0, -1) if length % it == 0)
    if divisor == 1:
        return [length] if length <= _MAX_PRIME else None
    first, second = _factors(divisor), _factors(length // divisor)
    return first + second if first and second else None


def _by_factors(signals: Value, factors: list[Size], sign: int) -> Value:
    """Cooley and Tukey's method: view a signal as a matrix, and transform it down, then across."""
    *batch, parts, length = signals.shape
    if len(factors) == 1:
        roots = _roots(
            expand_dims(arange(length), 1) * arange(length) * sign, length, signals.dtype
        )
        matrix = roots if parts == 1 else concatenate([roots, _times_i(roots)])
        products = matmul(flatten(signals, len(batch)), flatten(matrix, 1))
        return reshape(products, [*batch, 2, length])
    rows, columns = as_expr(factors[0]), product(map(as_expr, factors[1:]))
    folded = reshape(signals, [*batch, parts, rows, columns])
    down = _by_factors(move_axis(folded, -1, -3), factors[:1], sign)
    twiddles = _roots(expand_dims(arange(columns), 1) * arange(rows) * sign, length, signals.dtype)
    turned = move_axis(move_axis(_times(down, twiddles), -3, -1), -2, -3)
    across = _by_factors(turned, factors[1:], sign)
    return reshape(move_axis(across, -3, -1), [*batch, 2, length])


def _by_chirp(signals: Value, sign: int) -> Value:
    """Bluestein's method: a transform is a convolution, which can be done at a handier length."""
    length, dtype = signals.shape[-1], signals.dtype
    factors = _factors_to_cover(2 * length - 1)
    padded = product(map(as_expr, factors))
    times, distances = arange(length), minimum(arange(padded), padded - arange(padded))
    chirp = _roots(times * times * sign, 2 * length, dtype)
    kernel = _roots(distances * distances * -sign, 2 * length, dtype)
    spectrum = _by_factors(_fitted(_times(signals, chirp), padded), factors, _FORWARD)
    filtered = _times(spectrum, _by_factors(kernel, factors, _FORWARD))
    convolved = narrow(_by_factors(filtered, factors, _INVERSE), -1, 0, length)
    return _times(convolved, chirp) / padded


def _factors_to_cover(length: Expr) -> list[Size]:
    """Three equal factors, whose product is at least `length` and not much more."""
    root = apply("power", as_value(length, "float64"), 1 / 3)
    return [*apply("ceil", root).astype("int64").bound_sizes()] * 3


def _roots(powers: Value, order: Expr, dtype: str) -> Value:
    """The parts of `exp(2πi * powers / order)`. Those that should be zero are exactly so."""
    steps = powers % order
    angles = steps.astype("float64") * (2 * math.pi) / order
    cos = where(equal(steps * 4 % (2 * order), order), 0, apply("cos", angles))
    sin = where(equal(steps * 2 % order, 0), 0, apply("sin", angles))
    return stack([cos.astype(dtype), sin.astype(dtype)], -2)


def _times(lhs: Value, rhs: Value) -> Value:
    """The complex product. `lhs` may be real."""
    result = narrow(lhs, -2, 0, 1) * rhs
    return result if lhs.shape[-2] == 1 else result + narrow(lhs, -2, 1, 1) * _times_i(rhs)


def _times_i(numbers: Value) -> Value:
    return stack([-pick(numbers, -2, 1), pick(numbers, -2, 0)], -2)


@converter("MelWeightMatrix")
def mel_weight_matrix(
    bands: Value, length: Value, rate: Value, lowest: Value, highest: Value, *, output_datatype: int
) -> Value:
    """One triangle for each band, with corners that are evenly spaced in mels."""
    low, high = (math.log1p(hertz.item() / 700) for hertz in (lowest, highest))
    hertz = 700 * np.expm1(np.linspace(low, high, bands.item() + 2, endpoint=False))
    corners = (length.item() + 1) * hertz // rate.item()
    bins = np.arange(length.item() // 2 + 1)[:, None]
    if corners.min() < 0 or corners.max() >= len(bins):
        raise TenloomError("the bands must lie between zero and half of the sample rate")
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    slopes = np.where(bins < peak, peak - left, right - peak)
    weights = np.maximum(1 - abs(bins - peak) / np.maximum(slopes, 1), 0)
    return constant(weights, dtype_name(output_datatype))
