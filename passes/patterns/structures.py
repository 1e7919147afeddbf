"""Node patterns for the constructs of the languages: tuples, functions, `if` and `let`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ...dialects import relay
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp
from ...dialects.relay.relations import parts
from ...runtime.callers import as_list, unexpected
from .matcher import Feature, Matcher, Pattern, Search, Spelling, in_turn
from .nodes import DFPattern, require_patterns
from .subjects import Fields, Setting, Subject


def _listed(patterns: Sequence[DFPattern] | None) -> list[DFPattern] | None:
    return None if patterns is None else require_patterns(*as_list(patterns, "patterns"))


def _show(patterns: Sequence[DFPattern] | None) -> str:
    return "..." if patterns is None else ", ".join(map(repr, patterns))


@dataclass(eq=False, repr=False)
class TuplePattern(DFPattern):
    """A tuple with these fields, or with any if they are None."""

    fields: Sequence[DFPattern] | None

    is_structural: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.fields = _listed(self.fields)
        super().__post_init__()

    @property
    def inputs(self) -> Sequence[Pattern]:
        return self.fields or ()

    def __getitem__(self, index: int | None) -> TupleGetItemPattern:
        """The pattern for taking an item of this tuple: any item, if `index` is None."""
        if index is not None and self.fields is not None:
            if not -len(self.fields) <= index < len(self.fields):
                raise IndexError(f"a tuple of {len(self.fields)} has no field {index}")
            index %= len(self.fields)
        return TupleGetItemPattern(self, index)

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        if isinstance(op := matcher.definition(subject), relay.TupleOp):
            values = tuple(op.fields)
        elif isinstance(subject, Fields):
            values = subject.values
        elif isinstance(subject, Setting) and isinstance(subject.value, tuple):
            values = tuple(map(Setting, subject.value))
        else:
            return matcher.reject(self, subject)
        if self.fields is not None and len(values) != len(self.fields):
            return matcher.reject(self, subject, f"a tuple of {len(values)}")
        return self._match_fields(values, matcher)

    def _match_fields(self, values: Sequence[Subject], matcher: Matcher) -> Search:
        return matcher.match_all(self.inputs, values)

    def needs(self) -> list[frozenset[Feature]]:
        return [frozenset({(0, relay.TupleOp.name)})]

    def spelling(self) -> Spelling:
        return Spelling("tuple", self.inputs, is_open=self.fields is None)

    def __repr__(self) -> str:
        return f"is_tuple([{_show(self.fields)}])"


class UnorderedTuplePattern(TuplePattern):
    """A tuple with these fields in some order."""

    def _match_fields(self, values: Sequence[Subject], matcher: Matcher) -> Search:
        free = set(range(len(values)))
        fits = [
            [at for at, value in enumerate(values) if sum(1 for _ in matcher.match(field, value))]
            for field in self.inputs
        ]

        def step(index: int) -> Iterator[None]:
            # Without this, fields that compete are found out only after every order of the others.
            if not _can_assign(fits[index:], free):
                matcher.reject(self, matcher.bindings[self], "no order in which the fields fit")
                return
            for at in {values[it]: it for it in fits[index] if it in free}.values():
                free.remove(at)
                yield from matcher.match(self.inputs[index], values[at])
                free.add(at)

        return in_turn(len(self.inputs), step)

    def spelling(self) -> Spelling:
        return super().spelling()._replace(properties={"unordered": UnitAttr()})

    def __repr__(self) -> str:
        return f"is_tuple([{_show(self.fields)}], unordered=True)"


def _can_assign(choices: Sequence[Sequence[int]], free: set[int]) -> bool:
    """Whether each list can have one of its free choices to itself, by augmenting paths."""
    holders: dict[int, int] = {}

    def claim(index: int, visited: set[int]) -> bool:
        for choice in sorted(free.intersection(choices[index]), key=holders.__contains__):
            if choice not in visited:
                visited.add(choice)
                if choice not in holders or claim(holders[choice], visited):
                    holders[choice] = index
                    return True
        return False

    return all(claim(index, set()) for index in range(len(choices)))


@dataclass(eq=False, repr=False)
class TupleGetItemPattern(DFPattern):
    """Item `index` of a tuple, counted from the end if negative, or any item."""

    tuple_value: DFPattern
    index: int | None = None

    is_structural: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.index, Integral | None):
            raise unexpected(self.index, "the index of a field, or None")
        super().__post_init__()

    @property
    def inputs(self) -> Sequence[Pattern]:
        return (self.tuple_value,)

    @property
    def tuple(self) -> DFPattern:
        return self.tuple_value

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        if not isinstance(op := matcher.definition(subject), relay.ItemOp):
            return matcher.reject(self, subject)
        if self.index not in (None, op.index, op.index - len(parts(op.source.type))):
            return matcher.reject(self, subject, f"item {op.index}")
        return matcher.match(self.tuple_value, op.source)

    def needs(self) -> list[frozenset[Feature]]:
        return [frozenset({(0, relay.ItemOp.name)})]

    def spelling(self) -> Spelling:
        return Spelling("item", [self.tuple_value], {"index": self.index})

    def __repr__(self) -> str:
        return f"{self.tuple_value}[{self.index}]"


def _match_rest(pattern: Pattern, first: Operation | None, matcher: Matcher) -> Iterator[None]:
    """Match the expression that starts at `first`: the next `let`, or what its block yields."""
    assert first is not None and first.parent is not None and first.parent.last_op is not None
    end = first.parent.last_op
    if any(isinstance(part, LetPattern) for part in pattern.walk()):
        op = first
        while op is not None and not isinstance(op, relay.LetOp):
            op = op.next_op
        if op is not None:
            yield from matcher.match(pattern, op.result)
    if len(end.operands) == 1:
        yield from matcher.match(pattern, end.operands[0])


@dataclass(eq=False, repr=False)
class FunctionPattern(DFPattern):
    """A function with these parameters, or with any if they are None, and this result."""

    params: Sequence[DFPattern] | None
    body: DFPattern

    is_structural: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.params = _listed(self.params)
        super().__post_init__()

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        op = matcher.definition(subject)
        if not isinstance(op, relay.FunctionOp | FnExprOp):
            matcher.reject(self, subject)
        elif self.params is not None and len(self.params) != len(op.params):
            matcher.reject(self, subject, f"a function of {len(op.params)} parameters")
        else:
            for _ in matcher.match_all(self.params or (), op.params):
                if isinstance(op, FnExprOp):
                    yield from matcher.match(self.body, op.body)
                else:
                    yield from _match_rest(self.body, op.block.first_op, matcher)

    def spelling(self) -> Spelling:
        return Spelling("function", [self.body, *(self.params or ())], is_open=self.params is None)

    def __repr__(self) -> str:
        return f"FunctionPattern([{_show(self.params)}], {self.body})"


@dataclass(eq=False, repr=False)
class IfPattern(DFPattern):
    """An `if` with this condition, whose branches give these values."""

    cond: DFPattern
    true_branch: DFPattern
    false_branch: DFPattern

    dpl_op = "if"
    is_structural: ClassVar[bool] = True

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        op = matcher.definition(subject)
        if isinstance(op, IfExprOp):
            yield from matcher.match_all(self.children, op.operands)
        elif isinstance(op, relay.IfOp):
            then, otherwise = (region.block.first_op for region in op.regions)
            for _ in matcher.match(self.cond, op.condition):
                for _ in _match_rest(self.true_branch, then, matcher):
                    yield from _match_rest(self.false_branch, otherwise, matcher)
        else:
            matcher.reject(self, subject)

    def __repr__(self) -> str:
        return f"is_if({self.cond}, {self.true_branch}, {self.false_branch})"


@dataclass(eq=False, repr=False)
class LetPattern(DFPattern):
    """A `let`. In a function, its body is the next `let` or else what its block yields."""

    var: DFPattern
    value: DFPattern
    body: DFPattern

    dpl_op = "let"
    is_structural: ClassVar[bool] = True

    @property
    def aspects(self) -> Sequence[Pattern]:
        return (self.var,)

    def search(self, subject: Subject, matcher: Matcher) -> Iterator[None]:
        op = matcher.definition(subject)
        if isinstance(op, LetExprOp):
            yield from matcher.match_all(self.children, op.operands)
        elif isinstance(op, relay.LetOp) and op.next_op is not None:
            for _ in matcher.match_all([self.var, self.value], [op.result, op.value]):
                yield from _match_rest(self.body, op.next_op, matcher)
        else:
            matcher.reject(self, subject)

    def __repr__(self) -> str:
        return f"is_let({self.var}, {self.value}, {self.body})"
