"""The conditions on sizes under which PyTorch traced a model, as assertions in the module.

A trace follows one side of each branch on a size. PyTorch notes which, but its ONNX exporter drops
the notes, and the model would then answer wrongly for other sizes.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import torch
from torch.export import ExportedProgram
from xdsl.dialects.builtin import ModuleOp

from ...dialects import relay
from ...dialects.dataflow import AssertOp
from ...dialects.symbolic import Expr, Ranges, as_expr, maximum, minimum

_TRACED_FROM = 2
"""PyTorch traces as if no dynamic size were 0 or 1, but means the result to serve those too."""

_OPERATORS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": minimum,
    "Max": maximum,
}


def assert_guards(program: ExportedProgram, module: ModuleOp) -> None:
    """Make `main`, which was imported from `program`, refuse sizes that it does not cover."""
    (main,) = relay.graph_functions(module)
    params, sizes, environment = dict(zip(main.names, main.params, strict=True)), {}, None
    for node in program.graph.find_nodes(op="placeholder"):
        if node.name in params and isinstance(example := node.meta["val"], torch.Tensor):
            for size, ours in zip(
                example.shape, relay.tensor_of(params[node.name]).shape, strict=True
            ):
                if isinstance(size, torch.SymInt):
                    sizes[size.node.expr], environment = ours, size.node.shape_env
    assumed = Ranges(sizes=True).assuming([size - _TRACED_FROM for size in sizes.values()])
    requirements: dict[relay.Requirement, None] = {}
    for left, relation, right in _conditions(program, environment):
        with suppress(KeyError):  # It concerns data, or has no form among symbolic integers.
            why = "PyTorch traced the model for other sizes"
            needed = relay.Requirement(_expr(left, sizes), relation, _expr(right, sizes), why)
            if not needed.is_proved(assumed):
                requirements[needed] = None
    assert main.block.first_op is not None
    main.block.insert_ops_before([*map(AssertOp, requirements)], main.block.first_op)


def _conditions(program: ExportedProgram, environment: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each comparison of SymPy expressions that the trace relies on."""
    for size, bounds in program.range_constraints.items():
        yield size, ">=", bounds.lower
        yield size, "<=", bounds.upper
    if environment is not None:
        for guard in (*environment.guards, *environment.deferred_runtime_asserts.get(None, ())):
            condition = environment.replace(guard.expr)
            for part in condition.args if type(condition).__name__ == "And" else [condition]:
                if part.is_Relational:
                    yield part.lhs, part.rel_op, part.rhs


def _expr(term: Any, sizes: Mapping[Any, Expr]) -> Expr:
    if term in sizes:
        return sizes[term]
    if term.is_Integer:
        return as_expr(int(term))
    if term.is_Pow and term.exp.is_Integer and term.exp > 0:
        return functools.reduce(operator.mul, [_expr(term.base, sizes)] * int(term.exp))
    return functools.reduce(_OPERATORS[type(term).__name__], (_expr(it, sizes) for it in term.args))
