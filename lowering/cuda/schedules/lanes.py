"""How long a vector a thread can move. Only a contiguous and aligned one is a single instruction.

`aligned_lanes` asks of one access along one axis, before the loops are made, and sees through the
divisions of a gathered index. `vector_lanes` asks of a whole stage along loops that will be fused,
so that its vectors may cross from row to row.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ....dialects import tir
from ....dialects.symbolic import ONE, ZERO, Expr, symbol
from ....passes.autoschedule.access_pattern import buffer_itemsize, stride_along
from ....passes.schedule.region import flatten
from ....passes.schedule.stages import domain_ranges
from ....passes.tir.structure import find_all, ranges_at
from ..threads.memory import ALIGNMENT

# A longer vector of bytes would need many registers once its lanes are unpacked.
_MAX_LANES = 8


def aligned_lanes(access: tir.AccessOp, block: tir.BlockOp, axis: tir.Axis) -> int:
    """The longest vector along `axis` that is always contiguous and aligned."""
    offset = flatten(access.symbolic.data, tir.shape_of(access.buffer))
    lanes, lane = ALIGNMENT // buffer_itemsize(access.buffer), symbol("__lane")
    while lanes > 1:
        ranges = domain_ranges(block).with_extents({"__lane": lanes})
        start = ranges.simplify(offset.substitute({axis.name: symbol(axis.name) * lanes + lane}))
        if "__lane" not in (start - lane).symbols and (start - lane) % lanes == 0:
            break
        lanes //= 2
    return lanes


def vector_lanes(block: tir.BlockOp, loops: Sequence[tir.ForOp]) -> int:
    """How many iterations of `loops`, once fused, a thread can take as aligned vectors."""
    touched = find_all(block.body, tir.AccessOp)
    loops = [loop for loop in loops if loop.extent != 1]
    if not loops or any(op.dynamic for op in touched):
        return 1
    moving = [op for op in touched if stride_along(op, block, loops[-1]) != 0]
    if not moving or any(stride_along(op, block, loops[-1]) != 1 for op in moving):
        return 1
    lanes = min(ALIGNMENT // max(buffer_itemsize(op.buffer) for op in moving), _MAX_LANES)
    # Where each access runs straight through the loops, a vector may cross from row to row.
    is_flat = all(_is_contiguous(op, block, loops) for op in touched)
    run = loops if is_flat else loops[-1:]
    origin = {loop.var: 0 for loop in run}
    steps = [_position(op, block).substitute(origin) for op in moving]
    if not is_flat:
        steps.append(loops[-1].extent)
    for test in find_all(block.body, tir.TestOp):
        steps += [_edge(each, block, run) for each in test.conditions.data]
    return math.gcd(lanes, *(coefficient for step in steps for _, coefficient in step.terms))


def _in_loops(expr: Expr, block: tir.BlockOp) -> Expr:
    return ranges_at(block).simplify(expr.substitute({it.name: it.binding for it in block.axes}))


def _position(access: tir.AccessOp, block: tir.BlockOp) -> Expr:
    return _in_loops(flatten(access.symbolic.data, tir.shape_of(access.buffer)), block)


def _edge(condition: Expr, block: tir.BlockOp, run: Sequence[tir.ForOp]) -> Expr:
    """Where along `run` a condition changes. A vector must not lie across that place."""
    condition = _in_loops(condition, block)
    if condition.symbols.isdisjoint(loop.var for loop in run):
        return ZERO
    step = condition.coefficient(run[-1].var)
    if len(run) > 1 or step not in (1, -1):
        return ONE
    return condition.substitute({run[-1].var: 0}) + (1 if step == -1 else 0)


def _is_contiguous(access: tir.AccessOp, block: tir.BlockOp, loops: Sequence[tir.ForOp]) -> bool:
    """Whether `loops` step through the buffer as one loop would, or do not move at all."""
    expected = stride_along(access, block, loops[-1])
    for loop in reversed(loops):
        if expected is None or stride_along(access, block, loop) is not expected:
            return False
        expected *= loop.extent
    return True
