"""Rules for tuples, and for shapes that types already know."""

from __future__ import annotations

from xdsl.ir import OpResult, SSAValue

from ...dialects import dataflow, relay
from ..patterns import RuleSet, captures, is_op, is_tuple, is_tuple_get_item, rule
from .vocabulary import operator_of, sized

(x,) = captures("x")


@rule(is_tuple_get_item(is_tuple(None).named("fields")))
def item_of_tuple(root: OpResult, fields: SSAValue) -> SSAValue:
    assert isinstance(root.op, relay.ItemOp)
    return operator_of(fields).operands[root.op.index]


@rule(is_op("dataflow.shape_of")(x))
def shape_from_type(x: SSAValue) -> SSAValue | None:
    tensor = sized(x)
    return None if tensor is None else dataflow.ShapeOp(tensor.shape).result


STRUCTURE = RuleSet(item_of_tuple, shape_from_type)
