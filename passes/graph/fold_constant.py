"""Constant folding, through the NumPy meaning of each operator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import OpResult, SSAValue
from xdsl.passes import ModulePass

from ...dialects import relay
from ...runtime.errors import TenloomError
from ..patterns import RuleSet, rule, wildcard
from .branches import take_known_branches
from .queries import constant_op, optimisable_functions, weight_name
from .simplify_shapes import item_of_tuple
from .simplify_sizes import SIZES


def _is_foldable(root: OpResult) -> bool:
    op = root.op
    if not isinstance(op, relay.Operator):
        return False
    return all(map(constant_op, op.operands)) and op.is_worth_folding


@rule(wildcard()(None), when=_is_foldable)
def evaluate_operator(root: OpResult) -> SSAValue | None:
    op = root.op
    assert isinstance(op, relay.Operator)
    constants = [it for value in op.operands if (it := constant_op(value))]
    arrays = [it.array for it in constants]
    try:
        result: Any = op.evaluate(arrays)
    except TenloomError:
        return None  # An index is out of range, say. That is an error only if this code is run.
    name = weight_name(constants)
    if isinstance(result, np.ndarray):
        return relay.ConstantOp(result, name).result
    return relay.TupleOp([relay.ConstantOp(it, name).result for it in result]).result


FOLDING = RuleSet(evaluate_operator, item_of_tuple, SIZES)


@dataclass(frozen=True)
class FoldConstant(ModulePass):
    """Evaluate operators whose operands are constants, and take each branch that they decide."""

    name = "fold-constant"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in optimisable_functions(op):
            FOLDING.apply(function)
            while take_known_branches(function):
                FOLDING.apply(function)
