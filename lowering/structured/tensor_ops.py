"""What each op on tensors does to buffers. Its operands are already memrefs, and row-major."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from xdsl.dialects import bufferization, memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.utils.type import get_element_type_or_self

from ...dialects.text import error_at
from ...dialects.upstream import linalg
from ...dialects.upstream.arith import IndexCastOp
from ...dialects.upstream.memref import CastOp, RankOp
from ..idioms.site import Index, Site
from ..loops.editing import move_body
from .ownership import Ownership
from .structure import Structured

Values = Sequence[SSAValue]


def _mixed(static: Sequence[int], dynamic: Values) -> list[Index]:
    return get_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)


class TensorSite(Site):
    """The place of an op on tensors. Each method that gives a buffer makes the block its owner."""

    def __init__(self, op: Operation, buffers: Ownership) -> None:
        super().__init__(op)
        self.buffers = buffers

    @property
    def type(self) -> Any:
        """That of the op's result."""
        return self.op.results[0].type

    def new(self, sizes: Sequence[Index]) -> SSAValue:
        """An uninitialised buffer for the result."""
        pairs = zip(self.type.get_shape(), sizes, strict=True)
        stated = [self.index(size) if known == DYNAMIC_INDEX else known for known, size in pairs]
        return self.buffers.own(self.allocate(self.type.element_type, stated))

    def empty(self, dynamic_sizes: Values) -> SSAValue:
        return self.new(_mixed(self.type.get_shape(), dynamic_sizes))

    def writable(self, buffer: SSAValue, is_read: bool = True) -> SSAValue:
        return self.buffers.own(self.buffers.take(self, buffer, is_read))

    def view(self, buffer: SSAValue, make: Callable[[SSAValue], Operation]) -> SSAValue:
        """Another block's buffer outlives this one's ops unchanged, so a view of it is free."""
        if not self.buffers.is_owned_at(buffer, self.op):
            return self.add(make(buffer))
        return self.buffers.own(self.add(make(self.buffers.take(self, buffer))))

    def reshaping(self, buffer: SSAValue, sizes: Sequence[Index], type_: Any) -> Operation:
        pairs = zip(type_.get_shape(), sizes, strict=True)
        sizes = [self.index(size) if known == DYNAMIC_INDEX else known for known, size in pairs]
        strides = [reduce(self.times, sizes[axis + 1 :], 1) for axis in range(len(sizes))]
        return memref.ReinterpretCastOp.from_dynamic(buffer, [0], sizes, strides, type_)

    def part(self, buffer: Any, offsets: Sequence[Index], *others: Sequence[Index]) -> SSAValue:
        """A subview with these offsets, sizes and strides."""
        type_ = memref.SubviewOp.infer_result_type(buffer.type, offsets, *others)
        return self.add(memref.SubviewOp.get(buffer, offsets, others[0], others[1], type_))

    def fill(
        self, buffer: Any, element: Callable[[Site, Values], SSAValue], *inputs: SSAValue
    ) -> None:
        """Compute each element, given a place in the body and an element of each of `inputs`."""
        operands = [*inputs, buffer]
        body = Block(
            [end := YieldOp()],
            arg_types=[*map(get_element_type_or_self, (it.type for it in operands))],
        )
        end.operands = [element(Site(end), body.args[:-1])]
        rank = buffer.type.get_num_dims()
        whole, scalar = AffineMap.identity(rank), AffineMap(rank, 0, ())
        maps = [whole if isinstance(it.type, MemRefType) else scalar for it in operands]
        self.add(linalg.generic(inputs, [buffer], maps, Region(body)))

    def fill_by_index(self, buffer: SSAValue, body: Block) -> None:
        def element(inside: Site, _: Values) -> SSAValue:
            indices = [inside.add(linalg.IndexOp(it.index)) for it in body.args]
            return move_body(body, indices, inside.op)[0]

        self.fill(buffer, element)


def _slice_of(op: Any) -> list[list[Index]]:
    lists = (
        (op.static_offsets, op.offsets),
        (op.static_sizes, op.sizes),
        (op.static_strides, op.strides),
    )
    return [_mixed(static.get_values(), dynamic) for static, dynamic in lists]


