"""Why a pattern did not match."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from ...dialects.text import location_of
from .matcher import Mismatch, Pattern
from .subjects import Subject, describe_subject


@dataclass(frozen=True)
class Explanation:
    """The outcome of an attempt to match. It is true if the attempt succeeded."""

    matched: bool
    candidate: Subject | None = None
    """What matched, or else what came nearest to matching."""
    pattern: Pattern | None = None
    """The sub-pattern at which the nearest attempt failed."""
    subject: Subject | None = None
    """What that sub-pattern was tried on."""
    found: str = ""

    @staticmethod
    def of(mismatch: Mismatch | None) -> Explanation:
        """The explanation of a failure. Without a mismatch, there was nothing to try."""
        if mismatch is None:
            return Explanation(False)
        candidate = next(iter(mismatch.bindings.values()), mismatch.subject)
        return Explanation(False, candidate, mismatch.pattern, mismatch.subject, mismatch.found)

    def __bool__(self) -> bool:
        return self.matched

    def __str__(self) -> str:
        if self.candidate is None:
            return "no match: there is nothing to match against"
        if self.matched:
            return f"match: {placed(self.candidate)}"
        found = f"{self.found}{_place(self.subject) if self.subject != self.candidate else ''}"
        return "\n".join(
            [
                f"no match: the nearest candidate is {placed(self.candidate)}",
                f"  expected: {self.pattern}",
                f"  found:    {found}",
            ]
        )

    __repr__ = __str__


def placed(subject: Subject) -> str:
    """A phrase for `subject`, with where it was written."""
    return describe_subject(subject) + _place(subject)


def _place(subject: Subject | None) -> str:
    owner = subject.owner if isinstance(subject, SSAValue) else subject
    location = location_of(owner) if isinstance(owner, Operation) else None
    return "" if location is None else f" at {location}"
