"""Binding expressions in a function body. The script, `BlockBuilder` and `Function` all use it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Generator
from contextlib import contextmanager

from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    Operation,
    OpResult,
    Region,
    SSAValue,
    SSAValues,
)
from xdsl.utils.exceptions import VerifyException

from ...dialects import dataflow, relay
from ...dialects.relay.calls import call_type
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp, VarOp, declaration_of
from ...dialects.relay.relations import (
    binders_of,
    conflict,
    forget_symbols,
    join,
    refine,
)
from ...dialects.relay.values import suggest_name
from ...dialects.text import error_at, located
from ...passes.patterns.replacement import inputs_of, release
from ...passes.patterns.subjects import LITERALS, inside_block, variable_name
from ...runtime.callers import misuse
from ...runtime.errors import TenloomError
from ..printers.relax_spelling import type_text

Resolver = Callable[[str], Operation | None]


class Emitter:
    """Copies detached ops to the end of the current block, and keeps track of what is in scope."""

    def __init__(self, block: Block, resolve: Resolver = lambda _: None) -> None:
        self.block = block
        self.free: Callable[[SSAValue], SSAValue] = _unbound
        """Gives what to use for a value that is bound nowhere in the body."""
        self._resolve = resolve
        self._values: ChainMap[SSAValue, SSAValue] = ChainMap({it: it for it in block.args})
        self._open: dataflow.BlockOp | None = None
        self._parameters: dict[int, SSAValue] = {}
        self._hidden: set[SSAValue] = set()

    @property
    def in_dataflow(self) -> bool:
        return self._open is not None

    def bind(self, variable: SSAValue, value: SSAValue) -> None:
        """Have `variable` stand for `value` from here on."""
        self._values[variable] = value

    def add_parameter(self, variable: SSAValue, name: str) -> None:
        """Add an argument that stands for `variable`, and for the other parameters made of it."""
        argument = add_parameter(self.block, name, variable.type)
        self._values[variable] = self._values[argument] = argument
        if (declaration := declaration_of(variable)) is not None:
            argument.location, self._parameters[id(declaration)] = declaration, argument

    def value(self, expr: SSAValue) -> SSAValue:
        """The value of `expr` here. What it needs and has not been bound yet is bound first."""
        if expr in self._values:
            return self._values[expr]
        if isinstance(expr, OpResult) and self._is_copyable(expr):
            return self.emit(expr.op)
        return self._outside(expr)

    def emit(self, root: Operation) -> OpResult:
        """Bind a copy of `root`, and give its result."""
        return self.append_copy(root).results[0]

    def append_copy(self, root: Operation) -> Operation:
        """Add a copy of `root`, after copies of the detached ops that it uses."""
        stack = [(root, iter(inputs_of(root)))]
        while True:
            op, pending = stack[-1]
            needed = next(filter(self._is_copyable, pending), None)
            if isinstance(needed, OpResult):
                stack.append((needed.op, iter(inputs_of(needed.op))))
                continue
            stack.pop()
            new = self._copy(op)
            if not stack:
                return new

    def append(self, op: Operation) -> None:
        """Add an op whose operands are in scope."""
        if self._open is None:
            self.block.add_op(op)
        elif isinstance(op, relay.IfOp) or relay.has_effects(op):
            kind = "control flow" if op.regions else "impure"
            message = f"{op.name} is {kind}, so it cannot be in a dataflow block"
            raise error_at(op, message, "end the block before it")
        else:
            self.block.insert_op_before(op, self._open.output)
        self._values.update(zip(op.results, op.results, strict=True))

    def name(self, value: SSAValue, name: str, stated: Attribute = relay.UNKNOWN) -> SSAValue:
        """Name a value that has just been bound, and give it the type that its variable states."""
        check_annotation(name, stated, value.type)
        if (type_ := refine(stated, value.type)) != value.type:
            old, value = value, relay.retype(value, type_)
            self._values[old] = self._values[value] = value
        assert isinstance(value, OpResult)
        relay.set_name(value, name)
        return value

    def _is_copyable(self, value: SSAValue) -> bool:
        if value in self._values or not isinstance(value, OpResult) or value in self._hidden:
            return False
        is_detached = value.op.parent is None and not isinstance(value.op, VarOp)
        return is_detached or isinstance(value.op, LITERALS)

    def _outside(self, value: SSAValue) -> SSAValue:
        if (inner := inside_block(value)) in self._values:
            return self._values[inner]
        if value in self._hidden:
            name = variable_name(value) or "this value"
            note = "pass it to R.output, or to emit_output"
            raise misuse(f"'{name}' is local to a block that has ended", note)
        if (parameter := self._parameters.get(id(declaration_of(value)))) is not None:
            return parameter
        return self.free(value)

    def _copy(self, op: Operation) -> Operation:
        if isinstance(op, IfExprOp | LetExprOp | FnExprOp):
            raise error_at(op, "Relay's if, let and function cannot stand in a Relax function")
        inputs = {it: self._values.get(it) or self._outside(it) for it in inputs_of(op)}
        new = op.clone(inputs)
        if op.parent is None:
            release(op)
        if new.results:
            with located(op):
                relay.retype(new.results[0], self._checked_type(new))
        self.append(new)
        self._values.update(zip(op.results, new.results, strict=True))
        return new

    def _checked_type(self, op: Operation) -> Attribute:
        """The type of a copy, whose operands may be better known than those of the original."""
        stated = op.results[0].type
        if (infer := getattr(op, "inferred_type", None)) is not None:
            inferred = infer()
            return stated if inferred == relay.UNKNOWN else inferred
        if isinstance(op, relay.CallOp):
            callee = self._resolve(op.callee_name)
            if isinstance(callee, relay.FunctionOp):
                op.impure = callee.impure
                return call_type(op.callee_name, callee.function_type, op.operand_types)
        if isinstance(op, dataflow.DestinationPassingOp | dataflow.MatchCastOp):
            _verify(op)
        return stated

    def begin_dataflow(self) -> dataflow.BlockOp:
        if self._open is not None:
            raise misuse("dataflow blocks cannot be nested")
        block = dataflow.BlockOp(Region(Block([dataflow.OutputOp([])])))
        self.block.add_op(block)
        self._open, self.block, self._values = block, block.block, self._values.new_child()
        return block

    def output(self, value: SSAValue) -> None:
        """Make a value that is in scope visible after the dataflow block."""
        if self._open is None:
            raise misuse("only a dataflow block has outputs")
        end = self._open.output
        if value.owner.parent is self.block and value not in end.values:
            end.operands = [*end.values, value]

    def end_dataflow(self) -> None:
        block, inner = self._open, self._values.maps[0]
        assert block is not None and block.parent is not None
        self._open, self.block, self._values = None, block.parent, self._values.parents
        types = enumerate(block.output.operand_types)
        block.results = SSAValues(tuple(OpResult(type_, block, index) for index, type_ in types))
        results = dict(zip(block.output.values, block.results, strict=True))
        for result, value in zip(block.results, block.output.values, strict=True):
            result.name_hint = value.name_hint
            self._values[result] = result
        for key, value in inner.items():
            if value in results or value.owner.parent is not block.block:
                self._values[key] = results.get(value, value)
            elif key is value or isinstance(key.owner, VarOp):
                self._hidden.add(key)
        if block.block.first_op is block.output:
            self.block.erase_op(block)

    @contextmanager
    def nested(self, block: Block) -> Generator[None]:
        """Emit into the body of a branch or of a local function."""
        outer = self.block, self._open, self._values
        self.block, self._open = block, None
        self._values = self._values.new_child({it: it for it in block.args})
        try:
            yield
        finally:
            self.block, self._open, self._values = outer


def _unbound(value: SSAValue) -> SSAValue:
    name = variable_name(value) or "this value"
    raise misuse(f"'{name}' is not bound in this function")


def _verify(op: Operation) -> None:
    try:
        op.verify_()
    except VerifyException as error:
        raise TenloomError(str(error)) from None


def check_annotation(name: str, stated: Attribute, found: Attribute) -> None:
    if conflict(stated, found):
        types = type_text(stated), type_text(found)
        raise misuse("'{}' is declared as {}, but its value is {}".format(name, *types))


def add_parameter(block: Block, name: str, type_: Attribute) -> BlockArgument:
    parameter = block.insert_arg(type_, len(block.args))
    suggest_name(parameter, name)
    return parameter


def _bound_inside(block: Block) -> set[str]:
    """The symbols that a `match_cast` in `block` may be the first to bind."""
    casts = (op for op in block.walk() if isinstance(op, dataflow.MatchCastOp))
    return {name for op in casts for name in binders_of(op.result.type)}


def _type_outside(block: Block, known: set[str]) -> Attribute:
    """The type of what a finished block gives, without the sizes that only it knows."""
    assert block.last_op is not None
    local = _bound_inside(block) - known
    return forget_symbols(block.last_op.operands[0].type, lambda name: name not in local)


def returned_type(block: Block, stated: Attribute) -> Attribute:
    """A function's result type: the stated one, filled in from what its finished body returns."""
    found = _type_outside(block, {name for arg in block.args for name in binders_of(arg.type)})
    if conflict(stated, found):
        types = type_text(stated), type_text(found)
        raise error_at(block.last_op, "the function must return {}, but returns {}".format(*types))
    return refine(stated, found)


def make_if(condition: SSAValue, then: Block, otherwise: Block) -> relay.IfOp:
    """An `if` of two finished branches."""
    type_ = join(_type_outside(then, set()), _type_outside(otherwise, set()))
    op = relay.IfOp(condition, Region(then), Region(otherwise), type_)
    op.check_types()
    return op
