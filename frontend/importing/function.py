"""The function that an imported model becomes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Region

from ...dialects.relay import ApplyOp, FnOp, FuncOp, ReturnOp, TupleOp, has_effects
from ...dialects.relay.effects import is_removable
from ...runtime.errors import TenloomError
from .builder import builder
from .values import Value


def input_shape(name: str, given: object) -> list[int]:
    """The shape that a user gives for an input."""
    is_sequence = isinstance(given, Sequence | np.ndarray)
    if not (is_sequence and all(isinstance(it, int | np.integer) and it >= 0 for it in given)):
        raise TenloomError(f"the shape of '{name}' must hold sizes, not {given}")
    return [int(size) for size in given]


def main_function(names: Sequence[str], outputs: Sequence[Value]) -> FuncOp:
    """The builder's block as `main`, with these names for its parameters."""
    results = [output.ssa() for output in outputs]
    result = results[0] if len(results) == 1 else builder().add(TupleOp(results))
    builder().insert(ReturnOp(result))
    _erase_unused(builder().block)
    main = FuncOp("main", Region(builder().block), names, result.type)
    _mark_impure(main)
    return main


def _mark_impure(main: FuncOp) -> None:
    """Mark the functions that draw random numbers, and their calls, from the innermost."""
    functions = [op for op in main.walk() if isinstance(op, FnOp | FuncOp)]
    for function in reversed(functions):
        if not any(map(has_effects, function.block.ops)):
            continue
        function.impure = UnitAttr()
        # A loop calls itself through the last argument of its block.
        handles = [*function.results, *function.block.args[len(function.params) :]]
        for use in (use for handle in handles for use in handle.uses):
            if isinstance(use.operation, ApplyOp):
                use.operation.impure = UnitAttr()


def _erase_unused(block: Block) -> None:
    """Converters compute every optional output, and much is computed only for its shape."""
    for op in reversed(list(block.ops)):
        if op.results and not op.results[0].uses and is_removable(op):
            block.erase_op(op)
        else:
            for region in op.regions:
                _erase_unused(region.block)
