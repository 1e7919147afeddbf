"""The decisions that a default schedule makes, in a form that a search can vary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from xdsl.ir import SSAValue

from ...dialects.dtypes import itemsize
from ..schedule import Schedule
from ..target import Target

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


@dataclass(frozen=True)
class Planner:
    """What every recipe needs."""

    sch: Schedule
    target: Target
    constants: frozenset[SSAValue]
    """The parameters whose values are known when compiling, so that packing them is free."""
    choices: Choices

    def lanes(self, dtype: str) -> int:
        """Elements in one vector register. float16 is computed as float32."""
        return self.target.vector_bits // 8 // (4 if dtype == "float16" else itemsize(dtype))
