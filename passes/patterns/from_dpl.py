"""Reading the `dpl` dialect into the patterns and rules that Python makes."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException

from ...dialects import dataflow, dpl, relay
from ...dialects.dtypes import dtype_of
from ...dialects.relay.attributes import decode, encode
from ...dialects.text import error_at, location_of
from ...runtime.errors import TenloomError
from . import leaves, nodes, structures
from .constants import constant_like
from .graph import Edge, GraphPattern
from .matcher import Bindings
from .nodes import DFPattern
from .rules import Rule, replacements
from .subjects import full_op_name

_LABELLED: dict[type[Operation], Callable[[str], DFPattern]] = {
    dpl.VarOp: leaves.VarPattern,
    dpl.DataflowVarOp: leaves.DataflowVarPattern,
    dpl.GlobalOp: leaves.GlobalVarPattern,
    dpl.ExternOp: leaves.ExternFuncPattern,
}
"""The ops that hold only a name, and their patterns."""

_COMPOSED: dict[type[Operation], Callable[..., DFPattern]] = {
    dpl.NotOp: nodes.NotPattern,
    dpl.OrOp: nodes.OrPattern,
    dpl.AndOp: nodes.AndPattern,
    dpl.DominatesOp: nodes.DominatorPattern,
    dpl.OneUserOp: nodes.OneUserPattern,
    dpl.IfOp: structures.IfPattern,
    dpl.LetOp: structures.LetPattern,
}
"""The ops whose operands are all that their patterns hold."""

MAX_DEPTH = 100
"""The matcher recurses over the depth of a pattern."""


class LoadedPattern:
    """What a `dpl.pattern` stands for."""

    def __init__(self, op: dpl.PatternOp) -> None:
        self.op = op
        self.name = op.sym_name.data
        self.nodes: dict[SSAValue, DFPattern] = {}
        """The pattern for each value."""
        # An empty context, so that these patterns join no PatternContext that the caller has open.
        self.pattern = contextvars.Context().run(self._read)

    @property
    def priority(self) -> int:
        return 0 if self.op.priority is None else self.op.priority.value.data

    @property
    def labels(self) -> dict[str, Hashable]:
        """For each value that has a name, its key among the bindings of a match."""
        return {f"%{it.name_hint}": _key(node) for it, node in self.nodes.items() if it.name_hint}

    def _read(self) -> DFPattern | GraphPattern:
        edges: list[Edge] = []
        depths: dict[SSAValue, int] = {}
        for op in self.op.body.ops:
            if isinstance(op, dpl.EdgeOp):
                ends = self.nodes[op.producer], self.nodes[op.consumer]
                index = None if op.index is None else op.index.value.data
                edges.append(Edge(*ends, isinstance(op, dpl.OnlyUsedByOp), index))
            elif op.results:
                depths[op.results[0]] = 1 + max((depths[it] for it in op.operands), default=0)
                if depths[op.results[0]] > MAX_DEPTH:
                    raise error_at(op, f"the pattern is nested more than {MAX_DEPTH} deep")
                self._add_node(op)
        roots = [self.nodes[value] for value in self.op.match.nodes]
        return roots[0] if isinstance(self.op.match, dpl.MatchOp) else GraphPattern(roots, edges)

    def _add_node(self, op: Operation) -> None:
        try:
            node = self.nodes[op.results[0]] = self._node(op)
        except TenloomError as error:
            raise TenloomError(error.message, location_of(op), error.notes) from None
        if "may_alias" in op.attributes:
            node.walk()[0].may_alias = True

    def _node(self, op: Operation) -> DFPattern:
        inputs = [self.nodes[it] for it in op.operands]
        if type(op) in _COMPOSED:
            return _COMPOSED[type(op)](*inputs)
        label = decode(op.properties["label"]) if "label" in op.properties else ""
        if type(op) in _LABELLED:
            return _LABELLED[type(op)](label)
        match op:
            case dpl.WildcardOp():
                return nodes.WildcardPattern().named(label) if label else nodes.WildcardPattern()
            case dpl.NamedOp():
                return inputs[0].named(label)
            case dpl.OperatorOp():
                return nodes.OpPattern(op.op_name.data)
            case dpl.ConstantOp():
                return leaves.ConstantPattern(None if op.filled is None else decode(op.filled))
            case dpl.ShapeOp():
                return leaves.PrimArrPattern(op.dims)
            case dpl.HasShapeOp():
                return inputs[0].has_shape(op.dims)
            case dpl.HasTypeOp():
                kind = nodes.StructInfoPattern if op.binding else nodes.TypePattern
                return kind(inputs[0], op.type)
            case dpl.HasDtypeOp():
                return inputs[0].has_dtype(dtype_of(op.type))
            case dpl.SameShapeOp():
                return inputs[0].same_shape_as(*inputs[1:])
            case dpl.ItemOp():
                index = None if op.index is None else op.index.value.data
                return structures.TupleGetItemPattern(inputs[0], index)
        assert isinstance(op, dpl.OpOp | dpl.CallOp | dpl.HasAttrOp | dpl.FunctionOp | dpl.TupleOp)
        return self._node_with_arguments(op, op.arguments)

    def _node_with_arguments(self, op: Operation, arguments: dpl.Arguments) -> DFPattern:
        args, is_open = [self.nodes[it] for it in arguments.operands], arguments.is_open
        attrs = {
            name: self.nodes[it] if isinstance(it, SSAValue) else decode(it)
            for name, it in arguments.attrs.items()
        }
        match op:
            case dpl.OpOp():
                callee = nodes.OpPattern(op.op_name.data)
                return nodes.CallPattern(callee, args, is_open, callee.checked_attributes(attrs))
            case dpl.CallOp():
                return nodes.CallPattern(args[0], args[1:], is_open, attrs)
            case dpl.HasAttrOp():
                return args[0].has_attr(attrs)
            case dpl.FunctionOp():
                return structures.FunctionPattern(None if is_open else args[1:], args[0])
            case dpl.TupleOp(unordered=None):
                return structures.TuplePattern(None if is_open else args)
        return structures.UnorderedTuplePattern(None if is_open else args)

    def rule(self, ctx: Context) -> Rule | None:
        """The rule, or None if the pattern has no replacement."""
        region = self.op.match.rewrite
        if region is None:
            return None
        *steps, end = region.ops
        assert isinstance(end, dpl.ReplaceOp)
        kinds: dict[Operation, type[Operation]]
        kinds = {op: _op_class(op, ctx) for op in steps if isinstance(op, dpl.BuildOp)}

        def replace(bindings: Bindings) -> Mapping[OpResult, SSAValue] | None:
            values = _Values(self.nodes, bindings)
            default_type = values.operand(end.values[0], end).type
            for op in steps:
                values.build(op, kinds.get(op), default_type)
            pairs = {values.operand(old, end): values.operand(new, end) for old, new in end.pairs}
            return replacements(None, pairs)

        return Rule(self.name, self.pattern, replace, self.priority)


def _key(node: DFPattern) -> Hashable:
    return node.name if isinstance(node, nodes.NamedPattern) else node


def _op_class(op: dpl.BuildOp, ctx: Context) -> type[Operation]:
    try:
        name = full_op_name(op.op_name.data).replace("relax.", "dataflow.")
    except TenloomError as error:
        raise error_at(op, error.message, *error.notes) from None
    if (kind := ctx.get_optional_op(name)) is None:
        raise error_at(op, f"there is no op '{name}'")
    return kind


class _Values:
    """What each value of a `dpl.pattern` stands for while one replacement is built."""

    def __init__(self, nodes: Mapping[SSAValue, DFPattern], bindings: Bindings) -> None:
        keys = {value: _key(node) for value, node in nodes.items()}
        self._values = {value: bindings[key] for value, key in keys.items() if key in bindings}

    def _get(self, value: SSAValue, user: Operation) -> Any:
        if value not in self._values:
            raise error_at(user, f"this match gives no value to %{value.name_hint or '?'}")
        return self._values[value]

    def operand(self, value: SSAValue, user: Operation) -> SSAValue:
        if not isinstance(found := self._get(value, user), SSAValue):
            raise error_at(user, f"%{value.name_hint or '?'} has not matched a value")
        return found

    def build(self, op: Operation, kind: type[Operation] | None, default_type: Attribute) -> None:
        try:
            self._values[op.results[0]] = self._build(op, kind, default_type)
        except VerifyException as error:
            raise error_at(op, str(error).strip().splitlines()[0]) from None
        except TenloomError as error:
            raise error_at(op, error.message, *error.notes) from None

    def _build(self, op: Operation, kind: type[Operation] | None, default: Attribute) -> SSAValue:
        if isinstance(op, dpl.NumberOp):
            return constant_like(decode(op.value), self.operand(op.like, op))
        assert isinstance(op, dpl.BuildOp) and kind is not None
        operands = [self.operand(it, op) for it in op.arguments.operands]
        attrs = {
            name: self._get(it, op) if isinstance(it, SSAValue) else it
            for name, it in op.arguments.attrs.items()
        }
        if issubclass(kind, relay.Operator):
            plain = {
                key: decode(it) if isinstance(it, Attribute) else it for key, it in attrs.items()
            }
            return kind.make(*operands, **plain).result
        return _build_other(kind, operands, attrs, op.result_type, default)


def _build_other(
    kind: type[Operation],
    operands: list[SSAValue],
    attrs: dict[str, Any],
    stated: Attribute | None,
    default: Attribute,
) -> SSAValue:
    """The result of a new op that is not an operator."""
    given = {key: it if isinstance(it, Attribute) else encode(it) for key, it in attrs.items()}
    if kind in (dataflow.CallTirOp, relay.CallOp) and isinstance(given.get("callee"), StringAttr):
        given["callee"] = SymbolRefAttr(decode(given["callee"]))
    if not issubclass(kind, IRDLOperation):
        raise TenloomError(f"cannot build a {kind.name}")
    definition = kind.get_irdl_definition()
    properties = {key: it for key, it in given.items() if key in definition.properties}
    op = kind.create(
        operands=operands,
        result_types=[stated or getattr(properties.get("value"), "type", default)],
        properties=properties,
        attributes={key: it for key, it in given.items() if key not in properties},
    )
    definition.verify(op)
    if stated is None and (infer := getattr(op, "inferred_type", None)):
        relay.retype(op.results[0], infer())
    op.verify()
    return op.results[0]