def _with_unit_axes(site: TensorSite, buffer: SSAValue, sizes: Sequence[Index]) -> SSAValue:
    """A slice, with the axes of size 1 that its type may leave out."""
    shape = [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]
    type_ = MemRefType(get_element_type_or_self(buffer.type), shape)
    return buffer if buffer.type == type_ else site.add(site.reshaping(buffer, sizes, type_))


def _extract_slice(site: TensorSite, op: tensor.ExtractSliceOp) -> Values:
    offsets, sizes, strides = _slice_of(op)
    result = site.empty(op.sizes)
    site.copy(site.part(op.source, offsets, sizes, strides), _with_unit_axes(site, result, sizes))
    return [result]


def _insert_slice(site: TensorSite, op: Any, target: SSAValue) -> Values:
    offsets, sizes, strides = _slice_of(op)
    site.copy(_with_unit_axes(site, op.source, sizes), site.part(target, offsets, sizes, strides))
    return [target] if op.results else []


def _pad(site: TensorSite, op: tensor.PadOp) -> Values:
    lows, sizes = _mixed(op.static_low.get_values(), op.low), site.sizes(op.source)
    highs = _mixed(op.static_high.get_values(), op.high)
    if any(isinstance(width, int) and width < 0 for width in (*lows, *highs)):
        raise error_at(op, f"cannot compile {op.name} with a negative width")
    result = site.new([reduce(site.plus, it) for it in zip(lows, sizes, highs, strict=True)])
    site.fill_by_index(result, op.region.block)
    site.copy(op.source, site.part(result, lows, sizes, [1] * len(sizes)))
    return [result]


def _concat(site: TensorSite, op: tensor.ConcatOp) -> Values:
    axis, shapes = op.dim.value.data, [site.sizes(part) for part in op.inputs]
    starts = list(itertools.accumulate((it[axis] for it in shapes), site.plus, initial=0))
    result = site.new([*shapes[0][:axis], starts[-1], *shapes[0][axis + 1 :]])
    for part, sizes, start in zip(op.inputs, shapes, starts, strict=False):
        offsets = [start if it == axis else 0 for it in range(len(sizes))]
        site.copy(part, site.part(result, offsets, sizes, [1] * len(sizes)))
    return [result]


def _from_elements(site: TensorSite, op: tensor.FromElementsOp) -> Values:
    result, points = site.empty([]), itertools.product(*map(range, site.type.get_shape()))
    for value, point in zip(op.elements, points, strict=True):
        site.add(memref.StoreOp.get(value, result, site.indices(point)))
    return [result]


def _splat(site: TensorSite, op: tensor.SplatOp) -> Values:
    site.fill(result := site.empty(op.dynamicSizes), lambda *_: op.input)
    return [result]


def _generate(site: TensorSite, op: Any) -> Values:
    site.fill_by_index(result := site.empty(op.dynamic_sizes), op.body.block)
    return [result]


def _insert(site: TensorSite, op: tensor.InsertOp) -> Values:
    site.add(memref.StoreOp.get(op.scalar, result := site.writable(op.dest), op.indices))
    return [result]


def _reshaped(site: TensorSite, source: SSAValue, sizes: Sequence[Index]) -> Values:
    return [site.view(source, lambda buffer: site.reshaping(buffer, sizes, site.type))]


def _collapse_shape(site: TensorSite, op: Any) -> Values:
    sizes = site.sizes(op.src)
    groups = [[sizes[axis.value.data] for axis in group] for group in op.reassociation]
    return _reshaped(site, op.src, [reduce(site.times, group) for group in groups])


def _expand_shape(site: TensorSite, op: tensor.ExpandShapeOp) -> Values:
    sizes = _mixed(op.static_output_shape.get_values(), op.dynamic_output_shape)
    return _reshaped(site, op.src, sizes)


def _reshape(site: TensorSite, op: Any) -> Values:
    axes = range(*op.shape.type.get_shape())
    sizes = [site.add(memref.LoadOp.get(op.shape, [site.index(axis)])) for axis in axes]
    index = IndexType()
    sizes = [it if it.type == index else site.add(IndexCastOp(it, index)) for it in sizes]
    return _reshaped(site, op.source, sizes)


