"""Allocating, reading and writing memrefs in LLVM."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerType,
    MemRefType,
    TensorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator

from ...runtime.errors import TenloomError
from .builder import Builder, Index, Values
from .descriptors import Descriptor, byte_count, fill, static_sizes, static_strides
from .frame import Converter, Frame
from .symbols import ALLOCATE, Symbols
from .types import POINTER, bit_width, byte_size, scalar_type

OUT_OF_MEMORY = "out of memory: compiled code could not allocate a buffer"
ALIGNMENT = 64
GLOBAL_BYTES = 1 << 30
STACK_BYTES = 128 * 1024
"""How much of the stack a function's allocas may take. The rest come from the heap."""


def _layout(frame: Frame, op: Any) -> tuple[Attribute, list[Index], int]:
    """The element type, sizes and alignment of an allocation."""
    type_ = op.memref.type
    alignment = max(op.alignment.value.data if op.alignment else 0, ALIGNMENT)
    if static_strides(type_) is not None:
        raise TenloomError(f"cannot allocate {type_}: use the default layout")
    if alignment.bit_count() != 1 or alignment > 1 << 21:
        raise TenloomError(f"an alignment is a power of two up to 2 MiB, not {alignment}")
    sizes = fill(static_sizes(type_), iter(frame.indices(op.dynamic_sizes)))
    return scalar_type(type_.element_type), sizes, alignment


def _alloc(frame: Frame, op: Any) -> Descriptor:
    element, sizes, alignment = _layout(frame, op)
    size = frame.value(byte_count(frame, element, sizes))
    operands = [frame.context, size, frame.value(alignment)]
    (pointer,) = frame.call_external(ALLOCATE, operands, POINTER)
    frame.require(frame.is_null(pointer, "ne"), OUT_OF_MEMORY)
    return Descriptor(pointer, element, sizes)


def free(frame: Frame, pointer: SSAValue) -> None:
    frame.call_external("tenloom_free", [frame.context, pointer], None)


def _alloca(frame: Frame, op: memref.AllocaOp) -> Descriptor:
    """One slot serves every run of the op, so an alloca in a loop does not grow the stack."""
    if is_carried(op.memref):
        return _alloc(frame, op)
    element, sizes, alignment = _layout(frame, op)
    size = None if op.dynamic_sizes else byte_count(frame, element, sizes)
    if isinstance(size, int) and frame.stack_bytes + size + alignment <= STACK_BYTES:
        frame.stack_bytes += size + alignment
        count = math.prod(op.memref.type.get_shape())
        return Descriptor(frame.alloca(element, count, alignment), element, sizes)
    slot = frame.alloca(POINTER)
    frame.prologue.add_op(llvm.StoreOp(frame.null(), slot, alignment=8))
    frame.heap_slots.append(slot)
    free(frame, frame.load(slot, POINTER))
    descriptor = _alloc(frame, op)
    frame.store(descriptor.pointer, slot)
    return descriptor


def is_carried(value: SSAValue) -> bool:
    """Whether a branch may take a memref to a later run of the op that made it."""
    pending, seen = [value], {value}
    while pending:
        for use in pending.pop().uses:
            if use.operation.has_trait(IsTerminator):
                return True
            derived = {r for r in use.operation.results if isinstance(r.type, MemRefType)} - seen
            pending += derived
            seen |= derived
    return False


def _dealloc(frame: Frame, op: memref.DeallocOp) -> None:
    owner = op.memref.owner
    if isinstance(owner, memref.AllocaOp | memref.GetGlobalOp):
        raise TenloomError(f"cannot deallocate the result of {owner.name}")
    if isinstance(op.memref.type, MemRefType):
        free(frame, frame.memref(op.memref).base(frame))
    else:
        free(frame, frame.load(frame.offset(frame.get(op.memref), 1, i64), POINTER))


def _load(frame: Frame, op: Operation) -> SSAValue:
    source, *indices = op.operands
    descriptor = frame.memref(source)
    return frame.load(descriptor.address(frame, frame.indices(indices)), descriptor.element)


def _store(frame: Frame, op: Operation) -> None:
    value, target, *indices = op.operands
    frame.store(frame.get(value), frame.memref(target).address(frame, frame.indices(indices)))


def _prefetch(frame: Frame, op: Any) -> None:
    pointer = frame.memref(op.memref).address(frame, frame.indices(op.indices), inbounds=False)
    hints = (abs(hint.value.data) for hint in (op.isWrite, op.localityHint, op.isDataCache))
    frame.effect("prefetch", [pointer, *(frame.constant(hint, i32) for hint in hints)])


def _copy(frame: Frame, op: Operation) -> None:
    source, target = (frame.memref(operand) for operand in op.operands)
    for size, other in zip(source.sizes, target.sizes, strict=True):
        if size != other:
            same = frame.icmp("eq", frame.value(size), other)
            frame.require(same, "memref.copy needs two memrefs of the same shape")
    if source.strides is None and target.strides is None:
        size = frame.value(byte_count(frame, source.element, source.sizes))
        frame.effect("memmove", [target.pointer, source.pointer, size, frame.constant(0, i1)])
    else:
        _copy_elements(frame, source, target, [])


def _copy_elements(build: Builder, source: Descriptor, target: Descriptor, at: Values) -> Values:
    if len(at) == len(source.sizes):
        value = build.load(source.address(build, at), source.element)
        build.store(value, target.address(build, at))
        return ()
    return build.loop(
        source.sizes[len(at)], (), lambda i, _: _copy_elements(build, source, target, [*at, i])
    )


def _get_global(frame: Frame, op: memref.GetGlobalOp) -> Descriptor:
    pointer = frame.address_of(frame.symbols.converted(op.name_.string_value()))
    type_ = op.memref.type
    return Descriptor(pointer, scalar_type(type_.element_type), type_.get_shape())


def convert_global(op: Any, symbols: Symbols) -> llvm.GlobalOp:
    """A `memref.global` as a flat array, which is zero if it has no initial value."""
    element, count = scalar_type(op.type.element_type), math.prod(op.type.get_shape())
    if count * byte_size(element) > GLOBAL_BYTES:
        raise TenloomError("a global holds at most 1 GiB", notes=["use memref.alloc"])
    is_initialized = isinstance(op.initial_value, DenseIntOrFPElementsAttr)
    data = op.initial_value.data if is_initialized else BytesAttr(bytes(count * byte_size(element)))
    if (width := bit_width(element)) != 8 * byte_size(element):
        # LLVM reads a narrow integer rightly only if the rest of its bytes are zero.
        words = np.frombuffer(data.data, f"<u{byte_size(element)}") & (1 << width) - 1
        element, data = IntegerType(8 * byte_size(element)), BytesAttr(words.tobytes())
    return llvm.GlobalOp(
        llvm.LLVMArrayType(count, element),
        symbols.converted(op.sym_name.data),
        "external",
        constant=op.constant is not None,
        value=DenseIntOrFPElementsAttr(TensorType[Any](element, [count]), data),
        alignment=max(op.alignment.value.data if op.alignment else 0, ALIGNMENT),
    )


CONVERTERS: dict[str, Converter] = {
    "memref.alloc": _alloc,
    "memref.alloca": _alloca,
    "memref.dealloc": _dealloc,
    "memref.load": _load,
    "memref.store": _store,
    "memref.prefetch": _prefetch,
    "memref.copy": _copy,
    "memref.get_global": _get_global,
}
