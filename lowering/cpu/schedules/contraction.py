"""The default schedule for matrix products, convolutions and whatever else sums a product.

All become a batched GEMM, in the manner of BLIS. One operand is packed into panels as wide as a
register tile. The other is broadcast from where it lies, so a convolution needs no im2col.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ....dialects import tir
from ....dialects.symbolic import product, symbol
from ....passes.autoschedule.access_pattern import domain_size, strides, volume, work_of
from ....passes.autoschedule.contraction import Contraction, match_contraction
from ....passes.autoschedule.dot_products import DotProduct, grouped_dim
from ....passes.autoschedule.epilogue import reshape_to_gemm
from ....passes.autoschedule.stages import copy_operand, lay_out_copy
from ....passes.schedule import Schedule, ScheduleError
from ....passes.schedule.stages import inputs_of, own_loops
from .cache_blocking import Nest, block_for_caches, tile_loops
from .epilogue import attach_epilogue
from .planner import Planner
from .register_tile import Tile, ranked_tiles
from .threads import parallelize

# How many of the best tiles the tuner may try: more would dilute its trials. An estimate.
_TUNED_TILES = 16


def schedule_contraction(planner: Planner, block: tir.BlockOp) -> None:
    """Schedule `block` and its epilogue, if it is a contraction that is worth tiling.

    for i in 96, j in 512, k in 256:      parallel jo in 32:
        C[i, j] += A[i, k] * B[k, j]          for k, ji in 16: P[jo, k, ji] = B[k, j]
    for i, j:                                 for io in 16:
        D[i, j] = max(C[i, j], 0)                 C[6 x 16] = 0
                                                  for k: unrolled ii in 6: vectorized ji in 16:
                                                      C[i, j] += A[i, k] * P[jo, k, ji]
                                                  D[6 x 16] = max(C[6 x 16], 0)
    """
    tiles = ranked_tiles(planner, block, match_contraction(block))
    if not tiles or planner.choose(block, "algorithm", ["gemm", "reduction"]) != "gemm":
        return
    dot = planner.choose(block, "instruction", [it.dot for it in tiles])
    tiles = [it for it in tiles if it.dot == dot]
    sch, tile = planner.sch, planner.choose(block, "tile", tiles[:_TUNED_TILES])
    gemm = tile.contraction
    is_constant = gemm.panel.buffer in planner.constants
    options = [True] if is_constant or tile.dot else [tile.is_packed, not tile.is_packed]
    tile = replace(tile, is_packed=planner.choose(block, "pack", options))

    if tile.dot:
        gemm = _stage_for_dot_product(sch, block, gemm, tile.dot)
    epilogue = reshape_to_gemm(sch, block, gemm)
    # With whole tiles the inner loops need no guard: only the epilogue is masked.
    sch.round_up(block, [1] * len(gemm.batch) + [tile.rows, tile.columns] + [1] * len(gemm.depth))
    packing = _pack_panels(sch, block, tile) if tile.is_packed else None
    nest = tile_loops(sch, block, tile)
    plan = block_for_caches(planner, block, tile, nest, tile.is_packed and not is_constant)
    attach_epilogue(planner, epilogue, plan.epilogue_at, tile.columns)
    if packing is not None and not is_constant:
        _attach_packing(planner, packing, plan.pack_at)
    vector = _accumulate_in_registers(planner, block, tile, nest, plan.init_before)
    if is_constant and plan.panel_reuse and planner.choose(block, "stream", [True, False]):
        # Weights come from main memory, so fetch the next panel while this one is reused.
        sch.annotate(plan.panel_reuse, "prefetch_next", 1)
    parallelize(planner, block, [sch.fuse(*plan.parallel)], _work(planner, block, gemm))
    if tile.dot:
        sch.tensorize(vector, tile.dot.kernel)


def _stage_for_dot_product(
    sch: Schedule, block: tir.BlockOp, gemm: Contraction, dot: DotProduct
) -> Contraction:
    """Copy the broadcast operand, unless it has the dtype and the order that `dot` takes.

    Returns the contraction with a last axis for each group of neighbouring terms.
    """
    buffer, dim = gemm.broadcast.buffer, grouped_dim(gemm, dot.group)
    assert dim is not None
    position, shape = inputs_of(block).index(buffer), tir.shape_of(buffer)
    is_last = product(shape[dim + 1 :]) == 1
    is_ready = is_last and tir.buffer_dtype(buffer) == dot.dtypes[0]
    copy = None if is_ready else sch.cache_widened(block, position, dot.dtypes[0])
    if copy and is_last:
        for padding in sch.get_producers(copy):
            if not padding.reduce_axes and sch.get_consumers(padding) == [copy]:
                with suppress(ScheduleError):
                    sch.compute_inline(padding)
    elif copy:
        indices = [symbol(axis.name) for axis in copy.axes]
        lay_out_copy(sch, copy, [*indices[:dim], *indices[dim + 1 :], indices[dim]])
    gemm = next(it for it in match_contraction(block) if it.broadcast is gemm.broadcast)
    return gemm.in_groups(dot.group, strides(gemm.broadcast, block))


def _work(planner: Planner, block: tir.BlockOp, gemm: Contraction) -> int:
    """An estimate in `work_of`'s units: 2 for a vector FMA, and 1/2 to read a panel's element."""
    panel_elements = volume(axis.extent for axis in (*gemm.batch, *gemm.columns, *gemm.depth))
    return domain_size(block) * 2 // planner.lanes(block) + panel_elements // 2


def _pack_panels(sch: Schedule, block: tir.BlockOp, tile: Tile) -> tir.BlockOp:
    """Copy the panel operand into the order of its use, and return the copying block.

    B[*batch, *depth, j]   ->   P[*batch, j // 16, *depth, j % 16]

    For a dot product, the last depth axis g, of 4 terms say, goes inside: `j % 16 * 4 + g`.
    """
    panel, rank = tile.contraction.panel, len(tile.contraction.batch)
    packing = copy_operand(sch, block, panel)
    indices = [symbol(axis.name) for axis in packing.axes]
    batch, column, depth = indices[:rank], indices[rank], indices[rank + 1 :]
    within = column % tile.columns * tile.group + (depth.pop() if tile.dot else 0)
    lay_out_copy(sch, packing, [*batch, column // tile.columns, *depth, within])
    return packing


def _attach_packing(planner: Planner, packing: tir.BlockOp, loop: tir.ForOp | None) -> None:
    """Pack each panel just before its use if there is a loop for that, and all at once if not."""
    if loop is not None:
        planner.sch.compute_at(packing, loop)
    *outer, columns = own_loops(packing)
    planner.sch.vectorize(columns)
    if loop is None:
        parallelize(planner, packing, outer, work_of(packing))


def _accumulate_in_registers(
    planner: Planner, block: tir.BlockOp, tile: Tile, nest: Nest, init_before: tir.ForOp
) -> tir.ForOp:
    """Make each step of the reduction an unrolled outer product. Returns the loop over lanes.

    for k, ii in 6, ji in 16:            for ii in 6: vectorized ji in 16: C[i, j] = 0
        C[i, j] += A[i, k] * P[k, ji]    for k: unrolled ii in 6: vectorized ji in 16:
                                             C[i, j] += A[i, k] * P[k, ji]

    A dot product is to replace that loop, so it is left serial, and one vector long.
    """
    sch, lanes = planner.sch, nest.columns
    sch.unroll(nest.rows)
    if tile.dot:
        vectors, lanes = sch.split(nest.columns, [None, tile.dot.lanes])
        sch.unroll(vectors)
        sch.vectorize(own_loops(sch.decompose_reduction(block, init_before))[-1])
    else:
        sch.vectorize(lanes)
        sch.decompose_reduction(block, init_before)
    if nest.depth:
        _tune_reduction(planner, block, nest.depth[-1])
    return lanes


def _tune_reduction(planner: Planner, block: tir.BlockOp, loop: tir.ForOp) -> None:
    """Knobs for the tuner alone: by default the loop stays as it is."""
    sch = planner.sch
    if (copies := planner.choose(block, "unroll", [1, 2, 4])) > 1:
        sch.annotate(loop, "unroll", copies)
    if distance := planner.choose(block, "prefetch", [0, 8, 32]):
        sch.annotate(loop, "prefetch", distance)
