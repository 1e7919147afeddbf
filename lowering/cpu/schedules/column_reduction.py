"""The default schedule for reducing the columns of a large matrix, as one row times it does."""

from __future__ import annotations

import math
from itertools import product

from ....dialects import tir
from ....dialects.dtypes import is_float
from ....passes.autoschedule.access_pattern import buffer_itemsize, largest_load, strides, work_of
from ....passes.schedule.stages import accumulates, own_loops
from .planner import Planner
from .threads import parallelize

# More tasks serve more threads, but each leaves a row of sums to be added up. An estimate.
_TASKS = (8, 6, 5, 4, 7)
# Four distant runs are read a third faster than eight neighbouring rows, and than half rows.
_STREAMS = (4, 3, 5)
# Vectors of sums that are loaded, updated from each stream and stored together.
_VECTORS = 4


def schedule_column_reduction(planner: Planner, block: tir.BlockOp) -> None:
    """Split the sum and not the columns, so that each thread reads whole rows in order.

    for j, k in 1024:                parallel t in 8: for ki in 32, jo:
        Y[j] += X[k] * B[k, j]           unrolled s in 4: vectorized ji in 32:
                                             S[t, j] += X[k] * B[k, j]    with k = 128t + 32s + ki
                                     for j, t: Y[j] += S[t, j]
    """
    if not _is_streamed(planner, block):
        return
    sch, work = planner.sch, work_of(block)
    *_, columns, depth = own_loops(block)
    # A guard between the streams would make each of them load and store the sums.
    cuts = [it for it in product(_STREAMS, _TASKS) if depth.extent % math.prod(it) == 0]
    if (cut := planner.choose(block, "cut", [*cuts, None])) is None:
        return
    streams, tasks = cut
    parts, runs, steps = sch.split(depth, [tasks, streams, None])
    partial = sch.rfactor(parts, 0)
    width = _VECTORS * planner.lanes(partial)
    whole, rest = divmod(int(columns.extent), width)
    strips, vector = sch.split(columns, [None, width])
    sch.reorder(parts, steps, strips, runs, vector)
    sch.vectorize(vector)
    sch.unroll(runs)
    sch.decompose_reduction(partial, steps)
    if whole and rest:
        sch.loop_partition(strips, [whole, None])
    parallelize(planner, partial, [parts], work)


def _is_streamed(planner: Planner, block: tir.BlockOp) -> bool:
    """Whether a row of the results fits in L1, and the matrix, read by rows, outgrows L2."""
    axes, load = [axis for axis in block.axes if axis.extent != 1], largest_load(block)
    if [axis.kind for axis in axes] != ["spatial", "reduce"] or axes != list(block.axes[-2:]):
        return False
    if load is None or load.dynamic or load.buffer in planner.constants:
        return False
    if block.init is None or not accumulates(block) or not is_float(tir.buffer_dtype(load.buffer)):
        return False
    (columns, depth), steps = axes, strides(load, block)
    if steps[columns.name] != 1 or steps[depth.name] in (0, 1):
        return False
    row_bytes = (columns.extent.constant or 0) * buffer_itemsize(load.buffer)
    is_large = row_bytes * (depth.extent.constant or 0) > planner.target.l2_bytes
    return is_large and row_bytes <= planner.target.l1_bytes // 2
