"""`tensor` ops that xDSL lacks, or checks more strictly than MLIR."""

from __future__ import annotations

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    TensorType,
    UnrankedTensorType,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    base,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoMemoryEffect, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .extend import derived_op, extend


@derived_op
class PadOp(tensor.PadOp):
    """The result's type may know more, or less, than the source's type and the widths do."""

    def verify_(self) -> None:
        assert isinstance(self.source.type, TensorType)
        lists = (self.source.type.get_shape(), self.result.type.get_shape())
        lists += (self.static_low.get_values(), self.static_high.get_values())
        if {len(it) for it in lists} != {len(self.region.block.args)}:
            raise VerifyException("expected two widths and a body argument for each dimension")
        for sizes in zip(*lists, strict=True):
            size, padded, low, high = sizes
            if DYNAMIC_INDEX not in sizes and padded != low + size + high:
                raise VerifyException(f"padding {size} by {low} and {high} does not give {padded}")


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """`%t = tensor.generate %n { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32>`"""

    name = "tensor.generate"
    dynamic_sizes = var_operand_def(IndexType)
    body = region_def("single_block")
    result = result_def(TensorType)
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$dynamic_sizes $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        shape = self.result.type.get_shape()
        if len(self.dynamic_sizes) != shape.count(DYNAMIC_INDEX):
            raise VerifyException("expected an operand for each dynamic size")
        if self.body.block.arg_types != (IndexType(),) * len(shape):
            raise VerifyException("the body must take an index for each dimension")


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"
    source = operand_def(base(TensorType) | base(UnrankedTensorType))
    result = result_def(IndexType)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class ParallelInsertSliceOp(IRDLOperation):
    """An iteration's share of a result of `scf.forall`."""

    name = "tensor.parallel_insert_slice"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (DynamicIndexList,)
    assembly_format = (
        "$source `into` $dest `` custom<DynamicIndexList>($offsets, $static_offsets)"
        "custom<DynamicIndexList>($sizes, $static_sizes)"
        "custom<DynamicIndexList>($strides, $static_strides)"
        "attr-dict `:` type($source) `into` type($dest)"
    )


DIALECT = extend(tensor.Tensor, [PadOp, GenerateOp, RankOp, ParallelInsertSliceOp])
