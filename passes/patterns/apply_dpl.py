"""The pass that runs patterns: those in the input, in a named file, and in loaded Python files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.passes import ModulePass

from ...dialects import dpl
from ...dialects.plugins import plugin_exports
from ...dialects.text import error_at, parse_module
from ...runtime.errors import TenloomError
from ...runtime.files import read_text
from .driver import RuleSet
from .from_dpl import LoadedPattern
from .graph import GraphPattern
from .partition import Composite, partition
from .report import report
from .rules import Rule


@dataclass(frozen=True)
class ApplyDplPass(ModulePass):
    """Apply the dpl patterns in the module or in `file`, and the rules given with --load.

    The `mode` is `rewrite`; `partition`, which makes a call of each match; `report`, which prints
    the matches as comments and changes nothing; or `explain`, which also says why a pattern
    matches nowhere. The patterns are removed from the module.
    """

    name = "apply-dpl"
    file: str | None = None
    mode: Literal["rewrite", "partition", "report", "explain"] = "rewrite"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        own = [it for it in op.ops if isinstance(it, dpl.PatternOp)]
        loaded = [LoadedPattern(it) for it in [*own, *self._patterns_in_file(ctx)]]
        for pattern in own:
            pattern.detach()
        if self.mode == "partition":
            loaded.sort(key=lambda it: -it.priority)
            partition(op, [_composite(it) for it in loaded])
        elif self.mode == "rewrite":
            rules = [rule for it in loaded if (rule := it.rule(ctx))]
            RuleSet(rules, _python_rules()).apply(op)
        else:
            patterns = [(it.name, it.pattern, it.labels) for it in loaded]
            patterns += [(it.name, it.pattern, {}) for it in _python_rules()]
            for name, pattern, labels in patterns:
                for line in report(name, pattern, labels, op, explain=self.mode == "explain"):
                    print(f"// {line}")

    def _patterns_in_file(self, ctx: Context) -> list[dpl.PatternOp]:
        if self.file is None:
            return []
        text = read_text(self.file)
        patterns = [
            it for it in parse_module(text, self.file, ctx).ops if isinstance(it, dpl.PatternOp)
        ]
        if not patterns:
            raise TenloomError(f"'{self.file}' holds no dpl.pattern")
        return patterns


def _python_rules() -> list[Rule]:
    exported = [it for _, it in plugin_exports() if isinstance(it, Rule | RuleSet)]
    return list(dict.fromkeys(RuleSet(*exported)))


def _composite(loaded: LoadedPattern) -> Composite:
    if isinstance(loaded.pattern, GraphPattern):
        raise error_at(
            loaded.op, "partitioning needs a pattern with one root, which ends in dpl.match"
        )
    by = loaded.op.implementation
    return Composite(
        loaded.name,
        loaded.pattern,
        kernel=by.root_reference.data if isinstance(by, SymbolRefAttr) else None,
        extern=by.data if isinstance(by, StringAttr) else None,
    )
