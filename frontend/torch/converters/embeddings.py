"""Look-ups in a table of vectors, one at a time or in bags."""

from __future__ import annotations

from torch.fx import Node

from ....runtime.errors import TenloomError
from ...importing.arrays import arange, broadcast_to, equal, expand_dims, full, narrow, take, where
from ...importing.values import Value
from .indexing import scatter_reduce
from .ordering import search
from .table import aten, converter


@converter(aten.embedding)
def embedding(table: Value, indices: Value, *_gradient_options: object) -> Value:
    return take(table, indices)


@converter(aten._embedding_bag, aten._embedding_bag_forward_only)
def embedding_bag(
    table: Value,
    indices: Value,
    offsets: Value,
    _scale_gradient: bool,
    mode: int,
    _sparse_gradient: bool,
    weights: Value | None,
    has_last_offset: bool,
    padding_index: int,
    *,
    node: Node,
) -> list[Value | None]:
    """Only the gradient reads the other three results, which are not computed."""
    if any(user.args[1] != 0 and user.users for user in node.users):
        raise TenloomError("the gradient of embedding_bag is not supported")
    count, rows = offsets.shape[0] - int(has_last_offset), take(table, indices)
    rows = rows if weights is None else rows * expand_dims(weights, 1)
    bags = search(offsets.astype("int64"), arange(indices.shape[0]), is_right=True) - 1
    # Padding goes into a spare bag.
    bags = where(equal(indices, padding_index), count, bags)
    places = broadcast_to(expand_dims(bags, 1), rows.shape)
    empty = full([count + 1, rows.shape[1]], 0, rows.dtype)
    reduce = ("sum", "mean", "amax")[mode]
    result = scatter_reduce(empty, 0, places, rows, reduce, include_self=False)
    return [narrow(result, 0, 0, count), None, None, None]
