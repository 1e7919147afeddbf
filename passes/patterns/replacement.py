"""Putting new values in place of old ones, so that types, locations and dominance are kept."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...dialects import dataflow, relay
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp, VarOp
from ...dialects.relay.effects import is_removable
from ...dialects.relay.relations import conflict, contradicts, is_graph_type, refine, symbols_of
from ...dialects.text import inherit_location
from ...runtime.errors import TenloomError
from .equality import same_value
from .matcher import Bindings
from .order import Order
from .subjects import describe_subject


class Replacement:
    """One rewrite: new values, which may be results of detached ops, for results in one block.

    `plan` checks and `commit` edits. An op that uses nothing of the function, such as a constant,
    is copied in, so a rule may keep it and use it again.
    """

    def __init__(
        self, values: Mapping[OpResult, SSAValue], bindings: Bindings, order: Order
    ) -> None:
        self._values = {old: new for old, new in values.items() if not same_value(new, old)}
        self._matched = {it for it in bindings.values() if type(it) is OpResult}
        self._order = order
        self._schedule: list[Operation] = []
        self.new_ops: list[Operation] = []
        """The ops that `commit` has inserted."""

    @property
    def is_empty(self) -> bool:
        """Whether each new value is what was there already."""
        return not self._values

    def plan(self) -> bool:
        """Whether the change keeps types, and neither forms a cycle nor reorders effects."""
        if not all(map(_keeps_type, self._values, self._values.values())):
            return False
        roots = [old.op for old in self._values]
        if len({root.parent for root in roots}) > 1:
            raise TenloomError("the values that it replaces must be in one block")
        self._first = roots[0] if len(roots) == 1 else min(roots, key=self._order.rank)
        assert self._first.parent is not None
        self._block: Block = self._first.parent
        self._upstream = self._values_before_first()
        return self._sort(self._values.values())

    def commit(self, rewriter: PatternRewriter) -> None:
        """Insert the new ops, redirect the uses, and erase what has become dead."""
        uses = {old: [it for it in old.uses if it.operation.parent] for old in self._values}
        copies = self._place(rewriter)
        for old, new in self._values.items():
            value = copies.get(new) or self._visible(new)
            if new in copies:
                value = copies[new] = _adopt(value, old)
            for use in uses[old]:
                use.operation.operands[use.index] = value
                rewriter.notify_op_modified(use.operation)
        roots = dict.fromkeys(old.op for old in self._values)
        # An impure root goes too: the rule has said what takes its place.
        for root in [it for it in roots if not _is_used(it.results)]:
            if root.parent is not None:
                _erase_with_dead_operands(root, rewriter)

    def _values_before_first(self) -> set[SSAValue]:
        """Values that dominate the first root for sure, which saves asking for their order."""
        found = list(self._first.operands)
        for value in found:
            if type(value) is OpResult and value in self._matched and len(found) < 64:
                found += value.op.operands
        return set(found)

    def _sort(self, values: Iterable[SSAValue]) -> bool:
        """Schedule, operands first, the ops that must come before the first root and do not yet."""
        finished: dict[Operation, bool] = {}
        stack: list[tuple[Operation | None, Iterator[Operation]]] = [(None, self._late(values))]
        while stack:
            op, pending = stack[-1]
            needed = next(pending, None)
            if needed is None:
                stack.pop()
                if op is not None:
                    finished[op] = True
                    self._schedule.append(op)
            elif needed not in finished:
                if needed.parent and relay.has_effects(needed) and needed is not self._first:
                    return False
                finished[needed] = False
                stack.append((needed, self._dependencies(needed)))
            elif not finished[needed]:
                return False
        return True

    def _dependencies(self, op: Operation) -> Iterator[Operation]:
        operands = inputs_of(op)
        if op.parent is None:
            self._check_new(op)
            yield from self._late(operands)
            return
        yield from self._late(self._after(it) for it in operands)
        if any(map(symbols_of, op.result_types)) or op in self._order.guards(self._block):
            low, high = self._order.rank(self._first), self._order.rank(op)
            guards = self._order.guards(self._block)
            yield from (it for it in guards if low <= self._order.rank(it) < high)

    def _after(self, value: SSAValue) -> SSAValue:
        """What an op that uses `value` now will use after the rewrite."""
        return self._values.get(value, value) if type(value) is OpResult else value

    def _late(self, values: Iterable[SSAValue]) -> Iterator[Operation]:
        """The ops behind `values` that are new, or in the block but not before the first root."""
        for value in values:
            if value in self._upstream:
                continue
            if isinstance(value, OpResult) and value.op.parent is None:
                yield value.op
            elif (late := self._late_definition(value)) is not None:
                yield late

    def _late_definition(self, value: SSAValue) -> Operation | None:
        owner = value.owner
        home = owner if isinstance(owner, Block) else owner.parent
        if home is not None and _has_ended(home, self._first):
            owner = home.parent_op()
            home = owner and owner.parent
        place: Operation | None = self._first
        while place is not None and place.parent is not home:
            place = place.parent_op()
        if place is not None and owner is not None:
            if isinstance(owner, Block) or self._order.rank(owner) < self._order.rank(place):
                return None
            if place is self._first:
                return owner
        raise TenloomError(f"it uses {describe_subject(value)}, which is not visible here")

    def _check_new(self, op: Operation) -> None:
        if type(op) is VarOp:
            raise TenloomError(f"it uses the variable %{op.var_name.data}, which nothing binds")
        if type(op) in (IfExprOp, LetExprOp, FnExprOp):
            raise TenloomError(f"it gives a {op.name}, which must be gathered first")
        if isinstance(op, relay.Operator) and op.result.type == relay.UNKNOWN:
            op.inferred_type()  # Relay's builders leave a mistyped op for inference to report.
        scope = self._block.parent_op()
        in_block = isinstance(scope, dataflow.BlockOp)
        if in_block and type(op) is relay.IfOp:
            raise TenloomError("it puts control flow in a dataflow block")
        is_pure = in_block or (isinstance(scope, relay.FunctionOp) and not scope.impure)
        if is_pure and relay.has_effects(op):
            raise TenloomError(f"it puts {op.name}, which has effects, in pure code")

    def _place(self, rewriter: PatternRewriter) -> dict[SSAValue, SSAValue]:
        moved = {op for op in self._schedule if op.parent is not None}
        anchor = self._first
        while anchor in moved and anchor.next_op is not None:
            anchor = anchor.next_op
        copies: dict[SSAValue, SSAValue] = {}
        for op in self._schedule:
            if op in moved:
                op.detach()
                self._order.forget(op)
                self._block.insert_op_before(op, anchor)
                continue
            new = self._for_insertion(op, copies)
            copies.update(zip(op.results, new.results, strict=True))
            self.new_ops.append(rewriter.insert(new, InsertPoint.before(anchor)))
        for op in self.new_ops:
            for draft in [use.operation for it in op.results for use in it.uses]:
                if draft.parent is None:
                    draft.drop_all_references()
        return copies

    def _for_insertion(self, op: Operation, copies: Mapping[SSAValue, SSAValue]) -> Operation:
        """A detached op or its copy, with operands that are in scope and the root's location."""
        inputs = inputs_of(op)
        placed = [copies.get(it) or self._visible(it) for it in inputs]
        if op.regions or all(it.owner.parent is None for it in inputs):
            release(op)
            op = op.clone(dict(zip(inputs, placed, strict=True)))
            inherit_location(self._first, op)
        elif any(map(operator.is_not, placed, inputs)):
            op.operands = placed
        op.location = self._first.location
        return op

    def _visible(self, value: SSAValue) -> SSAValue:
        """`value`, or the result that its dataflow block gives for it if that block has ended."""
        if type(value) is not OpResult or value.op.parent in (self._block, None):
            return value
        block = value.op.parent_op()
        if not isinstance(block, dataflow.BlockOp) or block.is_ancestor(self._first):
            return value
        if value not in block.output.values:
            block.output.operands = [*block.output.values, value]
            result = OpResult(value.type, block, len(block.results))
            block.results = SSAValues((*block.results, result))
        return block.results[list(block.output.values).index(value)]


