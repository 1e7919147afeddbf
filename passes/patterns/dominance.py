"""The walks behind dominator patterns: up to a parent, and down again to see that none escapes."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from .matcher import Matcher, Pattern
from .subjects import arguments


def ancestors(child: Operation, path: Pattern, matcher: Matcher) -> Iterator[SSAValue]:
    """The values that lead to `child` through ops that match `path`, nearest first."""
    queue = list(dict.fromkeys(arguments(child)))
    seen = set(queue)
    for value in queue:
        yield value
        op = matcher.definition(value)
        if op is not None and matcher.holds(path, value, isolated=True):
            fresh = [it for it in dict.fromkeys(arguments(op)) if it not in seen]
            seen.update(fresh)
            queue += fresh


def ops_between(
    parent: SSAValue, child: Operation, path: Pattern, matcher: Matcher
) -> tuple[Operation, ...] | Operation:
    """The ops on the ways from `parent` to `child`, or one at which a way goes astray."""
    between: dict[Operation, None] = {}
    queue = [parent]
    for value in queue:
        for user in matcher.consumers(value):
            if user is child or user in between:
                continue
            is_used = any(next(matcher.consumers(result), None) for result in user.results)
            if not is_used or not matcher.holds(path, user.results[0], isolated=True):
                return user
            between[user] = None
            queue += user.results
    return tuple(between)
