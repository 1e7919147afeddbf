"""Reductions, scans and selections along an axis."""

from __future__ import annotations

from ....dialects.relay.operators.activations import total_may_overflow
from ....dialects.relay.operators.validation import resolve_axis
from ...importing.arrays import along, arange, equal, flatten, reduce, reshape
from ...importing.builder import require
from ...importing.values import Value, apply, apply_all
from ..node import Node
from .table import converter, optional_ints

_REDUCTIONS = {
    "ReduceMax": "max",
    "ReduceMean": "mean",
    "ReduceMin": "min",
    "ReduceProd": "prod",
    "ReduceSum": "sum",
}


@converter(*_REDUCTIONS)
def reduction(
    data: Value, axes: Value | None, *, keepdims: int, noop_with_empty_axes: int | None, node: Node
) -> Value:
    reduced = optional_ints(axes) or range(0 if noop_with_empty_axes else data.ndim)
    return reduce(_REDUCTIONS[node.schema.name], data, reduced, bool(keepdims))


@converter("ArgMax", "ArgMin")
def arg_extreme(
    data: Value, *, axis: int, keepdims: int, select_last_index: int | None, node: Node
) -> Value:
    return apply(
        node.schema.name.lower(),
        data,
        axis=resolve_axis(axis, data.ndim),
        keepdims=bool(keepdims),
        select_last_index=bool(select_last_index),
        dtype="int64",
    )


@converter("CumSum", "CumProd")
def cumulative(x: Value, axis: Value, *, exclusive: int, reverse: int, node: Node) -> Value:
    name = node.schema.name.lower()
    return apply(name, x, axis=axis.item(), exclusive=bool(exclusive), reverse=bool(reverse))


# The results are sorted whether or not that is asked for.
@converter("TopK", ignore=("sorted",))
def top_k(x: Value, k: Value, *, axis: int, largest: int | None) -> tuple[Value, ...]:
    axis, (count,) = resolve_axis(axis, x.ndim), k.sizes()
    require(x.shape[axis], ">=", count, "TopK asks for more elements than there are")
    return (*apply_all("topk", x, k=count, axis=axis, is_ascend=largest == 0, dtype="int64"),)


def _as_matrix(x: Value, axis: int) -> Value:
    """Before opset 13, some operators treat `axis` and all after it as one last axis."""
    return flatten(x, resolve_axis(axis, x.ndim))


@converter("Softmax", "LogSoftmax")
def softmax(x: Value, *, axis: int, node: Node) -> Value:
    rows, axis = (_as_matrix(x, axis), -1) if node.version < 13 else (x, resolve_axis(axis, x.ndim))
    if total_may_overflow(rows.tensor, axis):
        rows = rows.astype("float32")
    (result,) = node.expand(rows, axis=axis)
    return reshape(result.astype(x.dtype), x.shape)


@converter("Hardmax")
def hardmax(x: Value, *, axis: int, node: Node) -> Value:
    rows, axis = (_as_matrix(x, axis) if node.version < 13 else x), resolve_axis(axis, x.ndim)
    first = apply("argmax", rows, axis=axis, keepdims=True, dtype="int64")
    is_first = equal(along(arange(rows.shape[axis]), axis, rows.ndim), first)
    return reshape(is_first.astype(x.dtype), x.shape)
