"""Replacing an `if` whose condition is a constant by the branch that it takes."""

from __future__ import annotations

from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay
from ..relay.sizes import symbols_bound_by
from .dce import erase_dead_ops
from .queries import constant_op


def take_known_branches(function: relay.GlobalFunctionOp) -> bool:
    """Inline each branch that is sure to be taken, and say whether there was one."""
    choices = [op for op in function.walk(region_first=True) if isinstance(op, relay.IfOp)]
    if not sum(map(_inline_if_known, choices)):
        return False
    erase_dead_ops(function.block)
    for op in list(function.walk()):
        if isinstance(op, dataflow.BlockOp) and op.parent is not None:
            _absorb_following_blocks(op)
    erase_dead_ops(function.block)
    return True


def _inline_if_known(op: relay.IfOp) -> bool:
    if (condition := constant_op(op.condition)) is None:
        return False
    index = 0 if condition.array else 1
    branch, value = op.regions[index].block, op.yielded[index]
    # The sizes that a branch names are its own, and must not leak into the code after it.
    if value.type != op.result.type or any(map(symbols_bound_by, branch.walk())):
        return False
    assert branch.last_op is not None
    Rewriter.erase_op(branch.last_op)
    Rewriter.inline_block(branch, InsertPoint.before(op))
    Rewriter.replace_op(op, [], [value])
    return True


def _absorb_following_blocks(first: dataflow.BlockOp) -> None:
    """Join the dataflow blocks that the `if` kept apart, so that their ops can fuse."""
    blocks: list[dataflow.BlockOp] = []
    op: Operation | None = first
    while isinstance(op, dataflow.BlockOp | relay.ConstantOp):
        blocks += [op] if isinstance(op, dataflow.BlockOp) else []
        op = op.next_op
    if len(blocks) < 2:
        return
    body, members = Block(), set(blocks)
    for block in blocks:
        for result, value in zip(block.results, block.output.values, strict=True):
            result.replace_uses_with_if(value, lambda use: use.operation.parent_op() in members)
    outputs = [value for block in blocks for value in block.output.values]
    for block in blocks:
        Rewriter.erase_op(block.output)
        Rewriter.inline_block(block.block, InsertPoint.at_end(body))
    body.add_op(dataflow.OutputOp(outputs))
    joined = dataflow.BlockOp(Region(body))
    Rewriter.insert_op(joined, InsertPoint.after(blocks[-1]))
    results = iter(joined.results)
    for block in blocks:
        Rewriter.replace_op(block, [], [next(results) for _ in block.results])
