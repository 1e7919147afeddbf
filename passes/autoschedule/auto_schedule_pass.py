"""The pass that applies the default schedules."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..schedule import Schedule
from ..tir.structure import kernels
from .kernel import auto_schedule, is_scheduled
from .weight_packing import calls_by_kernel, constant_parameters


@dataclass(frozen=True)
class AutoSchedule(ModulePass):
    """Give each kernel that has no schedule yet its default one for the target."""

    name = "auto-schedule"

    target: str = "llvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        calls = calls_by_kernel(op)
        for func in kernels(op):
            if not is_scheduled(func):
                constants = constant_parameters(func, calls[func.sym_name.data])
                auto_schedule(Schedule(func), self.target, constants)
