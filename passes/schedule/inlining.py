"""The primitives that merge two blocks: compute_inline and reverse_compute_inline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import ONE, ZERO, Expr, symbol
from ...dialects.tir import scope
from ..tir.access import buffers_written, users
from ..tir.dependence import is_one_to_one
from ..tir.structure import find_all, function_of, ranges_at, ranges_in
from .errors import describe, refusal
from .placement import may_change, require_nothing_carried, require_recomputable
from .region import Image, Span, exact_image
from .stages import (
    axis_of_dims,
    block_of,
    common_body,
    detach_stage,
    domain_ranges,
    element_of,
    inputs_of,
    loops_within,
    outside,
    require_visible,
    scratch_alloc,
    statements_between,
    symbols_at,
    visited_box,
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
        if isinstance(load, tir.PlaceOp):
            raise refusal(block, f"cannot {action}: a call is given the address of its result")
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

    The consumer may read at any indices that reach a box of elements once each. The producer then
    runs only there.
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
    point, read = _consumer_point(block, producer, loads, dims, action)
    run = statements_between(producer, block)
    if len(run) < 2 or within(run, outside(block, users(output))):
        raise refusal(
            block, f"cannot {action}: another statement in between uses {describe(output)}"
        )
    _require_all_made(block, producer, point, read, action)
    require_visible(block, producer, action)

    _restrict(producer, read)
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
) -> tuple[dict[str, Expr], dict[str, Span]]:
    """The consumer's axes in terms of the producer's, and the values of those that it reads."""
    indices = loads[0].symbolic.data
    extents = {axis.name: axis.extent for axis in block.axes}
    image = None
    are_plain = all(isinstance(load, tir.LoadOp) and not load.dynamic for load in loads)
    if are_plain and all(load.symbolic.data == indices for load in loads):
        image = _plain_image(indices, extents) or _one_to_one_image(block, indices, extents)
    pairs = list(zip(dims, image.box, strict=True)) if image else []
    if image is None or any(name is None and span != (0, 1) for name, span in pairs):
        raise refusal(
            block, f"cannot {action}: it does not read each of the producer's elements once"
        )
    offsets = {
        str(offset): ZERO if name is None else symbol(name) - span.start
        for offset, (name, span) in zip(image.offsets, pairs, strict=True)
    }
    point = {name: value.substitute(offsets) for name, value in image.inverse.items()}
    return point, {name: span for name, span in pairs if name is not None}


def _plain_image(indices: Sequence[Expr], extents: Mapping[str, Expr]) -> Image | None:
    """The image of indices that are just the axes, which is most often so and needs no proof."""
    named = [index.name for index in indices if index != 0]
    unused = extents.keys() - set(named)
    if len(named) + len(unused) != len(extents) or any(extents[name] != 1 for name in unused):
        return None
    offsets = [symbol(f"__offset{dim}") for dim in range(len(indices))]
    inverse = dict.fromkeys(unused, ZERO)
    inverse |= {it.name: offset for it, offset in zip(indices, offsets, strict=True) if it.name}
    return Image([Span(ZERO, extents.get(it.name or "", ONE)) for it in indices], offsets, inverse)


def _one_to_one_image(
    block: tir.BlockOp, indices: Sequence[Expr], extents: Mapping[str, Expr]
) -> Image | None:
    known = extents.keys() | function_of(block).symbols
    if any(index.symbols - known for index in indices):
        return None
    if not is_one_to_one(indices, extents, domain_ranges(block)):
        return None
    return exact_image(indices, extents, ranges_in(function_of(block)))


def _require_all_made(
    block: tir.BlockOp,
    producer: tir.BlockOp,
    point: Mapping[str, Expr],
    read: Mapping[str, Span],
    action: str,
) -> None:
    """Refuse unless the producer visits each point that the consumer's stand for."""
    body, ranges = common_body(producer, block), ranges_in(function_of(block))

    def spans_of(stage: tir.BlockOp) -> dict[tir.Axis, Span]:
        box = visited_box(stage, loops_within(stage, body, action), action)
        return dict(zip(stage.axes, box, strict=True))

    made, own = spans_of(producer), spans_of(block)
    # Under a loop of both, an axis may be partial if it is the same axis of each.
    partial = {axis: span for axis, span in own.items() if not span.covers(axis.extent, ranges)}
    for axis, span in made.items():
        twin = next((it for it in partial if point[it.name] is symbol(axis.name)), None)
        start, length = read.get(axis.name, Span(ZERO, ONE))
        if twin is not None and (partial[twin], twin.extent) == (span, axis.extent):
            del partial[twin]
            continue
        end = start + length
        margins = (start, start - span.start, axis.extent - end, span.start + span.length - end)
        if not all(map(ranges.proves, margins)):
            raise refusal(block, f"cannot {action}: it reads what the producer may not compute")
    if partial:
        name = next(iter(partial)).name
        raise refusal(block, f"cannot {action}: its loops visit only part of axis '{name}'")


def _restrict(block: tir.BlockOp, box: Mapping[str, Span]) -> None:
    """Have a block skip its points outside `box`."""
    ranges, axes = ranges_at(block).assuming(block.predicate), list(block.axes)
    for position, axis in enumerate(axes):
        span = box.get(axis.name, Span(ZERO, ONE))
        if span.covers(axis.extent, ranges):
            continue
        ends = (axis.binding - span.start, span.start + span.length - 1 - axis.binding)
        block.predicate = [*block.predicate, *(it for it in ends if not ranges.proves(it))]
        if span.length == 1:  # The result may not name such an axis, and so it must have one point.
            scope.substitute(block.body, {axis.name: span.start})
            axes[position] = replace(axis, extent=ONE, binding=ends[0])
    block.axes = axes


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
