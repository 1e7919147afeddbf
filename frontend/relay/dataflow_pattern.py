"""Rewriting Relay expressions by pattern. An expression is gathered, edited and scattered again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.ir import Operation, OpResult, Region, SSAValue

from ...dialects import relay
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp, VarOp
from ...passes.patterns import DFPattern, Rule, RuleSet, subjects
from ...passes.patterns.matcher import Matcher, Pattern
from ...passes.patterns.matchings import matched_ops, pattern_bindings
from ...passes.patterns.nodes import require_patterns
from ...passes.patterns.replacement import release
from ...passes.patterns.rules import Bindings, replacements
from ...passes.relay.gather import gather, is_detached, variable_name
from ...passes.relay.scatter import scatter_function
from ...runtime.callers import misuse
from .construction import operator_named
from .expr import Expr, GlobalVar, Op, Tuple, unwrap, wrap


def _wrap_subject(subject: subjects.Subject, _: bool = False) -> Any:
    match subject:
        case SSAValue():
            return wrap(subject)
        case subjects.OpName() if issubclass(subject.kind, relay.Operator):
            return Op(subject.name)
        case subjects.GlobalName():
            return GlobalVar(subject.name)
        case subjects.Fields():
            return Tuple(map(wrap, subject.values))
    return subject


@subjects.unwrap.register
def _(handle: Expr) -> tuple[subjects.Subject, subjects.Wrap]:
    return handle.ssa, _wrap_subject


@subjects.unwrap.register
def _(handle: Op) -> tuple[subjects.Subject, subjects.Wrap]:
    return subjects.OpName(handle.ir_name, operator_named(handle.ir_name)), _wrap_subject


class _Gathered:
    """An expression as the body of a function of its free variables, where it can be edited."""

    def __init__(self, expr: Expr) -> None:
        gathered = gather(unwrap(expr))
        self.function = relay.FuncOp("main", Region(gathered.block), [], impure=True)
        self._free = dict(zip(gathered.free, gathered.block.args, strict=True))
        self.function.set_names(list(map(variable_name, self._free)))
        constants = (op for op in _detached_ops(expr.ssa) if isinstance(op, relay.ConstantOp))
        self._constants = {id(op.value): op for op in constants}
        self._params: dict[SSAValue, SSAValue] = {}
        if isinstance(op := expr.ssa.owner, FnExprOp):
            copy = self.function.returned.owner
            assert isinstance(copy, relay.FnOp)
            self._params.update(zip(op.params, copy.params, strict=True))

    def adopt(self, value: SSAValue) -> SSAValue:
        """A callback's result, with its variables and scopes as a function has them."""
        drafts = _detached_ops(value)
        if not any(isinstance(op, VarOp | IfExprOp | LetExprOp | FnExprOp) for op in drafts):
            return value
        gathered = gather(value)
        for op in drafts:
            release(op)
        for argument, outer in zip(gathered.block.args, gathered.free, strict=True):
            argument.replace_all_uses_with(self._variable(outer) if is_detached(outer) else outer)
        *ops, end = gathered.block.ops
        for op in ops:
            op.detach()
        end.drop_all_references()
        return end.operands[0]

    def _variable(self, var: SSAValue) -> SSAValue:
        if var not in self._params and var not in self._free:
            self._free[var] = self.function.block.insert_arg(var.type, len(self._free))
            self.function.set_names(list(map(variable_name, self._free)))
        return self._params.get(var) or self._free[var]

    def expression(self) -> Expr:
        scattered = scatter_function(self.function)
        for param, variable in zip(list(scattered.params), self._free, strict=True):
            param.replace_all_uses_with(variable)
        for op in _detached_ops(scattered.body):
            if isinstance(op, relay.ConstantOp) and id(op.value) in self._constants:
                op.result.replace_all_uses_with(self._constants[id(op.value)].result)
        scattered.drop_all_references()
        return wrap(scattered.body)


