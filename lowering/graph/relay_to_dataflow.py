"""From Relay's expression language to dataflow blocks, in a form that is ready to compile.

relay.func @f(%x: [n], %y: [m]) {       dataflow.func @f(%x: [n], %y: [m]) {
  %0 = relay.add(%x, %y)                  dataflow.assert eq, n, m, "cannot apply add: ..."
  relay.return %0                         %1 = dataflow.block { %0 = relay.add(%x, %y) ... }
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ...dialects import dataflow, relay
from ...dialects.relay import Requirement, has_effects
from ...dialects.relay.attributes import decode
from ...dialects.relay.relations import bind_symbols
from ...dialects.symbolic import Ranges
from ...dialects.text import error_at, located, verify
from ...passes.relay.call_graph import Functions, functions_by_name, recursive_functions
from ...passes.relay.infer_types import infer_types
from ...passes.relay.lift_lambdas import lift_lambdas
from ...passes.relay.normal_forms import remove_lets
from ...passes.relay.sizes import symbols_bound_by
from ...passes.tir.structure import kernels
from .select_entries import keep_entries

_SIZES = Ranges(sizes=True)


@dataclass(frozen=True)
class RelayToDataflow(ModulePass):
    """Turn Relay functions into dataflow functions, and assert what operators require of sizes.

    Local functions are lifted, `let` goes, and each run of pure ops becomes a dataflow block.
    Functions that were in the dataflow dialect already get their assertions too. A
    `call_dps_packed` that names a public kernel of the module becomes a `call_tir`.
    """

    name = "relay-to-dataflow"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _reject_stray_graph_ops(op)
        if not relay.graph_functions(op):
            return
        _call_own_kernels(op)
        infer_types(op)
        lift_lambdas(op)
        keep_entries(op)
        functions = functions_by_name(op)
        recursive = recursive_functions(functions)
        for function in functions.values():
            remove_lets(function)
            if not _is_fused_group(function):
                _Assertions(functions, set()).add_to(function.block)
        for function in functions.values():
            if isinstance(function, relay.FuncOp):
                if not _is_fused_group(function):
                    _form_blocks(function.block, recursive)
                _change_dialect(function)


def reject_graph_ops(top: Operation) -> None:
    """Refuse the operators in `top`, which is no graph function."""
    for op in top.walk():
        if isinstance(op, relay.Operator | relay.ConstantOp):
            note = "put it in a relay.func, which ends in relay.return"
            raise error_at(op, f"{op.name} is outside any graph function", note)


def _reject_stray_graph_ops(module: ModuleOp) -> None:
    for top in module.ops:
        if not isinstance(top, relay.GlobalFunctionOp):
            reject_graph_ops(top)


def _call_own_kernels(module: ModuleOp) -> None:
    offered: dict[str, str] = {}
    for kernel in (it for it in kernels(module) if not it.is_private):
        exported = kernel.attributes.get("global_symbol", kernel.sym_name)
        offered[decode(exported)] = kernel.sym_name.data
    ops = (op for function in relay.graph_functions(module) for op in function.walk())
    packed = [op for op in ops if type(op) is dataflow.CallDpsPackedOp] if offered else []
    own = [op for op in packed if op.callee_name in offered]
    for op in own:
        call = dataflow.CallTirOp(offered[op.callee_name], op.args, op.result.type)
        call.location = op.location
        Rewriter.replace_op(op, call)
    if own:
        verify(module)


def _is_fused_group(function: Operation) -> bool:
    """Such a function becomes one kernel, so it stays flat and its caller checks its sizes."""
    return "primitive" in function.attributes


def _requirements(op: Operation, functions: Functions) -> list[Requirement]:
    if isinstance(op, relay.Operator):
        with located(op):
            return [
                replace(it, why=f"cannot apply {op.short_name}: {it.why}")
                for it in op.requirements()
            ]
    if not isinstance(op, relay.CallOp) or not _is_fused_group(group := functions[op.callee_name]):
        return []
    sizes = bind_symbols([param.type for param in group.params], op.operand_types)
    inner = (it for member in group.block.ops for it in _requirements(member, functions))
    return [it.substitute(sizes) for it in inner]


class _Assertions:
    """Asserts each requirement once, as early as its symbols and the effects before it allow."""

    def __init__(self, functions: Functions, asserted: set[Requirement]) -> None:
        self._functions = functions
        self._asserted = asserted
        self._after: Operation | None = None

    def add_to(self, block: Block) -> None:
        for op in list(block.ops):
            self._visit(op, block)

    def _visit(self, op: Operation, top: Block) -> None:
        for requirement in _requirements(op, self._functions):
            self._assert(requirement, op, top)
        if isinstance(op, dataflow.BlockOp):
            for inner in list(op.block.ops):
                self._visit(inner, top)
        elif op.regions:
            for region in op.regions:
                _Assertions(self._functions, set(self._asserted)).add_to(region.block)
        if isinstance(op, dataflow.AssertOp):
            self._asserted.add(op.requirement)
        if isinstance(op, dataflow.AssertOp) or symbols_bound_by(op) or has_effects(op):
            self._after = op

    def _assert(self, requirement: Requirement, op: Operation, top: Block) -> None:
        if requirement in self._asserted or requirement.is_proved(_SIZES):
            return
        self._asserted.add(requirement)
        check = dataflow.AssertOp(requirement)
        check.location = op.location
        where = InsertPoint.at_start(top) if self._after is None else InsertPoint.after(self._after)
        Rewriter.insert_op(check, where)
        self._after = check


def _form_blocks(block: Block, recursive: Container[str]) -> None:
    def belongs_in_block(op: Operation) -> bool:
        if isinstance(op, relay.CallOp) and op.callee_name in recursive:
            return False
        is_control = bool(op.regions) or isinstance(op, relay.ApplyOp) or op.has_trait(IsTerminator)
        return not (is_control or has_effects(op))

    op = block.first_op
    while op is not None:
        run: list[Operation] = []
        while op is not None and belongs_in_block(op):
            run.append(op)
            op = op.next_op
        assert op is not None
        _wrap(list(itertools.dropwhile(lambda it: isinstance(it, dataflow.AssertOp), run)))
        if isinstance(op, relay.IfOp):
            for region in op.regions:
                _form_blocks(region.block, recursive)
        op = op.next_op


def _wrap(ops: Sequence[Operation]) -> None:
    """Move a run of ops into a `dataflow.block`, whose outputs are the values used after it."""
    if not ops:
        return
    members, following = set(ops), ops[-1].next_op
    assert following is not None
    body = Block()
    for op in ops:
        if isinstance(op, relay.ConstantOp) and _copy_for_others(op, members):
            continue
        op.detach()
        body.add_op(op)
    results = (result for op in body.ops for result in op.results)
    outputs = [it for it in results if any(use.operation not in members for use in it.uses)]
    if body.is_empty:
        return
    end = dataflow.OutputOp(outputs)
    members.add(end)
    body.add_op(end)
    wrapper = dataflow.BlockOp(Region(body))
    Rewriter.insert_op(wrapper, InsertPoint.before(following))
    for output, result in zip(outputs, wrapper.results, strict=True):
        output.replace_uses_with_if(result, lambda use: use.operation not in members)


def _copy_for_others(constant: relay.ConstantOp, members: set[Operation]) -> bool:
    """Give each user outside a copy, so that it too sees a constant. True if none is left."""
    copies: dict[Operation, SSAValue] = {}
    for use in list(constant.result.uses):
        user = use.operation
        if user not in members:
            if user not in copies:
                Rewriter.insert_op(copy := constant.clone(), InsertPoint.before(user))
                copies[user] = copy.result
            user.operands[use.index] = copies[user]
    if constant.result.first_use is None:
        Rewriter.erase_op(constant)
    return constant.parent is None


def _change_dialect(function: relay.FuncOp) -> None:
    new = dataflow.FuncOp.create(
        properties=function.properties,
        attributes=function.attributes,
        location=function.location,
        regions=[function.detach_region(0)],
    )
    Rewriter.replace_op(function, new)
