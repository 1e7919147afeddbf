"""Spelling a Python pattern in the `dpl` dialect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...dialects import dpl
from ...dialects.dpl.arguments import ArgumentsOp
from ...dialects.dpl.types import NODE
from ...dialects.relay.attributes import encode
from ...dialects.relay.values import suggest_name
from .graph import GraphPattern
from .matcher import Pattern, Spelling
from .subjects import plain_value

_OPS = {op.name.removeprefix("dpl."): op for op in dpl.Dpl.operations}


def to_dpl(pattern: Pattern | GraphPattern, name: str) -> dpl.PatternOp:
    """A `dpl.pattern` that matches what `pattern` does."""
    speller = _Speller(pattern.walk())
    if isinstance(pattern, GraphPattern):
        for edge in pattern.edges:
            kind = dpl.OnlyUsedByOp if edge.only else dpl.UsedByOp
            ends = speller.value(edge.producer), speller.value(edge.consumer)
            speller.block.add_op(
                kind(*ends, None if edge.index is None else IntegerAttr(edge.index, i64))
            )
        end = dpl.MatchGraphOp([speller.value(node) for node in pattern.nodes])
    else:
        end = dpl.MatchOp([speller.value(pattern)])
    speller.block.add_op(end)
    return dpl.PatternOp(name, Region(speller.block))


def _attribute(value: object) -> Attribute:
    return value if isinstance(value, Attribute) else encode(plain_value(value))


class _Speller:
    """Adds the op of each pattern to a block when it is first needed."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.block = Block()
        self._values: dict[Pattern, SSAValue] = {}
        self._holders = Counter(child for pattern in patterns for child in pattern.children)

    def value(self, pattern: Pattern) -> SSAValue:
        if pattern not in self._values:
            spelling = pattern.spelling()
            op = self._op(spelling)
            self.block.add_op(op)
            self._values[pattern] = op.results[0]
            if spelling.op == "named":
                suggest_name(op.results[0], str(spelling.properties["label"]))
            if not op.operands and pattern.walk()[0].may_alias:
                op.attributes["may_alias"] = UnitAttr()
        return self._values[pattern]

    def _op(self, spelling: Spelling) -> Operation:
        kind, operands = _OPS[spelling.op], spelling.operands
        if kind is dpl.NamedOp and self._is_bare(operands[0]):
            kind, operands = dpl.WildcardOp, []
        values = [self.value(operand) for operand in operands]
        properties = {k: _attribute(it) for k, it in spelling.properties.items() if it is not None}
        if not issubclass(kind, ArgumentsOp):
            return kind.create(operands=values, result_types=[NODE], properties=properties)
        attrs = {
            name: self.value(it) if isinstance(it, Pattern) else _attribute(it)
            for name, it in spelling.attrs.items()
        }
        return kind(dpl.Arguments(values, attrs, spelling.is_open), **properties)

    def _is_bare(self, pattern: Pattern) -> bool:
        """Whether it is a wildcard that only its name refers to, so that one op does for both."""
        return pattern.spelling().op == "wildcard" and self._holders[pattern] == 1