def _cast(site: TensorSite, op: tensor.CastOp) -> Values:
    return [site.view(op.source, lambda buffer: CastOp(buffer, site.type))]


def _alloc_tensor(site: TensorSite, op: bufferization.AllocTensorOp) -> Values:
    return [site.empty(op.dynamic_sizes) if op.copy is None else site.writable(op.copy)]


def _to_tensor(site: TensorSite, op: bufferization.ToTensorOp) -> Values:
    if not isinstance(op.memref.type, MemRefType):
        raise error_at(op, f"cannot compile {op.name} of an unknown rank")
    for user in (use.operation for use in op.tensor.uses):
        if isinstance(user, bufferization.MaterializeInDestinationOp) and user.dest is op.tensor:
            note = "a tensor is a copy of its memref, so make the memref itself the destination"
            raise error_at(user, f"cannot compile {user.name} into {op.name}", note)
    site.copy(op.memref, result := site.new(site.sizes(op.memref)))
    return [result]


def _to_buffer(site: TensorSite, op: bufferization.ToBufferOp) -> Values:
    """The program may free the memref. If it does not, the end of the call does."""
    return [site.cast(site.buffers.take(site, op.tensor), op.memref.type)]


def _materialize(site: TensorSite, op: bufferization.MaterializeInDestinationOp) -> Values:
    if op.result is not None:
        return [site.writable(op.source)]
    site.copy(op.source, op.dest)
    return []


def _without_results(
    site: TensorSite, op: Operation, outputs: Sequence[int], is_read: Callable[[int], bool]
) -> Values:
    """The same op, writing in place to those of its operands."""
    for position in outputs:
        op.operands[position] = site.writable(op.operands[position], is_read(position))
    site.add(
        op.create(
            operands=op.operands,
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(0) for _ in op.regions],
        )
    )
    return [op.operands[position] for position in outputs]


def structured(site: TensorSite, op: Operation) -> Values:
    view = Structured.of(op)
    if not op.results:
        raise error_at(op, f"{op.name} on tensors needs a result for each output")
    return _without_results(site, op, view.outputs, lambda position: not view.overwrites(position))


def elementwise(site: TensorSite, op: Operation) -> Values:
    """An op of `arith` or `math` on whole tensors."""

    def element(inside: Site, elements: Values) -> SSAValue:
        types = [site.type.element_type]
        return inside.add(
            op.create(operands=elements, result_types=types, properties=op.properties)
        )

    if len(op.results) != 1 or not isinstance(site.type, MemRefType):
        raise error_at(op, f"cannot compile '{op.name}' on these tensors")
    result = site.new(site.sizes(op.operands[-1]))
    site.fill(result, element, *op.operands)
    return [result]


REWRITES: dict[str, Callable[[TensorSite, Any], Values]] = {
    "tensor.empty": lambda site, op: [site.empty(op.dynamic_sizes)],
    "tensor.dim": lambda site, op: [site.add(memref.DimOp(op.source, op.index))],
    "tensor.rank": lambda site, op: [site.add(RankOp.from_memref(op.source))],
    "tensor.extract": lambda site, op: [site.add(memref.LoadOp.get(op.tensor, op.indices))],
    "tensor.insert": _insert,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": lambda site, op: _insert_slice(site, op, site.writable(op.dest)),
    "tensor.parallel_insert_slice": lambda site, op: _insert_slice(site, op, op.dest),
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.from_elements": _from_elements,
    "tensor.splat": _splat,
    "tensor.generate": _generate,
    "tensor.collapse_shape": _collapse_shape,
    "tensor.expand_shape": _expand_shape,
    "tensor.reshape": _reshape,
    "tensor.cast": _cast,
    "bufferization.alloc_tensor": _alloc_tensor,
    "bufferization.dealloc_tensor": lambda *_: [],
    "bufferization.to_tensor": _to_tensor,
    "bufferization.to_buffer": _to_buffer,
    "bufferization.materialize_in_destination": _materialize,
    "linalg.softmax": lambda site, op: _without_results(site, op, [1], lambda _: False),
    "vector.transfer_write": lambda site, op: _without_results(site, op, [1], lambda _: True),
}
