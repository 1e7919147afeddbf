"""What the graph passes ask about functions and values."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import DenseResourceAttr, ModuleOp
from xdsl.ir import SSAValue

from ...dialects import relay
from ..patterns.subjects import inside_block

PRIMITIVE = "primitive"
"""The attribute of a function that is a fused group."""


def optimisable_functions(module: ModuleOp) -> list[relay.GlobalFunctionOp]:
    """The graph functions, but for the groups that have already been fused."""
    return [it for it in relay.graph_functions(module) if PRIMITIVE not in it.attributes]


def constant_op(value: SSAValue) -> relay.ConstantOp | None:
    """The constant that `value` is, even if a dataflow block has passed it on."""
    op = inside_block(value).owner
    return op if isinstance(op, relay.ConstantOp) else None


def weight_name(sources: Iterable[relay.ConstantOp]) -> str:
    """The name for a constant that is computed from `sources`: that of the first named one."""
    resources = (it.value for it in sources if isinstance(it.value, DenseResourceAttr))
    return next((str(it.resource_handle.data) for it in resources), "weight")
