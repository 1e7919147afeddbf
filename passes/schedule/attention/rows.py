"""What the nests of attention do to a row: score it, find its peak, and finish its result."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ....dialects import tir
from ....dialects.symbolic import Expr
from .pattern import Head
from .statements import Array, Scalar


def lowest_peak(dtype: str) -> float:
    """It is finite, so that a score of minus infinity has a power of zero and not NaN."""
    return float(np.finfo(dtype).min)


def score_row(
    head: Head, i: Expr, first: Expr, count: Expr, scores: Array, row: Sequence[Expr], lanes: int
) -> Array:
    """Turn the products of query `i` in `scores[*row]` into scores. Gives each lane's largest.

    They are with the `count` keys from `first` on. The rest of the last vector is minus infinity.
    """
    code, length = head.code, int(tir.shape_of(scores.buffer)[-1])
    highest = code.alloc("highest", lanes).fill(-math.inf)
    with code.vectors(length, lanes, count) as (j, lane):
        with code.when(code.below(j, count)):
            scores[*row, j] = score = head.score(i, first + j, scores[*row, j])
            highest[lane] = highest[lane].at_least(score)
        with code.otherwise():
            scores[*row, j] = -math.inf
    return highest


def write_row(
    head: Head,
    i: Expr,
    total: Scalar,
    mixed: Callable[[Expr], Scalar],
    features: tuple[Expr, int] | None = None,
) -> None:
    """Store `mixed(e) / total`, or the sum that the stages give where the softmax is NaN.

    `features` are the first and the number of those to store, if not all.
    """
    code, attention = head.code, head.attention
    result, (first, count) = Array(code, attention.result), features or (0, attention.width)
    with code.when(total > 0):
        share = 1 / total
        with code.lanes("e", count) as e:
            result[*head.index, i, first + e] = mixed(e) * share
    with code.otherwise():
        weight = 0 if attention.zero_nan_weights else math.nan
        row = code.alloc("row", count).fill(0)
        with code.loop("j", attention.keys) as j, code.lanes("e", count) as e:
            row[e] += head.value(j, first + e) * weight
        with code.lanes("e", count) as e:
            result[*head.index, i, first + e] = row[e]


def largest(numbers: Array, floor: Scalar) -> Scalar:
    """The largest of `floor` and of `numbers`, which it folds in half until one is left."""
    (count,) = map(int, tir.shape_of(numbers.buffer))
    while count > 1:
        half, count = count // 2, count - count // 2
        with numbers.code.lanes("lane", half) as lane:
            numbers[lane] = numbers[lane].at_least(numbers[lane + count])
    return floor.at_least(numbers[0])
