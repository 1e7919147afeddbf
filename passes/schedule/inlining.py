"""The primitives that merge two blocks: compute_inline and reverse_compute_inline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import ZERO, Expr, symbol
from ...dialects.tir import scope
from ..tir.access import buffers_written, users
from ..tir.structure import find_all, ranges_at
from .errors import describe, refusal
from .placement import may_change, require_nothing_carried, require_recomputable
from .stages import (
    axis_of_dims,
    block_of,
    common_body,
    detach_stage,
    element_of,
    inputs_of,
    loops_within,
    outside,
    require_visible,
    require_whole_domain,
    scratch_alloc,
    statements_between,
    symbols_at,
    within,
    writers,
)


def compute_inline(block: tir.BlockOp) -> None:
    """Remove a producer, and compute its value wherever that is read.

    B[i] = A[i] * 2;  C[i] = B[i] + 1   ->   C[i] = A[i] * 2 + 1
    """
    action = f"inline {describe(block)}"
    store = _only_store(block, action)
    alloc = scratch_alloc(block, store.buffer, action)
    dims = axis_of_dims(block, element_of(block, action)[store.buffer], action)
    readers = outside(block, users(store.buffer))
    for load in readers:
        if isinstance(load, tir.StoreOp):
            raise refusal(
                block, f"cannot {action}: another statement also writes {describe(store.buffer)}"
            )
        if load.dynamic:
            raise refusal(block, f"cannot {action}: it is read at an index that depends on data")
    # The loads of one block stand alike, so one of them is checked for all.
    for reader in {block_of(load) or load: load for load in readers}.values():
        run = statements_between(block, reader)
        if len(run) < 2:
            raise refusal(block, f"cannot {action}: its result is read before it runs")
        if any(may_change(block, buffer, run) for buffer in inputs_of(block)):
            raise refusal(block, f"cannot {action}: an input changes before its result is read")
        require_recomputable(block, reader, action)
        require_visible(block, reader, action, moved=[store.buffer])
    require_nothing_carried(block, [alloc], action)

    computed: dict[tuple[Block | None, tuple[Expr, ...]], SSAValue] = {}
    for load in _in_order(readers, alloc):
        indices = load.symbolic.data
        if (value := _available(computed, load, indices)) is None:
            point = {axis.name: ZERO for axis in block.axes}
            point |= {name: index for name, index in zip(dims, indices, strict=True) if name}
            *_, copy = _paste(block, point, load)
            assert isinstance(copy, tir.StoreOp)
            value = computed[load.parent, indices] = copy.value
            Rewriter.erase_op(copy)
        Rewriter.replace_op(load, [], [value])
    _erase_stage(block, alloc)


def reverse_compute_inline(block: tir.BlockOp) -> None:
    """Remove an elementwise consumer, and have its producer finish the work.

    B[i] = f(i);  C[i] = B[i] + 1   ->   C[i] = f(i) + 1
    """
    action = f"inline {describe(block)} into its producer"
    output = _only_store(block, action).buffer
    element_of(block, action)
    producers = {block_of(op) for buffer in inputs_of(block) for op in writers(buffer)}
    if len(producers) != 1 or (producer := producers.pop()) is None:
        raise refusal(block, f"cannot {action}: it must have exactly one producer")
    store = _only_store(producer, action)
    alloc = scratch_alloc(producer, store.buffer, action)
    dims = axis_of_dims(producer, element_of(producer, action)[store.buffer], action)
    loads = outside(producer, users(store.buffer))
    if outside(block, loads):
        raise refusal(
            block, f"cannot {action}: another statement also reads {describe(store.buffer)}"
        )
    point = _consumer_point(block, producer, loads, dims, action)
    run = statements_between(producer, block)
    if len(run) < 2 or within(run, outside(block, users(output))):
        raise refusal(
            block, f"cannot {action}: another statement in between uses {describe(output)}"
        )
    for stage in (producer, block):
        require_whole_domain(
            stage, loops_within(stage, common_body(producer, block), action), action
        )
    require_visible(block, producer, action)

    for op in _paste(block, point, store):
        for load in find_all(op, tir.LoadOp):
            if load.buffer is store.buffer:
                Rewriter.replace_op(load, [], [store.value])
    Rewriter.erase_op(store)
    _erase_stage(block, alloc)


def _only_store(block: tir.BlockOp, action: str) -> tir.StoreOp:
    if block.init is not None or block.reduce_axes:
        raise refusal(block, f"cannot {action}: {describe(block)} is a reduction")
    stores = find_all(block, tir.StoreOp)
    if len(stores) != 1 or stores[0] is not block.body.last_op or not buffers_written(block):
        raise refusal(block, f"cannot {action}: {describe(block)} must end in its only store")
    return stores[0]


def _consumer_point(
    block: tir.BlockOp,
    producer: tir.BlockOp,
    loads: Sequence[tir.AccessOp],
    dims: Sequence[str | None],
    action: str,
) -> dict[str, Expr]:
    """The consumer's axes in terms of the producer's, when their points match one to one."""
    extents = {axis.name: axis.extent for axis in producer.axes}
    point: dict[str, Expr] = {}
    indices = loads[0].symbolic.data
    for axis in block.axes:
        names = [name for name, index in zip(dims, indices, strict=True) if index.name == axis.name]
        if len(names) == 1 and names[0] is not None and extents[names[0]] is axis.extent:
            point[axis.name] = symbol(names[0])
        elif axis.extent == 1:
            point[axis.name] = ZERO
    matched = {value.name for value in point.values()}
    same = all(not load.dynamic and load.symbolic.data == indices for load in loads)
    is_onto = all(extent == 1 or name in matched for name, extent in extents.items())
    if not same or not is_onto or len(point) != len(block.axes):
        raise refusal(
            block, f"cannot {action}: it does not read each of the producer's elements once"
        )
    return point


def _in_order(loads: Sequence[tir.AccessOp], alloc: tir.AllocOp) -> list[tir.LoadOp]:
    if len(loads) == 1 and isinstance(loads[0], tir.LoadOp):
        return [loads[0]]
    assert alloc.parent is not None
    wanted = set(loads)
    return [op for op in find_all(alloc.parent, tir.LoadOp) if op in wanted]


def _available(
    computed: Mapping[tuple[Block | None, tuple[Expr, ...]], SSAValue],
    load: Operation,
    indices: tuple[Expr, ...],
) -> SSAValue | None:
    """The same element, if the same block has already computed it: shared values stay shared."""
    op: Operation | None = load
    while op is not None and not isinstance(op, tir.BlockOp | tir.FuncOp):
        if (op.parent, indices) in computed:
            return computed[op.parent, indices]
        op = op.parent_op()
    return None


def _paste(block: tir.BlockOp, point: Mapping[str, Expr], place: Operation) -> list[Operation]:
    """Copy the block's body, at one point of its domain, to just before `place`."""
    values: dict[SSAValue, SSAValue] = {}
    body = Block([op.clone(values) for op in block.body.ops])
    if scope.defined_symbols(body):
        scope.avoid_capture(
            body, symbols_at(place) | scope.defined_symbols(block_of(place) or place)
        )
    ranges = ranges_at(place)
    for op in body.walk():
        scope.map_expressions(op, lambda expr: ranges.simplify(expr.substitute(point)))
    ops = list(body.ops)
    Rewriter.inline_block(body, InsertPoint.before(place))
    return ops


def _erase_stage(block: tir.BlockOp, alloc: tir.AllocOp) -> None:
    detach_stage(block)
    block.erase()
    Rewriter.erase_op(alloc)
