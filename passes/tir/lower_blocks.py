"""Dissolving blocks into plain loops and conditions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import Expr, symbol
from ...dialects.text import error_at, inherit_location
from ...dialects.tir import scope
from .reduction import hoist_init, obstacle_to_hoisting, reduction_loops
from .structure import all_symbols, find_all, kernels, ranges_at


@dataclass(frozen=True)
class LowerBlocks(ModulePass):
    """Replace each block by its body, with `init` ahead of the reduction loops."""

    name = "tir-lower-blocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for func in kernels(op):
            for block in reversed(find_all(func, tir.BlockOp)):
                if block.init is not None:
                    _lower_init(block)
            for block in reversed(find_all(func, tir.BlockOp)):
                _dissolve(block)


def guarded(conditions: Iterable[Expr], body: Block) -> list[Operation]:
    """The ops that run a detached `body` where all of `conditions` are at least zero."""
    test = tir.TestOp(conditions)
    body.add_op(scf.YieldOp())
    return [test, scf.IfOp(test, [], Region(body), Region())]


def _lower_init(block: tir.BlockOp) -> None:
    loops = reduction_loops(block)
    obstacle = obstacle_to_hoisting(block, loops[0]) if loops else None
    if loops and obstacle is None:
        hoist_init(block, loops[0])
        return
    if loops and not _starts_at_zero(block, loops):
        raise error_at(
            block,
            f"the reduction in block '{block.label}' may be empty or start elsewhere than zero, "
            f"and its init cannot run ahead of loop '{loops[0].var}': {obstacle}",
            "initialise the result in a loop nest of its own",
        )
    for loop in loops:
        if loop.kind == "vectorized":
            loop.kind = "serial"
    first = [-symbol(axis.name) for axis in block.reduce_axes]
    ops = guarded(first, block.init_region.detach_block(0))
    inherit_location(block, *ops)
    Rewriter.insert_op(ops, InsertPoint.at_start(block.body))


def _starts_at_zero(block: tir.BlockOp, loops: list[tir.ForOp]) -> bool:
    """Whether a test for the origin of the reduce axes is a safe place for `init`."""
    outside, origin = ranges_at(loops[0]), {loop.var: 0 for loop in loops}
    return all(
        outside.proves(axis.extent - 1) and axis.binding.substitute(origin) == 0
        for axis in block.reduce_axes
    )


def _dissolve(block: tir.BlockOp) -> None:
    scope.substitute(block.body, {axis.name: axis.binding for axis in block.axes})
    if any(isinstance(op, tir.BindOp) for op in block.body.ops):
        # These symbols outlive the block now, so they must not hide those of its siblings.
        scope.avoid_capture(block.body, all_symbols(block))
    body = block.region.detach_block(0)
    if block.predicate:
        ops = guarded(block.predicate, body)
        inherit_location(block, *ops)
        Rewriter.insert_op(ops, InsertPoint.before(block))
    else:
        Rewriter.inline_block(body, InsertPoint.before(block))
    Rewriter.erase_op(block)
