"""Changing the types of a function's values, ahead of the ops that use them."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import Rewriter


def retype(function: func.FuncOp, convert: Callable[[Attribute], Attribute]) -> set[SSAValue]:
    """Give each value the type that `convert` gives for its own, and return those that changed."""
    changed: set[SSAValue] = set()
    for op in function.walk():
        arguments = (it for region in op.regions for block in region.blocks for it in block.args)
        for value in (*op.results, *arguments):
            if (type_ := convert(value.type)) != value.type:
                changed.add(Rewriter.replace_value_with_new_type(value, type_))
    inputs, outputs = function.function_type.inputs, function.function_type.outputs
    function.function_type = FunctionType.from_lists(
        [*map(convert, inputs)], [*map(convert, outputs)]
    )
    return changed
