"""The primitives that stage a buffer through scratch: cache_read, cache_write and their kin."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import ZERO, Expr, fresh_name, minimum, symbol
from ...dialects.text import inherit_location
from ..tir.access import accesses, buffers_read, buffers_written, enclosing_bounds, users
from ..tir.structure import find_all, function_of, ranges_at
from .errors import describe, refusal
from .index_map import IndexMap, checked_map, mapped_shape
from .region import Span, nest_over, whole
from .stages import (
    always_writes,
    element_of,
    inputs_of,
    loops_within,
    outside,
    require_whole_domain,
    statements_between,
    symbols_at,
    visited_box,
    within,
    writers,
)
from .tiles import tiles_of, writes_tiles

BufferRef: TypeAlias = str | tuple[str, int]
"""A buffer that a block uses: its name, or `("read", index)` or `("write", index)`."""


def cache_read(
    block: tir.BlockOp,
    read_buffer_index: int | str,
    storage_scope: str,
    consumer_blocks: Sequence[tir.BlockOp] = (),
) -> tir.BlockOp:
    """Copy what a block reads of a buffer into scratch, and read that. Returns the copying block.

    `consumer_blocks` read the same copy.

        B[i] = A[i] * 2   ->   A_local[i] = A[i];  B[i] = A_local[i] * 2
    """
    buffer = find_buffer(block, read_buffer_index, "read")
    readers = [block, *consumer_blocks]
    statement, *later = _reading_statements(readers, buffer)
    ranges, shape = ranges_at(statement), tir.shape_of(buffer)
    touched = (each for op in (statement, *later) for each in accesses(op, ranges, buffer))
    loads = [each for each in touched if any(reader.is_ancestor(each.op) for reader in readers)]
    box = whole(shape)
    for dim in range(len(shape)):
        if (ends := enclosing_bounds(loads, dim, ranges)) is not None:
            box[dim] = Span(ends[0], ends[1] - ends[0] + 1)
    cache = allocate(statement, buffer, shape, storage_scope, storage_scope)
    taken = symbols_at(statement)
    axes = [
        tir.Axis(fresh_name(f"vax{dim}", taken), "spatial", n, ZERO) for dim, n in enumerate(shape)
    ]
    element = [symbol(axis.name) for axis in axes]
    for load in loads:
        load.op.redirect(cache, load.op.indices)
    copy = copy_block(block, cache, axes, (cache, element), (buffer, element))
    Rewriter.insert_op(nest_over(copy, box, ranges, taken), InsertPoint.before(statement))
    return copy


def cache_write(
    block: tir.BlockOp, write_buffer_index: int | str, storage_scope: str
) -> tir.BlockOp:
    """Have a block write to scratch, and copy that to its buffer. Returns the copying block.

    B[i] = A[i] * 2   ->   B_local[i] = A[i] * 2;  B[i] = B_local[i]
    """
    buffer = find_buffer(block, write_buffer_index, "write")
    if writes_tiles(block):
        return _stage_tiles(block, buffer, storage_scope)
    return _stage_write(block, buffer, storage_scope, None)


def reindex(block: tir.BlockOp, buffer: BufferRef, load: int | None = None) -> tir.BlockOp:
    """Stage a buffer through scratch indexed by plain axes. Returns the copying block.

    With `load`, only that one of the block's loads of the buffer, counted from zero, is staged.

        C[i] += A[i + k]   ->   A_reindex[i, k] = A[i + k];  C[i] += A_reindex[i, k]
    """
    source = find_buffer(block, buffer)
    action = f"reindex {describe(source)}"
    loads = [op for op in find_all(block, tir.LoadOp) if op.buffer is source]
    is_written = source in buffers_written(block)
    if load is not None and (is_written or not 0 <= load < len(loads)):
        raise refusal(block, f"cannot {action}: it must be an input with a load number {load}")
    if is_written:
        return _stage_write(block, source, "global", _by_axes)
    loads = loads if load is None else [loads[load]]
    return _stage_read(block, loads, "global", _by_axes, action)


def reindex_cache_read(
    block: tir.BlockOp, read_buffer_index: int | str, storage_scope: str, index_map: IndexMap
) -> tir.BlockOp:
    """`cache_read`, into scratch that a map of the block's axes indexes.

    (j, i):   B[i, j] = A[i, j]   ->   A_local[j, i] = A[i, j];  B[i, j] = A_local[j, i]
    """
    source = find_buffer(block, read_buffer_index, "read")
    action = f"cache {describe(source)}"
    if source in buffers_written(block):
        raise refusal(block, f"cannot {action}: {describe(block)} also writes it")
    loads = [op for op in find_all(block, tir.LoadOp) if op.buffer is source]
    layout = _mapped(block, index_map, storage_scope, action)
    return _stage_read(block, loads, storage_scope, layout, action)


def reindex_cache_write(
    block: tir.BlockOp, write_buffer_index: int | str, storage_scope: str, index_map: IndexMap
) -> tir.BlockOp:
    """`cache_write`, through scratch that a map of the block's axes indexes.

    (j, i):   B[i, j] = A[i, j]   ->   B_local[j, i] = A[i, j];  B[i, j] = B_local[j, i]
    """
    buffer = find_buffer(block, write_buffer_index, "write")
    layout = _mapped(block, index_map, storage_scope, f"cache {describe(buffer)}")
    return _stage_write(block, buffer, storage_scope, layout)


class _Scratch(NamedTuple):
    shape: Sequence[Expr]
    element: Sequence[Expr]
    suffix: str


_Layout: TypeAlias = Callable[[Sequence[tir.Axis]], _Scratch]
"""Gives scratch with an element for each point of some of a block's axes."""


