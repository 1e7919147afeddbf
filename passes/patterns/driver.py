"""Sets of rules, and the driver that applies them until nothing changes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from weakref import WeakKeyDictionary

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...dialects.text import error_at, location_of
from ...runtime.callers import misuse, unexpected
from ...runtime.errors import TenloomError
from ..manager.collector import collector_paused
from .index import RuleIndex
from .matcher import Matcher, Pattern
from .matchings import pattern_bindings
from .order import Order
from .replacement import Replacement, release_drafts
from .rules import Rule


class Budget:
    """Counts rewrites, and ends those that go on for longer than any that settle would."""

    FLOOR = 1000
    PER_OP = 10

    def __init__(self, op_count: int | None = None) -> None:
        """Without `op_count`, the ops are counted if the floor is ever reached."""
        self._op_count = op_count
        self._recent: deque[str] = deque(maxlen=100)
        self.spent = 0

    def spend(self, rule: Rule, op: Operation) -> None:
        self.spent += 1
        self._recent.append(rule.name)
        if self.spent <= self.FLOOR:
            return
        self._op_count = self._op_count or sum(1 for _ in op.get_toplevel_object().walk())
        if self.spent > (limit := self.FLOOR + self.PER_OP * self._op_count):
            names = ", ".join(f"'{name}'" for name in sorted(set(self._recent)))
            note = "add a side condition, so that no rule undoes another or matches its own result"
            message = f"the rules never settle: still applying {names} after {limit} rewrites"
            raise error_at(op, message, note)


class RuleSet(RewritePattern):
    """Rules, indexed by the ops they need. It is an xDSL pattern, and has a driver of its own."""

    def __init__(self, *rules: Rule | Iterable[Rule]) -> None:
        self.rules = [
            it for item in rules for it in (item if isinstance(item, Iterable) else [item])
        ]
        for item in self.rules:
            if not isinstance(item, Rule):
                note = "decorate the function with @rule(pattern)"
                raise misuse(f"{item!r} is not a rule", note)
        self._index = RuleIndex(self.rules)
        self._budgets: WeakKeyDictionary[Operation, Budget] = WeakKeyDictionary()

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        """Rewrite at `op`. xDSL's walker has no limit, so all that comes of one op shares one."""
        if op.parent is None or not self._index.candidates(op):
            return
        budget = self._budgets.get(op) or Budget()
        if (done := self._rewrite(op, rewriter, Order(), budget)) is not None:
            self._budgets.update(dict.fromkeys([op, *done.new_ops], budget))

    @collector_paused()
    def apply(self, root: Operation, *, once: bool = False) -> int:
        """Rewrite all inside `root` until no rule applies, and return the number of rewrites.

        With `once`, each op that is there now gets one try, and the new ops get none.
        """
        if not isinstance(root, Operation):
            raise unexpected(root, "an op", "to edit a module in place, pass its `op`")
        ops = _ops_inside(root)
        budget, order, worklist = Budget(len(ops)), Order(), _Worklist()
        rewriter = PatternRewriter(InsertPoint.at_end(Block()))  # Each insertion says where.
        if not once:
            rewriter.operation_modification_handler.append(worklist.push)
            rewriter.operation_removal_handler.append(worklist.push_last_users)
        while True:
            spent = budget.spent
            worklist.extend(ops)
            for op in worklist.drain():
                if (done := self._rewrite(op, rewriter, order, budget)) and not once:
                    worklist.extend([*(inner for new in done.new_ops for inner in new.walk()), op])
            # A change can enable a match further away than its users, so look once more.
            if once or budget.spent == spent:
                return budget.spent
            ops = _ops_inside(root)

    def as_pass(self, name: str, description: str | None = None) -> type[ModulePass]:
        """A pass class. At the top level of a file given to `--load`, it is known as `name`."""
        rules = self

        class ApplyRules(ModulePass):
            def apply(self, ctx: Context, op: ModuleOp) -> None:
                rules.apply(op)

        ApplyRules.name = name
        ApplyRules.__doc__ = description or f"Apply {', '.join(it.name for it in self.rules)}."
        return ApplyRules

    def _rewrite(
        self, op: Operation, rewriter: PatternRewriter, order: Order, budget: Budget
    ) -> Replacement | None:
        for rule in self._index.candidates(op):
            for result in op.results:
                matcher = Matcher(result)
                if (replacement := _first_replacement(rule, matcher, result, order)) is not None:
                    budget.spend(rule, op)
                    replacement.commit(rewriter)
                    release_drafts(matcher.bindings.values())
                    return replacement
        return None


def _first_replacement(
    rule: Rule, matcher: Matcher, root: OpResult, order: Order
) -> Replacement | None:
    """The rewrite for the first match at `root` that the rule accepts and that can be made."""
    declined: set[frozenset[Pattern]] = set()
    try:
        for _ in rule.solutions(matcher, root, order):
            if declined and _alternatives(matcher) in declined:
                continue
            values = rule.replace(matcher.bindings)
            replacement = Replacement(values, matcher.bindings, order) if values else None
            if replacement is not None and not replacement.is_empty and replacement.plan():
                return replacement
            release_drafts(matcher.bindings.values())
            if values and all(new is old for old, new in values.items()):
                declined.add(_alternatives(matcher))
            elif replacement is not None and replacement.is_empty:
                break  # It is as the rule wants it. With its operands swapped it would not be.
    except TenloomError as error:
        message = f"cannot apply the rule '{rule.name}': {error.message}"
        raise TenloomError(message, error.location or location_of(root.op), error.notes) from error
    return None


def _alternatives(matcher: Matcher) -> frozenset[Pattern]:
    """What tells the branches of `p | q` apart, but not the orders of commuting operands."""
    return frozenset(pattern_bindings(matcher.bindings))


def _ops_inside(root: Operation) -> list[Operation]:
    return [op for op in root.walk() if op is not root and op.results]


class _Worklist:
    """A stack of ops without repeats, so that what a rewrite makes is looked at next."""

    def __init__(self) -> None:
        self._ops: dict[Operation, None] = {}

    def push(self, op: Operation) -> None:
        self._ops.setdefault(op)

    def extend(self, ops: list[Operation]) -> None:
        for op in reversed(ops):
            self._ops.setdefault(op)

    def push_last_users(self, erased: Operation) -> None:
        """Look again at each op that is about to be the only user of an operand of `erased`."""
        for value in erased.operands:
            users = list(islice(value.uses, 3))
            if len(users) == 2:
                self.extend([use.operation for use in reversed(users)])

    def drain(self) -> Iterator[Operation]:
        while self._ops:
            op, _ = self._ops.popitem()
            if op.parent is not None:
                yield op
