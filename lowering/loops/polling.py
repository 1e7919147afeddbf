"""Choosing the loops in which a long call looks for Ctrl-C.

A poll is a load and a branch. It stays out of innermost loops, which it would keep from being
vectorized, and out of those that end soon anyway.
"""

from __future__ import annotations

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation

from .editing import integer_constant

POLL = "tenloom.poll"
"""On a loop, and then on its back edge."""

# Work is counted in ops, of which a core runs a few thousand million a second. All are estimates.
# A loop with less work than this ends within milliseconds.
_SHORT_LOOP = 1 << 24
# The least work in an iteration that polls: enough to hide the poll in an outermost loop, and about
# a millisecond in an inner one, which the loops around it cover otherwise.
_OUTERMOST_ITERATION = 1 << 10
_INNER_ITERATION = 1 << 22
_UNKNOWN_TRIPS = 1 << 10


def mark_polls(function: func.FuncOp) -> None:
    earlier: set[Block] = set()
    for block in function.body.blocks:
        earlier.add(block)
        for op in block.ops:
            _mark_loops(op, is_outermost=True)
            if not earlier.isdisjoint(op.successors):
                op.attributes[POLL] = UnitAttr()


def _mark_loops(op: Operation, is_outermost: bool) -> int:
    """Mark those in `op`, and estimate its work."""
    if not op.regions:
        return _INNER_ITERATION if isinstance(op, func.CallOp) else 1
    is_loop = op.name in ("scf.for", "scf.parallel", "scf.while")
    inside = (it for region in op.regions for block in region.blocks for it in block.ops)
    work = sum(_mark_loops(it, is_outermost and not is_loop) for it in inside)
    if not is_loop:
        return work
    trips = _trips(op)
    is_heavy = work >= (_OUTERMOST_ITERATION if is_outermost else _INNER_ITERATION)
    if isinstance(op, scf.WhileOp) or (is_heavy and not _is_short(op, work)):
        op.attributes[POLL] = UnitAttr()
    return work * (_UNKNOWN_TRIPS if trips is None else trips)


def _is_short(loop: Operation, work: int) -> bool:
    trips = _trips(loop)
    is_fixed = all(_trips(op) is not None for op in loop.walk() if isinstance(op, scf.ForOp))
    return trips is not None and is_fixed and trips * work < _SHORT_LOOP


def _trips(loop: Operation) -> int | None:
    if not isinstance(loop, scf.ForOp):
        return None
    lower, upper, step = map(integer_constant, loop.operands[:3])
    if lower is None or upper is None or not step:
        return None
    return max((upper - lower) // step, 1)
