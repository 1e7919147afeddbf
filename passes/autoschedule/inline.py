"""Choosing which elementwise stages to compute where they are read."""

from __future__ import annotations

from contextlib import suppress

from ...dialects import tir
from ...dialects.tir import scope
from ..schedule import Schedule, ScheduleError
from ..schedule.stages import block_of, outside
from ..tir.access import buffers_written, users
from ..tir.structure import find_all
from .access_pattern import cost_per_point, is_copy, volume
from .operands import multiplied_loads

_CHEAP = 8
"""The cost of a stage that is quicker to compute again than to store and load."""


def inline_elementwise(sch: Schedule) -> None:
    """Work from the last stage back, so that a value used twice is computed once."""
    for block in reversed(sch.get_blocks()):
        if not block.reduce_axes and _pays_to_inline(block):
            with suppress(ScheduleError):
                sch.compute_inline(block)


def _pays_to_inline(block: tir.BlockOp) -> bool:
    outputs = buffers_written(block)
    if len(outputs) != 1 or not isinstance(outputs[0].owner, tir.AllocOp):
        return False
    reads = {(block_of(op), op.symbolic.data) for op in outside(block, users(outputs[0]))}
    consumers = [consumer for consumer, _ in reads if consumer is not None]
    if any(multiplied_loads(each) is not None and _has_reuse(each) for each in consumers):
        return is_copy(block)
    evaluations = sum(volume(axis.extent for axis in each.axes) for each in consumers)
    if len(reads) == 1 and evaluations <= volume(axis.extent for axis in block.axes):
        return True
    if len(reads) > 1 and find_all(block, tir.TestOp):
        return False
    return cost_per_point(block) <= _CHEAP and not _branches_between_lanes(block)


def _has_reuse(contraction: tir.BlockOp) -> bool:
    """Whether each operand's elements serve several results, as in a matrix product."""
    spatial = {axis.name for axis in contraction.spatial_axes if axis.extent != 1}
    used = [scope.used_symbols(load) for load in multiplied_loads(contraction) or ()]
    divided = any(
        a.args
        for load in multiplied_loads(contraction) or ()
        for i in load.symbolic.data
        for a in i.atoms()
    )
    return divided or all(spatial - each for each in used)


def _branches_between_lanes(block: tir.BlockOp) -> bool:
    tests = find_all(block, tir.TestOp)
    return bool(block.axes) and any(
        block.axes[-1].name in scope.used_symbols(test) for test in tests
    )
