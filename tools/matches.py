"""The matches of a pattern that is given on the command line."""

from __future__ import annotations

import sys

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult

from ..dialects.plugins import plugin_exports
from ..passes import patterns
from ..runtime.errors import TenloomError


def find_matches(expression: str, module: ModuleOp) -> list[list[Operation]]:
    """The ops of each match of the pattern, or the rule, that the Python `expression` gives."""
    pattern = _evaluate(expression)
    found = (pattern.extract_matched_expr(result) for op in module.walk() for result in op.results)
    matches = [
        [
            value.op
            for part, value in bound.items()
            if isinstance(value, OpResult) and (part is pattern or part.inputs)
        ]
        for bound in found
        if bound is not None
    ]
    if not matches:
        print("note: the pattern matches nothing", file=sys.stderr)
    return matches


def _evaluate(expression: str) -> patterns.DFPattern:
    names = {name: getattr(patterns, name) for name in patterns.__all__} | dict(plugin_exports())
    try:
        value = eval(expression, names)
    except TenloomError:
        raise
    except Exception as error:
        raise TenloomError(f"cannot evaluate the pattern '{expression}': {error}") from None
    pattern = value.pattern if isinstance(value, patterns.Rule) else value
    if not isinstance(pattern, patterns.DFPattern):
        raise TenloomError(
            f"'{expression}' is not a pattern with one root",
            notes=["an example is ops.nn.relu(ops.add(wildcard(), wildcard()))"],
        )
    return pattern
