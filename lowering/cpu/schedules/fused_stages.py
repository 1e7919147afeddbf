"""The default schedule for reductions and chains of stages: pooling, softmax, norms, Winograd."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from xdsl.ir import BlockArgument

from ....dialects import tir
from ....dialects.symbolic import symbol
from ....passes.autoschedule.access_pattern import (
    buffer_bytes,
    cost_per_point,
    input_loads,
    is_inner_reduction,
    largest_load,
    strides,
    work_of,
)
from ....passes.autoschedule.stages import lay_out_copy
from ....passes.schedule import Schedule, ScheduleError
from ....passes.schedule.stages import inputs_of, own_loops
from ....passes.tir.access import buffers_written
from ....passes.tir.reduction import reduction_symbols
from .elementwise import split_at_most
from .fused_tile import tile_sizes
from .planner import Planner
from .threads import parallelize, task_loops
from .vectorize import vectorize_stage

# In iterations. The next tile must fit in L1 beside the one in use, or evicts it. An estimate.
_MAX_PREFETCH_DISTANCE = 128


def schedule_fused_stages(planner: Planner, stages: Sequence[tir.BlockOp]) -> None:
    """Tile the last stage and compute the others at its tiles, so that their results stay in L1.

    for i, k: M[i] = max(M[i], X[i, k])         parallel i:
    for i, j: E[i, j] = exp(X[i, j] - M[i])         for k: M[i] = max(M[i], X[i, k])
    for i, k: S[i] += E[i, k]                       for j: E[i, j] = exp(X[i, j] - M[i])
    for i, j: Y[i, j] = E[i, j] / S[i]              for k: S[i] += E[i, k]
                                                    for j: Y[i, j] = E[i, j] / S[i]

    `vectorize_stage` then takes each inner loop.
    """
    sch = planner.sch
    if stages[-1].init is not None and len(buffers_written(stages[-1])) == 1:
        # Scratch the size of a tile can live in registers, which a parameter cannot.
        stages = [*stages, sch.cache_write(stages[-1], 0, "local")]
    *producers, consumer = stages
    work = sum(map(work_of, stages))  # Once it is vectorized, a sum only combines its lanes.
    for block in stages:
        if block.reduce_axes and not is_inner_reduction(block):
            _pack_filters(sch, block)
    outer, inner = _tile(planner, consumer, producers)
    if outer:
        for producer in reversed(producers):
            with suppress(ScheduleError):
                sch.compute_at(producer, outer[-1])
    for producer in producers:
        vectorize_stage(planner, producer, [x for x in own_loops(producer) if x not in outer])
    vectorize_stage(planner, consumer, inner)
    if outer and len(producers) > 1 and any(block.reduce_axes for block in stages):
        _prefetch_next_tile(planner, stages, outer)
    parallelize(planner, consumer, outer, work)


def _tile(
    planner: Planner, consumer: tir.BlockOp, producers: Sequence[tir.BlockOp]
) -> tuple[list[tir.ForOp], list[tir.ForOp]]:
    """Tile the consumer. Returns the loops over tiles, and those within one, reductions last.

    for y, x in 14, c in 16, r, s:   ->   for y, xo in 2, co in 2: for xi in 7, ci in 8, r, s:
    """
    sizes = tile_sizes(planner, consumer, producers)
    outer: list[tir.ForOp] = []
    inner: list[tir.ForOp] = []
    for axis, loop in zip(consumer.axes, own_loops(consumer), strict=True):
        if axis.extent == 1 or sizes.get(axis.name) == 1:
            outer.append(loop)
        elif axis.name in sizes:
            tiles, within = split_at_most(planner, loop, sizes[axis.name])
            outer.append(tiles)
            inner.append(within)
        else:
            inner.append(loop)
    inner.sort(key=lambda loop: loop.var in reduction_symbols(consumer))
    planner.sch.reorder(*outer, *inner)
    if outer:
        count = len(task_loops(planner, consumer, outer))
        outer[:count] = [planner.sch.fuse(*outer[:count])]
    return outer, inner


def _pack_filters(sch: Schedule, block: tir.BlockOp) -> None:
    """Transpose each operand that many results share, so that its vector loads are contiguous.

    Y[y, x, c] += X[y + r, x + s, c] * W[c, r, s]   ->   ... * W_reindex[r, s, c]
    """
    if not (spatial := [axis.name for axis in block.spatial_axes if axis.extent != 1]):
        return
    vector_axis = spatial[-1]
    for load in input_loads(block):
        steps = strides(load, block)
        is_shared = any(steps[name] == 0 for name in spatial)
        if steps[vector_axis] in (0, 1) or not is_shared:
            continue
        with suppress(ScheduleError):
            packing = sch.reindex(block, ("read", inputs_of(block).index(load.buffer)))
            order = sorted(packing.axes, key=lambda axis: axis.name == vector_axis)
            lay_out_copy(sch, packing, [symbol(axis.name) for axis in order])


def _prefetch_next_tile(
    planner: Planner, stages: Sequence[tir.BlockOp], outer: Sequence[tir.ForOp]
) -> None:
    """Memory idles while later stages reread a tile, so the costliest one fetches the next."""
    readers = [
        block
        for block in stages
        if (load := largest_load(block)) is not None
        and isinstance(load.buffer, BlockArgument)
        and buffer_bytes(load.buffer) > planner.target.l2_bytes
    ]
    if not readers:
        return
    costliest = max(readers, key=cost_per_point)
    loops = [loop for loop in own_loops(costliest) if loop.kind == "serial" and loop not in outer]
    if len(loops) != 1 or (distance := loops[0].extent.constant) is None:
        return
    is_near = 1 < distance <= _MAX_PREFETCH_DISTANCE
    if is_near and planner.choose(costliest, "prefetch", [True, False]):
        planner.sch.annotate(loops[0], "prefetch", distance)
