"""Choosing a recipe for each stage of a kernel."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import SSAValue

from ....dialects import tir
from ....passes.autoschedule.access_pattern import domain_size, iterations
from ....passes.autoschedule.block_sums import block_dots
from ....passes.autoschedule.inline import inline_elementwise
from ....passes.autoschedule.recipes import fallback_of, note_fallback
from ....passes.autoschedule.stages import unscheduled_stages
from ....passes.autoschedule.weight_packing import packed_constant
from ....passes.schedule import Schedule
from ....passes.schedule.queries import get_producers
from ....passes.schedule.sampling import Choices
from ....passes.target import Target
from ....passes.tir.access import buffers_written
from ....passes.tir.structure import find_all
from .attention import schedule_attention
from .block_sums import schedule_block_sums
from .column_reduction import schedule_column_reduction
from .contraction import schedule_contraction
from .elementwise import schedule_elementwise
from .fused_stages import schedule_fused_stages
from .planner import Planner
from .single_row import schedule_with_single_row

# A producer this many times smaller than its consumer is mostly broadcast, so fusing it would
# recompute more than the locality saves. An estimate.
_MAX_FUSED_SIZE_RATIO = 4
# A shorter nest fills no more than a vector or two, so no schedule would gain much on it.
_MIN_NOTED_STEPS = 32


def schedule_kernel(
    sch: Schedule, target: Target, constants: Iterable[SSAValue], choices: Choices
) -> None:
    """Tile attention, inline what is cheap, tile contractions, then fuse and vectorize the rest.

    Each step keeps the results, so a recipe that a primitive refuses just stops there, and
    leaves a note on the kernel.
    """
    planner = Planner(sch, target, frozenset(constants), choices)
    schedule_with_single_row(planner, _schedule_stages)


def _schedule_stages(planner: Planner) -> None:
    sch = planner.sch
    for block in unscheduled_stages(sch):
        with planner.attempt(block, "tiled as attention"):
            schedule_attention(planner, block)
    inline_elementwise(sch)
    for block in unscheduled_stages(sch):
        if (dots := block_dots(sch, block)) is not None:
            with planner.attempt(block, "tiled as a product in blocks"):
                schedule_block_sums(planner, block, dots)
    for block in unscheduled_stages(sch):
        with planner.attempt(block, "split among threads"):
            schedule_column_reduction(planner, block)
    for block in unscheduled_stages(sch):
        with planner.attempt(block, "tiled as a matrix product"):
            schedule_contraction(planner, block)
    # A stage that packs a constant runs when compiling, and so needs no schedule.
    stages = [x for x in unscheduled_stages(sch) if packed_constant(x, planner.constants) is None]
    for group in _fusion_groups(sch, stages):
        with planner.attempt(group[-1], "tiled or vectorized"):
            if len(group) > 1 or group[0].reduce_axes:
                schedule_fused_stages(planner, group)
            else:
                schedule_elementwise(planner, group[0])
    if fallback_of(sch.func) is None:
        _note_scalar_loops(planner)


def _note_scalar_loops(planner: Planner) -> None:
    """Note each nest that no recipe was tried on, such as that of a sort or a running sum."""
    for nest in planner.sch.func.body.ops:
        loops, blocks = find_all(nest, tir.ForOp), find_all(nest, tir.BlockOp)
        if any(loop.kind != "serial" for loop in loops) or iterations(*loops) < _MIN_NOTED_STEPS:
            continue
        if all(packed_constant(block, planner.constants) is None for block in blocks):
            subject = f"'{blocks[0].label}'" if blocks else "a loop"
            why = "no default schedule reorders its statements"
            note_fallback(planner.sch.func, f"{subject} runs one element at a time: {why}")


def _fusion_groups(sch: Schedule, stages: list[tir.BlockOp]) -> list[list[tir.BlockOp]]:
    """Partition the stages so that only the last of each group is read outside it."""
    group_of: dict[tir.BlockOp, list[tir.BlockOp]] = {}
    groups: list[list[tir.BlockOp]] = []
    for block in reversed(stages):
        consumers = sch.get_consumers(block)
        group = group_of.get(consumers[0]) if consumers else None
        if group and all(each in group for each in consumers) and _pays_to_fuse(sch, block, group):
            group.insert(0, block)
        else:
            group = [block]
            groups.append(group)
        group_of[block] = group
    return groups


def _pays_to_fuse(sch: Schedule, producer: tir.BlockOp, group: list[tir.BlockOp]) -> bool:
    outputs, sizes = buffers_written(producer), sch.func.symbols
    if not all(isinstance(each.owner, tir.AllocOp) for each in outputs):
        return False
    reads = [op for each in group for op in find_all(each, tir.LoadOp) if op.buffer in outputs]
    # An index such as `i + k` is a sliding window, whose overlap each tile would compute again.
    if any(len(index.symbols - sizes) > 1 for op in reads for index in op.symbolic.data):
        return False
    return _largest_domain(producer) * _MAX_FUSED_SIZE_RATIO >= domain_size(group[-1])


def _largest_domain(block: tir.BlockOp) -> int:
    """The size of a stage or its producers, back to a reduction: a mean is as large as its sum."""
    stages = [block]
    for stage in stages:
        if not stage.reduce_axes:
            stages += [each for each in get_producers(stage) if each not in stages]
    return max(map(domain_size, stages))
