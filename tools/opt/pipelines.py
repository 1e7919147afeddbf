"""MLIR's ways to name passes: `builtin.module(cse, func.func(canonicalize))`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.text import make_context
from ...lowering.registry import parse_passes
from ...passes.manager.runner import run_passes
from ...runtime.errors import TenloomError

_NESTED = re.compile(r"(?P<anchor>[\w.]+)\s*\((?P<inner>.*)\)", re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)


def parse_pipeline(text: str, target: str | None = None) -> list[ModulePass]:
    """The passes that `text` names. An outermost `builtin.module(...)` is the input itself."""
    items = _split(text)
    if len(items) == 1 and (whole := _NESTED.fullmatch(items[0])):
        items = _split(whole["inner"]) if whole["anchor"] in ("builtin.module", "any") else items
    return _passes(items, target)


def _passes(items: list[str], target: str | None) -> list[ModulePass]:
    passes: list[ModulePass] = []
    for item in items:
        if (nested := _NESTED.fullmatch(item)) is None:
            passes += parse_passes(item, target)
            continue
        anchor = nested["anchor"]
        if anchor != "any" and make_context().get_optional_op(anchor) is None:
            raise TenloomError(f"cannot nest passes under '{anchor}': there is no such op")
        passes += (Nested(anchor, inner) for inner in _passes(_split(nested["inner"]), target))
    return passes


def _split(text: str) -> list[str]:
    """The parts between the commas that are outside all brackets and quotes."""
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]


@dataclass(frozen=True)
class Nested(ModulePass):
    """A pass that sees one op of the module at a time: each that is called `anchor`."""

    anchor: str
    inner: ModulePass

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{self.anchor}({self.inner.name})")

    def __str__(self) -> str:
        return f"{self.anchor}({self.inner})"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self._apply_within(ctx, op)

    def _apply_within(self, ctx: Context, parent: Operation) -> None:
        blocks = (block for region in parent.regions for block in region.blocks)
        for child in [child for block in blocks for child in block.ops if child.regions]:
            if self.anchor not in ("any", child.name):
                continue
            if isinstance(self.inner, Nested):
                self.inner._apply_within(ctx, child)
            elif isinstance(child, ModuleOp):
                run_passes([self.inner], child, ctx=ctx)
            else:
                self._apply_alone(ctx, parent, child)

    def _apply_alone(self, ctx: Context, parent: Operation, child: Operation) -> None:
        """xDSL's passes take only modules, so the op moves to one of its own and back."""
        assert child.parent is not None
        place = InsertPoint.after(child)
        child.detach()
        alone = ModuleOp([child], dict(parent.attributes))
        run_passes([self.inner], alone, ctx=ctx)
        Rewriter.inline_block(alone.body.block, place)
