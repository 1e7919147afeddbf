"""Rewriting a launch as what one of its threads runs.

for b blockIdx.x:                        for b blockIdx.x: for tx in 32 threadIdx.x:
    for i in 32 threadIdx.x: S[i] = ...      S[tx] = ...
    gpu.barrier                      ->      gpu.barrier
    for j in 8 threadIdx.x: ... S[j]         if tx < 8: ... S[tx]

The result no longer means what its loops would do serially, so `tir-to-gpu` lowers it at once.
"""

from __future__ import annotations

from functools import partial

from xdsl.builder import Builder
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import i32
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects import tir
from ....dialects.symbolic import ZERO, Expr, symbol
from ....dialects.text import inherit_location
from ....dialects.tir import scope
from ....dialects.tir.accumulation import accumulation, identity
from ....dialects.upstream import gpu
from ....passes.target.gpu import Gpu
from ....passes.tir.access import users
from ....passes.tir.compact_buffers import compact
from ....passes.tir.lower_blocks import guarded
from ....passes.tir.simplify import simplify_body
from ....passes.tir.structure import all_symbols, ancestors, claim_name, find_all, ranges_in
from ....passes.tir.threads import is_shared, loops_on
from ..threads.launches import block_size, thread_loops
from ..threads.reductions import ALL_REDUCE, combined


def rewrite_for_one_thread(launch: tir.ForOp) -> None:
    sizes, taken = block_size(launch), all_symbols(launch)
    divided = [alloc for alloc in find_all(launch, tir.AllocOp) if _is_divided(alloc)]
    loops = loops_on(tir.THREAD_AXES, scope.walk(launch))
    ids: dict[str, Expr] = dict.fromkeys(sizes, ZERO)
    for axis, size in sizes.items():
        if size > 1:
            var, body = claim_name(f"t{axis[-1]}", taken), launch.region.detach_block(0)
            launch.region.add_block(Block([tir.ForOp(var, size, Region(body), axis)]))
            ids[axis] = symbol(var)
    row = ids["threadIdx.z"] * sizes["threadIdx.y"] + ids["threadIdx.y"]
    rows = sizes["threadIdx.y"] * sizes["threadIdx.z"]
    for loop in reversed(loops):
        if ALL_REDUCE in loop.attributes:
            _AllReduce(loop).across(ids[loop.kind], sizes[loop.kind], row, rows)
        _dissolve(loop, ids[loop.kind], sizes[loop.kind])
    for alloc in divided:
        compact(alloc, may_grow=True)
    simplify_body(launch.body, ranges_in(launch), {})
    for loop in find_all(launch, tir.ForOp):
        if loop.kind == "vectorized":
            for test in find_all(loop, tir.TestOp):
                scope.map_expressions(test, partial(_for_whole_vector, loop))


def _for_whole_vector(loop: tir.ForOp, condition: Expr) -> Expr:
    """The condition without the lane, if all lanes agree on it. A GPU has no masked vectors."""
    step = condition.coefficient(loop.var)
    if step not in (1, -1):
        return condition
    worst = condition.substitute({loop.var: 0 if step == 1 else loop.extent - 1})
    return worst if worst % loop.extent == 0 else condition


def _is_divided(alloc: tir.AllocOp) -> bool:
    """Whether each thread holds a part of a local buffer, and so needs less than all of it."""
    if any(isinstance(use.operation, tir.InstructionOp) for use in alloc.buffer.uses):
        return False
    return not is_shared(alloc) and any(thread_loops(op, alloc) for op in users(alloc.buffer))


def _dissolve(loop: tir.ForOp, thread: Expr, size: int) -> None:
    scope.substitute(loop.body, {loop.var: thread})
    if any(isinstance(op, tir.BindOp) for op in loop.body.ops):
        scope.avoid_capture(loop.body, all_symbols(loop))
    body = loop.region.detach_block(0)
    if loop.extent != size and ALL_REDUCE not in loop.attributes:
        body = Block(guarded([loop.extent - thread - 1], body))
        inherit_location(loop, *body.ops)
    Rewriter.inline_block(body, InsertPoint.before(loop))
    Rewriter.erase_op(loop)


class _AllReduce:
    """Turns the term of `total += term` into that of all the threads along x."""

    def __init__(self, loop: tir.ForOp) -> None:
        (store,) = find_all(loop, tir.StoreOp)
        parts = accumulation(store)
        assert parts is not None
        self.loop, self.combiner, self.term = loop, parts.combiner, parts.term
        self.dtype = tir.buffer_dtype(store.buffer)
        self.builder = Builder(InsertPoint.before(parts.combiner))

    def add(self, op: Operation) -> SSAValue:
        return self.builder.insert(op).results[0]

    def across(self, thread: Expr, width: int, row: Expr, rows: int) -> None:
        value = self._butterfly(self._own_term(thread, width), min(width, Gpu.warp_size))
        if (warps := width // Gpu.warp_size) > 1:
            value = self._between_warps(value, thread, warps, row, rows)
        self.combiner.operands = [value if it is self.term else it for it in self.combiner.operands]
        inherit_location(self.loop, *self.loop.body.ops)

    def _own_term(self, thread: Expr, width: int) -> SSAValue:
        """A thread past the end of the loop still takes part, with a term that changes nothing."""
        if self.loop.extent == width:
            return self.term
        load = self.term.owner
        assert isinstance(load, tir.LoadOp)
        load.detach()
        inside = self.add(tir.TestOp([self.loop.extent - thread - 1]))
        neutral = identity(self.combiner)
        own, none = (Region(Block([op, scf.YieldOp(op)])) for op in (load, neutral))
        return self.add(scf.IfOp(inside, [self.term.type], own, none))

    def _butterfly(self, value: SSAValue, lanes: int) -> SSAValue:
        """Each lane combines its value with that of a partner, who is half as far at each step."""
        warp = self.add(arith.ConstantOp.from_int_and_width(Gpu.warp_size, i32))
        while (lanes := lanes // 2) > 0:
            offset = self.add(arith.ConstantOp.from_int_and_width(lanes, i32))
            other = self.add(gpu.ShuffleOp("xor", value, offset, warp))
            value = self.add(combined(self.combiner, value, other))
        return value

    def _between_warps(
        self, value: SSAValue, thread: Expr, warps: int, row: Expr, rows: int
    ) -> SSAValue:
        """Each warp leaves its total in shared memory, and every thread combines those."""
        type_ = tir.buffer_type([rows, warps], self.dtype)
        totals = self.add(tir.AllocOp(type_, "shared", "warp_totals"))
        store = tir.StoreOp(value, totals, [row, thread // Gpu.warp_size])
        for op in [*guarded([-(thread % Gpu.warp_size)], Block([store])), gpu.BarrierOp()]:
            self.builder.insert(op)
        value = self.add(tir.LoadOp(totals, [row, ZERO]))
        for warp in range(1, warps):
            other = self.add(tir.LoadOp(totals, [row, ZERO + warp]))
            value = self.add(combined(self.combiner, value, other))
        if any(map(_repeats, ancestors(self.loop))):
            self.builder.insert(gpu.BarrierOp())
        return value


def _repeats(op: Operation) -> bool:
    is_serial = isinstance(op, tir.ForOp) and op.kind not in tir.GPU_AXES and op.extent != 1
    return is_serial or isinstance(op, scf.WhileOp)
