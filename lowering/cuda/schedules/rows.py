"""The default schedule for reductions, and the stages around them: softmax, norms and pooling.

A row is a part of the result that needs nothing that another part computes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ....dialects import tir
from ....dialects.symbolic import product
from ....passes.autoschedule.access_pattern import (
    domain_size,
    input_loads,
    is_inner_reduction,
    iterations,
    volume,
)
from ....passes.autoschedule.planner import Planner
from ....passes.autoschedule.stages import in_storage_order, is_unscheduled
from ....passes.autoschedule.weight_packing import packed_constant
from ....passes.schedule import Schedule, ScheduleError
from ....passes.schedule.queries import get_consumers, get_producers
from ....passes.schedule.stages import accumulates, own_loops
from ....passes.target.gpu import Gpu
from ....passes.tir.access import buffers_written
from ....passes.tir.reduction import reduction_loops, reduction_symbols
from ....passes.tir.structure import find_all
from .lanes import vector_lanes
from .threads import BLOCK_THREADS, spread

# Loads that a thread has in flight: enough to hide latency, and to pay for the shuffles.
_VECTORS_PER_THREAD = 4
# Past this many threads, a row spends more on its barriers than it gains. An estimate.
_MAX_ROW_THREADS = 512
# The elements of a row that a thread keeps in registers, of the 128 that a full block leaves it.
_MAX_KEPT_ELEMENTS = 32
# With fewer terms, one thread reads as many whole sectors as several would.
_MIN_SHARED_TERMS = 8
# A window of up to 5 x 5 is unrolled, so that its tests and addresses fold.
_MAX_UNROLLED_TERMS = 32
# A row's threads suit its reductions, so a stage this much larger needs more. An estimate.
_MAX_BROADCAST = 4
# About as many threads as keep a large GPU busy.
_BUSY_THREADS = 128 * 1024
# With fewer terms or pieces, splitting a reduction saves less than its second launch costs.
_MIN_SPLIT_TERMS, _MIN_PIECES = 256, 4
# For one result from very many terms, whose number is not known: a warp each, on any GPU.
_SYMBOLIC_PIECES = 512


def schedule_rows(planner: Planner, block: tir.BlockOp) -> None:
    """Give each row to a group of threads, which computes all the stages that it needs.

    for i, k: M[i] = max(M[i], X[i, k])        for io blockIdx.x: for ii threadIdx.y:
    for i, j: E[i, j] = exp(X[i, j] - M[i])        for ko: for t threadIdx.x: M = max(M, X[i, k])
    for i, k: S[i] += E[i, k]                      for jo: for t threadIdx.x: E[j] = exp(...)
    for i, j: Y[i, j] = E[i, j] / S[i]             for ko: for t threadIdx.x: S += E[k]
                                                   for jo: for t threadIdx.x: Y[i, j] = E[j] / S

    The group is one thread if the terms do not lie along memory, so that the rows do.
    """
    sch, stages = planner.sch, _stages_of_row(planner, block)
    reductions = [each for each in stages if each.reduce_axes]
    if not reductions:
        return
    if block.init is not None and len(buffers_written(block)) == 1:
        stages.append(sch.cache_write(block, 0, "local"))
    width = _threads_per_row(reductions)
    if width > 1:
        width = planner.choose(block, "row_threads", [width, 1, 8, 32, 128, 512])
    if width == 1 or not all(_fits_in_registers(each, width) for each in reductions):
        stages = _inline_row_sized(sch, stages)
    *producers, consumer = stages

    names, loops = _row_axes(consumer, stages), own_loops(consumer)
    outer = [loop for axis, loop in zip(consumer.axes, loops, strict=True) if axis.name in names]
    outer = outer or [sch.add_unit_loop(loops[0] if loops else consumer)]
    inner = [loop for loop in loops if loop not in outer]
    sch.reorder(*outer, *inner)
    axis = "threadIdx.y" if width > 1 else "threadIdx.x"
    row = spread(sch, sch.fuse(*outer), BLOCK_THREADS // width, axis)
    for producer in reversed(producers):
        sch.compute_at(producer, row)
    for stage in stages:
        _share(sch, stage, inner if stage is consumer else own_loops(stage), width)


def _stages_of_row(planner: Planner, consumer: tir.BlockOp) -> list[tir.BlockOp]:
    """`consumer`, after those of its producers that can run at its rows with nothing repeated."""
    stages, func = [consumer], planner.sch.func
    for block in reversed(find_all(func, tir.BlockOp)):
        readers = get_consumers(block) if is_unscheduled(block, func) else []
        if not readers or block in stages or not all(each in stages for each in readers):
            continue
        is_scratch = all(isinstance(each.owner, tir.AllocOp) for each in buffers_written(block))
        is_packing = packed_constant(block, planner.constants) is not None
        if is_scratch and not is_packing and _have_the_same_rows([block, *stages]):
            stages.insert(0, block)
    return stages


def _have_the_same_rows(stages: Sequence[tir.BlockOp]) -> bool:
    """Whether each reduction has one result in each row of the last stage, and about its work.

    If not, a row would take in points that could have had threads of their own.
    """
    names = _row_axes(stages[-1], stages)
    rows = product(axis.extent for axis in stages[-1].axes if axis.name in names)
    for stage in (each for each in stages if each.reduce_axes):
        own = _row_axes(stage, stages)
        if any(axis.extent != 1 and axis.name not in own for axis in stage.spatial_axes):
            return False
        if product(axis.extent for axis in stage.spatial_axes) is not rows:
            return False
        if domain_size(stages[-1]) > _MAX_BROADCAST * domain_size(stage):
            return False
    return True


def _row_axes(block: tir.BlockOp, stages: Sequence[tir.BlockOp]) -> set[str]:
    """The spatial axes of `block` that pick a row of each of the `stages` that it reads."""
    names = {axis.name for axis in block.spatial_axes}
    for producer in (each for each in get_producers(block) if each in stages):
        rows = _row_axes(producer, stages)
        written = {op.buffer: op.symbolic.data for op in find_all(producer, tir.StoreOp)}
        for load in (each for each in input_loads(block) if each.buffer in written):
            pairs = zip(written[load.buffer], load.symbolic.data, strict=True)
            names &= {read.name for index, read in pairs if index.name in rows and read.name}
    return names


def _terms(block: tir.BlockOp) -> int:
    return volume(axis.extent for axis in block.reduce_axes)


def _is_shareable(block: tir.BlockOp) -> bool:
    return block.init is not None and accumulates(block)


def _threads_per_row(reductions: Sequence[tir.BlockOp]) -> int:
    """A power of two: a warp or less for a short row, and more warps for a longer one."""
    longest = max(reductions, key=_terms)
    if not all(map(_is_shareable, reductions)) or _terms(longest) < _MIN_SHARED_TERMS:
        return 1
    if not is_inner_reduction(longest) and domain_size(longest) >= _terms(longest) * Gpu.warp_size:
        return 1
    vectors = -(-_terms(longest) // vector_lanes(longest, reduction_loops(longest)))
    wanted = max(min(vectors, Gpu.warp_size), -(-vectors // _VECTORS_PER_THREAD))
    return min(1 << (wanted - 1).bit_length(), _MAX_ROW_THREADS)


def _fits_in_registers(reduction: tir.BlockOp, width: int) -> bool:
    terms = product(axis.extent for axis in reduction.reduce_axes).constant
    return terms is not None and terms <= width * _MAX_KEPT_ELEMENTS


def _inline_row_sized(sch: Schedule, stages: Sequence[tir.BlockOp]) -> list[tir.BlockOp]:
    """Compute again what is too long to keep. That costs less than a trip to memory."""
    size = max(map(domain_size, stages))
    for stage in reversed(stages[:-1]):
        if not stage.reduce_axes and domain_size(stage) == size:
            with suppress(ScheduleError):
                sch.compute_inline(stage)
    return [each for each in stages if sch.func.is_ancestor(each)]


def _share(sch: Schedule, block: tir.BlockOp, loops: Sequence[tir.ForOp], width: int) -> None:
    """Deal the points of one row of a stage out to `width` threads, a vector at a time."""
    if block.reduce_axes:
        loops = [loop for loop in loops if loop.var in reduction_symbols(block)]
    is_fixed = all(loop.extent.constant is not None for loop in loops)
    if width == 1:
        if is_fixed and iterations(*loops) <= _MAX_UNROLLED_TERMS:
            for loop in loops:
                sch.unroll(loop)
        return
    if product(loop.extent for loop in loops) == 1:
        return
    lanes = vector_lanes(block, loops)
    steps, threads, vector = sch.split(sch.fuse(*loops), [None, width, lanes])
    sch.bind(threads, "threadIdx.x")
    if lanes > 1:
        sch.vectorize(vector)
    if is_fixed and iterations(steps, vector) <= _MAX_KEPT_ELEMENTS:
        sch.unroll(steps)
    else:
        sch.annotate(steps, "unroll", _VECTORS_PER_THREAD)


def split_long_reduction(planner: Planner, block: tir.BlockOp) -> None:
    """Reduce pieces of the terms first, if the results alone are too few to keep a GPU busy.

    for k in 2**24: S += X[k]   ->   for p in 256, k in 2**16: P[p] += X[p * 2**16 + k]
                                     for p in 256: S += P[p]
    """
    results = product(axis.extent for axis in block.spatial_axes).constant
    if results is None or _terms(block) < _MIN_SPLIT_TERMS or not _is_shareable(block):
        return
    sch, width = planner.sch, _threads_per_row([block])
    if (factors := _pieces(block, results * width, width)) is None:
        return
    pieces, _ = sch.split(sch.fuse(*reduction_loops(block)), factors)
    partial = sch.rfactor(pieces, -1 if width > 1 else 0)
    for each in (partial, block):
        sch.transform_block_layout(each, in_storage_order(each))


def _pieces(block: tir.BlockOp, threads: int, width: int) -> list[int | None] | None:
    """How to split a reduction that would have `threads`, of which `width` share each result."""
    if product(axis.extent for axis in block.reduce_axes).constant is None:
        return [_SYMBOLIC_PIECES, None] if threads == width == _MAX_ROW_THREADS else None
    # A whole number of rounds for a row's threads, so that each piece starts at a whole vector.
    least = width * _MAX_KEPT_ELEMENTS
    length = least * -(-_terms(block) * threads // (_BUSY_THREADS * least))
    return [None, length] if _terms(block) >= _MIN_PIECES * length else None
