"""Spelling a Python pattern in the `dpl` dialect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...dialects import dpl, relay
from ...dialects.dtypes import element_type
from ...dialects.relay.attributes import encode
from ...dialects.relay.values import suggest_name
from ...runtime.errors import TenloomError
from . import leaves, nodes, refinements, structures
from .from_dpl import COMPOSED, LABELLED
from .graph import GraphPattern
from .matcher import Pattern
from .subjects import plain_value

_OPS: dict[Any, Any] = {pattern: op for op, pattern in (COMPOSED | LABELLED).items()}


def to_dpl(pattern: Pattern | GraphPattern, name: str) -> dpl.PatternOp:
    """A `dpl.pattern` that matches what `pattern` does."""
    speller = _Speller(pattern.walk())
    if isinstance(pattern, GraphPattern):
        for edge in pattern.edges:
            kind = dpl.OnlyUsedByOp if edge.only else dpl.UsedByOp
            ends = speller.value(edge.producer), speller.value(edge.consumer)
            speller.block.add_op(kind(*ends, _integer(edge.index)))
        end = dpl.MatchGraphOp(speller.values(pattern.nodes))
    else:
        end = dpl.MatchOp([speller.value(pattern)])
    speller.block.add_op(end)
    return dpl.PatternOp(name, Region(speller.block))


def _integer(number: int | None) -> IntegerAttr | None:
    return None if number is None else IntegerAttr(number, i64)


class _Speller:
    """Adds the op of each pattern to a block when it is first needed."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.block = Block()
        self._values: dict[Pattern, SSAValue] = {}
        held = [child for pattern in patterns for child in pattern.children]
        self._shared = {pattern for pattern in patterns if held.count(pattern) > 1}

    def value(self, pattern: Pattern) -> SSAValue:
        if pattern not in self._values:
            op = self._op(pattern)
            self.block.add_op(op)
            self._values[pattern] = op.results[0]
            if isinstance(pattern, refinements.NamedPattern):
                suggest_name(op.results[0], pattern.name)
            if not op.operands and pattern.walk()[0].may_alias:
                op.attributes["may_alias"] = UnitAttr()
        return self._values[pattern]

    def values(self, patterns: Sequence[Pattern] | None) -> list[SSAValue]:
        return [self.value(pattern) for pattern in patterns or ()]

    def _attrs(self, attrs: Mapping[str, Any]) -> dict[str, Attribute | SSAValue]:
        def spell(value: Any) -> Attribute | SSAValue:
            if isinstance(value, Pattern):
                return self.value(value)
            return value if isinstance(value, Attribute) else encode(plain_value(value))

        return {name: spell(value) for name, value in attrs.items()}

    def _op(self, pattern: Pattern) -> Operation:
        if type(pattern) in COMPOSED.values():
            return _OPS[type(pattern)](*self.values(pattern.children))
        match pattern:
            case leaves.VarPattern(name=label) | leaves.GlobalVarPattern(name=label):
                return _OPS[type(pattern)](label=StringAttr(label) if label else None)
            case leaves.ExternFuncPattern(global_symbol=label):
                return dpl.ExternOp(label=StringAttr(label) if label else None)
            case nodes.WildcardPattern():
                return dpl.WildcardOp()
            case nodes.OpPattern():
                return dpl.OperatorOp(op_name=StringAttr(repr(pattern)))
            case leaves.ConstantPattern(value=number):
                return dpl.ConstantOp(filled=None if number is None else encode(number))
            case leaves.PrimArrPattern():
                return dpl.ShapeOp(sizes=relay.ShapeType(tuple(pattern.fields)))
            case refinements.RefinedPattern():
                return self._refinement(pattern)
        return self._structure(pattern)

    def _refinement(self, pattern: refinements.RefinedPattern) -> Operation:
        inner = pattern.pattern
        is_bare = isinstance(inner, nodes.WildcardPattern) and inner not in self._shared
        if isinstance(pattern, refinements.NamedPattern) and is_bare:
            return dpl.WildcardOp(label=StringAttr(pattern.name))
        value = self.value(inner)
        match pattern:
            case refinements.NamedPattern():
                return dpl.NamedOp(value, label=StringAttr(pattern.name))
            case refinements.AttrPattern():
                return dpl.HasAttrOp(dpl.Arguments([value], self._attrs(pattern.attrs)))
            case refinements.TypePattern():
                return dpl.HasTypeOp(value, type=pattern.attr)
            case refinements.DataTypePattern():
                return dpl.HasDtypeOp(value, type=element_type(pattern.dtype))
            case refinements.ShapePattern():
                return dpl.HasShapeOp(value, sizes=relay.ShapeType(pattern.shape))
            case refinements.SameShapePattern():
                return dpl.SameShapeOp(value, self.values(pattern.others))
        raise TenloomError(f"{pattern} has no spelling in the dpl dialect")

    def _structure(self, pattern: Pattern) -> Operation:
        match pattern:
            case nodes.CallPattern(op=callee, varg_default_wildcard=is_open):
                is_named = isinstance(callee, nodes.OpPattern)
                operands = self.values(pattern.args if is_named else [callee, *pattern.args])
                arguments = dpl.Arguments(operands, self._attrs(pattern.attrs), is_open)
                if is_named:
                    return dpl.OpOp(arguments, op_name=StringAttr(repr(callee)))
                return dpl.CallOp(arguments)
            case structures.TuplePattern(fields=fields):
                unordered = isinstance(pattern, structures.UnorderedTuplePattern)
                arguments = dpl.Arguments(self.values(fields), is_open=fields is None)
                return dpl.TupleOp(arguments, unordered=UnitAttr() if unordered else None)
            case structures.TupleGetItemPattern():
                return dpl.ItemOp(self.value(pattern.tuple_value), index=_integer(pattern.index))
            case structures.FunctionPattern(params=params):
                operands = self.values([pattern.body, *(params or ())])
                return dpl.FunctionOp(dpl.Arguments(operands, is_open=params is None))
        raise TenloomError(f"{pattern} has no spelling in the dpl dialect")
