"""Making the threads of a block wait for each other wherever one uses what another touched.

for k:                                  for k:
    for t threadIdx.x: S[t] = A[k, t]       for t threadIdx.x: S[t] = A[k, t]
    for t threadIdx.x: ... S[31 - t]        gpu.barrier
                                            for t threadIdx.x: ... S[31 - t]
                                            gpu.barrier
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects import tir
from ....dialects.text import error_at, inherit_location
from ....dialects.tir import scope
from ....dialects.upstream import gpu
from ....passes.tir.access import Access, accesses
from ....passes.tir.dependence import have_one_owner
from ....passes.tir.structure import ancestors, bodies, find_all, ranges_at
from ....passes.tir.threads import loops_on, varying_in
from .double_buffers import alternates
from .launches import block_size, launches, thread_loops
from .reductions import ALL_REDUCE
from .statements import Statement, run_once, statements, walk
from .warps import is_joint


@dataclass(frozen=True)
class InsertBarriers(ModulePass):
    """Give each store one thread, and put a `gpu.barrier` between threads that share an element.

    Every thread runs what no loop on an axis holds, so a store there goes to the first thread.
    """

    name = "tir-insert-barriers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in launches(op):
            axes: list[tir.LoopKind] = [it for it, size in block_size(launch).items() if size > 1]
            for axis in axes:
                _assign_stores(launch.body, axis, launch)
            _Barriers(launch, axes).visit(launch.body)
            for inner in scope.walk(launch):
                is_barrier = isinstance(inner, gpu.BarrierOp)
                if is_barrier or ALL_REDUCE in inner.attributes or is_joint(inner):
                    _require_every_thread(inner, launch)


def _is_local(buffer: SSAValue, launch: tir.ForOp) -> bool:
    alloc = buffer.owner
    is_marked = isinstance(alloc, tir.AllocOp) and alloc.scope.data == "local"
    return is_marked and launch.is_ancestor(alloc)


def _is_unassigned(op: Operation, axis: str, launch: tir.ForOp) -> bool:
    """Whether `op` is a store that every thread along `axis` would make to the same memory."""
    if not isinstance(op, tir.StoreOp) or _is_local(op.buffer, launch):
        return False
    if (loop := thread_loops(op).get(axis)) is None:
        return True
    return loop.extent != 1 and not any(loop.var in each.symbols for each in op.symbolic.data)


def _assign_stores(body: Block, axis: tir.LoopKind, launch: tir.ForOp) -> None:
    """Give the first thread each unassigned store, with as much around it as no other needs."""
    for statement in statements(body):
        if _suits_one_thread(statement, axis, launch):
            run_once(statement, axis)
    for op in list(body.ops):
        if _is_unassigned(op, axis, launch):
            run_once([op], axis)
        for inner in bodies(op):
            _assign_stores(inner, axis, launch)


def _suits_one_thread(statement: Statement, axis: str, launch: tir.ForOp) -> bool:
    ops = walk(statement)
    own = {op.buffer for op in ops if isinstance(op, tir.AllocOp) and _is_local(op.buffer, launch)}
    stores = [op for op in ops if isinstance(op, tir.StoreOp) and op.buffer not in own]
    if not stores or not all(_is_unassigned(op, axis, launch) for op in stores):
        return False
    # Threads along another axis may have to meet, and a local buffer may have its parts in others.
    waits = any(isinstance(op, gpu.BarrierOp) for op in ops)
    return not waits and not loops_on(tir.THREAD_AXES, ops)


class _Exposed(NamedTuple):
    """The accesses of some code before its first barrier, and those after its last."""

    head: list[Access]
    tail: list[Access]
    waits: bool
    """Whether every way through it has a barrier."""


class _Barriers:
    def __init__(self, launch: tir.ForOp, axes: Sequence[str]) -> None:
        self.axes = axes
        written = {op.buffer for op in find_all(launch, tir.StoreOp)}
        self.touched: dict[Operation, Access] = {
            access.op: access
            for access in accesses(launch, ranges_at(launch))
            if access.buffer in written and not _is_local(access.buffer, launch)
        }

    def visit(self, body: Block) -> _Exposed:
        head: list[Access] = []
        pending: list[Access] = []
        waits = False
        for op in list(body.ops):
            inner = self._visit_op(op)
            if self._conflict(pending, inner.head, body):
                _insert_barrier(op, InsertPoint.before(op))
                pending, waits = [], True
            if not waits:
                head += inner.head
            pending = inner.tail if inner.waits else pending + inner.tail
            waits |= inner.waits
        return _Exposed(head, pending, waits)

    def _visit_op(self, op: Operation) -> _Exposed:
        if op in self.touched:
            return _Exposed([self.touched[op]], [self.touched[op]], False)
        parts = [self.visit(body) for body in bodies(op)]
        head = [access for part in parts for access in part.head]
        tail = [access for part in parts for access in part.tail]
        if isinstance(op, tir.ForOp) and op.kind in tir.GPU_AXES:
            return parts[0]
        is_loop = isinstance(op, scf.WhileOp) or (isinstance(op, tir.ForOp) and op.extent != 1)
        carried = tail
        if isinstance(op, tir.ForOp) and parts[0].waits:
            # The next iteration has the other half, and a barrier lies before the one after that.
            carried = [each for each in tail if not alternates(each.buffer, op)]
        if is_loop and self._conflict(carried, head, op.regions[0].block):
            for body in bodies(op):
                is_terminated = isinstance(op, scf.WhileOp) and body.last_op is not None
                end = InsertPoint(body, body.last_op if is_terminated else None)
                _insert_barrier(op, end)
            tail, parts = [], [part._replace(waits=True) for part in parts]
        runs = isinstance(op, tir.ForOp) and (op.extent.constant or 0) > 0
        return _Exposed(head, tail, isinstance(op, gpu.BarrierOp) or (runs and parts[0].waits))

    def _conflict(self, earlier: Sequence[Access], later: Sequence[Access], body: Block) -> bool:
        """Whether two threads may touch one element, one to write it, in a run of `body`."""
        return any(
            not _is_one_thread(first, second, axis, body)
            for first in earlier
            for second in later
            if first.buffer is second.buffer and (first.is_write or second.is_write)
            for axis in self.axes
        )


def _is_one_thread(first: Access, second: Access, axis: str, body: Block) -> bool:
    """Whether two accesses reach one element only from the same place along `axis`."""
    one, other = (thread_loops(access.op).get(axis) for access in (first, second))
    if one is None or other is None:
        return False
    # The iterations of one run of a bound loop are known to be independent.
    if one is other and one.is_ancestor(body):
        return True
    return have_one_owner([(first, one.var), (second, other.var)])


def _insert_barrier(source: Operation, place: InsertPoint) -> None:
    barrier = gpu.BarrierOp()
    inherit_location(source, barrier)
    Rewriter.insert_op(barrier, place)


def _require_every_thread(op: Operation, launch: tir.ForOp) -> None:
    """Threads wait at a barrier or a shuffle for all the others, so all must get there."""
    sizes = block_size(launch)
    for loop in loops_on(tir.THREAD_AXES, ancestors(op)):
        if sizes[loop.kind] == 1 and loop.extent == 1:
            continue
        if loop.extent != sizes[loop.kind]:
            why = (
                f"loop '{loop.var}' uses {loop.extent} of the {sizes[loop.kind]} along {loop.kind}"
            )
        elif not varying_in(loop).isdisjoint(ancestors(op)):
            why = f"a condition or a loop around it depends on '{loop.var}'"
        else:
            continue
        raise error_at(
            op,
            f"the threads of a block must meet here, but not all of them may get here: {why}",
            "move the condition inside the loops that share data",
        )
