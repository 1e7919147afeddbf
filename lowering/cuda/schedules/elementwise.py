"""The default schedules for a stage that reduces nothing."""

from __future__ import annotations

from ....dialects import tir
from ....passes.autoschedule.access_pattern import (
    domain_size,
    estimate,
    largest_load,
    stride_along,
)
from ....passes.autoschedule.planner import Planner
from ....passes.autoschedule.stages import copy_operand
from ....passes.schedule.stages import own_loops
from ....passes.target.gpu import Gpu
from ....passes.tir.structure import find_all
from .lanes import vector_lanes
from .threads import BLOCK_THREADS, spread

# A smaller stage has too few threads to hide latency as it is, so it is given no vectors.
_MIN_VECTORIZED_POINTS = 4096
# A shorter side leaves most of a tile's threads idle, and cached lines serve it well enough.
_MIN_TRANSPOSED_SIDE = 8


def schedule_elementwise(planner: Planner, block: tir.BlockOp) -> None:
    """Give neighbouring threads neighbouring vectors of the result.

    for i, j:                        for b blockIdx.x: for t in 256 threadIdx.x: vectorized v in 4:
        Y[i, j] = X[i, j] + 1   ->       Y.flat[b * 1024 + t * 4 + v] = ...
    """
    if block.reduce_axes:
        return
    sch, loops = planner.sch, own_loops(block)
    is_fixed = all(loop.extent.constant is not None for loop in loops)
    is_small = is_fixed and domain_size(block) < _MIN_VECTORIZED_POINTS
    lanes = planner.choose(block, "lanes", [1 if is_small else vector_lanes(block, loops), 1])
    points = sch.fuse(*loops)
    if lanes > 1:
        points, vector = sch.split(points, [None, lanes])
        sch.vectorize(vector)
    spread(sch, points, planner.choose(block, "threads", [BLOCK_THREADS, 128, 512]))


def schedule_transpose(planner: Planner, block: tir.BlockOp) -> None:
    """Turn each tile in shared memory, so that both the reads and the writes are coalesced.

    for i, j: Y[i, j] = X[j, i]   ->   for io, jo blockIdx.x:
                                           for ji threadIdx.y, ii threadIdx.x: S[ii, ji] = X[j, i]
                                           for ii threadIdx.y, ji threadIdx.x: Y[i, j] = S[ii, ji]

    A row of `S` has one element of padding, which puts a column in 32 different banks.
    """
    sch, loops = planner.sch, own_loops(block)
    if (found := _transposed_load(block)) is None:
        return
    load, along = found
    copy = copy_operand(sch, block, load)
    sch.set_scope(copy, 0, "shared")
    sch.storage_align(copy, 0, axis=-2, factor=2, offset=1)
    row_tiles, rows = sch.split(along, [None, Gpu.warp_size])
    column_tiles, columns = sch.split(loops[-1], [None, Gpu.warp_size])
    outer = [row_tiles if loop is along else loop for loop in loops[:-1]] + [column_tiles]
    sch.reorder(*outer, rows, columns)
    tiles = sch.fuse(*outer)
    sch.compute_at(copy, tiles)
    sch.bind(tiles, "blockIdx.x")
    fetched_rows, fetched_columns = own_loops(copy)
    sch.reorder(fetched_columns, fetched_rows)
    for slow, fast in ((fetched_columns, fetched_rows), (rows, columns)):
        steps, warps = sch.split(slow, [None, BLOCK_THREADS // Gpu.warp_size])
        sch.unroll(steps)
        sch.bind(warps, "threadIdx.y")
        sch.bind(fast, "threadIdx.x")


def _transposed_load(block: tir.BlockOp) -> tuple[tir.LoadOp, tir.ForOp] | None:
    """The largest input, and the outer loop along which it lies, if the last strides across."""
    *outer, inner = own_loops(block)
    load = largest_load(block)
    if block.reduce_axes or load is None or load.dynamic or load.parent is not block.body:
        return None
    stride = stride_along(load, block, inner)
    if stride is None or min(estimate(stride), estimate(inner.extent)) < _MIN_TRANSPOSED_SIDE:
        return None
    if any(load.buffer is each.buffer for each in find_all(block, tir.StoreOp)):
        return None
    for loop in outer:
        if stride_along(load, block, loop) == 1 and estimate(loop.extent) >= _MIN_TRANSPOSED_SIDE:
            return load, loop
    return None
