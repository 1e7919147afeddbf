"""Matching a call: its callee, its arguments in each of their spellings, and its attributes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from xdsl.ir import Operation

from ...runtime.forking import cached_property
from .matcher import FOUND, Feature, Matcher, Pattern, Search, Spelling, in_turn
from .subjects import (
    MISSING,
    NOT_CALLS,
    RELAX_CALLS,
    OpName,
    Subject,
    attribute_of,
    plain_value,
    relax_spellings,
    spellings,
)


@dataclass(eq=False, repr=False)
class Call(Pattern):
    """What `CallPattern` matches.

    With `varg_default_wildcard`, more arguments may follow. The operands of a commutative op
    match in either order.
    """

    op: Pattern
    args: Any
    varg_default_wildcard: bool = False
    attrs: dict[str, Any] = field(default_factory=dict)

    is_structural: ClassVar[bool] = True

    @property
    def inputs(self) -> Sequence[Pattern]:
        return self.args

    @cached_property
    def _op_names(self) -> frozenset[str] | None:
        """The names in the IR of the only ops that can match, if the callee is that definite."""
        names = self.op.operators
        return frozenset(RELAX_CALLS.get(it, it) for it in names) if names else None

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        op, names = matcher.definition(subject), self._op_names
        if op is None or (op.name not in names if names else isinstance(op, NOT_CALLS)):
            return matcher.reject(self, subject)
        return self._match_spellings(op, subject, matcher)

    def _match_spellings(self, op: Operation, subject: Subject, matcher: Matcher) -> Search:
        forms = spellings(op)
        if len(self.args) > len(op.operands):
            forms = itertools.chain(forms, relax_spellings(op))
        for callee, args in forms:
            for _ in self._match_callee(callee, subject, matcher):
                extra = len(args) - len(self.args)
                if extra < 0 or (extra and not self.varg_default_wildcard):
                    matcher.reject(self, subject, f"{len(args)} arguments")
                    continue
                for _ in match_attributes(self, self.attrs, op, subject, matcher):
                    yield from matcher.match_all(self.args, args)

    def _match_callee(self, callee: Subject, subject: Subject, matcher: Matcher) -> Search:
        # A message about the whole call says more than one about its op's name.
        names = self.op.operators
        if names is not None and not (isinstance(callee, OpName) and callee.name in names):
            return matcher.reject(self, subject)
        return matcher.match(self.op, callee)

    def needs(self) -> list[frozenset[Feature]]:
        if self._op_names is None:
            return []
        own = [frozenset((0, name) for name in self._op_names)]
        if isinstance(callee := self.attrs.get("callee"), str):
            own.append(frozenset({(0, f"@{callee}")}))
        # A tuple pattern may stand for the operands themselves, and then has no op.
        below = [it for arg in self.args for it in arg.needs() if (0, "relay.tuple") not in it]
        shifted = (frozenset((depth + 1, name) for depth, name in it) for it in below)
        return list(dict.fromkeys([*own, *shifted]))

    def spelling(self) -> Spelling:
        is_open = self.varg_default_wildcard
        if (callee := self.op.spelling()).op == "operator":
            return Spelling("op", self.args, callee.properties, self.attrs, is_open)
        return Spelling("call", [self.op, *self.args], attrs=self.attrs, is_open=is_open)

    def __repr__(self) -> str:
        args = [repr(arg) for arg in self.args]
        if self.varg_default_wildcard:
            args.append("...")
        attrs = [f"{name}={value!r}" for name, value in self.attrs.items()]
        return f"{self.op}({', '.join(args + attrs)})"


def match_attributes(
    pattern: Pattern,
    attrs: Mapping[str, object],
    owner: Operation | OpName,
    subject: Subject,
    matcher: Matcher,
) -> Search:
    """Each way for `owner` to have `attrs`, among whose values may be captures and wildcards."""
    if not attrs:
        return FOUND
    wanted = list(attrs.items())

    def step(index: int) -> Search:
        name, expected = wanted[index]
        value = attribute_of(owner, name)
        if value is MISSING:
            return matcher.reject(pattern, subject, f"no attribute '{name}'")
        if isinstance(expected, Pattern) and (expected.capture or expected.dpl_op == "wildcard"):
            key = expected.capture or expected
            if matcher.bindings.get(key, value) == value:
                return matcher.bind(key, value)
        elif value == plain_value(expected):
            return FOUND
        return matcher.reject(pattern, subject, lambda: f"{name}={value!r}")

    return in_turn(len(wanted), step)
