"""The patterns that test or combine others: types, attributes, uses, names and logic."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
)

from .nodes import HeadedOp, NodeOp, SizesOp, TripleOp
from .types import NODE


@irdl_op_definition
class HasShapeOp(SizesOp):
    """A tensor of this shape: `%y = dpl.has_shape %x [n, ?]`."""

    name = "dpl.has_shape"
    pattern = operand_def(NODE)


@irdl_op_definition
class HasTypeOp(NodeOp):
    """A value of this type, whose `?`s may be anything: `%y = dpl.has_type %x : tensor<?xf32>`.

    With `binding` after the operand, each symbol stands for any one size throughout the match.
    """

    name = "dpl.has_type"
    pattern = operand_def(NODE)
    type = prop_def(Attribute)
    binding = opt_prop_def(UnitAttr)
    assembly_format = "$pattern (`binding` $binding^)? attr-dict `:` $type"


@irdl_op_definition
class HasDtypeOp(NodeOp):
    """A tensor with these elements: `%y = dpl.has_dtype %x : f32`."""

    name = "dpl.has_dtype"
    pattern = operand_def(NODE)
    type = prop_def(Attribute)
    assembly_format = "$pattern attr-dict `:` $type"


@irdl_op_definition
class HasAttrOp(HeadedOp):
    """An op or function with attributes: `%y = dpl.has_attr %x(Composite = "conv_relu")`."""

    name = "dpl.has_attr"
    TAKES_OPERANDS: ClassVar[bool] = False


@irdl_op_definition
class SameShapeOp(NodeOp):
    """A tensor with the shape of others: `%y = dpl.same_shape %x as %a, %b`."""

    name = "dpl.same_shape"
    pattern = operand_def(NODE)
    others = var_operand_def(NODE)
    assembly_format = "$pattern `as` $others attr-dict"


@irdl_op_definition
class OneUserOp(NodeOp):
    """A value that one op uses: `%y = dpl.one_user %x`."""

    name = "dpl.one_user"
    pattern = operand_def(NODE)
    assembly_format = "$pattern attr-dict"


@irdl_op_definition
class NamedOp(NodeOp):
    """A capture. Those of one name match one value: `%y = dpl.named "y" %x`."""

    name = "dpl.named"
    pattern = operand_def(NODE)
    label = prop_def(StringAttr)
    assembly_format = "$label $pattern attr-dict"


@irdl_op_definition
class NotOp(NodeOp):
    """Anything that a pattern does not match: `%y = dpl.not %x`."""

    name = "dpl.not"
    pattern = operand_def(NODE)
    assembly_format = "$pattern attr-dict"


class PairOp(NodeOp):
    """A pattern made of two."""

    left = operand_def(NODE)
    right = operand_def(NODE)
    assembly_format = "$left `,` $right attr-dict"


@irdl_op_definition
class OrOp(PairOp):
    """Either pattern: `%c = dpl.or %a, %b`."""

    name = "dpl.or"


@irdl_op_definition
class AndOp(PairOp):
    """Both patterns: `%c = dpl.and %a, %b`."""

    name = "dpl.and"


@irdl_op_definition
class DominatesOp(TripleOp):
    """A child that every use of a parent leads to: `%y = dpl.dominates %parent, %path, %child`."""

    name = "dpl.dominates"


CONDITION_OPS = [
    HasShapeOp,
    HasTypeOp,
    HasDtypeOp,
    HasAttrOp,
    SameShapeOp,
    OneUserOp,
    NamedOp,
    NotOp,
    OrOp,
    AndOp,
    DominatesOp,
]