def _has_ended(block: Block, place: Operation) -> bool:
    return isinstance(block.parent_op(), dataflow.BlockOp) and not block.is_ancestor(place)


def inputs_of(op: Operation) -> list[SSAValue]:
    """The operands of `op`, and the values that its regions capture."""
    if not op.regions:
        return list(op.operands)
    used = [value for inner in op.walk() for value in inner.operands]
    return [value for value in used if not op.is_ancestor(value.owner)]


def _keeps_type(old: OpResult, new: SSAValue) -> bool:
    """False if the types differ in symbols only. Those may be equal, but nothing proves it."""
    if old.type is new.type or old.type == new.type:
        return True
    if not (is_graph_type(old.type) and is_graph_type(new.type)) or conflict(old.type, new.type):
        types = relay.describe(old.type), relay.describe(new.type)
        raise TenloomError("it replaces a value of type {} with one of type {}".format(*types))
    return not contradicts(old.type, new.type)


def _adopt(new: SSAValue, old: OpResult) -> SSAValue:
    """Give a new result the name and the location of the old one, and all it knew of its type."""
    if new.type is not old.type and new.type != old.type:
        new = relay.retype(new, refine(new.type, old.type))
    assert isinstance(new, OpResult)
    new.op.location = old.op.location
    if (name := relay.result_name(old)) is not None:
        relay.set_name(new, name)
    return new


