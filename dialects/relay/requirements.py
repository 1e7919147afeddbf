"""Conditions on symbolic sizes, which are decided when compiling or else checked when running."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ..symbolic import Expr, Ranges, symbol
from .types import is_anonymous

Relation = Literal["==", "!=", "<", "<=", ">", ">="]

RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Requirement:
    """`left relation right` must hold, or else `why` says what is wrong."""

    left: Expr
    relation: Relation
    right: Expr
    why: str

    def substitute(self, sizes: Mapping[str, Expr]) -> Requirement:
        return replace(self, left=self.left.substitute(sizes), right=self.right.substitute(sizes))

    def decide(self) -> bool | None:
        """Whether it holds, or None if that depends on the symbols."""
        difference = (self.left - self.right).constant
        return None if difference is None else RELATIONS[self.relation](difference, 0)

    def is_proved(self, ranges: Ranges) -> bool:
        """Whether it holds for all values of the symbols in `ranges`."""
        gap = self.left - self.right
        if gap.constant is not None:
            return bool(self.decide())
        if self.relation == "==":
            return ranges.proves_equal(self.left, self.right)
        goals = {"<": [-gap - 1], "<=": [-gap], ">": [gap - 1], ">=": [gap]}
        return any(map(ranges.proves, goals.get(self.relation, [gap - 1, -gap - 1])))

    def holds(self, sizes: Mapping[str, int]) -> bool:
        return RELATIONS[self.relation](self.left.evaluate(sizes), self.right.evaluate(sizes))

    def failure(self) -> str:
        """The message. It has the sizes unless one is a `?`, whose name the user never chose."""
        if any(is_anonymous(symbol(name)) for name in self.left.symbols | self.right.symbols):
            return self.why
        return f"{self.why} (requires {self.left} {self.relation} {self.right})"
