"""`topi.cuda` and its kin, where every `schedule_...` gives the default schedule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...lowering import topi
from ...lowering.auto_schedule import auto_schedule
from ..target import Target
from .schedule import Computed, FinishedSchedule


class TargetNamespace:
    """What TVM keeps for one kind of target. Here an operator has one loop form for all."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("schedule_"):
            return self._schedule
        for module in (topi.nn, topi):
            if name in module.__all__:
                return getattr(module, name)
        raise AttributeError(f"topi has no loop form '{name}'")

    def _schedule(self, outs: Computed | Sequence[Computed]) -> FinishedSchedule:
        current = Target.current()
        target = current if current and current.kind.name == self._kind else self._kind
        return FinishedSchedule(outs, lambda sch: auto_schedule(sch, target))


cuda = TargetNamespace("cuda")
generic = x86 = arm_cpu = TargetNamespace("llvm")
