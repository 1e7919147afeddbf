"""`affine` loads and stores, with MLIR's syntax, checks and memory effects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    IRDLOperation,
    prop_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from .affine_syntax import MapReader, print_expressions
from .extend import derived_op

Map = AffineMap | AffineMapAttr | None
"""`None` stands for the identity, as in xDSL's constructors."""


class Access(IRDLOperation):
    """Touches a memref at the results of a map over its last operands."""

    STORES: ClassVar[bool] = False
    ON_VECTORS: ClassVar[bool] = False

    map = prop_def(AffineMapAttr)

    def __init__(
        self, operands: Sequence[SSAValue], map: Map, result_types: Sequence[Attribute] = ()
    ):
        if not isinstance(map, AffineMapAttr):
            map = AffineMapAttr(map or AffineMap.identity(len(operands) - self.STORES - 1))
        # The generic builder would split the operands only to join them again.
        Operation.__init__(
            self, operands=operands, result_types=result_types, properties={"map": map}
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
    def parse(cls, parser: Parser) -> Any:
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


class Load(Access):
    traits = traits_def(MemoryReadEffect())

    def __init__(
        self,
        memref: SSAValue,
        indices: Sequence[SSAValue],
        map: Map = None,
        result_type: Attribute | None = None,
    ):
        assert isinstance(memref.type, MemRefType)
        type_ = memref.type.element_type if result_type is None else result_type
        super().__init__([memref, *indices], map, [type_])


class Store(Access):
    STORES: ClassVar[bool] = True
    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self, value: SSAValue, memref: SSAValue, indices: Sequence[SSAValue], map: Map = None
    ):
        super().__init__([value, memref, *indices], map)


@derived_op
class LoadOp(Load, affine.LoadOp):
    """`%x = affine.load %m[%i + symbol(%n)] : memref<?xf32>`"""


@derived_op
class VectorLoadOp(Load, affine.VectorLoadOp):
    """`%x = affine.vector_load %m[%i * 4] : memref<64xf32>, vector<4xf32>`"""

    ON_VECTORS: ClassVar[bool] = True


@derived_op
class StoreOp(Store, affine.StoreOp):
    """`affine.store %x, %m[%i] : memref<4xf32>`"""


@derived_op
class VectorStoreOp(Store, affine.VectorStoreOp):
    """`affine.vector_store %x, %m[%i * 4] : memref<64xf32>, vector<4xf32>`"""

    ON_VECTORS: ClassVar[bool] = True
