"""What each point of a block writes: one element, or after `blockize` a whole tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import tir
from ...dialects.symbolic import ONE, ZERO, Expr, symbol
from ...dialects.tir import scope
from ..tir.access import Access, accesses, buffers_written
from ..tir.structure import ancestors, bodies, find_all, function_of
from .errors import ScheduleError, describe, refusal
from .region import Span, exact_image
from .stages import (
    always_writes,
    axis_of_dims,
    block_of,
    domain_ranges,
    element_of,
    require_free_points,
    statement_in,
)


class Side(NamedTuple):
    """One dimension of a tile: `length` elements from `axis * length`, or else from `start`."""

    axis: str | None
    length: Expr = ONE
    start: Expr = ZERO

    def over(self, spans: Mapping[str, Span]) -> Span:
        """The elements that the tiles cover as the axes run over `spans`."""
        if self.axis is None:
            return Span(self.start, self.length)
        return Span(spans[self.axis].start * self.length, spans[self.axis].length * self.length)


def writes_tiles(block: tir.BlockOp, buffer: SSAValue | None = None) -> bool:
    """Whether loops or axes inside the block choose where it writes `buffer`, or any output."""
    inner = {name for body in bodies(block) for name in scope.defined_symbols(body)}
    outputs = buffers_written(block) if buffer is None else [buffer]
    stores = (op for op in find_all(block, tir.StoreOp) if op.buffer in outputs)
    return any(index.symbols & inner for op in stores for index in op.symbolic.data)


def tiles_of(block: tir.BlockOp, action: str) -> dict[SSAValue, list[Side]]:
    """The part of each output that a point writes. Refuses as `element_of` does."""
    known = {axis.name for axis in block.axes} | function_of(block).symbols
    if block.init is not None and scope.free_symbols(block.init) - known:
        raise refusal(block, f"cannot {action}: its init uses an outer loop directly")
    if not writes_tiles(block):
        dims = element_of(block, action).items()
        return {buffer: list(map(Side, axis_of_dims(block, at, action))) for buffer, at in dims}
    require_free_points(block, action)
    return {buffer: _tile(block, buffer, action) for buffer in buffers_written(block)}


def outermost_block(op: Operation, loop: tir.ForOp) -> tir.BlockOp | None:
    """The block around `op` that no other block in `loop` holds."""
    inside = (each for each in ancestors(op) if loop.is_ancestor(each))
    return next((each for each in inside if isinstance(each, tir.BlockOp)), None)


def _tile(block: tir.BlockOp, buffer: SSAValue, action: str) -> list[Side]:
    def refuse(why: str) -> ScheduleError:
        return refusal(block, f"cannot {action}: {describe(block)} {why} of {describe(buffer)}")

    ranges = domain_ranges(block)
    first = _defining_store(block, accesses(block.init or block.body, ranges, buffer))
    indices = [] if first is None else [each for each in first.indices if each is not None]
    if first is None or len(indices) != len(first.indices):
        raise refuse("does not start by setting a whole tile")
    path = first.path
    image = exact_image(indices, path.loops, ranges, path.conditions, tir.shape_of(buffer))
    if image is None:
        raise refuse("does not provably write a box")
    for access in (each for body in bodies(block) for each in accesses(body, ranges, buffer)):
        for index, span in zip(access.indices, image.box, strict=True):
            known = access.path.ranges
            if index is None or not known.proves_within(index - span.start, span.length):
                raise refuse("may touch more than its own tile")
    sides = [_side(block, span) for span in image.box]
    named = sorted(side.axis for side in sides if side is not None and side.axis is not None)
    needed = {axis.name for axis in block.spatial_axes if axis.extent != 1}
    if None in sides or len(set(named)) != len(named) or not needed.issubset(named):
        raise refuse("does not write tiles that lie side by side in the rows and columns")
    return [side for side in sides if side is not None]


def _defining_store(block: tir.BlockOp, touched: Sequence[Access]) -> Access | None:
    """The store that reaches each element before any other access does, whatever the data."""
    if not touched:
        return None
    statement = statement_in(block.init or block.body, touched[0].op)
    together = [each for each in touched if statement.is_ancestor(each.op)]
    first, inner = together[0], block_of(together[0].op)
    if len(together) > 1:  # Only a reduction's own init comes before the rest of its nest.
        if inner is None or inner is block or not always_writes(inner, first.buffer):
            return None
        if any(not inner.is_ancestor(it.op) or it.indices != first.indices for it in together):
            return None
        first = next(each for each in together if each.op.parent is (inner.init or inner.body))
    chain = (each for each in ancestors(first.op) if block.is_ancestor(each))
    is_plain = all(isinstance(each, tir.ForOp | tir.BlockOp) for each in chain)
    return first if first.is_write and is_plain else None


def _side(block: tir.BlockOp, span: Span) -> Side | None:
    names = {axis.name for axis in block.axes}
    if not (span.start.symbols | span.length.symbols) & names:
        return Side(None, span.length, span.start)
    if span.length.constant is None or span.length.constant <= 0:
        return None
    for axis in block.spatial_axes:
        if span.start is symbol(axis.name) * span.length:
            return Side(axis.name, span.length)
    return None
