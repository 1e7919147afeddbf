"""`tensor` ops that xDSL lacks, or checks otherwise than MLIR."""

from __future__ import annotations

import math
from typing import Any

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    TensorType,
    UnrankedTensorType,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList, verify_dynamic_index_list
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


def _verify_dynamic_sizes(op: Any) -> None:
    if len(op.dynamic_sizes) != op.results[0].type.get_shape().count(DYNAMIC_INDEX):
        raise VerifyException("expected an operand for each dynamic size")


def _verify_indices(op: Any, type_: Any) -> None:
    if len(op.indices) != type_.get_num_dims():
        raise VerifyException(f"expected an index for each dimension of {type_}")


def _verify_reshape(source: Any, result: Any) -> None:
    shapes = source.get_shape(), result.get_shape()
    is_static = not any(DYNAMIC_INDEX in shape for shape in shapes)
    counts_differ = is_static and math.prod(shapes[0]) != math.prod(shapes[1])
    if counts_differ or source.element_type != result.element_type:
        raise VerifyException(f"{source} and {result} do not have the same elements")


def _verify_slice(op: Any, part: Any, whole: Any) -> None:
    """The type `part` has the slice's sizes, less any of 1, and the slice is within `whole`."""
    lists = [it.get_values() for it in (op.static_offsets, op.static_sizes, op.static_strides)]
    for static, dynamic in zip(lists, (op.offsets, op.sizes, op.strides), strict=True):
        verify_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)
        if len(static) != whole.get_num_dims():
            raise VerifyException("expected an offset, a size and a stride for each dimension")
    sizes, shape = lists[1], part.get_shape()
    fits = [it for it in sizes if it != 1] == [it for it in shape if it != 1]
    if not fits or len(shape) > len(sizes) or part.element_type != whole.element_type:
        raise VerifyException(f"this slice of {whole} is no {part}")
    for numbers in zip(*lists, whole.get_shape(), strict=True):
        offset, size, stride, full = numbers
        ends = offset, offset + (size - 1) * stride
        if size and DYNAMIC_INDEX not in numbers and not all(0 <= end < full for end in ends):
            raise VerifyException(f"the slice is not within {whole}")


@derived_op
class EmptyOp(tensor.EmptyOp):
    def verify_(self) -> None:
        _verify_dynamic_sizes(self)


@derived_op
class ExtractOp(tensor.ExtractOp):
    def verify_(self) -> None:
        _verify_indices(self, self.tensor.type)


@derived_op
class InsertOp(tensor.InsertOp):
    def verify_(self) -> None:
        _verify_indices(self, self.dest.type)


@derived_op
class FromElementsOp(tensor.FromElementsOp):
    def verify_(self) -> None:
        if len(self.elements) != math.prod(self.result.type.get_shape()):
            raise VerifyException(f"expected an operand for each element of {self.result.type}")


@derived_op
class ExtractSliceOp(tensor.ExtractSliceOp):
    def verify_(self) -> None:
        _verify_slice(self, self.result.type, self.source.type)


@derived_op
class InsertSliceOp(tensor.InsertSliceOp):
    def verify_(self) -> None:
        _verify_slice(self, self.source.type, self.dest.type)


@derived_op
class CollapseShapeOp(tensor.CollapseShapeOp):
    def verify_(self) -> None:
        _verify_reshape(self.src.type, self.result.type)


@derived_op
class ReshapeOp(tensor.ReshapeOp):
    """Its types may have dynamic sizes."""

    def verify_(self) -> None:
        _verify_reshape(self.source.type, self.result.type)
        assert isinstance(self.shape.type, TensorType)
        if self.shape.type.get_shape() != (self.result.type.get_num_dims(),):
            raise VerifyException("the shape must hold a size for each dimension of the result")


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
        _verify_dynamic_sizes(self)
        if self.body.block.arg_types != (IndexType(),) * self.result.type.get_num_dims():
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

    def verify_(self) -> None:
        _verify_slice(self, self.source.type, self.dest.type)


_ELEMENT_OPS = [EmptyOp, ExtractOp, InsertOp, FromElementsOp, GenerateOp]
_SLICE_OPS = [ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp]
_SHAPE_OPS = [CollapseShapeOp, ReshapeOp, PadOp, RankOp]
DIALECT = extend(tensor.Tensor, [*_ELEMENT_OPS, *_SLICE_OPS, *_SHAPE_OPS])
