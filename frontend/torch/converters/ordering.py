"""Sorting, and the operators that choose or search by rank."""

from __future__ import annotations

from torch.fx import Node

from ....dialects.relay import Tensor
from ...importing.arrays import (
    Size,
    arange,
    equal,
    flatten,
    full,
    maximum,
    minimum,
    narrow,
    reduce,
    reshape,
    take,
    where,
)
from ...importing.builder import require
from ...importing.values import ENDLESS, Operand, Value, apply, apply_all
from .elementwise import common_dtype
from .table import aten, converter, name_of, typed, with_an_axis


@converter(aten.topk)
def topk(x: Value, k: Size, dim: int, largest: bool, _sorted: bool, *, out: Tensor) -> list[Value]:
    results = apply_all(
        "topk", with_an_axis(x), k=k, axis=dim, is_ascend=not largest, dtype="int64"
    )
    return [reshape(result, out.shape) for result in results]


@converter(aten.sort.default)
def sort(x: Value, dim: int, descending: bool) -> list[Value]:
    return topk(x, -1, dim, descending, True, out=x.tensor)


@converter(aten.sort.stable)
def stable_sort(x: Value, *, stable: bool | None, dim: int, descending: bool) -> list[Value]:
    """Every sort is stable."""
    return sort(x, dim, descending)


@converter(aten.kthvalue.default)
def kthvalue(x: Value, k: Size, dim: int, _keepdim: bool, *, out: Tensor) -> list[Value]:
    return [
        reshape(narrow(it, dim, k - 1, 1), out.shape) for it in sort(with_an_axis(x), dim, False)
    ]


def _at_rank(ordered: list[Value], dim: int, rank: Value, out: Tensor) -> list[Value]:
    return [reshape(apply("gather", it, rank, axis=dim), out.shape) for it in ordered]


@converter(aten.median.dim, aten.nanmedian.dim)
def median_along(x: Value, dim: int, _keepdim: bool, *, out: Tensor, node: Node) -> list[Value]:
    """The lower of the middle elements. Unless NaN is skipped, the first NaN is the median."""
    x = with_an_axis(x)
    numbers = reduce("sum", equal(x, x).astype("int64"), [dim], keepdims=True)
    rank = maximum(numbers - 1, 0) / 2
    if name_of(node) == "median":
        rank = where(numbers < x.shape[dim], numbers, rank)
    return _at_rank(sort(x, dim, False), dim, rank, out)


@converter(aten.median.default, aten.nanmedian.default)
def median(x: Value, *, out: Tensor, node: Node) -> Value:
    if x.tensor.size == 0:
        return typed(float("nan"), x.dtype)
    return median_along(flatten(x), 0, False, out=out, node=node)[0]


def search(rows: Value, wanted: Value, is_right: bool) -> Value:
    """Where each element goes in its sorted row, by bisection."""
    size, found = rows.shape[-1], full(wanted.shape, 0, "int64")
    longest = ENDLESS if size.constant is None else size.constant
    for power in reversed(range(longest.bit_length())):
        further = minimum(found + (1 << power), size)
        if rows.ndim == 1:
            before = take(rows, further - 1)
        else:
            before = apply("gather", rows, further - 1, axis=-1)
        found = where(before > wanted if is_right else before >= wanted, found, further)
    return found


@converter(aten.searchsorted)
def searchsorted(
    rows: Value, wanted: Operand, *, right: bool, side: str | None, sorter: Value | None, node: Node
) -> Value:
    dtype = common_dtype(node)
    rows = rows if sorter is None else apply("gather", rows, sorter, axis=-1)
    return search(rows.astype(dtype), typed(wanted, dtype), right or side == "right")


@converter(aten.bucketize)
def bucketize(x: Operand, boundaries: Value, *, right: bool, node: Node) -> Value:
    return searchsorted(boundaries, x, right=right, side=None, sorter=None, node=node)


@converter(aten.repeat_interleave.Tensor)
def repeated_places(repeats: Value, *, output_size: Size | None) -> Value:
    """Each place in `repeats`, as many times as it says."""
    repeats = repeats.astype("int64")
    (total,) = reduce("sum", repeats, [0]).sizes()
    count = total if output_size is None else output_size
    require(total, "==", count, "output_size is not the sum of the repeats")
    return search(apply("cumsum", repeats, axis=0), arange(count), is_right=True)