def release(op: Operation) -> None:
    """Have a detached op stop counting as a user of the values in functions."""
    if any(it.owner.parent is not None for it in inputs_of(op)):
        op.drop_all_references()


def release_drafts(subjects: Iterable[object]) -> None:
    """Release the ops that a rule has built on `subjects` or their operands, and thrown away."""
    values = [it for it in subjects if type(it) is OpResult or type(it) is BlockArgument]
    values += [operand for it in values if type(it) is OpResult for operand in it.op.operands]
    for value in values:
        # The newest use comes first, so this need not look at the old ones.
        while value.first_use is not None and value.first_use.operation.parent is None:
            value.first_use.operation.drop_all_references()


def _is_used(values: Iterable[SSAValue]) -> bool:
    """Whether an op in a function uses one of `values`. A rule's drafts do not count."""
    for value in values:
        for use in value.uses if value.first_use else ():
            if use.operation.parent is not None:
                return True
    return False


def _erase_with_dead_operands(op: Operation, rewriter: PatternRewriter) -> None:
    """Erase `op`, and then each pure op that only erased ops used."""
    dead = {op: None}
    while dead:
        op, _ = dead.popitem()
        pending = list(dict.fromkeys(inputs_of(op)))
        rewriter.erase(op, safe_erase=False)
        if type(op) is relay.ConstantOp:
            op.properties.clear()  # Frees the data now, though the op is in a reference cycle.
        for value in pending:
            if type(value) is not OpResult or value.op.parent is None or _is_used([value]):
                continue
            if type(value.op) is dataflow.BlockOp:
                pending.append(_drop_output(value.op, value.index))
            elif not _is_used(value.op.results) and is_removable(value.op):
                dead[value.op] = None


def _drop_output(block: dataflow.BlockOp, index: int) -> SSAValue:
    values = list(block.output.values)
    dropped = values.pop(index)
    block.output.operands = values
    block.results = SSAValues((*block.results[:index], *block.results[index + 1 :]))
    for position, result in enumerate(block.results):
        result.index = position
    return dropped
