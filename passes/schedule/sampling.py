"""Decisions that a schedule leaves open, so that a search can vary them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ...dialects import tir
from .errors import ScheduleError, describe, refusal

T = TypeVar("T")


@dataclass
class Choices:
    """Answers each question with its first option, unless `picks` names another by position."""

    picks: Mapping[str, int] = field(default_factory=dict)
    asked: dict[str, int] = field(default_factory=dict)
    """Each question so far, with its number of options."""

    def choose(self, question: str, options: Sequence[T]) -> T:
        distinct = list(dict.fromkeys(options))
        self.asked[question] = len(distinct)
        return distinct[self.picks.get(question, 0) % len(distinct)]


class Sampling:
    """The methods of a schedule that draw a decision. They give plain values.

    Outside a search a draw is the likeliest or most even option, so a space is also a schedule.
    """

    choices: Choices

    def sample_categorical(
        self,
        candidates: Sequence[T],
        probs: Sequence[float] | None = None,
        decision: int | None = None,
    ) -> T:
        """One of `candidates`. A search starts from the likeliest, and skips those of weight 0."""
        weights = [1.0] * len(candidates) if probs is None else list(probs)
        if len(weights) != len(candidates) or not any(weight > 0 for weight in weights):
            raise ScheduleError(
                "sample_categorical needs one weight for each candidate, not all zero"
            )
        if decision is not None and not 0 <= decision < len(candidates):
            raise ScheduleError(f"there is no candidate {decision} among {len(candidates)}")
        possible = [position for position, weight in enumerate(weights) if weight > 0]
        ranked = sorted(possible, key=lambda position: -weights[position])
        return candidates[self._draw(ranked) if decision is None else decision]

    def sample_perfect_tile(
        self,
        loop: tir.ForOp,
        n: int,
        max_innermost_factor: int = 16,
        decision: Sequence[int] | None = None,
    ) -> list[int]:
        """`n` factors for `split` whose product is the loop's extent."""
        if not isinstance(loop, tir.ForOp):
            raise ScheduleError(f"sample_perfect_tile takes a loop, not {type(loop).__name__}")
        if (extent := loop.extent.constant) is None or extent < 1 or n < 1:
            raise refusal(loop, f"cannot cut {describe(loop)} into {n} factors of a fixed extent")
        if decision is not None:
            if len(decision) != n or math.prod(decision) != extent:
                raise refusal(loop, f"{list(decision)} are not {n} factors of {extent}")
            return list(decision)
        limit = extent if n == 1 or max_innermost_factor < 1 else max_innermost_factor
        tilings = (factors for factors in factorings(extent, n) if factors[-1] <= limit)
        ranked = sorted(tilings, key=lambda factors: (-factors[-1], sum(factors)))
        return list(self._draw(ranked))

    def _draw(self, options: Sequence[T]) -> T:
        return self.choices.choose(f"sample {len(self.choices.asked)}", options)


def factorings(number: int, count: int) -> Iterator[tuple[int, ...]]:
    if count == 1:
        yield (number,)
        return
    small = [factor for factor in range(1, math.isqrt(number) + 1) if number % factor == 0]
    for factor in sorted({*small, *(number // each for each in small)}):
        yield from ((factor, *rest) for rest in factorings(number // factor, count - 1))
