"""`dlight`: TVM's names for giving kernels their default schedules."""

from __future__ import annotations

from typing import Any

from ...passes.autoschedule.recipes import is_scheduled
from ...passes.tir.structure import kernels
from ...runtime.callers import misuse, unexpected
from ..ir.module import IRModule
from ..target import Target
from ..tir.prim_func import PrimFunc
from .passes import BasePass
from .python_passes import module_pass
from .schedule import Schedule, auto_schedule


class ScheduleRule:
    """Gives a kernel its default schedule, whose recipe is chosen by the kernel's accesses.

    A subclass may define `apply` to give a `Schedule` of its own, or None to pass.
    """

    def apply(self, func: PrimFunc, target: Target, tunable: bool) -> Any:
        return Schedule(auto_schedule(func, target))


def ApplyDefaultSchedule(*rules: ScheduleRule) -> BasePass:
    """Schedule each kernel for the current target, by the first of `rules` that takes it."""
    for rule in rules:
        if not isinstance(rule, ScheduleRule):
            raise unexpected(rule, "a ScheduleRule, such as dlight.gpu.Fallback()")

    def schedule(mod: IRModule, _: object) -> IRModule:
        if (target := Target.current()) is None:
            raise misuse("no target is current", "run the pass inside `with Target(...):`")
        for name in [it.sym_name.data for it in kernels(mod.op) if not is_scheduled(it)]:
            for rule in rules:
                if found := rule.apply(mod[name], target, False):
                    mod[name] = (found[0] if isinstance(found, list) else found).mod["main"]
                    break
        return mod

    return module_pass(schedule, opt_level=0, name="ApplyDefaultSchedule")
