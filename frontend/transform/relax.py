"""Rewriting and partitioning Relax functions by pattern, with callbacks as TVM has them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ...dialects import tir
from ...dialects.relay import ItemOp, TupleOp
from ...dialects.relay.relations import contradicts
from ...dialects.symbolic import fresh_name
from ...dialects.text import verify
from ...passes.manager.collector import collector_paused
from ...passes.patterns import DFPattern, PatternContext, Rule, RuleSet
from ...passes.patterns.matcher import Pattern
from ...passes.patterns.matchings import Matchings, pattern_bindings
from ...passes.patterns.nodes import require_patterns
from ...passes.patterns.partition import Composite, partition
from ...passes.patterns.rules import Bindings, replacements
from ...passes.patterns.subjects import Wrap, edit_copy
from ...runtime.callers import as_dict, as_list, misuse, require_function, require_name, unexpected
from ..handles.expression import Global
from ..ir.module import IRModule
from ..relax.expr import Expr, ExprLike, Var, as_value, wrap, wrap_subject, wrap_variable
from ..relax.function import Function
from ..tir.prim_func import PrimFunc
from .passes import BasePass
from .python_passes import module_pass

Replacements = dict[OpResult, SSAValue] | None
ProgramT = TypeVar("ProgramT", Function, IRModule)


@edit_copy.register
def _(handle: IRModule, edit: Callable[[Operation, Wrap], object]) -> IRModule:
    copy = handle.clone()
    edit(copy.op, wrap_subject)
    return copy


def _rewritten(
    func: ProgramT,
    rewriter: Callable[..., object],
    pattern: Any,
    replace: Callable[[Bindings], Replacements],
) -> ProgramT:
    require_function(rewriter, "the rewriter")
    rules = RuleSet(Rule(getattr(rewriter, "__name__", "rewriter"), pattern, replace))
    with collector_paused():
        return edit_copy(func, lambda op, _: rules.apply(op))


def through_items(values: Replacements) -> Replacements:
    """Where a new tuple would only be taken apart again, its fields replace the items."""
    result: dict[OpResult, SSAValue] = {}
    for old, new in (values or {}).items():
        users = [use.operation for use in old.uses if use.operation.parent is not None]
        items = [op for op in users if isinstance(op, ItemOp) and op.parent is old.op.parent]
        is_unpacked = items and len(items) == len(users) and not contradicts(old.type, new.type)
        if is_unpacked and isinstance(new.owner, TupleOp) and new is not old:
            result |= {item.result: new.owner.fields[item.index] for item in items}
        else:
            result[old] = new
    return result


def rewrite_call(
    pattern: DFPattern,
    rewriter: Callable[[Expr, Mapping[Pattern, Expr]], ExprLike | None],
    func: ProgramT,
) -> ProgramT:
    """A copy of a function or module, rewritten until `pattern` brings no more change.

    `rewriter(expr, matchings)` gives what replaces `expr`. To decline, it returns `expr` or None.
    """
    require_patterns(pattern)

    def replace(bindings: Bindings) -> Replacements:
        root = bindings[pattern]
        new = rewriter(wrap(root, expand=True), Matchings(bindings, wrap_subject))
        return None if new is None else through_items(replacements(root, as_value(new)))

    return _rewritten(func, rewriter, pattern, replace)


def rewrite_bindings(
    ctx: PatternContext,
    rewriter: Callable[[dict[Pattern, Var], Mapping[Var, Expr]], Mapping[Var, ExprLike] | None],
    func: ProgramT,
) -> ProgramT:
    """A copy of a function or module, rewritten until the graph in `ctx` brings no more change.

    `rewriter(matchings, bindings)` maps some of the matched variables to new expressions.
    """
    if not isinstance(ctx, PatternContext) or not (graph := ctx.graph).nodes:
        raise misuse("expected a PatternContext with patterns in it")

    def replace(bindings: Bindings) -> Replacements:
        found = pattern_bindings(bindings)
        matchings = {pattern: wrap_subject(subject, False) for pattern, subject in found.items()}
        block = next(it.op.parent for it in found.values() if isinstance(it, OpResult))
        new = rewriter(matchings, _BlockBindings(block))
        if isinstance(new, Mapping):
            new = {old: as_value(value) for old, value in new.items()}
        return replacements(None, new)

    return _rewritten(func, rewriter, graph, replace)


class _BlockBindings(Mapping[Var, Expr]):
    """The expression of each variable in a block. A view, as a copy for each match is slow."""

    def __init__(self, block: Block | None) -> None:
        self._ops = () if block is None else block.ops

    def __getitem__(self, var: Var) -> Expr:
        value = wrap(as_value(var), expand=True)
        if isinstance(value, Var):
            raise KeyError(var)
        return value

    def __iter__(self) -> Iterator[Var]:
        return (wrap_variable(result) for op in self._ops for result in op.results)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True)
class PatternCheckContext:
    """What the `check` of a `FusionPattern` is given."""

    matched_expr: Expr
    annotated_expr: dict[str, Expr]


@dataclass(frozen=True)
class FusionPattern:
    """A named pattern to partition on.

    An `implementation` takes the pattern's inputs from left to right, and then the output. It is
    a kernel, the `GlobalVar` of one, or the name of a registered function.
    """

    name: str
    pattern: DFPattern
    annotation_patterns: Mapping[str, DFPattern] | None = None
    check: Callable[[PatternCheckContext], object] | None = None
    implementation: PrimFunc | Global | str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_name(self.name, "a pattern")
        require_patterns(self.pattern, *as_dict(self.annotation_patterns, "patterns").values())
        if self.check is not None:
            require_function(self.check, "the check")

    def accepts(self, bindings: Bindings) -> bool:
        if self.check is None:
            return True
        handles = Matchings(bindings, wrap_subject)
        annotations = (self.annotation_patterns or {}).items()
        annotated = {name: handles[pattern] for name, pattern in annotations if pattern in handles}
        return bool(self.check(PatternCheckContext(handles[self.pattern], annotated)))


def fuse_ops_by_pattern(
    patterns: Iterable[FusionPattern | tuple[Any, ...]], mod: IRModule, bind_constants: bool = True
) -> IRModule:
    """A copy of `mod` in which each match is one call. Earlier patterns have the first pick.

    The callee is the pattern's implementation, or else a new function whose attribute `Composite`
    is the pattern's name. With `bind_constants`, such a function holds its constants.
    """
    if not isinstance(mod, IRModule):
        raise unexpected(mod, "an IRModule")
    result = mod.clone()
    composites = [_composite(it, result) for it in as_list(patterns, "patterns")]
    partition(result.op, composites, bind_constants)
    verify(result.op)
    return result


def _composite(given: FusionPattern | tuple[Any, ...], module: IRModule) -> Composite:
    if isinstance(given, tuple) and 2 <= len(given) <= 4:
        given = FusionPattern(*given)
    if not isinstance(given, FusionPattern):
        raise misuse(f"expected a FusionPattern or (name, pattern), not {given!r}")
    by, kernel = given.implementation, None
    if isinstance(by, PrimFunc):
        kernel = fresh_name(by.name, {var.name_hint for var in module.get_global_vars()})
        op = by.to_op(kernel)
        op.sym_visibility = StringAttr("private")
        module.op.body.block.add_op(op)
    elif isinstance(by, Global) and isinstance(module.function_op(by.name_hint), tir.FuncOp):
        kernel = by.name_hint
    elif not isinstance(by, str | None):
        message = f"'{given.name}' must be implemented by a kernel or a registered function's name"
        raise misuse(message)
    extern = by if isinstance(by, str) else None
    return Composite(given.name, given.pattern, given.accepts, kernel, extern)


def FuseOpsByPattern(
    patterns: Iterable[FusionPattern | tuple[Any, ...]],
    bind_constants: bool = True,
    annotate_codegen: bool = False,
) -> BasePass:
    """The pass that `fuse_ops_by_pattern` runs."""
    if annotate_codegen:
        note = "give each FusionPattern an implementation: a kernel or a registered function"
        raise misuse("there are no external code generators to annotate for", note)
    listed = as_list(patterns, "patterns")

    def fuse(mod: IRModule, _: object) -> IRModule:
        return fuse_ops_by_pattern(listed, mod, bind_constants)

    return module_pass(fuse, opt_level=0, name="FuseOpsByPattern")
