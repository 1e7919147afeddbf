"""The `vector` ops that only move lanes. `flatten-vectors` checks that their shapes agree."""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    VectorType,
    i1,
    i64,
)
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure

_ELEMENT = VarConstraint("T", AnyAttr())
_VECTOR = VectorType.constr(_ELEMENT)


class Rearrangement(IRDLOperation):
    source = operand_def(_VECTOR)
    result = result_def(_VECTOR)
    traits = traits_def(Pure())


@irdl_op_definition
class ShapeCastOp(Rearrangement):
    name = "vector.shape_cast"
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class TransposeOp(Rearrangement):
    name = "vector.transpose"
    permutation = prop_def(DenseArrayBase.constr(i64))
    assembly_format = "$source `,` $permutation attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class ExtractStridedSliceOp(Rearrangement):
    name = "vector.extract_strided_slice"
    offsets = prop_def(ArrayAttr[IntegerAttr])
    sizes = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class InsertStridedSliceOp(IRDLOperation):
    name = "vector.insert_strided_slice"
    V: ClassVar = VarConstraint("V", _VECTOR)
    source = operand_def(_VECTOR)
    dest = operand_def(V)
    offsets = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])
    result = result_def(V)
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"


@irdl_op_definition
class InterleaveOp(IRDLOperation):
    name = "vector.interleave"
    V: ClassVar = VarConstraint("V", _VECTOR)
    lhs = operand_def(V)
    rhs = operand_def(V)
    result = result_def(_VECTOR)
    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"


@irdl_op_definition
class DeinterleaveOp(IRDLOperation):
    name = "vector.deinterleave"
    V: ClassVar = VarConstraint("V", _VECTOR)
    source = operand_def(_VECTOR)
    even = result_def(V)
    odd = result_def(V)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `->` type($even)"


@irdl_op_definition
class ConstantMaskOp(IRDLOperation):
    name = "vector.constant_mask"
    mask_dim_sizes = prop_def(DenseArrayBase.constr(i64))
    result = result_def(VectorType.constr(i1))
    traits = traits_def(Pure())
    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"


@irdl_op_definition
class FromElementsOp(IRDLOperation):
    name = "vector.from_elements"
    elements = var_operand_def(_ELEMENT)
    result = result_def(_VECTOR)
    traits = traits_def(Pure())
    assembly_format = "$elements attr-dict `:` type($result)"


@irdl_op_definition
class ToElementsOp(IRDLOperation):
    name = "vector.to_elements"
    source = operand_def(_VECTOR)
    elements = var_result_def(_ELEMENT)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        if not isinstance(type_ := parser.parse_type(), VectorType):
            parser.raise_error("expected a vector type")
        types = [type_.element_type] * type_.element_count()
        return cls.create(operands=[parser.resolve_operand(name, type_)], result_types=types)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.source)
        printer.print_string(f" : {self.source.type}")


@irdl_op_definition
class ExpandLoadOp(IRDLOperation):
    """Reads consecutive elements into the lanes that `mask` selects."""

    name = "vector.expandload"
    V: ClassVar = VarConstraint("V", _VECTOR)
    base = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType.constr(i1))
    pass_thru = operand_def(V)
    result = result_def(V)
    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:`"
        "type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )


@irdl_op_definition
class CompressStoreOp(IRDLOperation):
    """Writes the lanes that `mask` selects to consecutive elements."""

    name = "vector.compressstore"
    base = operand_def(MemRefType.constr(_ELEMENT))
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType.constr(i1))
    value = operand_def(_VECTOR)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:`"
        "type($base) `,` type($mask) `,` type($value)"
    )


OPS = [
    *(ExpandLoadOp, CompressStoreOp),
    *(ShapeCastOp, TransposeOp, ExtractStridedSliceOp, InsertStridedSliceOp),
    *(InterleaveOp, DeinterleaveOp, ConstantMaskOp, FromElementsOp, ToElementsOp),
]
