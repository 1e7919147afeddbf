"""Applying the schedules that are written in a module."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.schedule import SequenceOp
from ...dialects.text import error_at
from ..tir.structure import kernels
from .schedule import Schedule
from .trace import intrinsics_in, replay


@dataclass(frozen=True)
class ApplySchedule(ModulePass):
    """Apply each schedule.sequence to the kernel that it names, and remove it.

    The kernels `@NAME_desc` and `@NAME_impl` define an intrinsic, and go too if it is used.
    """

    name = "apply-schedule"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        sequences = [each for each in op.ops if isinstance(each, SequenceOp)]
        if not sequences:
            return
        _flatten(op)
        by_name = {func.sym_name.data: func for func in kernels(op)}
        intrinsics = intrinsics_in(op)
        for sequence in sequences:
            if sequence.kernel_name not in by_name:
                raise error_at(sequence, f"there is no kernel '{sequence.kernel_name}' to schedule")
            replay(sequence, Schedule(by_name[sequence.kernel_name]), intrinsics)
            Rewriter.erase_op(sequence)
        for intrinsic in intrinsics.values():
            Rewriter.erase_op(intrinsic.desc)
            Rewriter.erase_op(intrinsic.impl)


def _flatten(module: ModuleOp) -> None:
    """A trace may have been appended to the text of a whole module."""
    for inner in [each for each in module.ops if isinstance(each, ModuleOp)]:
        Rewriter.inline_block(inner.body.detach_block(0), InsertPoint.before(inner))
        Rewriter.erase_op(inner)
