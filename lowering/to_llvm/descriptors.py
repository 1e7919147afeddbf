"""A memref as LLVM values. No structure is built: each part is a value or a known number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    UnrankedMemRefType,
    i32,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ...runtime.errors import TenloomError
from .builder import Builder, Index
from .types import POINTER, byte_size, scalar_type, value_type

_LARGEST = (1 << 63) - 1


@dataclass(frozen=True)
class Descriptor:
    """The address of the first element, the sizes, and the strides unless they are row-major."""

    pointer: SSAValue
    element: Attribute
    sizes: Sequence[Index]
    strides: Sequence[Index] | None = None
    offset: Index = 0
    """How many elements lie between the start of the memory and the first."""

    def base(self, build: Builder) -> SSAValue:
        return build.offset(self.pointer, build.mul(self.offset, -1), self.element, inbounds=False)

    def all_strides(self, build: Builder) -> Sequence[Index]:
        if self.strides is not None:
            return self.strides
        strides: list[Index] = [1] * len(self.sizes)
        for axis in reversed(range(len(strides) - 1)):
            strides[axis] = build.mul(strides[axis + 1], self.sizes[axis + 1])
        return strides

    def position(self, build: Builder, indices: Sequence[Index]) -> Index:
        position: Index = 0
        for index, stride in zip(indices, self.all_strides(build), strict=True):
            position = build.add(position, build.mul(index, stride))
        return position

    def address(self, build: Builder, indices: Sequence[Index], inbounds: bool = True) -> SSAValue:
        return build.offset(self.pointer, self.position(build, indices), self.element, inbounds)

    def fields(self, build: Builder) -> list[SSAValue]:
        """What MLIR's convention passes to C: the memory twice, the offset, sizes and strides."""
        numbers = (self.offset, *self.sizes, *self.all_strides(build))
        return [*[self.base(build)] * 2, *map(build.value, numbers)]


Lowered = SSAValue | int | Descriptor
"""What a value became. An `int` is an index constant that has not been needed as a value."""


def byte_count(build: Builder, element: Attribute, sizes: Sequence[Index]) -> Index:
    """The size of a row-major array. It saturates, so that an absurd allocation fails."""
    known = byte_size(element)
    for size in sizes:
        if isinstance(size, int):
            known = min(known * (size % (1 << 64)), _LARGEST)
    total: Index = known
    for size in sizes:
        if not isinstance(size, int):
            operands = (build.value(total), size, build.constant(0, i32))
            total = build.intrinsic("umul.fix.sat", operands, i64)
    return total


def static_sizes(type_: MemRefType) -> list[int | None]:
    if any(size > _LARGEST for size in type_.get_shape()):
        raise TenloomError(f"cannot compile {type_}: a size must be below 2^63")
    return [None if size == DYNAMIC_INDEX else size for size in type_.get_shape()]


def static_strides(type_: MemRefType) -> Sequence[int | None] | None:
    """The strides that a type states, or `None` for the row-major layout."""
    if isinstance(type_.layout, NoneAttr):
        return None
    if isinstance(type_.layout, StridedLayoutAttr):
        return type_.layout.get_strides()
    raise TenloomError(f"cannot compile {type_}: use the default layout or a strided one")


def _layout_numbers(type_: MemRefType) -> list[int | None]:
    """The strides and then the offset, unless the layout is row-major."""
    if (strides := static_strides(type_)) is None:
        return []
    assert isinstance(type_.layout, StridedLayoutAttr)
    return [*strides, type_.layout.get_offset()]


def fill(static: Sequence[int | None], dynamic: Iterator[Index]) -> list[Index]:
    """The static numbers, with each gap taken from `dynamic`."""
    try:
        return [
            next(dynamic) if known is None or known == DYNAMIC_INDEX else known for known in static
        ]
    except StopIteration:
        raise TenloomError("expected an operand for each dynamic size, offset or stride") from None


def flat_types(type_: Attribute) -> list[Attribute]:
    """The LLVM values that stand for one value in a call or a branch."""
    if not isinstance(type_, MemRefType):
        return [POINTER if isinstance(type_, UnrankedMemRefType) else value_type(type_)]
    return [POINTER, *[i64] * [*static_sizes(type_), *_layout_numbers(type_)].count(None)]


def flatten(build: Builder, value: Lowered, type_: Attribute) -> list[SSAValue]:
    if not isinstance(value, Descriptor):
        return [build.value(value)]
    assert isinstance(type_, MemRefType)
    parts = list(zip(static_sizes(type_), value.sizes, strict=True))
    if layout := _layout_numbers(type_):
        parts += zip(layout, [*value.all_strides(build), value.offset], strict=True)
    return [value.pointer, *(build.value(part) for known, part in parts if known is None)]


def unflatten(type_: Attribute, values: Iterator[SSAValue]) -> Lowered:
    """Take one value of `type_` from the front of `values`."""
    if not isinstance(type_, MemRefType):
        return next(values)
    pointer, sizes = next(values), fill(static_sizes(type_), values)
    element = scalar_type(type_.element_type)
    if not (layout := fill(_layout_numbers(type_), values)):
        return Descriptor(pointer, element, sizes)
    return Descriptor(pointer, element, sizes, layout[:-1], layout[-1])
