"""Fetching the next tiles of a loop while it computes on the present ones.

for k {double_buffer = 1}:          ahead = A[0]
    S = A[k]                 ->     for k:
    ... = S                             S[k % 2] = ahead
                                        if k + 1 < n: ahead = A[k + 1]
                                        ... = S[k % 2]

`ahead` is in registers, so no thread waits for a load until the next iteration. With two halves of
`S`, an iteration needs one barrier and not two.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects import tir
from ....dialects.symbolic import ZERO, Expr, as_expr, symbol
from ....dialects.text import inherit_location
from ....dialects.tir import scope
from ....passes.tir.access import users
from ....passes.tir.lower_blocks import guarded
from ....passes.tir.structure import find_all, loops_around
from ....passes.tir.threads import alloc_of, is_shared
from .launches import is_arithmetic, launches

DOUBLE_BUFFER = "double_buffer"
"""The annotation that asks for it."""


@dataclass(frozen=True)
class DoubleBuffer(ModulePass):
    """In each loop that is annotated `double_buffer`, fetch shared tiles one iteration ahead."""

    name = "tir-double-buffer"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in launches(op):
            for loop in find_all(launch, tir.ForOp):
                is_asked = loop.attributes.pop(DOUBLE_BUFFER, None) is not None
                if is_asked and (fetches := _fetches(loop)):
                    _fetch_ahead(loop, fetches)


def alternates(buffer: SSAValue, loop: tir.ForOp) -> bool:
    """Whether even and odd iterations of `loop` use different halves of `buffer`."""
    half = symbol(loop.var) % 2
    return all(op.indices and op.indices[0] is half for op in users(buffer))


def _fetches(loop: tir.ForOp) -> list[tir.ForOp]:
    """The nests that fill shared scratch of one iteration from what no iteration changes."""
    written = {op.buffer for op in find_all(loop, tir.StoreOp)}
    # A parameter that is written might overlap one that is read.
    if not all(isinstance(each.owner, tir.AllocOp) for each in written):
        return []
    if loop.kind != "serial" or loop.extent == 1 or find_all(loop, tir.BindOp):
        return []
    nests = (op for op in loop.body.ops if isinstance(op, tir.ForOp))
    return [nest for nest in nests if _is_fetch(nest, loop, written)]


def _is_fetch(nest: tir.ForOp, loop: tir.ForOp, written: set[SSAValue]) -> bool:
    stores = find_all(nest, tir.StoreOp)
    if len(stores) != 1 or stores[0].buffer.owner.parent is not loop.body or stores[0].dynamic:
        return False
    for op in scope.walk(nest):
        is_fixed = isinstance(op, tir.ForOp) and op.extent.constant is not None
        is_input = isinstance(op, tir.LoadOp) and op.buffer not in written and not op.dynamic
        is_plain = is_arithmetic(op) or isinstance(op, scf.IfOp | scf.YieldOp | tir.StoreOp)
        owners = (it.owner for it in op.operands if it is not stores[0].buffer)
        if not (is_fixed or is_input or is_plain) or any(it.parent is loop.body for it in owners):
            return False
    return is_shared(alloc_of(stores[0]))


def _fetch_ahead(loop: tir.ForOp, fetches: Sequence[tir.ForOp]) -> None:
    loads = [_split_off_loads(nest, loop) for nest in fetches]
    step = symbol(loop.var)
    Rewriter.insert_op(_at_iteration(loads, loop, ZERO), InsertPoint.before(loop))
    Rewriter.insert_op(_at_iteration(loads, loop, step + 1), InsertPoint.after(fetches[-1]))
    for nest in loads:
        nest.erase()
    for alloc in dict.fromkeys(alloc_of(find_all(nest, tir.StoreOp)[0]) for nest in fetches):
        for op in users(alloc.buffer):
            op.redirect(alloc.buffer, [step % 2, *op.indices])
        scope.reshape_buffer(alloc, [as_expr(2), *tir.shape_of(alloc.buffer)])


def _split_off_loads(nest: tir.ForOp, loop: tir.ForOp) -> tir.ForOp:
    """Make `nest` store from registers. Returns a detached nest that fills those."""
    loads, (store,) = nest.clone(), find_all(nest, tir.StoreOp)
    around = [each for each in loops_around(store) if nest.is_ancestor(each)]
    type_ = tir.buffer_type([each.extent for each in around], tir.buffer_dtype(store.buffer))
    ahead = tir.AllocOp(type_, "local", "ahead")
    Rewriter.insert_op(ahead, InsertPoint.before(loop))
    element = [symbol(each.var) for each in around]
    find_all(loads, tir.StoreOp)[0].redirect(ahead.buffer, element)
    value = tir.LoadOp(ahead.buffer, element)
    inherit_location(store, ahead, value)
    Rewriter.insert_op(value, InsertPoint.before(store))
    store.operands[0] = value.result
    # What computed the stored value is now dead.
    unused = value.prev_op
    while (op := unused) is not None:
        unused = op.prev_op
        if op.results and not any(each.first_use for each in op.results):
            Rewriter.erase_op(op)
    return loads


def _at_iteration(nests: Sequence[tir.ForOp], loop: tir.ForOp, number: Expr) -> list[Operation]:
    """Copies of `nests` for one iteration of `loop`, which run if it has that iteration."""
    body = Block([nest.clone() for nest in nests])
    scope.substitute(body, {loop.var: number})
    ops = guarded([loop.extent - number - 1], body)
    inherit_location(loop, *ops)
    return ops
