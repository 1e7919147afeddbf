"""The backtracking matcher, and what it asks of a pattern.

A search is a generator. It yields once for each way to match, with `Matcher.bindings` describing
that way, and has undone its bindings by the time that it is resumed or exhausted.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ...dialects import dataflow, relay
from ...runtime.errors import TenloomError
from ...runtime.forking import cached_property
from .subjects import LITERALS, Subject, describe_subject, inside_block

Search = Iterable[None]
FOUND: Search = (None,)
"""The search that succeeds once, and binds nothing."""

Feature = tuple[int, str]
"""An op's name or callee, and how many steps up its operands from the root it is."""

Bindings = Mapping[Hashable, Any]

_SEEN_ANYWHERE = (*LITERALS, relay.FnOp, arith.ConstantOp)


class Spelling(NamedTuple):
    """The op of the `dpl` dialect that stands for a pattern. A property that is None is absent."""

    op: str
    operands: Sequence[Pattern] = ()
    properties: Mapping[str, object] = {}
    attrs: Mapping[str, object] = {}
    is_open: bool = False


@dataclass(eq=False, repr=False)
class Pattern:
    """A description of a subject. Used twice in one match, it stands for the same one."""

    may_alias: bool = field(default=False, init=False)
    """Whether it is exempt from the rule that a graph match is one-to-one."""

    is_structural: ClassVar[bool] = False
    """Whether it looks into the op that defines its subject."""

    is_literal: ClassVar[bool] = False
    """Whether a constant that it matches is part of the match, and not an input."""

    dpl_op: ClassVar[str | None] = None
    """Its op in the `dpl` dialect, if that holds the children and nothing else."""

    def spelling(self) -> Spelling:
        if self.dpl_op is None:
            raise TenloomError(f"{self} has no spelling in the dpl dialect")
        return Spelling(self.dpl_op, self.children)

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        """Each way in which this node and those below it match `subject`."""
        raise NotImplementedError

    @property
    def children(self) -> list[Pattern]:
        """Every pattern that this one holds."""
        return list(_patterns_in([getattr(self, it.name) for it in fields_of(type(self))]))

    @property
    def aspects(self) -> Sequence[Pattern]:
        """The children that are matched against this pattern's own subject."""
        return ()

    @property
    def alternatives(self) -> Sequence[Pattern]:
        """The children of which one is matched against this pattern's own subject."""
        return ()

    @property
    def inputs(self) -> Sequence[Pattern]:
        """The children that every match binds to operands of the subject."""
        return ()

    @property
    def capture(self) -> str | None:
        """The name that it binds, if it is a capture."""
        return None

    @cached_property
    def operators(self) -> Mapping[str, Pattern] | None:
        """The ops that it chooses among as a callee, by name, if that is all that it does."""
        return None

    def needs(self) -> list[frozenset[Feature]]:
        """Sets of features, of each of which anything that matches has one."""
        return []

    def walk(self) -> list[Pattern]:
        """This pattern and all below it, each once, and each after its children."""
        seen: set[Pattern] = set()
        order: list[Pattern] = []
        stack: list[tuple[Pattern, bool]] = [(self, False)]
        while stack:
            pattern, expanded = stack.pop()
            if expanded:
                order.append(pattern)
            elif pattern not in seen:
                seen.add(pattern)
                stack += [(pattern, True), *((it, False) for it in reversed(pattern.children))]
        return order


fields_of = functools.cache(dataclasses.fields)


def _patterns_in(held: object) -> Iterator[Pattern]:
    if isinstance(held, Pattern):
        yield held
    elif isinstance(held, (list, tuple, dict)):
        for item in held.values() if isinstance(held, dict) else held:
            yield from _patterns_in(item)


@dataclass(frozen=True)
class Mismatch:
    """Where an attempt to match stopped."""

    pattern: Pattern
    subject: Subject
    found: str
    bindings: Bindings
    """What had matched until then."""


