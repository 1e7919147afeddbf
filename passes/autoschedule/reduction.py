"""The default schedule for reductions and the stages around them: pooling, softmax, norms.

The last stage's loops are cut into rows, and each earlier stage computes just one row at a time,
so that its results stay in registers or in the first-level cache.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ...dialects import tir
from ...dialects.symbolic import symbol
from ..schedule import ScheduleError
from ..schedule.stages import accumulates, inputs_of, own_loops
from ..tir.access import buffers_written
from ..tir.reduction import reduction_symbols
from ..tir.structure import find_all
from .access_pattern import (
    estimate,
    input_loads,
    largest_load,
    stride_along,
    strides,
    volume,
    widest_dtype,
    work,
)
from .choices import Planner
from .contraction import index_map
from .elementwise import split_lanes, vectorize_spatial
from .threads import leading_tasks, parallelize

_VECTORS_IN_FLIGHT = 4
"""Independent totals, so that each addition need not wait for the one before."""
_UNROLLED_WINDOW = 9


def schedule_rows(planner: Planner, stages: Sequence[tir.BlockOp]) -> None:
    """Schedule `stages`, of which the last is the only one whose results are used elsewhere."""
    sch = planner.sch
    if stages[-1].init is not None and len(buffers_written(stages[-1])) == 1:
        stages = [*stages, sch.cache_write(stages[-1], 0, "local")]
    *producers, last = stages
    for block in (each for each in stages if each.reduce_axes and not _reduces_along_memory(each)):
        _pack_small_operands(planner, block)
    rows, inside = _cut_into_rows(planner, last, producers)
    for producer in reversed(producers) if rows else ():
        with suppress(ScheduleError):
            sch.compute_at(producer, rows[-1])
    for producer in producers:
        _vectorize_stage(
            planner, producer, [loop for loop in own_loops(producer) if loop not in rows]
        )
    _vectorize_stage(planner, last, inside)
    parallelize(planner, last, rows, sum(map(work, stages)))


def _pack_small_operands(planner: Planner, block: tir.BlockOp) -> None:
    """Lay out an operand that many results share, such as a depthwise filter, for vector loads."""
    sch = planner.sch
    spatial = [axis.name for axis in block.spatial_axes if axis.extent != 1]
    for load in input_loads(block) if spatial else ():
        steps = strides(load, block)
        if steps[spatial[-1]] in (0, 1) or all(steps[name] != 0 for name in spatial):
            continue
        if load is largest_load(block):
            continue
        with suppress(ScheduleError):
            packing = sch.reindex(block, ("read", inputs_of(block).index(load.buffer)))
            order = sorted(
                (axis.name for axis in packing.axes), key=lambda name: name == spatial[-1]
            )
            layout = index_map(packing.axes, [symbol(name) for name in order])
            sch.transform_layout(packing, ("write", 0), layout)
            sch.transform_block_layout(packing, layout)


def _cut_into_rows(
    planner: Planner, last: tir.BlockOp, producers: Sequence[tir.BlockOp]
) -> tuple[list[tir.ForOp], list[tir.ForOp]]:
    """Move outwards the loops whose iterations share no producer's results. Returns both kinds."""
    sch = planner.sch
    separable = _separable_axes(last, producers)
    loops = dict(zip(last.axes, own_loops(last), strict=True))
    rows = [loop for axis, loop in loops.items() if axis.name in separable or axis.extent == 1]
    inside = [loop for loop in loops.values() if loop not in rows]
    innermost = next(
        (loops[axis] for axis in reversed(last.spatial_axes) if axis.extent != 1), None
    )
    reductions = [each for each in [*producers, last] if each.reduce_axes]
    if (
        innermost is not None
        and innermost in rows
        and not all(map(_reduces_along_memory, reductions))
    ):
        vectors = planner.choices.choose(
            f"{last.label}.vectors", [_vectors_for(planner, last, innermost), 1, 2, 8]
        )
        outer, lanes = split_lanes(planner, innermost, planner.lanes(widest_dtype(last)) * vectors)
        rows[rows.index(innermost)] = outer
        spatial = [loop for loop in inside if loop.var not in reduction_symbols(last)]
        inside = [*spatial, lanes, *(loop for loop in inside if loop not in spatial)]
    sch.reorder(*rows, *inside)
    if rows:
        count = len(leading_tasks(rows))
        rows[:count] = [sch.fuse(*rows[:count])]
    return rows, inside


