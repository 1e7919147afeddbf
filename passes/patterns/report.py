"""Listing where a pattern matches in a module, or why it matches nowhere."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping

from xdsl.ir import Operation

from ...dialects import dataflow
from .explanation import Explanation, placed
from .graph import GraphPattern
from .matcher import Bindings, Matcher, Pattern
from .order import Order
from .subjects import Subject, describe_subject


def report(
    name: str,
    pattern: Pattern | GraphPattern,
    labels: Mapping[str, Hashable],
    scope: Operation,
    explain: bool = False,
) -> Iterator[str]:
    """A line for each match in `scope`, and one for each label, or else capture, that it binds."""
    matcher, count = Matcher(explaining=explain), 0
    start = pattern.start if isinstance(pattern, GraphPattern) else pattern
    for bindings in matches_in(pattern, scope, matcher):
        count += 1
        yield f"@{name} matches {placed(bindings[start])}"
        captures = {key: key for key in bindings if isinstance(key, str)}
        for label, key in (labels or captures).items():
            if key in bindings:
                found = bindings[key]
                shown = describe_subject(found) if isinstance(found, Subject) else repr(found)
                yield f"  {label} = {shown}"
    if explain and not count:
        yield from f"@{name} has {Explanation.of(matcher.nearest)}".splitlines()
    else:
        yield f"@{name} has {count} match{'' if count == 1 else 'es'}"


def matches_in(
    pattern: Pattern | GraphPattern, scope: Operation, matcher: Matcher
) -> Iterator[Bindings]:
    """The bindings of each match in `scope`."""
    if isinstance(pattern, GraphPattern):
        order = Order()
        for block in scope.walk_blocks():
            yield from pattern.distinct_matches(matcher, block, order)
        return
    for op in scope.walk():
        # The result of a dataflow block is a value inside it, which has its own turn.
        if op is scope or isinstance(op, dataflow.BlockOp):
            continue
        for subject in op.results or [op]:
            found = [dict(matcher.bindings) for _ in matcher.solutions(pattern, subject)]
            yield from found[:1]
