"""`memref` ops that xDSL lacks, or has no syntax for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I32,
    BoolAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    base,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from .extend import derived_op, extend, rules_of
from .literals import print_elements


def verify_compatible(first: Attribute, second: Attribute) -> None:
    """Require two memrefs that may hold the same data."""
    assert isinstance(first, MemRefType) and isinstance(second, MemRefType)
    pairs = zip(first.get_shape(), second.get_shape(), strict=False)
    if (
        first.element_type != second.element_type
        or first.get_num_dims() != second.get_num_dims()
        or any(a != b and DYNAMIC_INDEX not in (a, b) for a, b in pairs)
    ):
        raise VerifyException(f"{first} and {second} differ in shape or element type")


@derived_op
class CastOp(memref.CastOp):
    """`%r = memref.cast %m : memref<4xf32> to memref<?xf32>`"""

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"

    def __init__(self, source: SSAValue, result_type: Attribute):
        super().__init__(operands=[source], result_types=[result_type])

    def verify_(self) -> None:
        source, dest = self.source.type, self.dest.type
        kinds = (type(source), type(dest))
        if kinds == (MemRefType, MemRefType):
            verify_compatible(source, dest)
        elif MemRefType not in kinds or len(set(map(get_element_type_or_self, (source, dest)))) > 1:
            raise VerifyException(f"cannot cast {source} to {dest}")


@derived_op
class CopyOp(memref.CopyOp):
    """`memref.copy %from, %to : memref<4xf32> to memref<?xf32>`"""

    assembly_format = "$source `,` $destination attr-dict `:` type($source) `to` type($destination)"

    def verify_(self) -> None:
        verify_compatible(self.source.type, self.destination.type)


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """`memref.prefetch %m[%i], read, locality<3>, data : memref<64xf32>`

    The indices may lie outside the memref.
    """

    name = "memref.prefetch"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    isWrite = prop_def(BoolAttr)
    localityHint = prop_def(IntegerAttr[I32])
    isDataCache = prop_def(BoolAttr)

    def __init__(
        self,
        memref: SSAValue,
        indices: Sequence[SSAValue],
        is_write: bool = False,
        locality: int = 3,
        is_data: bool = True,
    ):
        properties = {
            "isWrite": BoolAttr.from_bool(is_write),
            "localityHint": IntegerAttr(locality, 32),
            "isDataCache": BoolAttr.from_bool(is_data),
        }
        super().__init__(operands=[memref, indices], properties=properties)

    def verify_(self) -> None:
        assert isinstance(self.memref.type, MemRefType)
        if len(self.indices) != self.memref.type.get_num_dims():
            raise VerifyException(f"expected {self.memref.type.get_num_dims()} indices")
        if not 0 <= self.localityHint.value.data <= 3:
            raise VerifyException("the locality must be from 0 to 3")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def choice(yes: str, no: str) -> bool:
            parser.parse_punctuation(",")
            return bool(parser.parse_optional_keyword(yes)) or not parser.parse_keyword(no)

        name = parser.parse_unresolved_operand()
        indices = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
        )
        is_write = choice("write", "read")
        parser.parse_punctuation(",")
        parser.parse_keyword("locality")
        with parser.in_angle_brackets():
            locality = min(parser.parse_integer(allow_negative=False), 4)
        is_data = choice("data", "instr")
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        return cls(source, indices, is_write, locality, is_data)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.memref)
        with printer.in_square_brackets():
            printer.print_list(self.indices, printer.print_operand)
        access = "write" if self.isWrite.value.data else "read"
        cache = "data" if self.isDataCache.value.data else "instr"
        printer.print_string(f", {access}, locality<{self.localityHint.value.data}>, {cache} : ")
        printer.print_attribute(self.memref.type)


@derived_op
class GlobalOp(memref.GlobalOp):
    """`memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>`"""

    sym_visibility = opt_prop_def(StringAttr)

    def verify_(self) -> None:
        rules_of(memref.GlobalOp)(self)
        shape, value = self.type.get_shape(), self.initial_value
        if DYNAMIC_INDEX in shape:
            raise VerifyException("a global needs a static shape")
        expected = TensorType(self.type.element_type, shape)
        if isinstance(value, DenseIntOrFPElementsAttr) and value.type != expected:
            raise VerifyException(f"the initial value must be a {expected}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        visibility = parser.parse_optional_str_literal()
        constant = parser.parse_optional_keyword("constant")
        name = parser.parse_symbol_name()
        parser.parse_punctuation(":")
        type_ = parser.parse_type()
        if not isinstance(type_, MemRefType):
            parser.raise_error("expected a memref type")
        parser.parse_punctuation("=")
        value: Attribute = UnitAttr()
        if not parser.parse_optional_keyword("uninitialized"):
            parser.parse_keyword("dense")
            tensor = TensorType(type_.element_type, type_.get_shape())
            value = parser.parse_dense_int_or_fp_elements_attr(tensor)
        attributes = parser.parse_optional_attr_dict()
        properties = {
            "sym_name": name,
            "sym_visibility": StringAttr(visibility) if visibility else None,
            "type": type_,
            "initial_value": value,
            "constant": UnitAttr() if constant else None,
            "alignment": attributes.pop("alignment", None),
        }
        return cls.build(properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        if self.sym_visibility is not None:
            printer.print_string(f" {self.sym_visibility}")
        printer.print_string(" " if self.constant is None else " constant ")
        printer.print_symbol_name(self.sym_name.data)
        printer.print_string(f" : {self.type} = ")
        if isinstance(self.initial_value, UnitAttr):
            printer.print_string("uninitialized")
        else:
            print_elements(printer, self.initial_value)
        alignment = {} if self.alignment is None else {"alignment": self.alignment}
        printer.print_op_attributes(alignment | self.attributes)


@derived_op
class RankOp(memref.RankOp):
    """`%r = memref.rank %m : memref<*xf32>`"""

    source = operand_def(base(MemRefType) | base(UnrankedMemRefType))
    assembly_format = "$source attr-dict `:` type($source)"


@derived_op
class ExtractAlignedPointerAsIndexOp(memref.ExtractAlignedPointerAsIndexOp):
    assembly_format = "$source `:` type($source) `->` type($aligned_pointer) attr-dict"


_OPS = [CastOp, CopyOp, PrefetchOp, GlobalOp, RankOp, ExtractAlignedPointerAsIndexOp]
DIALECT = extend(memref.MemRef, _OPS)
