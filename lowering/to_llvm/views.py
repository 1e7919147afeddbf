"""The `memref` ops that describe memory anew, or ask for its description.

A memref of unknown rank is the address of a record: its rank, and then its `Descriptor.fields`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import MemRefType, i8, i64
from xdsl.ir import Operation, SSAValue

from ...runtime.errors import TenloomError
from .builder import Index
from .descriptors import Descriptor, Lowered, fill, static_sizes, static_strides
from .frame import Converter, Frame
from .memory import OUT_OF_MEMORY, is_carried
from .symbols import ALLOCATE
from .types import POINTER, scalar_type

_MEMORY, _OFFSET, _SIZES = 2, 3, 4
"""Positions in the record."""


def record(frame: Frame, fields: Sequence[SSAValue], outlives_function: bool = False) -> SSAValue:
    """The address of `fields`, each of eight bytes. The heap's copy lasts until the call ends."""
    if outlives_function:
        operands = [frame.context, frame.value(8 * len(fields)), frame.value(8)]
        (address,) = frame.call_external(ALLOCATE, operands, POINTER)
        frame.require(frame.is_null(address, "ne"), OUT_OF_MEMORY)
    else:
        address = frame.alloca(i64, len(fields))
    for position, field in enumerate(fields):
        frame.store(field, frame.offset(address, position, i64))
    return address


def _field(frame: Frame, unranked: SSAValue, position: Index) -> SSAValue:
    return frame.load(frame.offset(frame.get(unranked), position, i64), i64)


def _rank(frame: Frame, op: Operation) -> Lowered:
    (source,) = op.operands
    if isinstance(source.type, MemRefType):
        return source.type.get_num_dims()
    return _field(frame, source, 0)


def _ranked(frame: Frame, unranked: SSAValue, type_: Any) -> Descriptor:
    rank, element = type_.get_num_dims(), scalar_type(type_.element_type)
    has_rank = frame.icmp("eq", _field(frame, unranked, 0), rank)
    frame.require(has_rank, f"cannot cast a memref of another rank to {type_}")
    offset, *numbers = (_field(frame, unranked, _OFFSET + it) for it in range(1 + 2 * rank))
    memory = frame.load(frame.offset(frame.get(unranked), _MEMORY, i64), POINTER)
    first = frame.offset(memory, offset, element)
    return Descriptor(first, element, numbers[:rank], numbers[rank:], offset)


def _dim(frame: Frame, op: memref.DimOp) -> Lowered:
    (axis,) = frame.indices([op.index])
    if not isinstance(op.source.type, MemRefType):
        return _field(frame, op.source, frame.add(axis, _SIZES))
    sizes = frame.memref(op.source).sizes
    if isinstance(axis, int):
        if not 0 <= axis < len(sizes):
            raise TenloomError(f"{op.source.type} has no dimension {axis}")
        return sizes[axis]
    result: Index = 0
    for position, size in enumerate(sizes):
        result = frame.select(frame.icmp("eq", axis, position), frame.value(size), result)
    return result


def _view(frame: Frame, op: Any) -> Descriptor:
    (shift,) = frame.indices([op.byte_shift])
    pointer = frame.offset(frame.memref(op.source).pointer, shift, i8)
    sizes = fill(static_sizes(op.result.type), iter(frame.indices(op.sizes)))
    return Descriptor(pointer, scalar_type(op.result.type.element_type), sizes)


def _retyped(descriptor: Descriptor, type_: Any) -> Descriptor:
    """Prefer what the type says: its static sizes, and that it is row-major."""
    rank, element = len(descriptor.sizes), descriptor.element
    if (type_.get_num_dims(), scalar_type(type_.element_type)) != (rank, element):
        raise TenloomError(f"the result must have rank {rank} and elements of {element}")
    pairs = zip(static_sizes(type_), descriptor.sizes, strict=True)
    sizes = [size if known is None else known for known, size in pairs]
    if (stated := static_strides(type_)) is None:
        return Descriptor(descriptor.pointer, element, sizes)
    if descriptor.strides is None:
        return replace(descriptor, sizes=sizes)
    strides = [
        it if known is None else known for known, it in zip(stated, descriptor.strides, strict=True)
    ]
    return replace(descriptor, sizes=sizes, strides=strides)


def _cast(frame: Frame, op: Operation) -> Lowered:
    (source,), (result,) = op.operands, op.results
    if not isinstance(source.type, MemRefType):
        return _retyped(_ranked(frame, source, result.type), result.type)
    descriptor = frame.memref(source)
    if isinstance(result.type, MemRefType):
        return _retyped(descriptor, result.type)
    fields = [frame.value(len(descriptor.sizes)), *descriptor.fields(frame)]
    return record(frame, fields, outlives_function=is_carried(result))


