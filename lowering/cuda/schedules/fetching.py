"""Bringing the operands of a product into shared memory, a tile at a time."""

from __future__ import annotations

import math

from ....dialects import tir
from ....dialects.symbolic import ZERO, symbol
from ....passes.autoschedule.access_pattern import (
    buffer_itemsize,
    cost_per_point,
    domain_size,
    first_stride,
    largest_load,
)
from ....passes.autoschedule.inline import keeps_indices_small
from ....passes.autoschedule.planner import Planner
from ....passes.autoschedule.stages import lay_out_copy
from ....passes.autoschedule.weight_packing import packed_constant
from ....passes.schedule import Schedule, ScheduleError
from ....passes.schedule.stages import inputs_of, own_loops
from .lanes import aligned_lanes
from .product_tiles import Tile
from .threads import take_turns

_SECTOR_BYTES = 32
# The `cost_per_point` of a padding or a cast, which is cheaper to repeat than to launch.
_MAX_INLINED_COST = 12
# Scattered elements that are fetched this often are better gathered once, by a launch of their own.
_MIN_REUSE = 4
# Shared memory serves this many vectors of 16 bytes at a time, if each lies in other banks.
_VECTORS_AT_ONCE = 8


def swap_last_axes(sch: Schedule, copy: tir.BlockOp) -> None:
    *outer, first, second = (symbol(axis.name) for axis in copy.axes)
    lay_out_copy(sch, copy, [*outer, second, first])


def share_operand(planner: Planner, block: tir.BlockOp, load: tir.LoadOp) -> tir.BlockOp:
    """Read a factor from shared scratch, whose filling takes in the cheap stages before it.

    So a convolution gathers and pads its input as it fetches. A constant is packed when compiling.
    """
    sch = planner.sch
    fetch = sch.cache_read(block, inputs_of(block).index(load.buffer), "shared")
    while len(producers := sch.get_producers(fetch)) == 1:
        (stage,) = producers
        is_private = sch.get_consumers(stage) == [fetch]
        is_cheap = not stage.reduce_axes and cost_per_point(stage) <= _MAX_INLINED_COST
        if not is_private or not is_cheap or packed_constant(stage, planner.constants):
            break
        if domain_size(fetch) >= _MIN_REUSE * domain_size(stage) and _leaves_gaps(fetch, stage):
            break
        if not keeps_indices_small(stage):
            break
        try:
            sch.compute_inline(stage)
        except ScheduleError:
            break
    return fetch


def _leaves_gaps(fetch: tir.BlockOp, stage: tir.BlockOp) -> bool:
    """Whether neither side of a tile would follow memory, were `stage` inlined in its fetch."""
    if (source := largest_load(stage)) is None or (read := largest_load(fetch)) is None:
        return False
    strides = [first_stride(source, stage, loop) for loop in own_loops(stage)]
    terms = zip(strides, read.symbolic.data, strict=False)
    offset = sum((stride * index for stride, index in terms), ZERO)
    origin = {axis.name: 0 for axis in fetch.axes}
    steps = (offset.substitute(origin | {axis.name: 1}) for axis in fetch.axes[-2:])
    return all(step - offset.substitute(origin) != 1 for step in steps)


def fetch_together(sch: Schedule, fetch: tir.BlockOp, step: tir.ForOp, tile: Tile) -> None:
    """Have all the threads of a block copy a tile at each `step`, along the source's memory.

    for i in 64, k in 16: S[k, i] = A[i, k]   ->   for t in 256 threadIdx: vectorized v in 4:
                                                       k = t // 128 * 8 + t % 2 * 4 + v
                                                       S[k, t // 2 % 64] = A[t // 2 % 64, k]

    Where the tile is turned like this, a warp reads one sector of each row. Four elements of
    padding in each row of `S` then send its stores to different banks. Tensor cores
    need no turn, since `ldmatrix` reads a tile either way.
    """
    load, (*_, first, second) = largest_load(fetch), own_loops(fetch)
    is_turned = load is not None and (
        first_stride(load, fetch, first) == 1 and first_stride(load, fetch, second) != 1
    )
    lanes = 1 if load is None else aligned_lanes(load, fetch, fetch.axes[-2 if is_turned else -1])
    if is_turned and tile.on_tensor_cores:
        swap_last_axes(sch, fetch)
    sch.compute_at(fetch, step)
    first, second = own_loops(fetch)
    lanes = min(lanes, max(int(first.extent * second.extent) // math.prod(tile.threads), 1))
    if tile.on_tensor_cores:
        *outer, vector = _pad_for_matrix_loads(sch, fetch, lanes)
    elif not is_turned:
        vectors, vector = sch.split(second, [None, lanes])
        outer = [first, vectors]
    else:
        assert load is not None
        run = min(_SECTOR_BYTES // buffer_itemsize(load.buffer), tile.depth)
        runs, vectors, vector = sch.split(first, [None, max(run // lanes, 1), min(lanes, run)])
        outer = [runs, second, vectors]
        sch.reorder(*outer, vector)
        sch.storage_align(fetch, 0, axis=-2, factor=8, offset=4)
    take_turns(sch, sch.fuse(*outer), *tile.threads)
    sch.vectorize(vector)


def _pad_for_matrix_loads(sch: Schedule, fetch: tir.BlockOp, lanes: int) -> list[tir.ForOp]:
    """Give each row an odd number of vectors, so that any eight rows start in different banks.

    Short rows that are stored at one time must then lie apart. Returns the loops in their order.
    """
    sch.storage_align(fetch, 0, axis=-2, factor=16, offset=8)
    rows, columns = own_loops(fetch)
    apart = min(int(columns.extent) // 8, _VECTORS_AT_ONCE)
    groups, together, neighbours = sch.split(rows, [None, _VECTORS_AT_ONCE // apart, apart])
    loops = [groups, neighbours, together, *sch.split(columns, [None, lanes])]
    sch.reorder(*loops)
    return loops
