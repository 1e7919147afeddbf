"""Whether two values are the same computation on the same inputs."""

from __future__ import annotations

from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ...dialects import relay
from ...dialects.relay.detached import VarOp
from .subjects import inside_block


def same_value(left: SSAValue, right: SSAValue) -> bool:
    """Whether the values are one, or come from equal ops whose operands are the same in turn.

    An op that is in a block, on both sides, is equal only to itself: comparing further would cost
    the size of the graph. Pure ops without operands, such as constants, are still compared.
    """
    pending, seen = [(left, right)], set()
    while pending:
        pair = one, other = tuple(map(inside_block, pending.pop()))
        if one is other or pair in seen:
            continue
        seen.add(pair)
        if not (isinstance(one, OpResult) and isinstance(other, OpResult)):
            return False
        are_placed = one.op.parent is not None and other.op.parent is not None
        if are_placed and (one.op.operands or relay.has_effects(one.op)):
            return False
        if one.index != other.index or not _same_op(one.op, other.op):
            return False
        pending += zip(one.op.operands, other.op.operands, strict=True)
    return True


def _same_op(one: Operation, other: Operation) -> bool:
    if one.name != other.name or len(one.operands) != len(other.operands):
        return False
    if isinstance(one, VarOp) or one.regions:
        return False
    types = zip(one.result_types, other.result_types, strict=False)
    is_typed_alike = all(left == right or relay.UNKNOWN in (left, right) for left, right in types)
    return is_typed_alike and same_properties(one, other)


def same_properties(one: Operation, other: Operation) -> bool:
    """Whether two ops of one kind have equal properties. Constants are compared bit by bit."""
    if isinstance(one, relay.ConstantOp) and isinstance(other, relay.ConstantOp):
        if one.value is other.value:
            return True
        return one.result.type == other.result.type and one.array.tobytes() == other.array.tobytes()
    return one.properties == other.properties and _annotations(one) == _annotations(other)


def _annotations(op: Operation) -> dict[str, Attribute]:
    return {key: attr for key, attr in op.attributes.items() if key != "relay.name"}
