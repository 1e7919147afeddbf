"""Reductions across the threads of a block.

for k:                              for tx: part[tx] = 0
    for tx threadIdx.x:       ->    for k: for tx: part[tx] += A[k * 32 + tx]
        C[i] += A[k * 32 + tx]      total = 0
                                    for tx threadIdx.x {all_reduce}: total += part[tx]
                                    C[i] += total

`tir-to-gpu` makes shuffles of the marked loop. Where the threads are not the lanes of whole warps,
the parts go through shared memory instead, and a serial loop combines them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects import tir
from ....dialects.symbolic import Expr, as_expr, symbol
from ....dialects.text import error_at, inherit_location
from ....dialects.tir import scope
from ....dialects.tir.accumulation import accumulation, identity
from ....passes.schedule.stages import within
from ....passes.target.gpu import Gpu
from ....passes.tir.access import accesses, users
from ....passes.tir.dependence import is_partitioned
from ....passes.tir.lower_blocks import guarded
from ....passes.tir.reduction import wrap_in_loops
from ....passes.tir.structure import ancestors, assumptions, find_all, ranges_at
from ....passes.tir.threads import loops_on
from .launches import block_size, launches, most_iterations

ALL_REDUCE = "all_reduce"
"""Marks a loop whose threads combine one value each, and all get the total."""

Element = tuple[SSAValue, Sequence[Expr]]
Nest = Sequence[tuple[str, Expr, tir.LoopKind]]


@dataclass(frozen=True)
class FactorThreadReductions(ModulePass):
    """Give each thread of a shared reduction a partial result, and combine them once at its end."""

    name = "tir-factor-thread-reductions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in launches(op):
            for store in find_all(launch, tir.StoreOp):
                if threads := _reducing_threads(store):
                    _factor(store, threads, _can_shuffle(threads, launch))


def _symbols(store: tir.StoreOp) -> set[str]:
    return {name for index in store.symbolic.data for name in index.symbols}


def _reducing_threads(store: tir.StoreOp) -> list[tir.ForOp]:
    """The loops over threads that all add into the element of `store`."""
    if accumulation(store) is None:
        return []
    return [
        loop
        for loop in loops_on(tir.THREAD_AXES, ancestors(store))
        if loop.extent.constant not in (0, 1) and loop.var not in _symbols(store)
        if not loop.is_ancestor(store.buffer.owner) and ALL_REDUCE not in loop.attributes
        if not is_partitioned(accesses(loop, ranges_at(loop), store.buffer), loop.var)
    ]


def _can_shuffle(threads: Sequence[tir.ForOp], launch: tir.ForOp) -> bool:
    sizes = block_size(launch)
    width = sizes["threadIdx.x"]
    fills_warps = width % Gpu.warp_size == 0 or Gpu.warp_size % width == 0
    is_whole = math.prod(sizes.values()) % Gpu.warp_size == 0
    return [loop.kind for loop in threads] == ["threadIdx.x"] and fills_warps and is_whole


def _factor(store: tir.StoreOp, threads: Sequence[tir.ForOp], shuffles: bool) -> None:
    parts = accumulation(store)
    assert parts is not None
    root, result = _whole_reduction(store, threads[0]), (store.buffer, store.symbolic.data)
    path = ancestors(store)[len(ancestors(root)) :]
    loops = [op for op in path if isinstance(op, tir.ForOp) and op not in threads]
    spatial = [each for each in loops if each.var in _symbols(store) or each.kind in tir.GPU_AXES]
    reduced = scope.defined_symbols(root) - {loop.var for loop in spatial}
    for loop in spatial:
        if loop.extent.symbols & scope.defined_symbols(root):
            why = "its extent changes during a reduction across threads"
            raise error_at(loop, f"cannot run loop '{loop.var}': {why}")
    points: Nest = [
        (each.var, each.extent, "unrolled" if each.kind == "vectorized" else each.kind)
        for each in spatial
    ]
    lanes: Nest = [(each.var, as_expr(most_iterations(each)), each.kind) for each in threads]

    name, dtype = store.buffer.name_hint or "sum", tir.buffer_dtype(store.buffer)
    shape = [extent for _, extent, _ in [*points, *lanes]]
    memory = "local" if shuffles else "shared"
    scratch = tir.AllocOp(tir.buffer_type(shape, dtype), memory, f"{name}_part")
    part = (scratch.buffer, [symbol(var) for var, _, _ in [*points, *lanes]])
    start = _nest([*points, *lanes], _cleared(parts.combiner, part))
    total = tir.AllocOp(tir.buffer_type([], dtype), "local", f"{name}_total")
    order: Nest = lanes if shuffles else [(var, extent, "serial") for var, extent, _ in lanes]
    (gather,) = _nest(order, _accumulated(parts.combiner, (total.buffer, []), part))
    if shuffles:
        gather.attributes[ALL_REDUCE] = UnitAttr()

    # The update leaves the conditions around `store`, so it repeats those that pick its elements.
    inside = [each for each in _conditions(store, path) if not each.symbols & reduced]
    for index, extent in zip(result[1], tir.shape_of(store.buffer), strict=True):
        inside += [index, extent - index - 1]
    update = _accumulated(parts.combiner, result, (total.buffer, []))
    ranges = ranges_at(root).with_extents({var: extent for var, extent, _ in points})
    if unproved := [each for each in inside if not ranges.proves(each)]:
        update = guarded(unproved, Block(update))
    end = _nest(points, [total, *_cleared(parts.combiner, (total.buffer, [])), gather, *update])

    store.redirect(*part)
    parts.total.redirect(*part)
    inherit_location(store, scratch, *start, *end)
    Rewriter.insert_op([scratch, *start], InsertPoint.before(root))
    Rewriter.insert_op(end, InsertPoint.after(root))


def _whole_reduction(store: tir.StoreOp, root: tir.ForOp) -> tir.ForOp:
    """The outermost loop from `root` up, all of which adds into the same elements."""
    while (
        isinstance(outer := root.parent_op(), tir.ForOp)
        and outer.kind not in tir.GPU_AXES
        and outer.var not in _symbols(store)
        and not outer.is_ancestor(store.buffer.owner)
        and not any(isinstance(op, tir.BindOp) for op in outer.body.ops)
        and len(within([outer], users(store.buffer))) == 2
    ):
        root = outer
    return root


def _conditions(op: Operation, path: Sequence[Operation]) -> list[Expr]:
    """What the branches among the ancestors in `path` say is at least zero at `op`."""
    found: list[Expr] = []
    for outer, inner in zip(path, [*path[1:], op], strict=True):
        if isinstance(outer, scf.IfOp) and inner.parent is not None:
            found += assumptions(outer, inner.parent)
    return found


def _nest(loops: Nest, body: list[Operation]) -> list[Operation]:
    if not loops:
        return body
    var, extent, kind = loops[-1]
    return [wrap_in_loops(tir.ForOp(var, extent, body, kind), loops[:-1])]


def _cleared(combiner: Operation, element: Element) -> list[Operation]:
    start = identity(combiner)
    return [start, tir.StoreOp(start.result, *element)]


def _accumulated(combiner: Operation, total: Element, term: Element) -> list[Operation]:
    loads = [tir.LoadOp(*total), tir.LoadOp(*term)]
    update = combined(combiner, loads[0].result, loads[1].result)
    return [*loads, update, tir.StoreOp(update.results[0], *total)]


def combined(combiner: Operation, lhs: SSAValue, rhs: SSAValue) -> Operation:
    """An op like `combiner`, on other operands."""
    op = combiner.clone()
    op.operands = [lhs, rhs]
    return op
