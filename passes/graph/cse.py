"""Common subexpression elimination for graph ops."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator

from ...dialects import dataflow, relay
from .fingerprint import fingerprint

Available = ChainMap[Hashable, Sequence[SSAValue]]
"""The results of the ops that have run for sure, with one map for each enclosing region."""


@dataclass(frozen=True)
class EliminateCommonSubexpr(ModulePass):
    """Compute once what several pure graph ops compute from the same operands."""

    name = "eliminate-common-subexpr"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in relay.graph_functions(op):
            _merge_duplicates(function.block, ChainMap())


def _merge_duplicates(block: Block, available: Available) -> None:
    for op in block.ops:
        if isinstance(op, dataflow.BlockOp):
            _merge_in_dataflow_block(op, available)
        elif isinstance(op, relay.IfOp):
            for region in op.regions:
                _merge_duplicates(region.block, available.new_child())
        elif isinstance(op, relay.FnOp):
            # Its parameters may bind the same symbols anew.
            _merge_duplicates(op.block, ChainMap())
        elif not (op.regions or op.has_trait(IsTerminator) or relay.has_effects(op)):
            results = available.get(key := _key(op))
            if results is None:
                available[key] = op.results
            else:
                Rewriter.replace_op(op, [], results)


def _merge_in_dataflow_block(op: dataflow.BlockOp, available: Available) -> None:
    """Merge within the block, and make its outputs available after it."""
    inside = available.new_child()
    _merge_duplicates(op.block, inside)
    outputs: dict[SSAValue, SSAValue] = {}
    for value, result in zip(op.output.values, op.results, strict=True):
        is_local = isinstance(value.owner, Operation) and value.owner.parent is op.block
        same = outputs.setdefault(value, result) if is_local else value
        if same is not result and same.type == result.type:
            result.replace_all_uses_with(same)
    for key, values in inside.maps[0].items():
        if all(value in outputs for value in values):
            available[key] = [outputs[value] for value in values]


def _key(op: Operation) -> Hashable:
    is_commutative = isinstance(op, relay.Operator) and op.commutative
    return fingerprint(op), frozenset(op.operands) if is_commutative else tuple(op.operands)
