"""Gathering: from an expression, which is a graph of detached ops, to a block of copies.

Each copy is placed in the lowest scope that is common to its users. Any higher, and it would run
for a branch that is not taken; any lower, and it would not dominate them all.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects.dataflow import AssertOp
from ...dialects.relay import FnOp, FuncOp, IfOp, LetOp, ReturnOp, TupleOp, YieldOp, retype
from ...dialects.relay.detached import (
    AssertExprOp,
    FnExprOp,
    IfExprOp,
    LetExprOp,
    VarOp,
    declaration_of,
)
from ...dialects.relay.values import suggest_name
from ...dialects.text import error_at
from .trampoline import Task, run

MAX_NESTING = 70
"""xDSL walks, prints and parses regions recursively."""


@dataclass(frozen=True)
class Gathered:
    """A block that computes an expression and ends in `relay.return`."""

    block: Block
    free: list[SSAValue]
    """What each argument of the block stands for: a free variable, or a value in a function."""


def is_detached(value: SSAValue) -> bool:
    return isinstance(value, OpResult) and value.op.parent is None


def variable_name(value: SSAValue) -> str:
    return value.owner.var_name.data if isinstance(value.owner, VarOp) else value.name_hint or "v"


def gather(root: SSAValue) -> Gathered:
    """Copy the expression `root` into a new block."""
    bindings = _count_bindings(root)
    copier = _Copier(root, bindings)
    if not bindings.keys().isdisjoint(copier.free):
        copier = _Copier(root, bindings + Counter(list(copier.free)))
    _place(copier.ops, copier.block)
    for marker in copier.let_markers:
        marker.result.replace_all_uses_with(marker.body)
        marker.detach()
        marker.erase()
    for op in copier.ops:
        if isinstance(op, AssertExprOp):
            _make_statement(op)
    return Gathered(copier.block, list(copier.free))


def gather_function(function: FnExprOp, name: str) -> FuncOp:
    """The global function `@name` that a function expression without free variables stands for."""
    gathered = gather(function.result)
    if gathered.free:
        names = ", ".join(f"%{variable_name(value)}" for value in gathered.free)
        note = "a global function must have all its variables as parameters"
        raise error_at(function, f"@{name} has the free variables {names}", note)
    local = gathered.block.first_op
    assert isinstance(local, FnOp)
    attributes = dict(local.attributes)
    private = attributes.pop("private", None) is not None
    body = local.detach_region(0)
    op = FuncOp(
        name, body, local.names, local.result_type, private=private, impure=bool(local.impure)
    )
    op.attributes, op.location = attributes, function.location
    return op


def gather_expression(root: SSAValue, name: str) -> FuncOp:
    """The global function `@name` that computes `root` from its free variables."""
    gathered = gather(root)
    op = FuncOp(name, Region(gathered.block), list(map(variable_name, gathered.free)))
    if isinstance(root.owner, Operation):
        op.location = root.owner.location
    return op


class _Copier:
    """Copies the ops of an expression in post order, resolving variables by lexical scope."""

    def __init__(self, root: SSAValue, bindings: Counter[SSAValue]) -> None:
        self.block = Block()
        self.ops: list[Operation] = []
        self.free: dict[SSAValue, SSAValue] = {}
        self.let_markers: list[LetExprOp] = []
        self._bound: dict[SSAValue, SSAValue] = {}
        self._copies: dict[SSAValue, SSAValue] = {}
        self._rebound = {var for var, count in bindings.items() if count > 1}
        self.block.add_op(ReturnOp(run(self.copy(root))))

    def copy(self, value: SSAValue, itself: SSAValue | None = None) -> Task[SSAValue]:
        op = value.owner
        if isinstance(op, VarOp | Block) or not is_detached(value):
            return self._bound.get(value) or self._free_variable(value)
        if value not in self._copies:
            if isinstance(op, LetExprOp):
                new = yield from self._copy_let(op)
            elif isinstance(op, FnExprOp):
                new = yield from self._copy_function(op, itself)
            else:
                operands: list[SSAValue] = []
                for operand in op.operands:
                    operands.append(self._copies.get(operand) or (yield self.copy(operand)))
                new = _with_operands(op, operands)
            new.location = op.location
            self.ops.append(new)
            self._copies[value] = new.results[0]
        return self._copies[value]

    def _free_variable(self, value: SSAValue) -> SSAValue:
        if value not in self.free:
            self.free[value] = self.block.insert_arg(
                value.type, len(self.free), declaration_of(value)
            )
            suggest_name(self.free[value], variable_name(value))
        return self.free[value]

    def _copy_in_scope(self, body: SSAValue, bindings: dict[SSAValue, SSAValue]) -> Task[SSAValue]:
        outer_copies = self._copies
        if not self._rebound.isdisjoint(bindings):
            self._copies = {}  # A shared op may mean something else under each binding.
        shadowed = {var: self._bound[var] for var in bindings if var in self._bound}
        self._bound.update(bindings)
        result = yield self.copy(body)
        for var in bindings:
            del self._bound[var]
        self._bound.update(shadowed)
        self._copies = outer_copies
        return result

    def _copy_let(self, op: LetExprOp) -> Task[Operation]:
        var = op.var.owner
        assert isinstance(var, VarOp)
        let = LetOp(var.var_name.data, (yield self.copy(op.value, op.var)), var.annotation)
        let.location = op.location
        self.ops.append(let)
        body = yield from self._copy_in_scope(op.body, {op.var: let.result})
        # Until all is placed, this op keeps the binding in the scope of the let.
        self.let_markers.append(LetExprOp(let.result, let.result, body))
        return self.let_markers[-1]

    def _copy_function(self, op: FnExprOp, itself: SSAValue | None) -> Task[Operation]:
        variables = [*op.params] if itself is None else [*op.params, itself]
        block = Block(arg_types=[var.type for var in variables])
        for var, argument in zip(variables, block.args, strict=True):
            argument.location = declaration_of(var) or argument.location
        bindings: dict[SSAValue, SSAValue] = dict(zip(variables, block.args, strict=True))
        block.add_op(ReturnOp((yield from self._copy_in_scope(op.body, bindings))))
        assert block.last_op is not None
        block.last_op.location = op.location
        if itself is not None and block.args[-1].first_use is None:
            block.erase_arg(block.args[-1])
        names = [variable_name(param) for param in op.params]
        function = FnOp(Region(block), names, op.result_type, impure=bool(op.impure))
        function.attributes.update(op.attributes)
        if itself is not None and function.itself is not None:
            suggest_name(retype(function.itself, function.function_type), variable_name(itself))
        return function


def _with_operands(op: Operation, operands: list[SSAValue]) -> Operation:
    if isinstance(op, IfExprOp):
        then, otherwise = (Region(Block([YieldOp(value)])) for value in operands[1:])
        return IfOp(operands[0], then, otherwise, op.result.type)
    new = op.clone_without_regions(clone_operands=False)
    new.operands = operands
    return new


def _make_statement(op: AssertExprOp) -> None:
    """Put the assertion in the place of `op`. The `let` that only kept it in order goes."""
    assertion = AssertOp.create(properties=dict(op.assertion.data), location=op.location)
    let = op.result.get_user_of_unique_use()
    if isinstance(let, LetOp) and let.result.first_use is None:
        Rewriter.erase_op(let)
        Rewriter.replace_op(op, assertion, [None])
    else:
        Rewriter.replace_op(op, [assertion, TupleOp([])])


def _count_bindings(root: SSAValue) -> Counter[SSAValue]:
    bindings: Counter[SSAValue] = Counter()
    seen, stack = {root}, [root]
    while stack:
        value = stack.pop()
        if not isinstance(value, OpResult) or not is_detached(value):
            continue
        if isinstance(value.op, LetExprOp | FnExprOp):
            bindings.update([value.op.var] if isinstance(value.op, LetExprOp) else value.op.params)
        fresh = set(value.op.operands) - seen
        seen |= fresh
        stack.extend(fresh)
    return bindings


def _place(ops: list[Operation], top: Block) -> None:
    """Put each of `ops`, which are in post order, at the start of its scope, users first."""
    depths = {top: 0}
    for op in reversed(ops):
        users = (use.operation.parent for use in op.results[0].uses)
        block = _common_scope([user for user in users if user is not None], depths)
        assert block.first_op is not None
        block.insert_op_before(op, block.first_op)
        for region in op.regions:
            depths[region.block] = depths[block] + 1
            if depths[block] >= MAX_NESTING:
                raise error_at(op, f"ifs and functions are nested more than {MAX_NESTING} deep")
        for user in (op, *(region.block.last_op for region in op.regions)):
            assert user is not None
            _check_parameters_in_scope(user, depths)


def _check_parameters_in_scope(op: Operation, depths: dict[Block, int]) -> None:
    assert op.parent is not None
    for operand in op.operands:
        if isinstance(operand, BlockArgument) and (
            operand.block not in depths
            or _common_scope([operand.block, op.parent], depths) is not operand.block
        ):
            raise error_at(op, f"%{operand.name_hint} is used outside the function that binds it")


def _common_scope(blocks: list[Block], depths: dict[Block, int]) -> Block:
    common = blocks[0]
    for block in blocks[1:]:
        while block is not common:
            deeper, other = (block, common) if depths[block] >= depths[common] else (common, block)
            parent = deeper.parent_block()
            assert parent is not None
            block, common = parent, other
    return common
