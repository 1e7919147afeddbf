"""Reading and writing vectors of any shape, a contiguous row at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr, VectorType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.utils.type import get_element_type_or_self

from ...dialects.upstream.arith import CmpiOp, ExtUIOp
from ...dialects.upstream.vector import GatherOp, ScatterOp
from ...dialects.upstream.vector_shapes import CompressStoreOp, ExpandLoadOp
from .lanes import Shape, VectorSite, arranged, numbered, shape_of

Values = Sequence[SSAValue]


class _Row(NamedTuple):
    indices: list[SSAValue]
    lanes: np.ndarray
    """Its place in the transfer's box."""
    mask: SSAValue | None


@dataclass
class _Transfer:
    """A box of a memref, which a vector holds in some order."""

    site: VectorSite
    memref: SSAValue
    origin: Values
    shape: Shape
    axes: Sequence[int | None]
    """For each axis of the vector, that of the memref, or None where it is broadcast."""
    in_bounds: Sequence[bool]
    mask: SSAValue | None = None

    @property
    def box_axes(self) -> list[int]:
        return sorted(axis for axis in self.axes if axis is not None)

    @property
    def box(self) -> np.ndarray:
        return numbered([self.shape[self.axes.index(axis)] for axis in self.box_axes])

    def read(self, padding: SSAValue | None) -> SSAValue:
        site, rows = self.site, list[SSAValue]()
        for indices, lanes, mask in self._rows():
            type_ = VectorType(get_element_type_or_self(self.memref.type), [lanes.size])
            if mask is None or padding is None:
                rows.append(site.add(vector.LoadOp(self.memref, indices, type_)))
            else:
                filler = site.splat(padding, lanes.size)
                rows.append(
                    site.add(vector.MaskedLoadOp(self.memref, indices, mask, filler, type_))
                )
        lanes = np.broadcast_to(arranged(self.box, self.box_axes, self.axes), self.shape)
        return site.pick(lanes, site.joined(rows))

    def write(self, value: SSAValue) -> None:
        order = arranged(numbered(self.shape), self.axes, self.box_axes).ravel()
        for indices, lanes, mask in self._rows():
            row = self.site.pick(order[lanes], value)
            if mask is None:
                self.site.add(vector.StoreOp(row, self.memref, indices))
            else:
                self.site.add(vector.MaskedStoreOp(self.memref, indices, mask, row))

    def _rows(self) -> Iterator[_Row]:
        site, axes, box = self.site, self.box_axes, self.box
        is_run = bool(axes) and axes[-1] == len(self.origin) - 1 and _is_dense(self.memref)
        rows = box if is_run else box[..., None]
        checked = [it for it, inside in zip(self.axes, self.in_bounds, strict=True) if not inside]
        sizes = {axis: site.index(site.size(self.memref, axis)) for axis in axes if axis in checked}
        for position in np.ndindex(rows.shape[:-1]):
            indices, lanes = list(self.origin), rows[position]
            for axis, step in zip(axes, position, strict=False):
                indices[axis] = site.index(site.plus(indices[axis], step))
            masks = [] if self.mask is None else [site.pick(lanes, self.mask)]
            for axis, size in sizes.items():
                if is_run and axis == axes[-1]:
                    left = site.add(arith.SubiOp(size, indices[axis]))
                    masks.append(site.first_lanes(left, lanes.size))
                else:
                    is_inside = site.add(CmpiOp(indices[axis], size, "slt"))
                    masks.append(site.splat(is_inside, lanes.size))
            mask = reduce(lambda a, b: site.add(arith.AndIOp(a, b)), masks) if masks else None
            yield _Row(indices, lanes, mask)


def _is_dense(memref: SSAValue) -> bool:
    """Whether neighbours on the last axis are known to be neighbours in memory."""
    assert isinstance(memref.type, MemRefType)
    if isinstance(layout := memref.type.layout, StridedLayoutAttr):
        return layout.get_strides()[-1] == 1
    return isinstance(layout, NoneAttr)


def _transfer(site: VectorSite, op: Any, value: SSAValue, shape: Shape) -> _Transfer:
    if op.source.type.element_type != get_element_type_or_self(value.type):
        raise ValueError("the memref and the vector must have one element type")
    results = op.permutation_map.data.results
    axes = [expr.position if isinstance(expr, AffineDimExpr) else None for expr in results]
    in_bounds = [bool(flag.value.data) for flag in op.in_bounds]
    return _Transfer(site, op.source, op.indices, shape, axes, in_bounds, op.mask)


def _plain(site: VectorSite, op: vector.LoadOp | vector.StoreOp, shape: Shape) -> _Transfer:
    if len(shape) > (rank := len(op.indices)):
        raise ValueError("the vector has more dimensions than the memref")
    axes = list(range(rank - len(shape), rank))
    return _Transfer(site, op.base, op.indices, shape, axes, [True] * len(shape))


def _read(site: VectorSite, op: vector.TransferReadOp) -> Values:
    return [_transfer(site, op, op.result, site.shape).read(op.padding)]


def _write(site: VectorSite, op: vector.TransferWriteOp) -> Values:
    _transfer(site, op, op.vector, site.shapes[0]).write(op.vector)
    return []


def _store(site: VectorSite, op: vector.StoreOp) -> Values:
    _plain(site, op, site.shapes[0]).write(op.vector)
    return []


def _packed_positions(site: VectorSite, mask: SSAValue) -> SSAValue:
    """For each lane, how many of those before it are selected: a running sum, by doubling."""
    lanes = numbered(shape_of(mask.type))
    zeros = site.splat(site.add(arith.ConstantOp.from_int_and_width(0, 32)), lanes.size)

    def shifted(value: SSAValue, distance: int) -> SSAValue:
        return site.pick(np.where(lanes < distance, lanes.size, lanes - distance), value, zeros)

    sums = shifted(site.add(ExtUIOp(mask, zeros.type)), 1)
    for step in range(lanes.size.bit_length()):
        sums = site.add(arith.AddiOp(sums, shifted(sums, 1 << step)))
    return sums


def _expand_load(site: VectorSite, op: ExpandLoadOp) -> Values:
    positions = _packed_positions(site, op.mask)
    return [site.add(GatherOp(op.base, op.indices, positions, op.mask, op.pass_thru))]


def _compress_store(site: VectorSite, op: CompressStoreOp) -> Values:
    site.add(ScatterOp(op.base, op.indices, _packed_positions(site, op.mask), op.mask, op.value))
    return []


OF_ANY_RANK: dict[str, Callable[[VectorSite, Any], Values]] = {
    "vector.load": lambda site, op: [_plain(site, op, site.shape).read(None)],
    "vector.store": _store,
}
REWRITES: dict[str, Callable[[VectorSite, Any], Values]] = {
    "vector.expandload": _expand_load,
    "vector.compressstore": _compress_store,
    "vector.transfer_read": _read,
    "vector.transfer_write": _write,
}
