"""The base class of the passes that are just a set of rules."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..patterns import RuleSet
from .queries import optimisable_functions


@dataclass(frozen=True)
class RulePass(ModulePass):
    """Applies `rules` until none fits. A fused group is left as it is, so it stays one kernel."""

    rules: ClassVar[RuleSet]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in optimisable_functions(op):
            self.rules.apply(function)
