"""Moving what never changes to the top of a lowered kernel, once, under a name that says it."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i1
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.tir.scope import walk
from ..loops.editing import is_invariant, replace

_FLOAT_NAMES = {"0.0": "zero", "1.0": "one", "inf": "infinity", "-inf": "lowest"}


def hoist_invariants(entry: Block) -> None:
    """`entry` is a function's body. Its constants and the broadcasts of its scalars go first."""
    first: dict[Hashable, Operation] = {}
    fixed: set[SSAValue] = set(entry.args)
    for op in walk(entry):
        if not is_invariant(op, fixed):
            continue
        earlier = first.setdefault(_key(op), op)
        if earlier is op:
            op.results[0].name_hint = _name(op)
            fixed.add(op.results[0])
        else:
            replace(op, earlier.results)
    for op in reversed(first.values()):
        op.detach()
        assert entry.first_op is not None
        entry.insert_op_before(op, entry.first_op)


def _key(op: Operation) -> Hashable:
    """A float goes by its text, which tells 0.0 from -0.0."""
    value = op.properties.get("value")
    properties = (
        repr(value.value.data) if isinstance(value, FloatAttr) else (*op.properties.values(),)
    )
    return op.name, (*op.operands,), op.results[0].type, properties


def _name(op: Operation) -> str | None:
    if op.name == "vector.broadcast" and (scalar := op.operands[0].name_hint):
        return f"{scalar}_splat"
    if not isinstance(op, arith.ConstantOp):
        return {"vector.step": "lanes", "vector.create_mask": "mask"}.get(op.name)
    if not isinstance(op.value, IntegerAttr | FloatAttr):
        return "table"
    number = op.value.value.data
    if op.result.type == i1:
        return "true" if number else "false"
    return _FLOAT_NAMES.get(repr(number), "cst") if isinstance(number, float) else f"c{number}"
