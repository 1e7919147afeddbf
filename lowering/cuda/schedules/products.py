"""The default schedule for matrix products, convolutions and whatever else sums a product.

All become a batched GEMM. A convolution's input is gathered as it is fetched, so it is not copied.
"""

from __future__ import annotations

from dataclasses import replace

from xdsl.ir import SSAValue

from ....dialects import tir
from ....dialects.symbolic import Expr, symbol
from ....dialects.tir import scope
from ....passes.autoschedule.access_pattern import buffer_itemsize, estimate
from ....passes.autoschedule.contraction import (
    Contraction,
    SubAxis,
    fused_extent,
    fused_index,
    match_contraction,
)
from ....passes.autoschedule.epilogue import reshape_to_gemm
from ....passes.autoschedule.planner import Planner
from ....passes.autoschedule.stages import copy_operand
from ....passes.schedule import IndexMap, Schedule
from ....passes.schedule.stages import inputs_of, own_loops
from ....passes.tir.access import buffers_written
from ....passes.tir.structure import find_all
from ..threads.double_buffers import DOUBLE_BUFFER
from ..threads.memory import ALIGNMENT
from .fetching import fetch_together, share_operand, swap_last_axes
from .lanes import aligned_lanes
from .product_tiles import Tile, ranked_tiles
from .tensor_cores import matrix_instruction, sum_on_tensor_cores

# With fewer rows, columns or terms, most of a tile would be padding.
_MIN_SIDE = 8
# A thread's sums are squares of this side, whose operands are one vector each in shared memory.
_SQUARE = 4
# How many of the best tiles the tuner may try.
_TUNED_TILES = 12


def schedule_product(planner: Planner, block: tir.BlockOp) -> None:
    """Tile `block` and its epilogue, if it is a contraction that is large enough.

    for i, j, k: C[i, j] += A[i, k] * B[k, j]      for io, jo blockIdx.x: for ty, tx threadIdx:
    for i, j: D[i, j] = max(C[i, j], 0)                C[8 x 8] = 0
                                                       for ko, double buffered:
                                                           SA[8 x 128], SB[8 x 128] = A, B, together
                                                           for ki in 8: C += outer(SA[ki], SB[ki])
                                                       D[8 x 8] = max(C[8 x 8], 0)
    """
    if (gemm := _as_gemm(block)) is None:
        return
    sch, (result,) = planner.sch, buffers_written(block)
    instruction = matrix_instruction(planner.target, gemm, result)
    tiles = ranked_tiles(gemm, buffer_itemsize(result), instruction is not None)
    tile = planner.choose(block, "tile", tiles[:_TUNED_TILES])
    if tile.pieces > 1:
        block = _split_terms(sch, block, gemm, tile.pieces)
        if (gemm := _as_gemm(block)) is None:
            return
    depth = SubAxis(fused_index(gemm.depth), fused_extent(gemm.depth))
    epilogue = reshape_to_gemm(sch, block, replace(gemm, depth=(depth,)))
    fetches = _stage_operands(planner, block, gemm, tile)

    *batch, i, j, k = own_loops(block)
    row_tiles, i = sch.split(i, [None, tile.rows])
    column_tiles, j = sch.split(j, [None, tile.columns])
    steps, k = sch.split(k, [None, tile.depth])
    sch.reorder(row_tiles, column_tiles, i, j)
    if instruction is None:
        _sum_in_registers(sch, block, epilogue, tile, gemm.broadcast.buffer)
    else:
        sum_on_tensor_cores(sch, block, epilogue, tile, instruction)
    for fetch in fetches:
        fetch_together(sch, fetch, steps, tile)
    sch.annotate(steps, DOUBLE_BUFFER, 1)
    sch.bind(sch.fuse(*batch, row_tiles, column_tiles), "blockIdx.x")


def _as_gemm(block: tir.BlockOp) -> Contraction | None:
    """The block as a contraction whose columns follow the result's memory.

    Its terms follow that of the other factor, which is not packed when compiling.
    """
    if not (forms := match_contraction(block)):
        return None
    store = find_all(block.body, tir.StoreOp)[0]
    gemm = max(forms, key=lambda form: _last_dimension(store, fused_index(form.columns)))
    depth = sorted(gemm.depth, key=lambda axis: _last_dimension(gemm.broadcast, axis.index))
    gemm = replace(gemm, depth=tuple(depth))
    sides = (fused_extent(axes) for axes in (gemm.rows, gemm.columns, gemm.depth))
    loads, axes = (gemm.broadcast, gemm.panel), (gemm.rows, gemm.columns)
    is_dense = all(
        axis.index.symbols <= scope.used_symbols(load)
        for load, own in zip(loads, axes, strict=True)
        for axis in (*own, *gemm.depth)
    )
    return gemm if is_dense and min(map(estimate, sides)) >= _MIN_SIDE else None


