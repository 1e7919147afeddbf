"""How a block moves through memory, and how much work it does."""

from __future__ import annotations

import math
from collections.abc import Iterable

from xdsl.dialects import arith

from ...dialects import tir
from ...dialects.dtypes import itemsize
from ...dialects.symbolic import ZERO, Expr, Ranges
from ..schedule.stages import domain_ranges
from ..tir.access import buffers_written
from ..tir.structure import find_all, loops_around, ranges_at

_TYPICAL_SIZE = 128
"""What an unknown size is taken to be when weighing one schedule against another."""
_FEW_VALUES = 8
_SLOW_ARITHMETIC = (arith.DivfOp, arith.DivSIOp, arith.DivUIOp, arith.FloorDivSIOp, arith.RemSIOp)


def estimate(extent: Expr) -> int:
    """An extent that is empty at the typical size, as `n // 320` or `n - m`, is typical itself."""
    if (typical := extent.evaluate(dict.fromkeys(extent.symbols, _TYPICAL_SIZE))) > 0:
        return typical
    return int(min(max(Ranges(sizes=True).interval(extent)[1], 0), _TYPICAL_SIZE))


def volume(extents: Iterable[Expr]) -> int:
    return math.prod(map(estimate, extents))


def offset_of(access: tir.AccessOp, block: tir.BlockOp) -> Expr:
    """The element's position in its buffer, leaving out indices that depend on data."""
    offset = ZERO
    for index, extent in zip(access.symbolic.data, tir.shape_of(access.buffer), strict=True):
        offset = offset * extent + index
    return domain_ranges(block).simplify(offset) if any(a.args for a in offset.atoms()) else offset


def strides(access: tir.AccessOp, block: tir.BlockOp) -> dict[str, Expr | None]:
    """How far each axis moves an access: zero if not at all, and None if unevenly."""
    offset = offset_of(access, block)
    return {axis.name: offset.coefficient(axis.name) for axis in block.axes}


def stride_along(access: tir.AccessOp, block: tir.BlockOp, loop: tir.ForOp) -> Expr | None:
    """How far one iteration of `loop` moves an access, or None if that varies."""
    offset = offset_of(access, block).substitute({axis.name: axis.binding for axis in block.axes})
    if (step := offset.coefficient(loop.var)) is not None:
        return step
    return ranges_at(block).simplify(offset).coefficient(loop.var)


def first_step(access: tir.AccessOp, block: tir.BlockOp, loop: tir.ForOp) -> Expr:
    """How far the first iteration of `loop` moves an access, with the other loops at zero."""
    offset = offset_of(access, block).substitute({axis.name: axis.binding for axis in block.axes})
    origin = {each.var: 0 for each in loops_around(block)}
    return offset.substitute(origin | {loop.var: 1}) - offset.substitute(origin)


def input_loads(block: tir.BlockOp) -> list[tir.LoadOp]:
    written = buffers_written(block)
    return [load for load in find_all(block.body, tir.LoadOp) if load.buffer not in written]


def largest_load(block: tir.BlockOp) -> tir.LoadOp | None:
    return max(input_loads(block), key=lambda load: volume(tir.shape_of(load.buffer)), default=None)


def widest_dtype(block: tir.BlockOp) -> str:
    """The dtype that sets the number of lanes. An index that a whole row shares does not."""
    last = {axis.name for axis in block.reduce_axes or block.axes[-1:]}
    moving = (
        op
        for op in find_all(block, tir.AccessOp)
        if any(i.symbols & last for i in op.symbolic.data)
    )
    dtypes = (tir.buffer_dtype(op.buffer) for op in moving)
    return max(dtypes, key=itemsize, default="float32")


def cost_per_point(block: tir.BlockOp) -> int:
    """Roughly how many simple instructions one point takes."""
    return sum(
        20 if op.dialect_name() == "math" else 8 if isinstance(op, _SLOW_ARITHMETIC) else 1
        for op in block.body.walk()
        if not isinstance(op, arith.ConstantOp)
    )


def work(block: tir.BlockOp) -> int:
    return volume(axis.extent for axis in block.axes) * cost_per_point(block)


def is_copy(block: tir.BlockOp) -> bool:
    """Whether the block only moves elements."""
    return [type(op) for op in block.body.ops] == [tir.LoadOp, tir.StoreOp]


def reduces_along_memory(block: tir.BlockOp) -> bool:
    """Whether the main input's neighbouring elements go into the same total."""
    if (load := largest_load(block)) is None:
        return False
    steps = strides(load, block)
    along = [axis for axis in block.axes if axis.extent != 1 and steps[axis.name] == 1]
    return bool(along) and all(
        axis.kind == "reduce" and estimate(axis.extent) > 3 for axis in along
    )


def choosing_axes(block: tir.BlockOp) -> set[str]:
    """The axes whose few values each select a different formula, as the rows of a transform do."""
    ranges, names = domain_ranges(block), set[str]()
    for select in block.body.ops:
        test = select.operands[0].owner if select.name == "arith.select" else None
        for condition in test.conditions.data if isinstance(test, tir.TestOp) else ():
            low, high = ranges.interval(condition)
            if len(condition.symbols) == 1 and high - low < _FEW_VALUES:
                names |= condition.symbols
    return names