class Matcher:
    """The state of one search."""

    def __init__(self, root: Subject | None = None, *, explaining: bool = False) -> None:
        self.root = root
        self.bindings: dict[Hashable, Any] = {}
        """The subject of each pattern, and the subject or attribute value of each name."""
        self.explaining = explaining
        self.nearest: Mismatch | None = None
        """When explaining, the failure that came after the most progress."""
        self.block: Block | None = None
        """In a graph match, the block outside which ops are opaque."""
        self.nodes: Mapping[Pattern, Pattern] = {}
        """In a graph match, the node that each pattern describes. No two may share a value."""
        self.recursions: dict[tuple[Pattern, Subject], Bindings | None] = {}
        """The match of each pattern that refers to itself, at each subject that it was tried on."""
        self._claims: dict[SSAValue, Pattern] = {}
        self._postponed: list[Callable[[], bool]] = []
        self._expression: set[Operation] | None = None

    def solutions(self, pattern: Pattern, subject: Subject) -> Iterator[None]:
        """Each complete match of `pattern`."""
        start = len(self._postponed)
        return (None for _ in self.match(pattern, subject) if self.is_complete(start))

    def is_complete(self, start: int = 0) -> bool:
        """Whether the postponed checks hold, now that everything is bound."""
        return all(check() for check in self._postponed[start:])

    def match(self, pattern: Pattern, subject: Subject) -> Iterator[None]:
        """Each way to match `pattern`, short of the postponed checks."""
        if self.block is None and type(subject) is OpResult:
            subject = inside_block(subject)
        if pattern in self.bindings:
            yield from self._match_again(pattern, subject)
            return
        claim = self._claim(pattern, subject) if self.nodes else FOUND
        for _ in claim:
            self.bindings[pattern] = subject
            yield from pattern.search(subject, self)
            del self.bindings[pattern]

    def match_all(self, patterns: Sequence[Pattern], subjects: Sequence[Subject]) -> Search:
        """Each way to match all of `patterns`, with as many of `subjects` as there are of them."""
        if len(patterns) == 1:
            return self.match(patterns[0], subjects[0])
        return in_turn(len(patterns), lambda index: self.match(patterns[index], subjects[index]))

    def bind(self, key: Hashable, value: object) -> Iterator[None]:
        """Succeed if `key` is free, or is bound to `value` already."""
        if key not in self.bindings:
            self.bindings[key] = value
            yield
            del self.bindings[key]
        elif self.bindings[key] == value:
            yield

    def postpone(self, check: Callable[[], bool]) -> Iterator[None]:
        """Succeed for now, and run `check` once the rest has matched, in whichever order."""
        self._postponed.append(check)
        yield
        self._postponed.pop()

    def holds(self, pattern: Pattern, subject: Subject, *, isolated: bool = False) -> bool:
        """Whether `pattern` can match, binding nothing. If `isolated`, it sees no bindings."""
        return self.first_match(pattern, subject, {} if isolated else self.bindings) is not None

    def first_match(self, pattern: Pattern, subject: Subject, given: Bindings) -> Bindings | None:
        """The bindings of one match that extends `given`. This search's own are left alone."""
        trial = Matcher(self.root)
        trial.block, trial._expression = self.block, self._expression
        trial.bindings, trial.recursions = dict(given), self.recursions
        return next((dict(trial.bindings) for _ in trial.solutions(pattern, subject)), None)

    def reject(self, pattern: Pattern, subject: Subject, found: object = None) -> Search:
        """The search that fails. `found` says what is there, or is a function that does."""
        if self.explaining and (
            not self.nearest or len(self.bindings) > len(self.nearest.bindings)
        ):
            found = found() if callable(found) else found or describe_subject(subject)
            self.nearest = Mismatch(pattern, subject, str(found), dict(self.bindings))
        return ()

    def definition(self, subject: Subject) -> Operation | None:
        """The op that gives `subject`, if patterns may look into it."""
        if not isinstance(subject, OpResult):
            return subject if isinstance(subject, Operation) else None
        op = subject.op
        if self.block is None or op.parent is self.block or isinstance(op, _SEEN_ANYWHERE):
            return op
        scope = op.parent_op()
        return op if isinstance(scope, relay.FnOp) and not scope.is_ancestor(self.block) else None

    def consumers(self, value: SSAValue) -> Iterator[Operation]:
        """The op of each use of `value`, except in expressions that Python has built aside."""
        is_detached = isinstance(value, OpResult) and value.op.parent is None
        for use in value.uses:
            op = use.operation
            if op in self._expression_ops() if is_detached else op.parent is not None:
                yield op

    def _expression_ops(self) -> set[Operation]:
        if self._expression is None:
            self._expression, stack = set(), [self.root]
            while stack:
                value = stack.pop()
                if isinstance(value, OpResult) and value.op not in self._expression:
                    self._expression.add(value.op)
                    stack += value.op.operands
        return self._expression

    def _match_again(self, pattern: Pattern, subject: Subject) -> Search:
        earlier = self.bindings[pattern]
        if earlier == subject:
            return FOUND
        return self.reject(
            pattern,
            subject,
            lambda: f"{describe_subject(subject)}, but it has matched {describe_subject(earlier)}",
        )

    def _claim(self, pattern: Pattern, subject: Subject) -> Iterator[None]:
        node = self.nodes.get(pattern)
        if node is None or not isinstance(subject, SSAValue) or _is_shareable(subject):
            yield
        elif subject not in self._claims:
            self._claims[subject] = node
            yield
            del self._claims[subject]
        elif self._claims[subject] is node:
            yield
        else:
            self.reject(
                pattern,
                subject,
                lambda: f"{describe_subject(subject)}, which another node has taken",
            )


def _is_shareable(value: SSAValue) -> bool:
    return isinstance(value.owner, relay.ConstantOp | dataflow.ShapeOp | arith.ConstantOp)


def in_turn(count: int, step: Callable[[int], Search]) -> Iterator[None]:
    """Each way for `count` searches to succeed together, using no stack for their number."""
    if not count:
        yield
        return
    stack = [iter(step(0))]
    while stack:
        if next(stack[-1], True):
            stack.pop()
        elif len(stack) == count:
            yield
        else:
            stack.append(iter(step(len(stack))))
