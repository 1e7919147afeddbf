"""Writing the ops that take another's place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, IntegerAttr, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.text import inherit_location
from ...dialects.upstream.memref import CastOp, CopyOp
from ..loops.editing import insert_before

Index = int | SSAValue


class Site:
    """Inserts ops before `op`, with its location."""

    def __init__(self, op: Operation) -> None:
        self.op = op

    def add(self, new: Operation) -> Any:
        """Insert `new`, and give its first result if it has one."""
        inherit_location(self.op, insert_before(self.op, new))
        return new.results[0] if new.results else None

    def index(self, value: Index) -> SSAValue:
        if isinstance(value, int):
            return self.add(arith.ConstantOp(IntegerAttr(value, IndexType())))
        return value

    def indices(self, values: Sequence[Index]) -> list[SSAValue]:
        return [self.index(value) for value in values]

    def plus(self, lhs: Index, rhs: Index) -> Index:
        if isinstance(lhs, int) and isinstance(rhs, int):
            return lhs + rhs
        if lhs == 0 or rhs == 0:
            return rhs if lhs == 0 else lhs
        return self.add(arith.AddiOp(self.index(lhs), self.index(rhs)))

    def times(self, lhs: Index, rhs: Index) -> Index:
        if isinstance(lhs, int) and isinstance(rhs, int):
            return lhs * rhs
        if lhs == 1 or rhs == 1:
            return rhs if lhs == 1 else lhs
        return self.add(arith.MuliOp(self.index(lhs), self.index(rhs)))

    def size(self, buffer: SSAValue, axis: int) -> Index:
        assert isinstance(buffer.type, MemRefType)
        known = buffer.type.get_shape()[axis]
        return self.add(memref.DimOp(buffer, self.index(axis))) if known == DYNAMIC_INDEX else known

    def sizes(self, buffer: SSAValue) -> list[Index]:
        assert isinstance(buffer.type, MemRefType)
        return [self.size(buffer, axis) for axis in range(buffer.type.get_num_dims())]

    def allocate(self, element: Attribute, sizes: Sequence[Index]) -> SSAValue:
        """A row-major memref, whose type has those of `sizes` that are numbers."""
        shape = [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]
        dynamic = [size for size in sizes if not isinstance(size, int)]
        return self.add(memref.AllocOp(dynamic, [], MemRefType(element, shape)))

    def allocate_like(self, buffer: SSAValue) -> SSAValue:
        assert isinstance(buffer.type, MemRefType)
        return self.allocate(buffer.type.element_type, self.sizes(buffer))

    def cast(self, buffer: SSAValue, type_: Attribute) -> SSAValue:
        return buffer if buffer.type == type_ else self.add(CastOp(buffer, type_))

    def copy(self, source: SSAValue, target: SSAValue) -> None:
        self.add(CopyOp(source, target))
