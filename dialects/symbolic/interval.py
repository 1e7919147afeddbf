"""Arithmetic on constant intervals, whose ends are integers or infinities."""

from __future__ import annotations

import math
from typing import TypeAlias

Interval: TypeAlias = "tuple[float, float]"

UNBOUNDED: Interval = (-math.inf, math.inf)


def multiply(lhs: Interval, rhs: Interval) -> Interval:
    corners = [a * b if a and b else 0 for a in lhs for b in rhs]
    return min(corners), max(corners)


def combine(kind: str, lhs: Interval, rhs: Interval) -> Interval:
    """The interval of a floordiv, mod, min or max."""
    if kind in ("min", "max"):
        pick = min if kind == "min" else max
        return pick(lhs[0], rhs[0]), pick(lhs[1], rhs[1])
    if rhs[0] < 0:
        return UNBOUNDED
    least, greatest = max(rhs[0], 1), max(rhs[1], 1)
    if kind == "mod":
        return 0, min(greatest - 1, lhs[1] if lhs[0] >= 0 else math.inf)
    corners = [_floordiv(a, b) for a in lhs for b in (least, greatest)]
    return min(corners), max(corners)


def _floordiv(dividend: float, divisor: float) -> float:
    if math.isinf(dividend):
        return dividend
    if math.isinf(divisor):
        return -1 if dividend < 0 else 0
    return dividend // divisor
