"""The vector ops that move lanes, as shuffles of flat vectors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, VectorType
from xdsl.ir import SSAValue

from ...dialects.upstream import vector_shapes as ops
from ...dialects.upstream.vector import PrintOp
from .lanes import VectorSite, arranged, numbered
from .site import Index

Values = Sequence[SSAValue]


def _numbers(attribute: ArrayAttr[IntegerAttr]) -> list[int]:
    return [item.value.data for item in attribute]


def _broadcast(site: VectorSite, op: vector.BroadcastOp) -> Values:
    if not isinstance(op.source.type, VectorType):
        return [site.splat(op.source, math.prod(site.shape))]
    return [site.pick(np.broadcast_to(numbered(site.shapes[0]), site.shape), op.source)]


def _start(site: VectorSite, position: Sequence[Index], shape: Sequence[int]) -> Index:
    """The first lane of the part of a vector that `position` selects."""
    start: Index = 0
    for axis, index in enumerate(position):
        if isinstance(index, int) and not 0 <= index < shape[axis]:
            raise IndexError(f"there is no position {index} in a dimension of {shape[axis]}")
        start = site.plus(start, site.times(index, math.prod(shape[axis + 1 :])))
    return start


def _extract(site: VectorSite, op: vector.ExtractOp) -> Values:
    start = _start(site, op.get_mixed_position(), site.shapes[0])
    if not isinstance(op.result.type, VectorType):
        return [site.lane(op.vector, start)]
    if isinstance(start, int):
        return [site.pick(numbered(site.shape, start), op.vector)]
    lanes = range(math.prod(site.shape))
    return [site.of_scalars([site.lane(op.vector, site.plus(start, lane)) for lane in lanes])]


def _insert(site: VectorSite, op: vector.InsertOp) -> Values:
    start, result = _start(site, op.get_mixed_position(), site.shape), op.dest
    if not isinstance(op.source.type, VectorType):
        return [site.with_lane(result, start, op.source)]
    count, lanes = math.prod(site.shapes[0]), np.arange(math.prod(site.shape))
    if isinstance(start, int):
        lanes[start : start + count] = numbered([count], lanes.size)
        return [site.pick(lanes, op.dest, op.source)]
    for lane in range(count):
        result = site.with_lane(result, site.plus(start, lane), site.lane(op.source, lane))
    return [result]


def _window(offsets: Sequence[int], sizes: Sequence[int], op: Any) -> tuple[slice, ...]:
    if min(offsets, default=0) < 0 or set(_numbers(op.strides)) - {1}:
        raise ValueError("no offset may be negative, and each stride must be 1")
    return tuple(slice(start, start + size) for start, size in zip(offsets, sizes, strict=True))


def _extract_slice(site: VectorSite, op: ops.ExtractStridedSliceOp) -> Values:
    window = _window(_numbers(op.offsets), _numbers(op.sizes), op)
    return [site.result(numbered(site.shapes[0])[window], op.source)]


def _insert_slice(site: VectorSite, op: ops.InsertStridedSliceOp) -> Values:
    lanes, part = numbered(site.shape), site.shapes[0]
    sizes = [1] * (lanes.ndim - len(part)) + [*part]
    window = lanes[_window(_numbers(op.offsets), sizes, op)]
    window[...] = numbered(part, lanes.size).reshape(window.shape)
    return [site.pick(lanes, op.dest, op.source)]


def _both(site: VectorSite) -> list[np.ndarray]:
    """The numbers of the lanes of two operands, as a shuffle counts them."""
    first = numbered(site.shapes[0] or [1])
    return [first, numbered(site.shapes[1] or [1], first.size)]


def _shuffle(site: VectorSite, op: vector.ShuffleOp) -> Values:
    return [site.result(np.concatenate(_both(site))[[*op.mask.get_values()]], op.v1, op.v2)]


def _interleave(site: VectorSite, op: ops.InterleaveOp) -> Values:
    return [site.pick(np.stack(_both(site), -1).reshape(site.shape), op.lhs, op.rhs)]


def _deinterleave(site: VectorSite, op: ops.DeinterleaveOp) -> Values:
    return [site.result(numbered(site.shapes[0])[..., start::2], op.source) for start in (0, 1)]


def _transpose(site: VectorSite, op: ops.TransposeOp) -> Values:
    return [site.result(numbered(site.shapes[0]).transpose(op.permutation.get_values()), op.source)]


def _shape_cast(site: VectorSite, op: ops.ShapeCastOp) -> Values:
    return [site.pick(numbered(site.shapes[0]).reshape(site.shape), op.source)]


def _constant_mask(site: VectorSite, op: ops.ConstantMaskOp) -> Values:
    is_set = np.zeros(site.shape or 1, bool)
    is_set[tuple(map(slice, op.mask_dim_sizes.get_values()))] = True
    return [site.mask(is_set)]


def _create_mask(site: VectorSite, op: vector.CreateMaskOp) -> Values:
    def along(axis: int) -> SSAValue:
        lanes = arranged(numbered([site.shape[axis]]), [axis], range(len(site.shape)))
        mask = site.first_lanes(op.operands[axis], lanes.size)
        return site.pick(np.broadcast_to(lanes, site.shape), mask)

    return [reduce(lambda a, b: site.add(arith.AndIOp(a, b)), map(along, range(len(site.shape))))]


def _print(site: VectorSite, op: PrintOp) -> Values:
    def show(lanes: np.ndarray) -> None:
        if lanes.ndim <= 1:
            site.add(PrintOp(site.pick(lanes, op.operands[0]), "no_punctuation"))
            return
        for position, row in enumerate(lanes):
            site.add(PrintOp(None, "comma" if position else "open"))
            show(row)
        site.add(PrintOp(None, "close"))

    show(numbered(site.shapes[0]))
    site.add(PrintOp(None, op.ending.data))
    return []


OF_ANY_RANK: dict[str, Callable[[VectorSite, Any], Values]] = {
    "vector.broadcast": _broadcast,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.shuffle": _shuffle,
    "vector.create_mask": _create_mask,
    "vector.print": _print,
}
"""The ops that back ends take on vectors of one dimension."""

REWRITES: dict[str, Callable[[VectorSite, Any], Values]] = {
    "vector.extract_strided_slice": _extract_slice,
    "vector.insert_strided_slice": _insert_slice,
    "vector.interleave": _interleave,
    "vector.deinterleave": _deinterleave,
    "vector.transpose": _transpose,
    "vector.shape_cast": _shape_cast,
    "vector.constant_mask": _constant_mask,
    "vector.from_elements": lambda site, op: [site.of_scalars(op.elements)],
    "vector.to_elements": lambda site, op: [site.lane(op.source, it.index) for it in op.results],
}
