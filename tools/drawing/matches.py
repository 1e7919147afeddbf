"""The matches of patterns that are given on the command line."""

from __future__ import annotations

import sys

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult

from ...dialects import dpl
from ...dialects.plugins import plugin_exports
from ...driver.sources import SourceFile
from ...passes import patterns
from ...passes.patterns.from_dpl import LoadedPattern
from ...passes.patterns.graph import GraphPattern
from ...passes.patterns.matcher import Matcher, Pattern
from ...passes.patterns.report import matches_in
from ...runtime.errors import TenloomError

AnyPattern = patterns.DFPattern | GraphPattern


def find_matches(spelling: str, module: ModuleOp) -> list[list[Operation]]:
    """The ops of each match of the patterns in a `.mlir` file, or of a Python expression."""
    given = _read(spelling) if spelling.lower().endswith(".mlir") else _evaluate(spelling)
    matches = [
        [
            value.op
            for part, value in bindings.items()
            if isinstance(part, Pattern) and isinstance(value, OpResult) and _shows(part, pattern)
        ]
        for pattern in given
        for bindings in matches_in(pattern, module, Matcher())
    ]
    if not matches:
        print("note: the pattern matches nothing", file=sys.stderr)
    return matches


def _shows(part: Pattern, whole: AnyPattern) -> bool:
    """A leaf, such as a wildcard, stands for an input of the match unless it is a root."""
    roots = whole.nodes if isinstance(whole, GraphPattern) else [whole]
    return bool(part.inputs) or any(part is root for root in roots)


def _read(path: str) -> list[AnyPattern]:
    ops = [op for op in SourceFile.read(path).module().ops if isinstance(op, dpl.PatternOp)]
    if not ops:
        raise TenloomError(f"'{path}' holds no dpl.pattern")
    return [LoadedPattern(op).pattern for op in ops]


def _evaluate(expression: str) -> list[AnyPattern]:
    names = {name: getattr(patterns, name) for name in patterns.__all__} | dict(plugin_exports())
    try:
        with patterns.PatternContext() as context:
            value = eval(expression, names)
    except TenloomError:
        raise
    except Exception as error:
        raise TenloomError(f"cannot evaluate the pattern '{expression}': {error}") from None
    match value:
        case patterns.DFPattern():
            return [value]
        case patterns.PatternSeq():
            return [context.graph]
        case patterns.PatternContext():
            return [value.graph]
        case patterns.Rule() | patterns.RuleSet():
            return [rule.pattern for rule in patterns.RuleSet(value)]
    raise TenloomError(
        f"'{expression}' is not a pattern or a rule",
        notes=["an example is ops.nn.relu(ops.add(wildcard(), wildcard()))"],
    )
