"""The walks behind dominator patterns: up to a parent, and down again to see that none escapes."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ...dialects.relay import FnOp, LetOp
from ...dialects.relay.detached import FnExprOp, VarOp
from .matcher import Matcher, Pattern
from .subjects import LITERALS, Subject, arguments, describe_subject, inside_block

_LEAVES = (*LITERALS, VarOp, LetOp, FnOp, FnExprOp)


def match_parent(
    pattern: Pattern, parent: Pattern, path: Pattern, subject: Subject, matcher: Matcher
) -> Iterator[None]:
    """Each match of `parent` that the op of `subject` closes a diamond on."""
    if (child := matcher.definition(subject)) is None:
        return
    for value in _ancestors(child, path, matcher):
        for _ in matcher.match(parent, value):
            between = _ops_between(value, child, path, matcher)
            if isinstance(between, Operation):
                found = f"a way from the parent to {describe_subject(between)}"
                matcher.reject(pattern, subject, found)
            elif (stray := _stray_input(value, [*between, child], matcher)) is not None:
                found = f"{describe_subject(stray)}, which does not come from the parent"
                matcher.reject(pattern, subject, found)
            else:
                yield from matcher.bind((pattern, "between"), between)


def _stray_input(parent: SSAValue, ops: list[Operation], matcher: Matcher) -> Operation | None:
    """An op outside the diamond that computes an input of it."""
    inside = {inside_block(parent).owner, *ops}
    sources = (matcher.definition(inside_block(it)) for op in ops for it in arguments(op))
    computing = (it for it in sources if it is not None and not isinstance(it, _LEAVES))
    return next((it for it in computing if it not in inside), None)


def _ancestors(child: Operation, path: Pattern, matcher: Matcher) -> Iterator[SSAValue]:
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


def _ops_between(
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
