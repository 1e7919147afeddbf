"""`vector` ops that xDSL lacks, or has no syntax for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    IndexType,
    IntegerType,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

from .extend import derived_op, extend
from .syntax import KeywordAttr

_ELEMENT = VarConstraint("T", AnyAttr())
_INDEX_VECTOR = VectorType.constr(base(IntegerType) | base(IndexType))


@irdl_op_definition
class StepOp(IRDLOperation):
    """The lane numbers: `%r = vector.step : vector<4xindex>`"""

    name = "vector.step"
    result = result_def(VectorType.constr(IndexType()))
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, result_type: Attribute):
        super().__init__(result_types=[result_type])


class IndexedAccess(IRDLOperation):
    """Touches `base[offsets]` plus each of `indices`, in the lanes that `mask` selects."""

    def verify_(self) -> None:
        memref = self.operands[0].type
        assert isinstance(memref, MemRefType | TensorType)
        if self.operand_types.count(IndexType()) != memref.get_num_dims():
            raise VerifyException(f"expected {memref.get_num_dims()} offsets")
        vectors = [type_ for type_ in self.operand_types if isinstance(type_, VectorType)]
        if len({type_.get_shape() for type_ in vectors}) != 1:
            raise VerifyException("the indices, the mask and the data must have the same shape")


@irdl_op_definition
class GatherOp(IndexedAccess):
    name = "vector.gather"
    V: ClassVar = VarConstraint("V", VectorType.constr(_ELEMENT))
    base = operand_def(MemRefType.constr(_ELEMENT) | TensorType.constr(_ELEMENT))
    offsets = var_operand_def(IndexType)
    indices = operand_def(_INDEX_VECTOR)
    mask = operand_def(VectorType.constr(i1))
    pass_thru = operand_def(V)
    result = result_def(V)
    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        "$base `[` $offsets `]` ` ` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:`"
        "type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def __init__(
        self,
        base: SSAValue,
        offsets: Sequence[SSAValue],
        indices: SSAValue,
        mask: SSAValue,
        pass_thru: SSAValue,
    ):
        super().__init__(
            operands=[base, offsets, indices, mask, pass_thru], result_types=[pass_thru.type]
        )


@irdl_op_definition
class ScatterOp(IndexedAccess):
    name = "vector.scatter"
    base = operand_def(MemRefType.constr(_ELEMENT))
    offsets = var_operand_def(IndexType)
    indices = operand_def(_INDEX_VECTOR)
    mask = operand_def(VectorType.constr(i1))
    value = operand_def(VectorType.constr(_ELEMENT))
    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$base `[` $offsets `]` ` ` `[` $indices `]` `,` $mask `,` $value attr-dict `:`"
        "type($base) `,` type($indices) `,` type($mask) `,` type($value)"
    )

    def __init__(
        self,
        base: SSAValue,
        offsets: Sequence[SSAValue],
        indices: SSAValue,
        mask: SSAValue,
        value: SSAValue,
    ):
        super().__init__(operands=[base, offsets, indices, mask, value])


@irdl_attr_definition
class PunctuationAttr(KeywordAttr):
    """What follows a printed value."""

    name = "vector.punctuation"
    TEXTS: ClassVar = {
        "newline": "\n",
        "comma": ", ",
        "open": "( ",
        "close": " )",
        "no_punctuation": "",
    }
    KEYWORDS: ClassVar = tuple(TEXTS)


_NEWLINE = PunctuationAttr("newline")


@derived_op
class PrintOp(vector.PrintOp):
    """Writes to standard output: `vector.print %x : vector<4xf32>`, or `vector.print str "text"`"""

    source = opt_operand_def()
    punctuation = opt_prop_def(PunctuationAttr)
    stringLiteral = opt_prop_def(StringAttr)
    assembly_format = (
        "($source^ `:` type($source))? (`str` $stringLiteral^)? (`punctuation` $punctuation^)?"
        "attr-dict"
    )

    def __init__(self, source: SSAValue | None, punctuation: str = "newline"):
        properties = {"punctuation": PunctuationAttr(punctuation)}
        IRDLOperation.__init__(self, operands=[source], properties=properties)

    def __post_init__(self) -> None:
        # xDSL's class would refuse a generic form that spells out the default.
        if self.punctuation == _NEWLINE:
            self.punctuation = None
        super().__post_init__()

    @property
    def ending(self) -> PunctuationAttr:
        return self.punctuation or _NEWLINE


DIALECT = extend(vector.Vector, [StepOp, GatherOp, ScatterOp, PrintOp], [PunctuationAttr])
