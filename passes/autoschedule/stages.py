"""The stages of a kernel that a recipe may take, or add."""

from __future__ import annotations

from collections.abc import Sequence

from ...dialects import tir
from ...dialects.symbolic import Expr, symbol
from ..schedule import IndexMap, Schedule
from ..schedule.region import has_trivial_bindings
from ..schedule.stages import inputs_of, own_loops
from ..tir.structure import find_all
from .access_pattern import domain_size


def unscheduled_stages(sch: Schedule) -> list[tir.BlockOp]:
    return [block for block in sch.get_blocks() if is_unscheduled(block, sch.func)]


def is_unscheduled(block: tir.BlockOp, func: tir.FuncOp) -> bool:
    """Whether a block is not empty, and is at the kernel's top in a serial loop for each axis."""
    loops = own_loops(block)
    is_at_top = bool(loops) and loops[0].parent is func.body
    is_serial = all(loop.kind == "serial" for loop in loops)
    return is_at_top and is_serial and has_trivial_bindings(block, loops) and domain_size(block) > 0


def in_storage_order(block: tir.BlockOp) -> IndexMap:
    """The index map that lists a block's axes as its output does, and then the reduce axes."""
    written = [index.name for index in find_all(block, tir.StoreOp)[0].symbolic.data]
    names = [axis.name for axis in block.axes]
    names.sort(key=lambda name: written.index(name) if name in written else len(written))
    return IndexMap.over(block.axes, [symbol(name) for name in names])


def copy_operand(sch: Schedule, block: tir.BlockOp, load: tir.LoadOp) -> tir.BlockOp:
    """Stage one load through scratch that has the block's axes, and return the copying block."""
    same = [op for op in find_all(block, tir.LoadOp) if op.buffer is load.buffer]
    return sch.reindex(block, ("read", inputs_of(block).index(load.buffer)), same.index(load))


def lay_out_copy(sch: Schedule, copy: tir.BlockOp, indices: Sequence[Expr]) -> None:
    """Make a copying block store at `indices`, which are over its axes, and loop in that order.

    for i, j: P[i, j] = B[i, j]   ->   for j, i: P[j, i] = B[i, j]
    """
    layout = IndexMap.over(copy.axes, indices)
    sch.transform_layout(copy, ("write", 0), layout)
    sch.transform_block_layout(copy, layout)
