"""`affine` loads and stores, with MLIR's syntax, checks and memory effects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import AffineMapAttr, IndexType, MemRefType, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from .affine_syntax import MapReader, print_expressions

_ELEMENT = VarConstraint("T", AnyAttr())


class Access(IRDLOperation):
    """Touches a memref at the results of a map over its last operands."""

    STORES: ClassVar[bool] = False
    ON_VECTORS: ClassVar[bool] = False

    map = prop_def(AffineMapAttr)

    def __init__(
        self, operands: Sequence[SSAValue], map: AffineMap, result_types: Sequence[Attribute] = ()
    ):
        # The generic builder would split the operands only to join them again.
        super(IRDLOperation, self).__init__(
            operands=operands, result_types=result_types, properties={"map": AffineMapAttr(map)}
        )

    def verify_(self) -> None:
        memref, *indices = self.operands[self.STORES :]
        assert isinstance(memref.type, MemRefType)
        map, rank = self.map.data, memref.type.get_num_dims()
        if len(map.results) != rank:
            raise VerifyException(f"expected {rank} indices, but got {len(map.results)}")
        if len(indices) != map.num_dims + map.num_symbols:
            raise VerifyException("expected an operand for each dimension and symbol of the map")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        stored = None
        if cls.STORES:
            stored = parser.parse_unresolved_operand()
            parser.parse_punctuation(",")
        name, reader = parser.parse_unresolved_operand(), MapReader(parser)
        indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, reader.expression)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        memref_type = parser.parse_type()
        if not isinstance(memref_type, MemRefType):
            parser.raise_error("expected a memref type")
        data_type = memref_type.element_type
        if cls.ON_VECTORS:
            parser.parse_punctuation(",")
            data_type = parser.parse_type()
        data = [] if stored is None else [parser.resolve_operand(stored, data_type)]
        return cls.create(
            operands=[*data, parser.resolve_operand(name, memref_type), *reader.operands],
            result_types=[] if cls.STORES else [data_type],
            properties={"map": AffineMapAttr(reader.map_of(indices))},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        memref, *indices = self.operands[self.STORES :]
        printer.print_string(" ")
        printer.print_list(self.operands[: self.STORES + 1], printer.print_operand)
        with printer.in_square_brackets():
            print_expressions(printer, self.map.data.results, indices, self.map.data.num_dims)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        data = self.operands[0] if self.STORES else self.results[0]
        types = [memref.type, data.type] if self.ON_VECTORS else [memref.type]
        printer.print_list(types, printer.print_attribute)


@irdl_op_definition
class LoadOp(Access):
    """`%x = affine.load %m[%i + symbol(%n)] : memref<?xf32>`"""

    name = "affine.load"
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    result = result_def(_ELEMENT)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, memref: SSAValue, indices: Sequence[SSAValue], map: AffineMap):
        assert isinstance(memref.type, MemRefType)
        super().__init__([memref, *indices], map, [memref.type.element_type])


@irdl_op_definition
class VectorLoadOp(Access):
    """`%x = affine.vector_load %m[%i * 4] : memref<64xf32>, vector<4xf32>`"""

    name = "affine.vector_load"
    ON_VECTORS: ClassVar[bool] = True
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    result = result_def(VectorType.constr(_ELEMENT))
    traits = traits_def(MemoryReadEffect())

    def __init__(
        self, memref: SSAValue, indices: Sequence[SSAValue], map: AffineMap, type_: Attribute
    ):
        super().__init__([memref, *indices], map, [type_])


class Store(Access):
    STORES: ClassVar[bool] = True
    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self, value: SSAValue, memref: SSAValue, indices: Sequence[SSAValue], map: AffineMap
    ):
        super().__init__([value, memref, *indices], map)


@irdl_op_definition
class StoreOp(Store):
    """`affine.store %x, %m[%i] : memref<4xf32>`"""

    name = "affine.store"
    value = operand_def(_ELEMENT)
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)


@irdl_op_definition
class VectorStoreOp(Store):
    """`affine.vector_store %x, %m[%i * 4] : memref<64xf32>, vector<4xf32>`"""

    name = "affine.vector_store"
    ON_VECTORS: ClassVar[bool] = True
    value = operand_def(VectorType.constr(_ELEMENT))
    memref = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
