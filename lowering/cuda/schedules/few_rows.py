"""The default schedules for products that read each weight once, and so wait for memory."""

from __future__ import annotations

from ....dialects import tir
from ....dialects.relay.operators.packed import PANEL
from ....dialects.symbolic import symbol
from ....passes.autoschedule.access_pattern import estimate, is_inner_reduction
from ....passes.autoschedule.block_sums import block_dots
from ....passes.autoschedule.contraction import fused_extent, match_contraction
from ....passes.autoschedule.epilogue import align_epilogue, split_off_epilogue
from ....passes.autoschedule.planner import Planner
from ....passes.autoschedule.stages import copy_operand, lay_out_copy
from ....passes.autoschedule.weight_packing import packed_constant
from ....passes.schedule import Schedule
from ....passes.schedule.stages import inputs_of, own_loops
from ....passes.target.gpu import Gpu
from .threads import take_turns

# A vector of words. Two threads' vectors make a sector, so half a warp is left for the depth.
_LANES, _DEPTH_THREADS = 4, 16
# The rows that share each unpacked weight. More would not leave their sums in registers.
_MAX_ROWS = 4


def lay_weights_along_depth(planner: Planner, block: tir.BlockOp) -> None:
    """Transpose a constant when compiling, so that `schedule_rows` gives each column a warp.

    for j, k: C[j] += A[k] * B[k, j]   ->   for j, k: C[j] += A[k] * P[j, k]
    """
    for gemm in match_contraction(block):
        is_wide = all(
            estimate(fused_extent(it)) >= Gpu.warp_size for it in (gemm.columns, gemm.depth)
        )
        if gemm.panel.buffer in planner.constants and is_wide and not is_inner_reduction(block):
            copy = copy_operand(planner.sch, block, gemm.panel)
            if not packed_constant(copy, planner.constants):
                planner.sch.compute_inline(copy)
            return


def schedule_block_sums(planner: Planner, sums: tir.BlockOp) -> None:
    """Give each block a panel of quantised weights, and its threads turns along the depth.

    for i, b, j, k: D[i, b, j] += A[i, b, k] * W[j, b, k]     for io, jo blockIdx.x:
    for i, j, b: C[i, j] += D[i, b, j] * S[j, b]                for 4 columns threadIdx.y: for bo:
                                                                    SA[16 x 32] = A, together
                                                                    for b in 16 threadIdx.x:
                                                                        for k: D[4] += SA * W
                                                                        C[4] += D * S
    """
    sch = planner.sch
    if (dots := block_dots(sch, sums)) is None:
        return
    height = min(sums.axes[0].extent.constant or _MAX_ROWS, _MAX_ROWS)
    fetch = _share_activations(sch, dots)
    epilogue = split_off_epilogue(sch, sums)
    align_epilogue(sch, epilogue, sums)
    i, j, blocks = own_loops(sums)
    row_tiles, i = sch.split(i, [None, height])
    panels, y, j = sch.split(j, [None, PANEL // _LANES, _LANES])
    steps, x = sch.split(blocks, [None, _DEPTH_THREADS])
    sch.reorder(panels, row_tiles, y, steps, x, i, j)
    sch.reverse_compute_at(epilogue, y, preserve_unit_loops=True)
    sch.compute_at(dots, x)
    *tile, k = own_loops(dots)
    init = sch.decompose_reduction(dots, tile[0])
    sch.reorder(*tile[:-1], k, tile[-1])
    for stage in (init, dots, sums, epilogue):
        *outer, lanes = own_loops(stage)
        for loop in outer:
            sch.unroll(loop)
        sch.vectorize(lanes)
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
    sch.compute_at(fetch, steps)
    vectors, lanes = sch.split(sch.fuse(*own_loops(fetch)[-2:]), [None, _LANES])
    take_turns(sch, vectors, int(y.extent), _DEPTH_THREADS)
    sch.vectorize(lanes)
    sch.bind(sch.fuse(panels, row_tiles), "blockIdx.x")


def _share_activations(sch: Schedule, dots: tir.BlockOp) -> tir.BlockOp:
    """Read them from shared memory, with a padded row for each thread's block of terms."""
    position = next(at for at, it in enumerate(inputs_of(dots)) if len(tir.shape_of(it)) == 2)
    fetch, span = sch.cache_read(dots, position, "shared"), dots.axes[-1].extent
    row, term = (symbol(axis.name) for axis in fetch.axes)
    lay_out_copy(sch, fetch, [row, term // span, term % span])
    sch.storage_align(fetch, 0, axis=-2, factor=2 * _LANES, offset=_LANES)
    return fetch