@subjects.edit_copy.register
def _(handle: Expr, edit: Callable[[Operation, subjects.Wrap], object]) -> Expr:
    gathered = _Gathered(handle)
    return gathered.expression() if edit(gathered.function, _wrap_subject) else handle


class DFPatternCallback:
    """A rewrite. A subclass sets `pattern` and defines `callback`."""

    pattern: DFPattern

    def __init__(self, require_type: bool = False, rewrite_once: bool = False) -> None:
        """Types are inferred as expressions are built, so `require_type` changes nothing."""
        self.require_type = require_type
        self.rewrite_once = rewrite_once

    def callback(self, pre: Expr, post: Expr, node_map: Mapping[Pattern, list[Expr]]) -> Expr:
        """What replaces `post`, or `post` to decline. `pre` is the same, as edits are in place."""
        raise NotImplementedError

    def rewrite(self, expr: Expr) -> Expr:
        """A copy of `expr`, rewritten until this brings no more change."""
        return rewrite(self, expr)


def _rule(callback: DFPatternCallback, gathered: _Gathered) -> Rule:
    if not isinstance(callback, DFPatternCallback):
        raise misuse(f"expected a DFPatternCallback, not {callback!r}")
    require_patterns(pattern := getattr(callback, "pattern", None))

    def replace(bindings: Bindings) -> dict[OpResult, SSAValue] | None:
        found = pattern_bindings(bindings)
        node_map = {key: [_wrap_subject(subject)] for key, subject in found.items()}
        root = wrap(bindings[pattern])
        new = unwrap(callback.callback(root, root, node_map))
        return replacements(root.ssa, gathered.adopt(new))

    return Rule(type(callback).__name__, callback.pattern, replace)


def _detached_ops(value: SSAValue) -> set[Operation]:
    found: set[Operation] = set()
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, OpResult) and value.op.parent is None and value.op not in found:
            found.add(value.op)
            pending += value.op.operands
    return found


def rewrite(callbacks: DFPatternCallback | Sequence[DFPatternCallback], expr: Expr) -> Expr:
    """A copy of `expr` on which the callbacks have run until none changes it, or else `expr`.

    Those that are `rewrite_once` each go over it one time, before the others.
    """
    listed = list(callbacks) if isinstance(callbacks, Sequence) else [callbacks]
    gathered = _Gathered(expr)
    rules = {_rule(it, gathered): getattr(it, "rewrite_once", False) for it in listed}
    changes = sum(_apply_once(rule, gathered.function) for rule, once in rules.items() if once)
    changes += RuleSet(it for it, once in rules.items() if not once).apply(gathered.function)
    return gathered.expression() if changes else expr


def _apply_once(rule: Rule, function: Operation) -> int:
    """Rewrite the matches that there are now. Of two that overlap, the later one is taken."""
    roots: set[Operation] = set()
    inside: set[Operation] = set()
    for op in reversed([it for it in function.walk() if it.results]):
        if op not in inside:
            found = Matcher(op.results[0]).first_match(rule.start, op.results[0], {})
            roots |= {op} if found else set()
            inside |= matched_ops(found or {})

    def at_roots(bindings: Bindings) -> Mapping[OpResult, SSAValue] | None:
        return rule.replace(bindings) if bindings[rule.start].op in roots else None

    return RuleSet(Rule(rule.name, rule.pattern, at_roots)).apply(function, once=True)


def match(pattern: DFPattern, expr: Expr) -> bool:
    """Whether `expr` matches `pattern`."""
    return pattern.match(expr)


def partition(
    pattern: DFPattern,
    expr: Expr,
    attrs: Mapping[str, object] | None = None,
    check: Callable[[Expr], object] | None = None,
) -> Expr:
    """A copy of `expr` in which each match that `check` accepts calls a function with `attrs`."""
    return pattern.partition(expr, attrs, check)