def _separable_axes(last: tir.BlockOp, producers: Sequence[tir.BlockOp]) -> set[str]:
    """The spatial axes of `last` that index, by themselves, every result that it reads."""
    produced = {buffer for each in producers for buffer in buffers_written(each)}
    names = {axis.name for axis in last.spatial_axes}
    for load in find_all(last, tir.LoadOp):
        if load.buffer in produced:
            names &= {index.name for index in load.symbolic.data}
    return names


def _vectors_for(planner: Planner, block: tir.BlockOp, loop: tir.ForOp) -> int:
    """As many vectors as keep the machine busy, or fewer if that divides the loop evenly."""
    needed = -(-estimate(loop.extent) // planner.lanes(widest_dtype(block)))
    return next(count for count in range(_VECTORS_IN_FLIGHT, 0, -1) if needed % count == 0)


def _reduces_along_memory(block: tir.BlockOp) -> bool:
    """Whether the main input's neighbouring elements go into the same total."""
    if (load := largest_load(block)) is None:
        return False
    steps = strides(load, block)
    along = [axis for axis in block.axes if axis.extent != 1 and steps[axis.name] == 1]
    return bool(along) and all(
        axis.kind == "reduce" and estimate(axis.extent) > 3 for axis in along
    )


def _vectorize_stage(planner: Planner, block: tir.BlockOp, loops: list[tir.ForOp]) -> None:
    reduced = [loop for loop in loops if loop.var in reduction_symbols(block)]
    spatial = [loop for loop in loops if loop not in reduced]
    with suppress(ScheduleError):
        if not reduced:
            _vectorize_row(planner, block, spatial)
        elif _reduces_along_memory(block) or not spatial:
            _vectorize_terms(planner, block, reduced)
        else:
            _vectorize_totals(planner, block, spatial[-1], reduced)


def _vectorize_row(planner: Planner, block: tir.BlockOp, loops: list[tir.ForOp]) -> None:
    """A row that the cut already made a few vectors wide stays whole, as its producers have it."""
    most = planner.lanes(widest_dtype(block)) * _VECTORS_IN_FLIGHT
    if len(loops) == 1 and (loops[0].extent.constant or most + 1) <= most:
        planner.sch.vectorize(loops[0])
    else:
        vectorize_spatial(planner, block, loops)


def _vectorize_totals(
    planner: Planner, block: tir.BlockOp, loop: tir.ForOp, reduced: list[tir.ForOp]
) -> None:
    """Each lane has a result of its own."""
    sch = planner.sch
    _, lanes = split_lanes(
        planner, loop, planner.lanes(widest_dtype(block)) * _VECTORS_IN_FLIGHT * 2
    )
    sch.reorder(*reduced, lanes)
    sch.vectorize(lanes)
    if (
        all(not each.extent.symbols for each in reduced)
        and volume(x.extent for x in reduced) <= _UNROLLED_WINDOW
    ):
        for each in reduced:
            sch.unroll(each)


def _vectorize_terms(planner: Planner, block: tir.BlockOp, reduced: list[tir.ForOp]) -> None:
    """Each lane has a part of one result."""
    sch, load = planner.sch, largest_load(block)
    if not accumulates(block) or load is None:
        return
    while len(reduced) > 1 and stride_along(load, block, reduced[-2]) is reduced[-1].extent:
        reduced[-2:] = [sch.fuse(*reduced[-2:])]
    lanes, length = planner.lanes(widest_dtype(block)), reduced[-1].extent
    if len(reduced) == 1 and (length.constant or 2 * lanes + 1) <= 2 * lanes:
        sch.vectorize(reduced[0])
        return
    wide = length.constant is not None and length.constant >= 2 * lanes * _VECTORS_IN_FLIGHT
    _, parts = split_lanes(planner, reduced[-1], lanes * (_VECTORS_IN_FLIGHT if wide else 1))
    sch.rfactor(parts, -1)
    sch.vectorize(parts)
    sch.vectorize(own_loops(block)[-1])
