"""Whether two programs are the same but for their local names."""

from __future__ import annotations

import difflib
import itertools
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ..dialects import tir
from ..dialects.symbolic import symbol
from ..dialects.text import print_module
from ..dialects.tir import scope
from ..passes.tir.structure import kernels
from .module import IRModule


def structural_equal(lhs: Any, rhs: Any) -> bool:
    """Whether two modules, functions or expressions have the same ops in the same order.

    In kernels, the names of parameters, sizes, loops and blocks do not count.
    """
    first, second = _anonymous(lhs), _anonymous(rhs)
    # xDSL's comparison leaves out the types of results.
    pairs = zip(first.walk(), second.walk(), strict=False)
    return first.is_structurally_equivalent(second) and all(
        a.result_types == b.result_types for a, b in pairs
    )


def assert_structural_equal(lhs: Any, rhs: Any) -> None:
    """Raise an `AssertionError` that shows the difference, unless `structural_equal` holds."""
    if not structural_equal(lhs, rhs):
        texts = [print_module(_anonymous(each)).splitlines() for each in (lhs, rhs)]
        difference = difflib.unified_diff(texts[0], texts[1], "lhs", "rhs", lineterm="")
        raise AssertionError("\n".join(["the programs differ", *difference]))


def _anonymous(program: Any) -> ModuleOp:
    module = (program.clone() if isinstance(program, IRModule) else IRModule.from_expr(program)).op
    for func in kernels(module):
        _number_names(func)
    for value in (each for op in module.walk() for each in _values(op)):
        value.name_hint = None
    return module


def _values(op: Operation) -> list[Any]:
    return [
        *op.results,
        *(arg for region in op.regions for body in region.blocks for arg in body.args),
    ]


def _number_names(func: tir.FuncOp) -> None:
    numbers = (f"_{number}" for number in itertools.count())
    names = {name: next(numbers) for name in [*func.params, *func.size_symbols]}
    sizes = {name: symbol(names[name]) for name in func.symbols}
    scope.substitute(func.body, sizes)
    for buffer in func.buffers:
        shape = [extent.substitute(sizes) for extent in tir.shape_of(buffer)]
        Rewriter.replace_value_with_new_type(
            buffer, tir.buffer_type(shape, tir.buffer_dtype(buffer))
        )
    func.sync_signature()
    func.param_names = ArrayAttr(StringAttr(names[name]) for name in func.params)
    for op in func.body.walk():
        root = op.parent if isinstance(op, tir.BindOp) else op
        scope.rename(root or op, {name: next(numbers) for name in scope.definitions(op)})
        if isinstance(op, tir.BlockOp):
            op.block_name = StringAttr("")
