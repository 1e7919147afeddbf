"""The default schedule for a product that is summed a block at a time, as quantised weights need.

    for i, b, j, k: D[i, b, j] += A[i, b * 32 + k] * level(W, j, b * 32 + k)
    for i, j, b:    C[i, j] += D[i, b, j] * S[j // 16, b, j % 16]

The operand W is in panels already, so nothing is packed, and one kernel serves any number of rows.
"""

from __future__ import annotations

from contextlib import suppress

from xdsl.dialects import arith

from ....dialects import tir
from ....dialects.dtypes import is_integer
from ....dialects.relay.operators.packed import PANEL
from ....passes.autoschedule.access_pattern import domain_size
from ....passes.autoschedule.block_sums import UNROLLED_TERMS
from ....passes.autoschedule.epilogue import align_epilogue, split_off_epilogue
from ....passes.micro_kernels import micro_kernels
from ....passes.micro_kernels.block_products import BlockProduct
from ....passes.schedule import Schedule, ScheduleError
from ....passes.schedule.stages import own_loops
from ....passes.tir.access import buffers_written
from ....passes.tir.structure import find_all
from ...loops.editing import integer_constant
from .epilogue import attach_epilogue
from .planner import Planner
from .threads import parallelize

# The rows of a tile without a micro-kernel. With 256-bit vectors they keep eight sums in flight.
_ROWS = 4
# For judging whether threads pay. It is low for many rows, but one row waits for memory.
_PRODUCTS_PER_INSTRUCTION = 4


def schedule_block_sums(planner: Planner, sums: tir.BlockOp, dots: tir.BlockOp) -> None:
    """Sum a tile of results in registers. The rows that fill no tile go one at a time.

    parallel jo:
        for io in m // 4:  C[4 x 16] = 0
                           for b: D[4 x 16] = micro-kernel;  C[4 x 16] += D * S
                           epilogue
        for i in m % 4:    the same, on 1 x 16
    """
    sch, rows, work = planner.sch, sums.axes[0].extent, domain_size(dots)
    kernels = _kernels(planner, dots)
    if kernels:
        instruction = planner.choose(sums, "instruction", [it.instruction for it in kernels])
        kernels = [it for it in kernels if it.instruction == instruction]
    tile = kernels[0].rows if kernels else _ROWS
    is_short = rows.constant is not None and rows.constant < tile
    tile = planner.choose(sums, "rows", [1 if is_short else tile, 1])
    epilogue = split_off_epilogue(sch, sums)
    align_epilogue(sch, epilogue, sums)
    i, j, _ = own_loops(sums)
    row_tiles, within = sch.split(i, [None, tile])
    panels, columns = sch.split(j, [None, PANEL])
    sch.reorder(panels, row_tiles, within, columns)
    sch.compute_at(dots, row_tiles)
    attach_epilogue(planner, epilogue, row_tiles, PANEL)
    if rows % tile == 0:
        _fill_tiles(planner, row_tiles, tile, kernels)
    else:
        whole, rest = sch.loop_partition(row_tiles, [rows // tile, None])
        _fill_tiles(planner, whole, tile, kernels)
        _fill_tiles(planner, rest, 1, kernels)
    parallelize(planner, sums, [panels], work // _PRODUCTS_PER_INSTRUCTION)


def _kernels(planner: Planner, dots: tir.BlockOp) -> list[BlockProduct]:
    """The target's micro-kernels for levels as wide as those that the block masks out."""
    if not is_integer(tir.buffer_dtype(*buffers_written(dots))):
        return []
    widths = [(integer_constant(op.rhs) or 0).bit_length() for op in find_all(dots, arith.AndIOp)]
    listed = micro_kernels(planner.target)
    return [it for it in listed if isinstance(it, BlockProduct) and [it.bits] == widths]


def _fill_tiles(planner: Planner, tiles: tir.ForOp, rows: int, kernels: list[BlockProduct]) -> None:
    """Order the two sums under `tiles`, so that they work on `rows` rows at once.

    for i, j, b, k: D[i, b, j] += ...       for strip of columns: C = 0
    for i, j, b: C[i, j] += D * S               for b: D = 0;  D += micro-kernel
                                                       unrolled i: vectorized j: C += D * S
    """
    sch = planner.sch
    dots, sums, _ = find_all(tiles, tir.BlockOp)
    kernel = next((it for it in kernels if it.rows == rows), None)
    i, j, blocks = own_loops(sums)
    strips, j = sch.split(j, [None, kernel.columns if kernel else PANEL])
    order = (i, strips, blocks, j) if rows == 1 else (strips, blocks, i, j)
    sch.reorder(*order)
    sch.compute_at(dots, blocks)
    for block in (sch.decompose_reduction(sums, blocks), sums):
        _unroll_tile(sch, block)
    *tile, k = own_loops(dots)
    _unroll_tile(sch, sch.decompose_reduction(dots, tile[0]))
    if kernel is not None:
        with suppress(ScheduleError):
            sch.tensorize(sch.blockize(tile[0]), kernel)
            return
    words, terms = sch.split(k, [None, UNROLLED_TERMS])
    sch.reorder(words, terms, *tile)
    for loop in (terms, *tile[:-1]):
        sch.unroll(loop)
    sch.vectorize(tile[-1])


def _unroll_tile(sch: Schedule, block: tir.BlockOp) -> None:
    """Unroll the rows and vectorize the columns, so that the tile can stay in registers."""
    *outer, columns = own_loops(block)
    for loop in outer:
        sch.unroll(loop)
    sch.vectorize(columns)
