"""The conditions on sizes under which PyTorch traced a model, as assertions in the module.

A trace follows one side of each branch on a size, so it would answer wrongly for other sizes.
"""

from __future__ import annotations

from collections.abc import Iterable

import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from ...dialects.relay import Requirement
from ...dialects.relay.requirements import Relation
from ...dialects.relay.types import is_anonymous
from ...dialects.symbolic import Expr, Ranges
from ...runtime.errors import TenloomError
from ..importing.builder import require
from .sizes import OTHER_SIZES, Sizes, is_integer

_TRACED_FROM = 2
"""PyTorch traces as if no dynamic size were 0 or 1, but means the result to serve those too."""

_RELATIONS: dict[type, Relation] = {
    sympy.Eq: "==",
    sympy.Ne: "!=",
    sympy.Lt: "<",
    sympy.Le: "<=",
    sympy.Gt: ">",
    sympy.Ge: ">=",
}


def conditions_of(program: ExportedProgram) -> list[sympy.Basic]:
    """The ranges of a program's sizes, and the guards that tracing it recorded."""
    conditions: list[sympy.Basic] = []
    for size, bounds in program.range_constraints.items():
        if bounds.lower.is_Integer:
            conditions.append(sympy.Ge(size, bounds.lower, evaluate=False))
        if bounds.upper.is_Integer:
            conditions.append(sympy.Le(size, bounds.upper, evaluate=False))
    if (environment := _shape_environment(program)) is not None:
        if program._guards_code and not environment.guards:
            _replay_saved_guards(program)
        guards = (*environment.guards, *environment.deferred_runtime_asserts.get(None, ()))
        conditions += [environment.replace(guard.expr) for guard in guards]
    return conditions


def _replay_saved_guards(program: ExportedProgram) -> None:
    """A `.pt2` file keeps its guards as Python. Checking them on symbols records them again."""
    module = program.module()
    if not hasattr(module, "_guards_fn"):
        raise TenloomError(
            "the program was traced for some sizes only, but has no example inputs to tell which",
            notes=["save it with its example_inputs"],
        )
    specs = program.graph_signature.input_specs
    pairs = zip(program.graph.find_nodes(op="placeholder"), specs, strict=True)
    inputs = [node.meta["val"] for node, spec in pairs if spec.kind == InputKind.USER_INPUT]
    module.get_submodule("_guards_fn")(*inputs)


def _shape_environment(program: ExportedProgram) -> ShapeEnv | None:
    for node in program.graph.find_nodes(op="placeholder"):
        example = node.meta.get("val")
        for size in example.shape if isinstance(example, torch.Tensor) else [example]:
            if isinstance(size, torch.SymInt):
                return size.node.shape_env
    return None


def assert_conditions(conditions: Iterable[sympy.Basic], sizes: Sizes) -> None:
    """Assert those that concern the inputs. The graph itself asserts those that concern data."""
    symbols = [size for size in sizes.known.values() if isinstance(size, Expr) and size.name]
    named = [size for size in symbols if not is_anonymous(size)]
    assumed = Ranges(sizes=True).assuming([size - _TRACED_FROM for size in named])
    parts = (part for it in conditions for part in (it.args if it.func is sympy.And else [it]))
    for condition in dict.fromkeys(parts):
        if any(map(sizes.is_unbound, condition.free_symbols)):
            continue
        if (relation := _RELATIONS.get(type(condition))) and all(map(is_integer, condition.args)):
            left, right = map(sizes.size, condition.args)
            if not Requirement(left, relation, right, OTHER_SIZES).is_proved(assumed):
                require(left, relation, right, OTHER_SIZES)
        else:
            (holds,) = sizes.scalar(condition).sizes()
            if not assumed.proves(holds - 1):
                require(holds, ">=", 1, OTHER_SIZES)
