"""The distinct elements or slices of a tensor, found by sorting."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.relay.operators.validation import resolve_axis
from ...importing.arrays import (
    arange,
    concatenate,
    equal,
    flatten,
    maximum,
    move_axis,
    narrow,
    reduce,
    take,
    true_positions,
    vector,
)
from ...importing.flow import Step, loop
from ...importing.values import Value, apply, constant
from .table import converter


@converter("Unique")
def unique(x: Value, *, axis: int | None, sorted: int) -> tuple[Value, ...]:
    if axis is None:
        x, axis = flatten(x), 0
    rows = flatten(move_axis(x, resolve_axis(axis, x.ndim), 0), 1)
    order = _lexicographic_order(rows)
    is_start = _starts_a_run(take(rows, order))
    starts = true_positions(is_start)
    ends = narrow(concatenate([starts, vector(order.shape)]), 0, 1, starts.shape[0])
    firsts, counts = take(order, starts), ends - starts
    runs = apply("cumsum", is_start.astype("int64"), axis=0) - 1
    inverse = take(runs, _inverted(order))
    if not sorted:
        by_appearance = apply("argsort", firsts, dtype="int64")
        firsts, counts = take(firsts, by_appearance), take(counts, by_appearance)
        inverse = take(_inverted(by_appearance), inverse)
    return take(x, firsts, axis), firsts, inverse, counts


def _lexicographic_order(rows: Value) -> Value:
    """A stable sort by each column in turn, from the last."""
    count, width = rows.shape

    def sort_by_column(step: Value, state: Sequence[Value]) -> Step:
        (order,) = state
        keys = take(take(rows, -1 - step, 1), order)
        return Step([take(order, apply("argsort", keys, dtype="int64"))])

    return loop(constant(width), [arange(count)], sort_by_column)[0]


def _starts_a_run(rows: Value) -> Value:
    """Whether each row differs from the one before it. As in NumPy, NaN is one value."""
    positions = arange(rows.shape[0])
    previous = take(rows, maximum(positions - 1, 0))
    is_same = apply("logical_or", equal(rows, previous), _is_nan(rows) & _is_nan(previous))
    is_repeat = reduce("all", is_same, [1]) & (positions > 0)
    return apply("logical_not", is_repeat)


def _is_nan(x: Value) -> Value:
    return apply("not_equal", x, x)


def _inverted(permutation: Value) -> Value:
    positions = arange(permutation.shape[0])
    return apply("scatter_elements", positions, permutation, positions)
