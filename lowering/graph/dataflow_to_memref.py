"""From graph functions to `func.func`s that call kernels over planned memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay
from ...dialects.text import TensorData, located
from ...passes.relay.call_graph import Functions, components, functions_by_name, references
from ...passes.relay.infer_types import infer_types
from ...passes.relay.lift_lambdas import lift_lambdas
from ...passes.relay.normal_forms import remove_lets
from .closures import defunctionalise
from .convention import Convention
from .entries import keep_entries
from .external_calls import ExternalCalls
from .function import FunctionLowering, tail_op


@dataclass(frozen=True)
class DataflowToMemref(ModulePass):
    """Lower graph functions to functions over memrefs, with their temporaries in one arena."""

    name = "dataflow-to-memref"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not relay.graph_functions(op):
            return
        _normalise(op)
        functions = functions_by_name(op)
        conventions = _conventions(functions)
        loops = _loops(functions)
        external = ExternalCalls(op)
        for name in _called(functions, loops):
            lowered = FunctionLowering(name, loops.get(name, ()), conventions, external).lower()
            Rewriter.insert_op(lowered, InsertPoint.before(functions[name]))
        for function in functions.values():
            Rewriter.erase_op(function)


def _normalise(module: ModuleOp) -> None:
    """Leave only first-order functions, without blocks or lets."""
    has_function_values = False
    for function in relay.graph_functions(module):
        for op in list(function.walk()):
            has_function_values |= isinstance(op, relay.FnOp | relay.GlobalOp | dataflow.ExternOp)
            if isinstance(op, dataflow.BlockOp):
                op.dissolve()
    infer_types(module)
    if has_function_values:
        lift_lambdas(module)
    keep_entries(module)
    for function in relay.graph_functions(module):
        remove_lets(function)
    if has_function_values:
        defunctionalise(module)


def _conventions(functions: Functions) -> dict[str, Convention]:
    """A function is passed its own weights and those of all that it may call."""
    conventions: dict[str, Convention] = {}
    callees = {name: references(function) for name, function in functions.items()}
    for group in components(functions, callees.__getitem__):
        weights: dict[TensorData, None] = {}
        for name in group:
            ops = functions[name].walk()
            weights.update((op.value, None) for op in ops if isinstance(op, relay.ConstantOp))
            for callee in dict.fromkeys(callees[name]):
                if callee in conventions:
                    weights.update(dict.fromkeys(conventions[callee].weights))
        for name in group:
            with located(functions[name]):
                conventions[name] = Convention.of(functions[name], list(weights))
    return conventions


def _tail_calls(block: Block) -> Iterator[relay.CallOp]:
    op = tail_op(block)
    if isinstance(op, relay.CallOp):
        yield op
    elif isinstance(op, relay.IfOp):
        for region in op.regions:
            yield from _tail_calls(region.block)


def _loops(functions: Functions) -> dict[str, list[str]]:
    """For each function to which tail calls can lead back, all the functions on the way."""
    edges = {
        name: [call.callee_name for call in _tail_calls(function.block)]
        for name, function in functions.items()
    }
    groups = components(functions, edges.__getitem__)
    return {name: it for it in groups for name in it if len(it) > 1 or name in edges[name]}


def _called(functions: Functions, loops: Mapping[str, list[str]]) -> list[str]:
    """The entries, and the functions that are reached by a call which is not a jump."""
    needed = {name for name, function in functions.items() if not function.is_private}
    for name, function in functions.items():
        tails = set(_tail_calls(function.block))
        for op in function.walk():
            if isinstance(op, relay.CallOp):
                is_jump = op in tails and name in loops and loops.get(op.callee_name) is loops[name]
                needed.update(() if is_jump else [op.callee_name])
    return [name for name in functions if name in needed]