def _by_axes(axes: Sequence[tir.Axis]) -> _Scratch:
    return _Scratch([axis.extent for axis in axes], [symbol(axis.name) for axis in axes], "reindex")


def _mapped(block: tir.BlockOp, index_map: IndexMap, suffix: str, action: str) -> _Layout:
    mapping = checked_map(block, index_map, len(block.axes))

    def layout(axes: Sequence[tir.Axis]) -> _Scratch:
        element = mapping(*(symbol(axis.name) for axis in block.axes))
        for axis in block.axes:
            if axis not in axes and axis.name in _symbols(element):
                raise refusal(block, f"cannot {action}: axis '{axis.name}' does not index it")
        pairs = zip(mapping.names, block.axes, strict=True)
        extents = {name: axis.extent for name, axis in pairs if axis in axes}
        return _Scratch(mapped_shape(block, mapping, extents, action), element, suffix)

    return layout


def _stage_read(
    block: tir.BlockOp, loads: Sequence[tir.LoadOp], scope: str, layout: _Layout, action: str
) -> tir.BlockOp:
    source = loads[0].buffer
    indices = loads[0].symbolic.data
    known = {axis.name for axis in block.axes} | function_of(block).symbols
    if any(op.dynamic or op.symbolic.data != indices for op in loads) or _symbols(indices) - known:
        raise refusal(
            block, f"cannot {action}: the block must read one element of it, chosen by its axes"
        )
    if any(op.parent is not block.body for op in loads):
        raise refusal(
            block, f"cannot {action}: the block reads it under a condition or in its init"
        )
    statement = _outermost_without(block, source, writers(source))
    axes = [axis for axis in block.axes if axis.name in _symbols(indices)]
    assert statement.parent is not None
    require_whole_domain(block, loops_within(block, statement.parent, action), action)
    spatial = [tir.Axis(axis.name, "spatial", axis.extent, ZERO) for axis in axes]
    extents = [axis.extent for axis in axes]
    shape, element, suffix = layout(axes)
    ranges = ranges_at(statement)
    inner = ranges.with_extents({axis.name: axis.extent for axis in axes})
    if not all(map(inner.proves_within, indices, tir.shape_of(source))):
        raise refusal(block, f"cannot {action}: the copy might read out of bounds")
    cache = allocate(statement, source, shape, scope, suffix)
    for op in loads:
        op.redirect(cache, element)
    copy = copy_block(block, cache, spatial, (cache, element), (source, indices))
    Rewriter.insert_op(
        nest_over(copy, whole(extents), ranges, symbols_at(statement)),
        InsertPoint.before(statement),
    )
    return copy


def find_buffer(
    block: tir.BlockOp, reference: BufferRef | int, side: str | None = None
) -> SSAValue:
    """One of the block's buffers. Reads count in order, without a reduction's own result."""
    if isinstance(reference, tuple | list) and len(reference) == 2:
        side, reference = reference
    read = inputs_of(block) if block.init is not None else buffers_read(block)
    written = buffers_written(block)
    choices = {"read": read, "write": written, None: read + written}
    buffers = choices.get(side, []) if isinstance(side, str | None) else []
    if isinstance(reference, int) and side is not None and 0 <= reference < len(buffers):
        return buffers[reference]
    for buffer in buffers:
        if buffer.name_hint == reference:
            return buffer
    listing = ", ".join(f"{position}: {each.name_hint}" for position, each in enumerate(buffers))
    kind = "" if side is None else f"{side} "
    raise refusal(
        block, f"{describe(block)} has no {kind}buffer {reference!r}", f"it has {listing or 'none'}"
    )


def fresh_label(near: Operation, hint: str) -> str:
    """A name that no block of the function has."""
    labels = {each.label for each in find_all(function_of(near), tir.BlockOp)}
    return fresh_name(hint, labels)


def _symbols(exprs: Sequence[Expr]) -> frozenset[str]:
    return frozenset().union(*(expr.symbols for expr in exprs))


