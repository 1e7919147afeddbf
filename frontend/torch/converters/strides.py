"""Operators that address a tensor's memory, which is laid out as it was when it was traced."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch._prims_common import is_contiguous_or_false
from torch.fx import Node

from ....dialects.symbolic import as_expr
from ....runtime.errors import TenloomError
from ...importing.arrays import (
    Size,
    arange,
    expand_dims,
    flatten,
    reshape,
    take,
    transpose,
    undo_transpose,
)
from ...importing.builder import require
from ...importing.values import Value, apply, constant
from .table import aten, converter, name_of


def _memory_order(example: torch.Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    order, strides = list(range(example.ndim)), example.stride()
    if all(isinstance(it, int) for it in strides):
        order.sort(key=lambda axis: -strides[axis])
        if is_contiguous_or_false(example.permute(order)):
            return order
    elif is_contiguous_or_false(example):
        return order
    raise TenloomError("as_strided reads memory that lies between the elements of its operand")


def _places(
    x: Value, node: Node, sizes: Sequence[Size], strides: Sequence[Size], offset: Size | None
) -> tuple[list[int], Value]:
    """The order of the axes of `x` in memory, and the places there that the strides address."""
    source = node.all_input_nodes[0].meta["val"]
    own_offset = source.storage_offset()
    if offset is not None and not isinstance(own_offset, int):
        raise TenloomError("as_strided is given an offset, but that of its operand is symbolic")
    first = as_expr(0 if offset is None else offset - own_offset)
    places, last = constant(first), first
    for size, stride in zip(sizes, strides, strict=True):
        places, last = expand_dims(places, -1) + arange(size) * stride, last + (size - 1) * stride
    why = f"{name_of(node)} reaches memory outside its operand"
    require(first, ">=", 0, why)
    require(x.tensor.size - 1, ">=", last, why)
    return _memory_order(source), places


@converter(aten.as_strided, aten.as_strided_copy)
def as_strided(
    x: Value, sizes: Sequence[Size], strides: Sequence[Size], offset: Size | None, *, node: Node
) -> Value:
    order, places = _places(x, node, sizes, strides, offset)
    return take(flatten(transpose(x, order)), places)


@converter(aten.as_strided_scatter)
def as_strided_scatter(
    x: Value,
    source: Value,
    sizes: Sequence[Size],
    strides: Sequence[Size],
    offset: Size | None,
    *,
    node: Node,
) -> Value:
    order, places = _places(x, node, sizes, strides, offset)
    memory = transpose(x, order)
    updates = flatten(source.astype(x.dtype))
    written = apply("scatter_elements", flatten(memory), flatten(places), updates)
    return undo_transpose(reshape(written, memory.shape), order)