def _last_dimension(access: tir.AccessOp, index: Expr) -> int:
    """The innermost dimension of a buffer that moves with `index`."""
    indices = enumerate(access.symbolic.data)
    return max((dim for dim, used in indices if used.symbols & index.symbols), default=-1)


def _split_terms(sch: Schedule, block: tir.BlockOp, gemm: Contraction, pieces: int) -> tir.BlockOp:
    """Sum pieces of the depth as a batch of products, which is returned, and add those up later.

    for i, j, k: C[i, j] += ...   ->   for p, i, j, ki: P[p, i, j] += ...
                                       for i, j, p: C[i, j] += P[p, i, j]
    """
    spatial = [symbol(axis.name) for axis in block.spatial_axes]
    sch.transform_block_layout(
        block, IndexMap.over(block.axes, [*spatial, fused_index(gemm.depth)])
    )
    outer, _ = sch.split(own_loops(block)[-1], [pieces, None])
    return sch.rfactor(outer, 0)


def _stage_operands(
    planner: Planner, block: tir.BlockOp, gemm: Contraction, tile: Tile
) -> list[tir.BlockOp]:
    """Pad the product to whole tiles, on local sums and shared factors. Returns what fills those.

    Tensor cores take vectors of terms. Other threads take vectors of rows and of columns.
    """
    sch, loads = planner.sch, (gemm.broadcast, gemm.panel)
    for load in loads:
        copy = copy_operand(sch, block, load)
        if not tile.on_tensor_cores:
            swap_last_axes(sch, copy)
    (sums,) = buffers_written(block)
    sch.pad_einsum(block, [1] * len(gemm.batch) + [tile.rows, tile.columns, tile.depth])
    if buffers_written(block) != [sums]:
        sch.compute_inline(*sch.get_consumers(block))
    sch.set_scope(block, 0, "local")
    return [share_operand(planner, block, load) for load in loads]


def _sum_in_registers(
    sch: Schedule, block: tir.BlockOp, epilogue: tir.BlockOp, tile: Tile, left: SSAValue
) -> None:
    """Deal the tile out in squares, so that neighbouring threads read neighbouring vectors.

    for i in 128, j in 128, ko, k in 8:      for 2 x 2 vthread: for 16 x 16 threadIdx:
        C[i, j] += SA[k, i] * SB[k, j]           C[4 x 4] = 0
                                                 for ko: unrolled k in 8:
                                                     a[4] = SA[k]
                                                     C[4 x 4] += outer(a, SB[k])
                                                 the epilogue, on C[4 x 4]
    """
    *_, i, j, steps, k = own_loops(block)
    store, columns = find_all(epilogue, tir.StoreOp)[0], epilogue.axes[-1]
    # Results that cannot be stored as vectors are coalesced only if threads take turns at them.
    widest = min(_SQUARE, ALIGNMENT // buffer_itemsize(store.buffer))
    is_aligned = aligned_lanes(store, epilogue, columns) >= widest
    vy, y, i = sch.split(i, [None, tile.down, _SQUARE])
    vx, x, j = sch.split(j, [None, tile.across, _SQUARE if is_aligned else 1])
    sch.reorder(vy, vx, y, x, steps, k, i, j)
    sch.reverse_compute_at(epilogue, x, preserve_unit_loops=True)
    sch.bind(vx, "vthread.x")
    sch.bind(vy, "vthread.y")
    sch.bind(x, "threadIdx.x")
    sch.bind(y, "threadIdx.y")
    sch.unroll(k)
    column = sch.cache_read(block, inputs_of(block).index(left), "local")
    sch.compute_at(column, k)
    sch.vectorize(own_loops(column)[-1])
    init = sch.decompose_reduction(block, steps)
    for stage in (init, block, epilogue):
        *_, rows, lanes = own_loops(stage)
        sch.unroll(rows)
        sch.vectorize(lanes)
