"""Partitioning: moving each match of a pattern into a function, or handing it to a kernel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ...dialects import dataflow, relay
from ...dialects.relay.attributes import encode, symbols_in
from ...dialects.relay.effects import is_removable
from ...dialects.relay.relations import binders_of, is_graph_type, symbols_of
from ...dialects.symbol_table import symbol_table
from ...dialects.symbolic import fresh_name, symbol
from .matcher import Bindings, Matcher, Pattern
from .matchings import matched_ops
from .order import Order
from .replacement import Replacement
from .subjects import Subject, Wrap, plain_value, variable_name

_PARTITIONED = "PartitionedFromPattern"


@dataclass(frozen=True)
class Composite:
    """A pattern whose matches each become one call.

    The arguments are the pattern's inputs from left to right. The callee is a new function with
    the attribute `Composite`, unless a `kernel` of the module or an `extern` implements it.
    """

    name: str
    pattern: Pattern
    check: Callable[[Bindings], bool] | None = None
    kernel: str | None = None
    extern: str | None = None


@dataclass(frozen=True)
class Group:
    """The ops of one match, in order and with the root last, and the values that feed them."""

    ops: list[Operation]
    inputs: list[SSAValue]
    bindings: Bindings

    @property
    def root(self) -> OpResult:
        return self.ops[-1].results[0]


def partition(
    module: ModuleOp, composites: Sequence[Composite], bind_constants: bool = True
) -> None:
    """Make a call of each match. Earlier composites, and then later roots, have the first pick."""
    functions = _Functions(module, bind_constants)
    for function in relay.graph_functions(module):
        if "Composite" not in function.attributes:
            _replace_groups(function, composites, functions.call)


def partition_locally(
    scope: Operation,
    pattern: Pattern,
    attrs: Mapping[str, object],
    check: Callable[[Any], object] | None,
    wrap: Wrap,
) -> int:
    """Make each match in `scope` a call of a local function with `attrs`, and count them.

    As in Relay, the function takes each input once, and holds the functions that the match calls
    and the constants that the pattern asks for.
    """

    def accepts(bindings: Bindings) -> bool:
        return check is None or bool(check(wrap(bindings[pattern], True)))

    def call(_: Composite, group: Group) -> Operation:
        parts = [part for part in pattern.walk() if part in group.bindings]
        stated = {group.bindings[part] for part in parts if part.is_literal}
        inputs = _distinct_inputs([group.bindings[part] for part in parts], group)
        held = [
            value
            for value in inputs
            if isinstance(value.owner, relay.FnOp) or (value in stated and _is_constant(value))
        ]
        outline = Outline.of(replace(group, inputs=inputs), held)
        if group.root.type == relay.UNKNOWN:
            for param in outline.body.block.args:
                relay.retype(param, relay.UNKNOWN)  # Inference gives all of them their types.
        function = relay.FnOp(outline.body, outline.names, group.root.type)
        given = {_PARTITIONED: "".join(map(_step_name, group.ops)), **attrs}
        function.attributes.update({key: encode(plain_value(it)) for key, it in given.items()})
        return relay.ApplyOp(function.result, outline.arguments, group.root.type)

    return _replace_groups(scope, [Composite("", pattern, accepts)], call)


def _distinct_inputs(subjects: Sequence[Subject], group: Group) -> list[SSAValue]:
    """Each input once, where the pattern first comes to it or to the op that takes it."""
    met: list[SSAValue] = []
    for subject in subjects:
        if isinstance(subject, OpResult) and subject.op in group.ops:
            met += subject.op.operands
        elif isinstance(subject, SSAValue):
            met.append(subject)
    return [value for value in dict.fromkeys([*met, *group.inputs]) if value in group.inputs]


def _step_name(op: Operation) -> str:
    """What `op` adds to the attribute `PartitionedFromPattern`, which code generators read."""
    match op:
        case relay.ItemOp():
            return f"TupleGetItem{op.index}_"
        case relay.TupleOp():
            return "Tuple_"
        case relay.ApplyOp() if isinstance(callee := op.function.owner, relay.FnOp):
            return "".join(map(_step_name, callee.block.ops)) + "FunctionCall_"
        case relay.ApplyOp() | relay.CallOp():
            return "Call_"
        case relay.Operator():
            return f"{'Tuple_' if op.is_variadic else ''}{op.short_name}_"
    return ""


def _replace_groups(
    scope: Operation, composites: Sequence[Composite], call: Callable[[Composite, Group], Operation]
) -> int:
    """Replace each group in `scope` by the detached op that `call` gives for it, and count them."""
    order, calls, count = Order(), set[Operation](), 0
    for composite in composites:
        for op in reversed([it for it in scope.walk() if len(it.results) == 1]):
            if not scope.is_ancestor(op) or _is_in_composite(op):
                continue
            if (group := _find_group(composite, op.results[0], order, calls)) is None:
                continue
            replacement = Replacement({group.root: call(composite, group).results[0]}, {}, order)
            if not replacement.is_empty and replacement.plan():
                replacement.commit(PatternRewriter(op))
                calls.update(replacement.new_ops)
                count += 1
    return count


def _is_in_composite(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (_PARTITIONED in parent.attributes or _is_in_composite(parent))


def _find_group(
    composite: Composite, root: OpResult, order: Order, taken: set[Operation]
) -> Group | None:
    if isinstance(root.op, dataflow.BlockOp):
        return None
    matcher = Matcher(root)
    matcher.block = root.op.parent
    for _ in matcher.solutions(composite.pattern, root):
        # The body of a function that is called here moves with that function.
        ops = {op for op in matched_ops(matcher.bindings) if op.parent is root.op.parent}
        if root.op not in ops or not taken.isdisjoint(ops) or not _can_move(ops, root, matcher):
            continue
        if composite.check is None or composite.check(matcher.bindings):
            members = sorted(ops, key=order.rank)
            inputs = _inputs(composite.pattern, matcher.bindings, members)
            return Group(members, inputs, dict(matcher.bindings))
    return None


def _can_move(ops: set[Operation], root: OpResult, matcher: Matcher) -> bool:
    """Whether the ops are plain graph ops, and only the root is used outside."""
    for op in ops:
        if op.regions or len(op.results) != 1:
            return False
        if not is_removable(op) or not is_graph_type(op.results[0].type):
            return False
        if op is not root.op and not ops.issuperset(matcher.consumers(op.results[0])):
            return False
    return True


def _inputs(pattern: Pattern, bindings: Bindings, ops: Sequence[Operation]) -> list[SSAValue]:
    """A value for each input of the pattern, even where two are the same, and then any others."""
    outer = [value for op in ops for value in op.operands if value.owner not in ops]
    parts = [part for part in pattern.walk() if part in bindings]
    positions = {_core(argument) for part in parts for argument in part.inputs}
    stated = [bindings[it] for it in parts if it in positions and bindings[it] in outer]
    return stated + [value for value in dict.fromkeys(outer) if value not in stated]


def _core(pattern: Pattern) -> Pattern:
    while pattern.aspects:
        pattern = pattern.aspects[0]
    return pattern


@dataclass(frozen=True)
class Outline:
    """A copy of a group as the body of a function, and the arguments to call it with."""

    body: Region
    names: list[str]
    arguments: list[SSAValue]

    @staticmethod
    def of(group: Group, bound: Sequence[SSAValue]) -> Outline:
        """The inputs that are `bound` are copied into the body, and not passed to it."""
        arguments = [value for value in group.inputs if value not in bound]
        if sizes := unbound_symbols(group.ops, arguments):
            arguments.append(dataflow.ShapeOp([symbol(name) for name in sizes]).result)
        block = Block(arg_types=[value.type for value in arguments])
        copies: dict[SSAValue, SSAValue] = dict(zip(arguments, block.args, strict=True))
        for op in [*dict.fromkeys(it.owner for it in bound), *group.ops]:
            assert isinstance(op, Operation)
            block.add_op(op.clone(copies))
        block.add_op(relay.ReturnOp(copies[group.root]))
        names: list[str] = []
        for value in arguments:
            names.append(fresh_name(variable_name(value) or "param", names))
        return Outline(Region(block), names, arguments)

    def key(self) -> Hashable:
        """Equal for outlines that compute the same."""
        block = self.body.block
        values = [*block.args, *(result for op in block.ops for result in op.results)]
        numbers = {value: number for number, value in enumerate(values)}
        ops = (
            (op.name, *map(numbers.get, op.operands), *op.properties.items(), *op.result_types)
            for op in block.ops
        )
        return (*block.arg_types, *ops)


def _is_constant(value: SSAValue) -> bool:
    return isinstance(value.owner, relay.ConstantOp)


def unbound_symbols(ops: Sequence[Operation], inputs: Sequence[SSAValue]) -> list[str]:
    """The symbols that `ops` use and that cannot be read off the shapes of their inputs."""
    used: set[str] = set()
    for op in ops:
        used.update(*map(symbols_of, (*op.operand_types, *op.result_types)))
        used.update(*map(symbols_in, op.properties.values()))
    return sorted(used.difference(*(binders_of(value.type) for value in inputs)))


class _Functions:
    """Adds composite functions to a module, each distinct one once."""

    def __init__(self, module: ModuleOp, bind_constants: bool) -> None:
        self._module = module
        self._bind_constants = bind_constants
        self._taken = set(symbol_table(module))
        self._names: dict[Hashable, str] = {}

    def call(self, composite: Composite, group: Group) -> Operation:
        result_type = group.root.type
        if composite.kernel is not None:
            return dataflow.CallTirOp(composite.kernel, group.inputs, result_type)
        if composite.extern is not None:
            return dataflow.CallDpsPackedOp(composite.extern, group.inputs, result_type)
        bound = [it for it in group.inputs if self._bind_constants and _is_constant(it)]
        outline = Outline.of(group, bound)
        key = composite.name, outline.key()
        if key not in self._names:
            self._names[key] = self._add(composite, group, outline)
        return relay.CallOp(self._names[key], outline.arguments, result_type)

    def _add(self, composite: Composite, group: Group, outline: Outline) -> str:
        words = [op.name.rpartition(".")[2] for op in group.ops[:4]]
        name = fresh_name("_".join(["fused", *words]), self._taken)
        self._taken.add(name)
        caller = group.root.op
        while not isinstance(caller, relay.GlobalFunctionOp):
            assert caller is not None
            caller = caller.parent_op()
        body = outline.body
        if isinstance(caller, dataflow.FuncOp):
            wrap_in_block(body.block)
        function = type(caller)(name, body, outline.names, group.root.type, private=True)
        function.attributes["Composite"] = StringAttr(composite.name)
        function.location = group.root.op.location
        self._module.body.block.insert_op_before(function, caller)
        return name


def wrap_in_block(body: Block) -> None:
    """Put all of a function's body in one dataflow block."""
    *ops, end = body.ops
    for op in ops:
        op.detach()
    block = dataflow.BlockOp(Region(Block([*ops, dataflow.OutputOp(end.operands)])))
    body.insert_op_before(block, end)
    end.operands = block.results
