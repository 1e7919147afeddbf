"""Dead code elimination for graph ops and private functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import IsTerminator

from ...dialects import dataflow, relay
from ...dialects.relay.effects import is_removable
from ...dialects.relay.relations import binders_of, symbols_of


@dataclass(frozen=True)
class DeadCodeElimination(ModulePass):
    """Erase the pure graph ops whose results are unused, and the private functions never called."""

    name = "dead-code-elimination"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in relay.graph_functions(op):
            erase_dead_ops(function.block)
        _erase_unreachable_functions(op)


def erase_dead_ops(block: Block) -> None:
    """Erase what nothing needs in `block`. Users come first, so one sweep finds it all."""
    for op in reversed(list(block.ops)):
        if isinstance(op, dataflow.BlockOp):
            _prune_dataflow_block(op)
        elif _is_dead(op):
            Rewriter.erase_op(op)
        else:
            for region in op.regions:
                erase_dead_ops(region.block)


def _is_dead(op: Operation) -> bool:
    is_unused = all(result.first_use is None for result in op.results)
    if not is_unused or op.has_trait(IsTerminator) or not is_removable(op):
        return False
    return not (isinstance(op, dataflow.CallPackedOp) and _names_a_size(op))


def _names_a_size(call: dataflow.CallPackedOp) -> bool:
    """Whether later code may know a size only from the type of this call's result."""
    return bool(binders_of(call.result.type).difference(*map(symbols_of, call.operand_types)))


def _prune_dataflow_block(op: dataflow.BlockOp) -> None:
    """A block stays while it has ops: even without outputs, it may check or bind sizes."""
    live = [result for result in op.results if result.first_use is not None]
    op.output.operands = [op.output.values[result.index] for result in live]
    erase_dead_ops(op.block)
    if op.block.first_op is op.output and list(op.output.operand_types) == [v.type for v in live]:
        _replace(op, live, list(op.output.values), [])
    elif len(live) < len(op.results):
        pruned = dataflow.BlockOp(op.detach_region(0))
        pruned.attributes, pruned.location = op.attributes, op.location
        _replace(op, live, pruned.results, [pruned])


def _replace(
    op: Operation, live: Sequence[OpResult], values: Sequence[SSAValue], new: Sequence[Operation]
) -> None:
    value_of = dict(zip(live, values, strict=True))
    Rewriter.replace_op(op, new, [value_of.get(result) for result in op.results])


def _erase_unreachable_functions(module: ModuleOp) -> None:
    unreached = {name: op for op in module.ops if (name := _private_name(op)) is not None}
    pending = [op for op in module.ops if _private_name(op) is None]
    while pending and unreached:
        for name in _symbols_used_by(pending.pop()):
            if name in unreached:
                pending.append(unreached.pop(name))
    for op in unreached.values():
        Rewriter.erase_op(op)


def _private_name(op: Operation) -> str | None:
    """The name of a private graph function or kernel."""
    if not isinstance(op, relay.GlobalFunctionOp) and op.name != "tir.func":
        return None
    name, visibility = op.get_attr_or_prop("sym_name"), op.get_attr_or_prop("sym_visibility")
    is_private = visibility == StringAttr("private")
    return name.data if is_private and isinstance(name, StringAttr) else None


def _symbols_used_by(function: Operation) -> Iterator[str]:
    for op in function.walk():
        for attr in (*op.properties.values(), *op.attributes.values()):
            if isinstance(attr, SymbolRefAttr):
                yield attr.root_reference.data
