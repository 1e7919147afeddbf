"""The pieces into which a body without blocks can be cut."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from xdsl.dialects import arith
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ....dialects import tir
from ....dialects.symbolic import ExprLike
from ....dialects.tir import scope
from ....passes.tir.structure import all_symbols, claim_name

Statement = Sequence[Operation]
"""Ops in a row whose values no op outside them uses."""


def statements(body: Block, staying: Collection[Operation] = ()) -> list[Statement]:
    """The shortest statements of `body`. Constants, allocations and the `staying` are in none.

    Neither are the ops that a terminator takes its values from.
    """
    ops = list(body.ops)
    position = {op: at for at, op in enumerate(ops)}
    last = len(ops) - (2 if ops and ops[-1].has_trait(IsTerminator) else 1)
    found: list[Statement] = []
    run: list[Operation] = []
    end, named = 0, set[str]()
    for at, op in enumerate(ops[: last + 1]):
        is_free = isinstance(op, arith.ConstantOp | tir.AllocOp) or op in staying
        if not is_free or named & scope.used_symbols(op):
            run.append(op)
            users = (use.operation for result in op.results for use in result.uses)
            holders = (body.find_ancestor_op_in_block(user) for user in users)
            end = max(end, at, *(position[each] for each in holders if each is not None))
        if isinstance(op, tir.BindOp):
            end = max(end, last)
            named.add(op.variable.data)
        if run and at >= end:
            found.append(run)
            run = []
    return found


def walk(statement: Statement) -> list[Operation]:
    return [inner for op in statement for inner in scope.walk(op)]


def wrap(statement: Statement, var: str, extent: ExprLike, kind: tir.LoopKind) -> None:
    """Put a statement in a new loop."""
    loop = tir.ForOp(var, extent, kind=kind)
    loop.location = statement[-1].location
    Rewriter.insert_op(loop, InsertPoint.after(statement[-1]))
    for op in statement:
        op.detach()
        loop.body.add_op(op)


def run_once(statement: Statement, axis: tir.LoopKind) -> None:
    """Give a statement to the first block or thread along `axis`."""
    wrap(statement, claim_name("once", all_symbols(statement[0])), 1, axis)
