"""Extends tenloom with an operator, a rule, a pass and a schedule.

    pip install ./examples/plugin lit filecheck
    lit -v examples/plugin/lit

The entry point in `pyproject.toml` is all that tenloom needs to find this module.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.passes import ModulePass

from tenloom import TenloomError, te
from tenloom.dialects import relay
from tenloom.lowering.legalize import register_loop_form
from tenloom.passes.autoschedule import default_schedule
from tenloom.passes.patterns import RuleSet, captures, ops, rule


class SoftsignOp(relay.Operator):
    """`x / (1 + |x|)`, which squashes each element into (-1, 1)."""

    name = "relay.softsign"
    fusion = relay.Fusion.ELEMENTWISE

    def infer(self, data):
        if not data.dtype.startswith("float"):
            raise TenloomError("the operand must hold floats")
        return data

    def compute(self, data):
        return data / (1 + np.abs(data))


@register_loop_form(SoftsignOp)
def softsign_loops(op, data):
    return te.compute(data.shape, lambda *i: data[i] / (1 + te.abs(data[i])), name="softsign")


(x,) = captures("x")


@rule(ops.divide(x, ops.add(ops.abs(x), 1.0)))
def recognise_softsign(x, root):
    is_float = relay.tensor_of(x).dtype.startswith("float")
    # The types differ if the constant has more axes than `x`, and so broadcasts it.
    return ops.softsign(x) if is_float and x.type == root.type else None


RecogniseSoftsign = RuleSet(recognise_softsign).as_pass(
    "recognise-softsign", "Replace x / (|x| + 1) by the softsign operator."
)


@dataclass(frozen=True)
class CountOperators(ModulePass):
    """Record on each function how many operators it has."""

    name = "count-operators"

    def apply(self, ctx, op):
        for function in relay.graph_functions(op):
            count = sum(isinstance(inner, relay.Operator) for inner in function.walk())
            function.attributes["operators"] = IntegerAttr(count, 64)


@default_schedule
def schedule_softsign(sch, target):
    """Take a kernel that is one softsign, and compute it a vector at a time."""
    blocks = sch.get_blocks()
    if [block.label for block in blocks] != ["softsign"] or not blocks[0].axes:
        return False
    *_, row = sch.get_loops(blocks[0])
    _, lanes = sch.split(row, [None, target.vector_bits // 32])
    sch.vectorize(lanes)
    sch.annotate(blocks[0], "scheduled_by", "softsign")
    return True
