"""Floating-point arithmetic. An approximation gives the nearest float, which a GPU need not."""

from __future__ import annotations

from collections.abc import Callable

import ml_dtypes
import numpy as np

from ..decoding import FLOATS, PAIRS, TYPES, Decoder, Definition
from ..kernel import Action
from ..lanes import Array, Function
from .rounding import MODES, Exact, exact_fma, exact_product, exact_sum, rounded


def flushed(x: Array) -> Array:
    """`x` with zero, of the same sign, for each subnormal number."""
    return np.where(np.abs(x) < ml_dtypes.finfo(x.dtype).tiny, x * x.dtype.type(0), x)


def clamped(op: Decoder, function: Function) -> Function:
    """`function`, with its result limited as `.sat` or `.relu` asks."""
    if op.take("sat"):
        return lambda *args: _within(function(*args), 0, 1)
    if op.take("relu"):
        return lambda *args: np.where((x := function(*args)) <= 0, x.dtype.type(0), x)
    return function


def _within(x: Array, low: float, high: float) -> Array:
    return np.where(x > low, np.minimum(x, x.dtype.type(high)), x.dtype.type(low))


def _finish(op: Decoder, type_: str, arity: int, function: Function) -> Action:
    def without_subnormals(*args: Array) -> Array:
        return flushed(function(*map(flushed, args)))

    chosen = clamped(op, without_subnormals if op.take("ftz") else function)
    return op.compute(chosen, type_, *[type_] * arity)


def _element(type_: str) -> np.dtype:
    return TYPES[PAIRS.get(type_, type_)]


def _widened(exact: Callable[..., Exact], dtype: np.dtype, mode: str) -> Function:
    return lambda *args: rounded(exact(*(x.astype(np.float64) for x in args)), dtype, mode)


def _rounding(
    arity: int, nearest: Function, exact: Callable[..., Exact] | None = None
) -> Definition:
    """An operation that NumPy rounds to nearest. Without `exact`, float64 has no other mode."""

    def define(op: Decoder) -> Action:
        type_, mode = op.require(*FLOATS), op.take(*MODES) or "rn"
        if mode == "rn":
            if exact is None:
                op.take("approx", "full")
            return _finish(op, type_, arity, nearest)
        if exact is None and type_ == "f64":
            raise op.error("only rounding to nearest is known for it")
        wide = exact or (lambda *args: (nearest(*args), np.zeros(())))
        return _finish(op, type_, arity, _widened(wide, _element(type_), mode))

    return define


def _fma(op: Decoder) -> Action:
    type_, mode = op.require(*FLOATS), op.require(*MODES)
    dtype = _element(type_)
    exact = exact_fma if type_ == "f64" else lambda a, b, c: exact_sum(a * b, c)
    careful = _widened(exact, dtype, mode)

    def quick(a: Array, b: Array, c: Array) -> Array:
        """Rounding twice harms a normal float32 only if the first result lies half way."""
        wide = np.multiply(a, b, dtype=np.float64) + c
        # The 29 bits that a float32 lacks are then a one and zeros.
        if ((wide.view(np.uint64) << 35) == 1 << 63).any():
            return careful(a, b, c)
        return wide.astype(dtype)

    return _finish(op, type_, 3, quick if (type_, mode) == ("f32", "rn") else careful)


def _approximation(function: Function) -> Definition:
    def define(op: Decoder) -> Action:
        op.require("approx")
        type_ = op.require(*FLOATS)
        return _finish(op, type_, 1, lambda x: function(x.astype(np.float64)).astype(x.dtype))

    return define


def _plain(arity: int, function: Function) -> Definition:
    return lambda op: _finish(op, op.require(*FLOATS), arity, function)


def _extremum(op: Decoder) -> Action:
    """A NaN loses to a number, unless `.NaN` is given, and -0 is less than +0."""
    is_min, keeps_nan = op.opcode == "min", op.take("NaN")

    def choose(a: Array, b: Array) -> Array:
        a_wins = np.where(a == b, np.signbit(a) == is_min, a < b if is_min else a > b)
        return np.where(a_wins | np.isnan(a if keeps_nan else b), a, b)

    return _finish(op, op.require(*FLOATS), 2, choose)


_CLASSES: dict[str, Function] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda x: ~np.isnan(x),
    "notanumber": np.isnan,
    "normal": lambda x: np.isfinite(x) & (flushed(x) == x),
    "subnormal": lambda x: np.isfinite(x) & (flushed(x) != x),
}


def _testp(op: Decoder) -> Action:
    return op.compute(_CLASSES[op.require(*_CLASSES)], "pred", op.require("f32", "f64"))


DEFINITIONS: dict[str, Definition] = {
    "add": _rounding(2, np.add, exact_sum),
    "sub": _rounding(2, np.subtract, lambda a, b: exact_sum(a, -b)),
    "mul": _rounding(2, np.multiply, exact_product),
    "div": _rounding(2, np.divide),
    "rcp": _rounding(1, np.reciprocal),
    "sqrt": _rounding(1, np.sqrt),
    "fma": _fma,
    "mad": _fma,
    "abs": _plain(1, np.abs),
    "neg": _plain(1, np.negative),
    "copysign": _plain(2, lambda sign, magnitude: np.copysign(magnitude, sign)),
    "min": _extremum,
    "max": _extremum,
    "testp": _testp,
    "rsqrt": _approximation(lambda x: 1 / np.sqrt(x)),
    "ex2": _approximation(np.exp2),
    "lg2": _approximation(np.log2),
    "sin": _approximation(np.sin),
    "cos": _approximation(np.cos),
    "tanh": _approximation(np.tanh),
}
