"""The inner part of a product's schedule where tensor cores take its factors."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from ....dialects import tir
from ....passes.autoschedule.contraction import Contraction
from ....passes.micro_kernels import micro_kernels
from ....passes.micro_kernels.matrix_products import GROUP, GROUPS, SIDE, MatrixProduct
from ....passes.schedule import Schedule
from ....passes.schedule.stages import own_loops
from ....passes.target import Target
from .product_tiles import Tile


def matrix_instruction(target: Target, gemm: Contraction, sums: SSAValue) -> MatrixProduct | None:
    """The target's micro-kernel for the two factors, if they are just widened to float32."""
    loads = (gemm.broadcast, gemm.panel)
    casts = [load.result.get_user_of_unique_use() for load in loads]
    if tir.buffer_dtype(sums) != "float32" or not all(isinstance(it, arith.ExtFOp) for it in casts):
        return None
    dtypes = {tir.buffer_dtype(load.buffer) for load in loads}
    listed = (it for it in micro_kernels(target) if isinstance(it, MatrixProduct))
    return next((kernel for kernel in listed if dtypes == {kernel.dtype}), None)


def sum_on_tensor_cores(
    sch: Schedule, block: tir.BlockOp, epilogue: tir.BlockOp, tile: Tile, kernel: MatrixProduct
) -> None:
    """Give each warp a part of the tile, whose sums stay in the registers that `kernel` uses.

    for i in 128, j in 128, ko, k in 32:      for warp in 2 x 4 threadIdx.y:
        C[i, j] += A[i, k] * B[j, k]     ->       for ko: unrolled in 2, 4, 2: kernel on C[16 x 16]
    """
    *_, i, j, steps, k = own_loops(block)
    down, rows, i = sch.split(i, [tile.down, None, SIDE])
    across, columns, j = sch.split(j, [tile.across, None, SIDE])
    terms, k = sch.split(k, [None, SIDE])
    sch.reorder(down, across, steps, terms, rows, columns, i, j, k)
    sch.reverse_compute_at(epilogue, across, preserve_unit_loops=True)
    sch.bind(sch.fuse(down, across), "threadIdx.y")
    for stage in (sch.decompose_reduction(block, steps), epilogue):
        _follow_registers(sch, stage)
    sch.tensorize(i, kernel)
    for loop in (terms, rows, columns):
        sch.unroll(loop)


def _follow_registers(sch: Schedule, stage: tir.BlockOp) -> None:
    """Give each point of a stage to the thread that holds its sum."""
    *outer, i, j = own_loops(stage)
    rows, group = sch.split(i, [None, GROUPS])
    columns, member, run = sch.split(j, [None, GROUP, 2])
    sch.reorder(rows, columns, group, member, run)
    for loop in (*outer, rows, columns):
        sch.unroll(loop)
    sch.bind(sch.fuse(group, member), "threadIdx.x")
    sch.vectorize(run)
