"""The elementwise stage that finishes each tile of a sum while it is hot."""

from __future__ import annotations

from ....dialects import tir
from ....passes.autoschedule.access_pattern import estimate, first_stride
from ....passes.schedule.stages import own_loops
from ....passes.tir.structure import find_all
from .planner import Planner


def attach_epilogue(planner: Planner, epilogue: tir.BlockOp, loop: tir.ForOp, width: int) -> None:
    """Run the epilogue on each tile while it is hot. It stays rolled, to keep the code small.

    for io, jo: C[6 x 16] = ...       for io, jo: C[6 x 16] = ...
    for i, j: D[i, j] = f(C[i, j])                for ii in 6: vectorized ji in 16: D = f(C)

    It has a single loop. LLVM takes a nest of two to be hotter than the loop that sums the tile,
    and would spill the sums to keep the epilogue's constants in registers.
    """
    sch, lanes = planner.sch, planner.lanes(epilogue)
    sch.reverse_compute_at(epilogue, loop, preserve_unit_loops=True)
    *outer, columns = own_loops(epilogue)
    if outer and estimate(outer[-1].extent) >= lanes and _stores_along(epilogue, outer[-1]):
        # As for NCHW: gathering from the accumulators, which are near, beats scattering results.
        strips, vector = sch.split(outer[-1], [None, lanes])
        sch.reorder(strips, columns, vector)
        sch.fuse(strips, columns)
    elif width == 2 * lanes:
        vector = columns  # The usual tile: a row is one step.
    else:
        strips, vector = sch.split(columns, [None, min(lanes, width)])
        if width > lanes:
            sch.fuse(*outer[-1:], strips)
    sch.vectorize(vector)


def _stores_along(block: tir.BlockOp, loop: tir.ForOp) -> bool:
    return all(first_stride(store, block, loop) == 1 for store in find_all(block, tir.StoreOp))