def _slice(frame: Frame, op: Any, offsets: int, rank: int) -> list[list[Index]]:
    """The offsets, sizes and strides of a subview or a reinterpreting cast."""
    lists = (op.static_offsets, op.static_sizes, op.static_strides)
    if [len(static) for static in lists] != [offsets, rank, rank]:
        raise TenloomError(f"expected {offsets} offsets, {rank} sizes and {rank} strides")
    dynamic = iter(frame.indices(op.operands[1:]))
    return [fill(static.get_values(), dynamic) for static in lists]


def _subview(frame: Frame, op: Any) -> Descriptor:
    source = frame.memref(op.source)
    offsets, sizes, steps = _slice(frame, op, len(source.sizes), len(source.sizes))
    strides = list(map(frame.mul, source.all_strides(frame), steps))
    kept = _kept_axes(op.static_sizes.get_values(), op.result.type.get_shape())
    skipped = source.position(frame, offsets)
    view = Descriptor(
        frame.offset(source.pointer, skipped, source.element, inbounds=False),
        source.element,
        [sizes[axis] for axis in kept],
        [strides[axis] for axis in kept],
        frame.add(source.offset, skipped),
    )
    return _retyped(view, op.result.type)


def _kept_axes(sizes: Sequence[int], shape: Sequence[int]) -> list[int]:
    """The axes that remain when a subview drops some of size one."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if size != 1 or tuple(shape[len(kept) :][:1]) == (1,):
            kept.append(axis)
    if len(kept) != len(shape):
        raise TenloomError("the sizes of the subview do not match its result type")
    return kept


def _reinterpret_cast(frame: Frame, op: Any) -> Descriptor:
    source = frame.memref(op.source)
    (offset,), sizes, strides = _slice(frame, op, 1, op.result.type.get_num_dims())
    pointer = frame.offset(source.base(frame), offset, source.element)
    return _retyped(Descriptor(pointer, source.element, sizes, strides, offset), op.result.type)


def _groups(op: Any, rank: int) -> list[list[int]]:
    groups = [[axis.value.data for axis in group] for group in op.reassociation]
    if any(axis >= rank for group in groups for axis in group):
        raise TenloomError("the reassociation names an axis that the memref lacks")
    return groups


def _collapse_shape(frame: Frame, op: Any) -> Descriptor:
    source = frame.memref(op.src)
    groups, strides = _groups(op, len(source.sizes)), source.strides
    sizes = [reduce(frame.mul, (source.sizes[axis] for axis in group), 1) for group in groups]
    if strides is not None:
        # An axis of size 1 may have any stride.
        moving = ([axis for axis in group if source.sizes[axis] != 1] or group for group in groups)
        strides = [strides[group[-1]] for group in moving]
    return _retyped(replace(source, sizes=sizes, strides=strides), op.result.type)


def _expand_shape(frame: Frame, op: Any) -> Descriptor:
    sizes = fill(op.static_output_shape.get_values(), iter(frame.indices(op.output_shape)))
    source = frame.memref(op.src)
    if (strides := source.strides) is not None:
        strides = [
            reduce(frame.mul, sizes[axis + 1 : group[-1] + 1], stride)
            for group, stride in zip(_groups(op, len(sizes)), strides, strict=True)
            for axis in group
        ] or [1] * len(sizes)
    return _retyped(replace(source, sizes=sizes, strides=strides), op.result.type)


def _metadata(frame: Frame, op: memref.ExtractStridedMetaDataOp) -> list[Lowered]:
    source = frame.memref(op.source)
    base = Descriptor(source.base(frame), source.element, ())
    return [base, source.offset, *source.sizes, *source.all_strides(frame)]


def _address(frame: Frame, op: memref.ExtractAlignedPointerAsIndexOp) -> SSAValue:
    return frame.emit(llvm.PtrToIntOp, [frame.memref(op.source).base(frame)], i64)


CONVERTERS: dict[str, Converter] = {
    "memref.rank": _rank,
    "memref.dim": _dim,
    "memref.extract_strided_metadata": _metadata,
    "memref.extract_aligned_pointer_as_index": _address,
    "memref.view": _view,
    "memref.cast": _cast,
    "memref.assume_alignment": _cast,
    "memref.subview": _subview,
    "memref.reinterpret_cast": _reinterpret_cast,
    "memref.collapse_shape": _collapse_shape,
    "memref.expand_shape": _expand_shape,
}
