"""Fusion after legalisation, first step: calls that can share a kernel move into a function."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay
from ...dialects.relay import Fusion
from ...dialects.relay.attributes import decode, encode
from ...dialects.symbol_table import symbol_table
from ...dialects.text import inherit_location
from ...runtime.names import Names
from ..patterns.partition import Group, Outline, wrap_in_block
from .annotate_kernels import OP_PATTERN
from .queries import optimisable_functions

KERNEL_GROUP = "Primitive"
"""The attribute of a function whose calls `merge-kernels` makes one kernel."""

_MAX_CALLS = 64
_CALLS_IN_A_NAME = 8


@dataclass(frozen=True)
class GroupKernels(ModulePass):
    """Group calls of kernels that have an `op_pattern` into functions marked `Primitive`.

    A call joins the first op that all its uses lead to, with those between, if their kinds allow.
    """

    name = "group-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols = symbol_table(op)
        names = Names(symbols, separator="")
        for function in optimisable_functions(op):
            if isinstance(function, dataflow.FuncOp) and KERNEL_GROUP not in function.attributes:
                for block in [it for it in function.walk() if isinstance(it, dataflow.BlockOp)]:
                    for group in _Grouping(block.block, symbols).groups():
                        _outline(group, function, names)


class _Grouping:
    def __init__(self, block: Block, symbols: Mapping[str, Operation]) -> None:
        self._kinds: dict[Operation, int] = {}
        for op in block.ops:
            if isinstance(op, relay.ItemOp) and op.source.owner in self._kinds:
                self._kinds[op] = Fusion.INJECTIVE
            elif isinstance(op, dataflow.CallTirOp) and op.updating is None:
                kind = symbols[op.callee_name].attributes.get(OP_PATTERN)
                if kind is not None and decode(kind) in range(Fusion.OPAQUE):
                    self._kinds[op] = decode(kind)
        self._ops = list(self._kinds)
        self._position = {op: at for at, op in enumerate(self._ops)}
        self._group = {op: [op] for op in self._ops}

    def groups(self) -> list[list[Operation]]:
        """Contractions take their epilogues first, and then the other ops join their users."""
        for op in self._ops:
            while self._kinds[op] == Fusion.CONTRACTION and self._join_users(self._group[op][-1]):
                pass
        for op in self._ops:
            if op is self._group[op][-1]:
                self._join_users(op)
        found = (group for op, group in self._group.items() if op is group[-1])
        return [it for it in found if sum(isinstance(op, dataflow.CallTirOp) for op in it) > 1]

    def _kind(self, op: Operation) -> int:
        return max(self._kinds[member] for member in self._group[op])

    def _join_users(self, source: Operation) -> bool:
        if not (passed := self._up_to_post_dominator(source)) or not self._allows(source, passed):
            return False
        members = {member for op in (source, *passed) for member in self._group[op]}
        if len(members) > _MAX_CALLS:
            return False
        group = sorted(members, key=self._position.__getitem__)
        self._group.update(dict.fromkeys(group, group))
        return True

    def _allows(self, source: Operation, passed: list[Operation]) -> bool:
        kind, (*between, sink) = self._kind(source), passed
        if kind == Fusion.CONTRACTION:
            shapes = {relay.shape_of(op.results[0].type) for op in (source, *passed)}
            return len(shapes) == 1 and all(self._kind(op) <= Fusion.BROADCAST for op in passed)
        if kind > Fusion.INJECTIVE or any(self._kind(op) > Fusion.INJECTIVE for op in between):
            return False
        if kind == Fusion.INJECTIVE:
            return self._kind(sink) <= Fusion.INJECTIVE
        return self._kinds[sink] <= Fusion.REDUCTION

    def _up_to_post_dominator(self, source: Operation) -> list[Operation]:
        """The ops on the ways from `source` to the first that they all meet in, if all can fuse."""
        passed: list[Operation] = []
        frontier: list[int] = []
        current = source
        while len(passed) < _MAX_CALLS:
            users = {use.operation for use in current.results[0].uses}
            if not users or not users <= self._position.keys():
                break
            for position in {self._position[user] for user in users}.difference(frontier):
                heapq.heappush(frontier, position)
            passed.append(current := self._ops[heapq.heappop(frontier)])
            if not frontier:
                return passed
        return []


def _outline(ops: list[Operation], caller: dataflow.FuncOp, names: Names) -> None:
    inputs = dict.fromkeys(value for op in ops for value in op.operands if value.owner not in ops)
    outline = Outline.of(Group(ops, list(inputs), {}), bound=())
    wrap_in_block(outline.body.block)
    callees = [op.callee_name for op in ops if isinstance(op, dataflow.CallTirOp)]
    name = names.fresh("_".join(["fused", *callees[:_CALLS_IN_A_NAME]]))
    root, type_ = ops[-1], ops[-1].results[0].type
    function = dataflow.FuncOp(name, outline.body, outline.names, type_, private=True)
    function.attributes[KERNEL_GROUP] = encode(1)
    call = relay.CallOp(name, outline.arguments, type_)
    sizes = [it.owner for it in outline.arguments[len(inputs) :] if isinstance(it.owner, Operation)]
    inherit_location(root, function, call, *sizes)
    Rewriter.insert_op(function, InsertPoint.before(caller))
    Rewriter.replace_op(root, [*sizes, call])
    for op in reversed(ops[:-1]):
        Rewriter.erase_op(op)