def _stage_write(
    block: tir.BlockOp, buffer: SSAValue, scope: str, layout: _Layout | None
) -> tir.BlockOp:
    """Without a `layout`, the scratch is indexed as the buffer is."""
    action = f"cache what {describe(block)} writes"
    indices = element_of(block, action)[buffer]
    if not always_writes(block, buffer):
        raise refusal(
            block, f"cannot {action}: it may leave elements of {describe(buffer)} as they were"
        )
    statement = _outermost_without(block, buffer, outside(block, users(buffer)))
    assert statement.parent is not None
    box = visited_box(block, loops_within(block, statement.parent, action), action)
    spans = [span for axis, span in zip(block.axes, box, strict=True) if axis.kind == "spatial"]
    axes, ranges = block.spatial_axes, ranges_at(statement)
    shape, element, suffix = layout(axes) if layout else (tir.shape_of(buffer), indices, scope)
    cache = allocate(statement, buffer, shape, scope, suffix)
    for op in users(buffer):
        if block.is_ancestor(op):
            op.redirect(cache, element)
    copy = copy_block(block, cache, axes, (buffer, indices), (cache, element))
    Rewriter.insert_op(
        nest_over(copy, spans, ranges, symbols_at(statement)), InsertPoint.after(statement)
    )
    return copy


def _stage_tiles(block: tir.BlockOp, buffer: SSAValue, scope: str) -> tir.BlockOp:
    """As `_stage_write`, for a block each point of which writes a tile."""
    action = f"cache what {describe(block)} writes"
    sides = tiles_of(block, action)[buffer]
    statement = _outermost_without(block, buffer, outside(block, users(buffer)))
    assert statement.parent is not None
    box = visited_box(block, loops_within(block, statement.parent, action), action)
    spans = {axis.name: span for axis, span in zip(block.axes, box, strict=True)}
    domain = {axis.name: Span(ZERO, axis.extent) for axis in block.axes}
    shape, ranges, taken = tir.shape_of(buffer), ranges_at(statement), symbols_at(statement)
    axes: list[tir.Axis] = []
    for dim, (side, size) in enumerate(zip(sides, shape, strict=True)):
        end = ranges.simplify(minimum(size, sum(side.over(domain), ZERO)))
        axes.append(tir.Axis(fresh_name(f"vax{dim}", taken), "spatial", end, ZERO))
    cache = allocate(statement, buffer, shape, scope, scope)
    for op in users(buffer):
        if block.is_ancestor(op):
            op.redirect(cache, op.indices)
    element = [symbol(axis.name) for axis in axes]
    copy = copy_block(block, cache, axes, (buffer, element), (cache, element))
    nest = nest_over(copy, [side.over(spans) for side in sides], ranges, taken)
    Rewriter.insert_op(nest, InsertPoint.after(statement))
    return copy


def _reading_statements(readers: Sequence[tir.BlockOp], buffer: SSAValue) -> list[Operation]:
    """Consecutive statements that hold all of `readers`, and leave `buffer` the same."""
    for reader in readers:
        if buffer in buffers_written(reader):
            raise refusal(
                reader, f"cannot cache {describe(buffer)}: {describe(reader)} also writes it"
            )
    holders = [_outermost_without(reader, buffer, writers(buffer)) for reader in readers]
    body = holders[0].parent
    run: list[Operation] = []
    if body is not None and all(each.parent is body for each in holders):
        holders.sort(key=body.get_operation_index)
        run = statements_between(holders[0], holders[-1])
    if not run or within(run, writers(buffer)) or any(isinstance(op, tir.BindOp) for op in run):
        raise refusal(
            readers[-1],
            f"cannot cache {describe(buffer)} for several blocks: it may change between them",
        )
    return run


def _outermost_without(
    block: tir.BlockOp, buffer: SSAValue, others: Sequence[Operation]
) -> Operation:
    """The largest nest around `block` without any of `others` or the buffer's allocation."""
    statement: Operation = block
    while isinstance(outer := statement.parent_op(), tir.ForOp):
        if any(outer.is_ancestor(op) for op in [*others, buffer.owner]):
            break
        statement = outer
    return statement


def allocate(
    statement: Operation, like: SSAValue, shape: Sequence[Expr], scope: str, suffix: str
) -> SSAValue:
    """New scratch just before `statement`, named after `like` and of its dtype."""
    name = f"{like.name_hint or 'scratch'}_{suffix}"
    alloc = tir.AllocOp(tir.buffer_type(shape, tir.buffer_dtype(like)), scope, name)
    Rewriter.insert_op(alloc, InsertPoint.before(statement))
    return alloc.buffer


def copy_block(
    origin: tir.BlockOp,
    cache: SSAValue,
    axes: Sequence[tir.Axis],
    target: tuple[SSAValue, Sequence[Expr]],
    source: tuple[SSAValue, Sequence[Expr]],
) -> tir.BlockOp:
    """A detached block, named after `cache`, that copies one element at each point."""
    load = tir.LoadOp(*source)
    label = fresh_label(origin, cache.name_hint or "cache")
    copy = tir.BlockOp(label, axes, [load, tir.StoreOp(load.result, *target)])
    inherit_location(origin, copy)
    return copy
