"""The primitives that change coordinates: of a buffer, and of a block's domain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import BlockArgument
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import ZERO, Expr, ceildiv, fresh_name, minimum, symbol
from ...dialects.tir import scope
from ..tir.access import users
from ..tir.dependence import is_one_to_one
from ..tir.structure import function_of, ranges_at, ranges_in
from .caching import BufferRef, find_buffer
from .errors import describe, refusal
from .gaps import constant_for, fill_gaps
from .index_map import IndexFunction, IndexMap, checked_map, mapped_shape
from .region import exact_image, has_trivial_bindings, nest_over, whole
from .stages import (
    accumulates,
    axis_of_dims,
    domain_ranges,
    element_of,
    outside,
    own_loops,
    require_whole_domain,
    scratch_alloc,
    symbols_at,
    updates_in_place,
    writers,
)


def transform_layout(
    block: tir.BlockOp,
    buffer: BufferRef,
    index_map: IndexMap | IndexFunction,
    pad_value: float | None = None,
) -> None:
    """Move each element of a buffer to the place that `index_map` gives it.

    If the map leaves gaps, the buffer grows, and nothing reads them. A parameter's new shape
    becomes part of the kernel's signature, and in an output the gaps are set to any `pad_value`.

        lambda i: (i // 4, i % 4):   B[i], of shape [10]   ->   B[i // 4, i % 4], of shape [3, 4]
    """
    target = find_buffer(block, buffer)
    action = f"change the layout of {describe(target)}"
    func, shape = function_of(block), tir.shape_of(target)
    mapping = checked_map(block, index_map, len(shape))
    if any(op.dynamic for op in users(target)):
        raise refusal(block, f"cannot {action}: it is indexed by data")
    if any(isinstance(op, tir.PlaceOp) for op in users(target)):
        raise refusal(block, f"cannot {action}: a call is given its address")
    extents = dict(zip(mapping.names, shape, strict=True))
    new_shape = mapped_shape(block, mapping, extents, action)
    filler = None if pad_value is None else constant_for(block, target, pad_value, action)
    if isinstance(target, BlockArgument):
        kept = [tir.shape_of(each) for each in func.buffers if each is not target]
        named = {extent.name for each in [*kept, new_shape] for extent in each}
        if lost := sorted(func.symbols - named - func.scalar_symbols.keys()):
            raise refusal(block, f"cannot {action}: no parameter would give the size '{lost[0]}'")

    for op in users(target):
        op.redirect(target, list(map(ranges_at(op).simplify, mapping(*op.symbolic.data))))
    Rewriter.replace_value_with_new_type(
        target, tir.buffer_type(new_shape, tir.buffer_dtype(target))
    )
    func.sync_signature()
    if filler is not None and isinstance(target, BlockArgument):
        fill_gaps(block, func.body.args[target.index], mapping, extents, filler)


def transform_block_layout(block: tir.BlockOp, index_map: IndexMap | IndexFunction) -> None:
    """Give a block new axes, which `index_map` computes from the old, and new loops over them.

    lambda i, j: i * 4 + j:   for i, j in 3, 4: B[i, j]   ->   for f in 12: B[f // 4, f % 4]
    """
    action = f"change the axes of {describe(block)}"
    old = block.axes
    mapping = checked_map(block, index_map, len(old))
    loops = own_loops(block)
    runs_once = updates_in_place(block) and has_trivial_bindings(block, loops)
    element_of(block, action, runs_once=runs_once)
    require_whole_domain(block, loops, action)
    results = mapping(*(symbol(axis.name) for axis in old))
    extents = {axis.name: axis.extent for axis in old}
    outer = ranges_in(function_of(block))
    image = exact_image(results, extents, outer)
    one_to_one = is_one_to_one(results, extents, domain_ranges(block))
    if image is None or not one_to_one or any(span.start != 0 for span in image.box):
        raise refusal(
            block, f"cannot {action}: {mapping} is not provably one to one onto a box from zero"
        )
    if not all(outer.proves(extent) for extent in extents.values()):
        raise refusal(block, f"cannot {action}: an extent may be negative")
    taken = symbols_at(block) | scope.defined_symbols(block)
    axes = [
        _new_axis(block, result, span.length, taken)
        for result, span in zip(results, image.box, strict=True)
    ]
    reduced = [result for result, axis in zip(results, axes, strict=True) if axis.kind == "reduce"]
    if reduced != [symbol(axis.name) for axis in block.reduce_axes] and not accumulates(block):
        raise refusal(block, f"cannot {action}: the order of its reduction matters")
    dropped = [axis for axis in old if all(axis.name not in result.symbols for result in results)]
    if any(axis.extent != 1 for axis in dropped):
        raise refusal(block, f"cannot {action}: {mapping} leaves out axis '{dropped[0].name}'")

    point = {
        str(offset): symbol(axis.name) for offset, axis in zip(image.offsets, axes, strict=True)
    }
    inverse = {name: value.substitute(point) for name, value in image.inverse.items()}
    block.axes = axes
    ranges = domain_ranges(block)
    for op in block.walk():
        if op is not block:
            scope.map_expressions(op, lambda expr: ranges.simplify(expr.substitute(inverse)))
    renest(block, loops)


def round_up(block: tir.BlockOp, multiples: Sequence[int]) -> None:
    """Lengthen each spatial axis to a multiple, so that splitting it by that needs no guard.

    The extra points repeat the last real one, into an output that grows to hold them.

        multiples [4]:   for i in 10: B[i] = A[i]   ->   for i in 12: B[i] = A[min(i, 9)]
    """
    action = f"round up the axes of {describe(block)}"
    old = block.axes
    if len(multiples) != len(old) or any(not isinstance(n, int) or n < 1 for n in multiples):
        raise refusal(
            block, f"cannot {action}: give one positive integer for each of its {len(old)} axes"
        )
    ranges = ranges_in(function_of(block))
    axes = [
        replace(axis, extent=ranges.simplify(ceildiv(axis.extent, n) * n))
        for axis, n in zip(old, multiples, strict=True)
    ]
    grown = {new.name: new.extent for axis, new in zip(old, axes, strict=True) if new != axis}
    before = {axis.name: axis.extent for axis in old}
    if not grown:
        return
    if any(axis.name in grown for axis in block.reduce_axes):
        raise refusal(
            block, f"cannot {action}: a repeated term would change a reduction", "use pad_einsum"
        )
    elements = element_of(block, action)
    loops = own_loops(block)
    require_whole_domain(block, loops, action)
    shapes: dict[tir.AllocOp, list[Expr]] = {}
    for buffer, indices in elements.items():
        pairs = list(zip(axis_of_dims(block, indices, action), tir.shape_of(buffer), strict=True))
        fills = {name for name, extent in pairs if name in grown and before[name] is extent}
        is_gathered = any(op.dynamic for op in users(buffer))
        if outside(block, writers(buffer)) or fills != grown.keys() or is_gathered:
            raise refusal(
                block, f"cannot {action}: the block must be all that fills {describe(buffer)}"
            )
        shapes[scratch_alloc(block, buffer, action)] = [
            grown.get(name or "", extent) for name, extent in pairs
        ]

    clamped = {name: minimum(symbol(name), before[name] - 1) for name in grown}
    for op in block.walk():
        if op is not block and not (isinstance(op, tir.AccessOp) and op.buffer in elements):
            scope.map_expressions(op, lambda expr: expr.substitute(clamped))
    for alloc, shape in shapes.items():
        scope.reshape_buffer(alloc, shape)
    block.axes = axes
    renest(block, loops)


def _new_axis(block: tir.BlockOp, result: Expr, extent: Expr, taken: set[str]) -> tir.Axis:
    sources = [axis for axis in block.axes if axis.name in result.symbols]
    kinds = {axis.kind for axis in sources}
    if len(kinds) > 1:
        raise refusal(block, f"cannot make the axis {result}: it mixes spatial and reduce axes")
    if result.name is not None and sources:
        name = result.name
    else:
        name = fresh_name("v" + "_".join(axis.name.removeprefix("v") for axis in sources), taken)
    taken.add(name)
    return tir.Axis(name, "reduce" if kinds == {"reduce"} else "spatial", extent, ZERO)


def renest(block: tir.BlockOp, loops: Sequence[tir.ForOp]) -> None:
    """Replace the block's own loops by one for each of its axes."""
    statement = loops[0] if loops else block
    place = InsertPoint.after(statement)
    ranges, taken = ranges_at(statement), symbols_at(statement)
    block.detach()
    if loops:
        Rewriter.erase_op(statement)
    Rewriter.insert_op(
        nest_over(block, whole(axis.extent for axis in block.axes), ranges, taken), place
    )
