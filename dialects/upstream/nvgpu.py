"""What we use of `nvgpu`, which xDSL lacks."""

from __future__ import annotations

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, MemRefType, VectorType, i32
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect
from xdsl.utils.exceptions import VerifyException


@irdl_op_definition
class LdMatrixOp(IRDLOperation):
    """A warp reads 8 x 8 matrices from shared memory, and each thread gets a pair from each.

    Thread `t` points at row `t % 8` of matrix `t // 8`. Its pair lies in row `t // 4`, or in that
    column with `transpose`.
    """

    name = "nvgpu.ldmatrix"

    source = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    transpose = prop_def(BoolAttr)
    count = prop_def(IntegerAttr.constr(i32), prop_name="numTiles")
    result = result_def(VectorType)
    traits = traits_def(MemoryReadEffect())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source `` `[` $indices `]` attr-dict `:` type($source) `->` type($result)"

    def __init__(self, source: SSAValue, index: SSAValue, count: int, transpose: bool) -> None:
        assert isinstance(source.type, MemRefType)
        super().__init__(
            operands=[source, [index]],
            result_types=[VectorType(source.type.element_type, [count, 2])],
            properties={
                "transpose": BoolAttr.from_bool(transpose),
                "numTiles": IntegerAttr(count, i32),
            },
        )

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isinstance(source, MemRefType)
        if len(self.indices) != source.get_num_dims():
            raise VerifyException("expected an index for each dimension")
        if result.element_type != source.element_type or result.get_num_dims() != 2:
            raise VerifyException("the result must be a matrix of the memref's elements")
        if result.get_shape()[0] != self.count.value.data:
            raise VerifyException("the result must have a row for each tile")


DIALECT = Dialect("nvgpu", [LdMatrixOp])
