"""Reductions and running totals."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from torch.fx import Node

from ....dialects.dtypes import compute_dtype, is_float
from ....dialects.relay import Tensor
from ....dialects.relay.operators.validation import resolve_axes, resolve_axis
from ....dialects.symbolic import product
from ...importing.arrays import (
    along,
    arange,
    broadcast_to,
    concatenate,
    expand_dims,
    maximum,
    moments,
    narrow,
    reduce,
    reshape,
    stack,
    take,
    where,
    widened,
)
from ...importing.values import Operand, Value, apply, combine, constant, static
from .table import aten, converter, name_of, prims, typed, with_an_axis

Dims = Sequence[int] | int | None


def reduced_axes(x: Value, dims: Dims) -> tuple[int, ...]:
    """No axes stand for all of them."""
    named = [dims] if isinstance(dims, int) else dims
    return resolve_axes(named if named and x.ndim else None, x.ndim)


@converter(aten.sum, aten.prod, aten.mean, prims.sum, prims.prod)
def total(x: Value, dims: Dims = None, _keepdim: bool = False, *, out: Tensor, node: Node) -> Value:
    terms = x.astype(out.dtype).astype("int64" if out.dtype == "bool" else compute_dtype(out.dtype))
    return _reduced(name_of(node), terms, dims, out)


def _reduced(name: str, x: Value, dims: Dims, out: Tensor) -> Value:
    return reduce(name, x, reduced_axes(x, dims), keepdims=out.ndim == x.ndim)


@converter(aten.amax, aten.amin, aten.max.default, aten.min.default)
def extreme(x: Value, dims: Dims = None, _keep: bool = False, *, out: Tensor, node: Node) -> Value:
    return _reduced(name_of(node).removeprefix("a"), x, dims, out)


@converter(aten.any, aten.all)
def truth(x: Value, dims: Dims = None, _keepdim: bool = False, *, out: Tensor, node: Node) -> Value:
    """Here an empty list stands for no axes."""
    x = x.astype("bool")
    return x if isinstance(dims, Sequence) and not dims else _reduced(name_of(node), x, dims, out)


@converter(aten.logsumexp)
def logsumexp(x: Value, dims: Dims, _keepdim: bool, *, out: Tensor) -> Value:
    return _reduced("logsumexp", x.astype(out.dtype), dims, out)


def _position(name: str, x: Value, dim: int | None, out: Tensor) -> Value:
    x = with_an_axis(x)
    return reshape(apply(name, x, axis=reduced_axes(x, dim), dtype="int64"), out.shape)


@converter(aten.argmax, aten.argmin)
def position(x: Value, dim: int | None, _keepdim: bool, *, out: Tensor, node: Node) -> Value:
    return _position(name_of(node), x, dim, out)


@converter(aten.max.dim, aten.min.dim)
def extreme_and_position(
    x: Value, dim: int, _keepdim: bool, *, out: Tensor, node: Node
) -> list[Value]:
    name = name_of(node)
    return [_reduced(name, x, dim, out), _position(f"arg{name}", x, dim, out)]


@converter(aten.var_mean.correction)
def var_mean(x: Value, dims: Dims, *, correction: Operand | None, out: Tensor) -> list[Value]:
    x, axes = widened(x), reduced_axes(x, dims)
    mean, _, variance = moments(x, axes)
    if correction != 0:
        count = typed(product(x.shape[axis] for axis in axes), x.dtype)
        lost = typed(1 if correction is None else correction, x.dtype)
        variance *= count / maximum(count - lost, 0)
    return [reshape(variance, out.shape), reshape(mean, out.shape)]


@converter(aten.var.correction)
def var(x: Value, dims: Dims, *, correction: Operand | None, out: Tensor) -> Value:
    return var_mean(x, dims, correction=correction, out=out)[0]


@converter(prims.var)
def primitive_var(x: Value, dims: Dims, correction: Operand | None, *, out: Tensor) -> Value:
    return var(x, dims, correction=correction, out=out)


@converter(aten.cumsum.default, aten.cumprod.default)
def running_total(x: Value, dim: int, *, out: Tensor, node: Node) -> Value:
    """As in PyTorch, the total is kept in 64 bits, so that a long one does not drift."""
    terms = with_an_axis(x).astype(out.dtype).astype("float64" if is_float(out.dtype) else "int64")
    return reshape(apply(name_of(node), terms, axis=dim), x.shape)


@converter(aten.diff)
def differences(
    x: Value, order: int, dim: int, before: Value | None, after: Value | None, *, out: Tensor
) -> Value:
    """It is in the masks of `transformers`, where decomposing it would trace the model again."""
    if order == 0:
        return x
    x = concatenate([it.astype(out.dtype) for it in (before, x, after) if it is not None], dim)
    for _ in range(order):
        count = x.shape[dim] - 1
        later, earlier = narrow(x, dim, 1, count), narrow(x, dim, 0, count)
        x = apply("not_equal" if x.dtype == "bool" else "subtract", later, earlier)
    return x


def _doubling(
    state: list[Value], dim: int, merge: Callable[[list[Value], list[Value]], list[Value]]
) -> list[Value]:
    """Running results, by merging each element with the one 1, 2, 4 and so on before it."""
    size = static(state[0].shape[dim])
    for distance in (1 << power for power in range((size - 1).bit_length())):
        earlier = [narrow(it, dim, 0, size - distance) for it in state]
        later = [narrow(it, dim, distance, size - distance) for it in state]
        pairs = zip(state, merge(earlier, later), strict=True)
        state = [concatenate([narrow(old, dim, 0, distance), new], dim) for old, new in pairs]
    return state


@converter(aten.cummax.default, aten.cummin.default)
def running_extreme(x: Value, dim: int, *, node: Node) -> list[Value]:
    """The last of equal elements wins, and so does a NaN."""

    def merge(earlier: list[Value], later: list[Value]) -> list[Value]:
        wins = later[0] >= earlier[0] if name_of(node) == "cummax" else later[0] <= earlier[0]
        wins = combine("logical_or", wins, combine("not_equal", later[0], later[0]))
        return [where(wins, new, old) for old, new in zip(earlier, later, strict=True)]

    data = with_an_axis(x)
    places = along(arange(data.shape[dim]), resolve_axis(dim, data.ndim), data.ndim)
    state = _doubling([data, broadcast_to(places, data.shape)], dim, merge)
    return [reshape(it, x.shape) for it in state]


@converter(aten.logcumsumexp.default)
def logcumsumexp(x: Value, dim: int) -> Value:
    def merge(earlier: list[Value], later: list[Value]) -> list[Value]:
        return [reduce("logsumexp", stack([*earlier, *later]), [0])]

    return reshape(_doubling([widened(with_an_axis(x))], dim, merge)[0], x.shape)


def _norm(x: Value, order: float) -> Value:
    """The norm of the last axis."""
    x = abs(widened(x))
    if order == 0:
        return reduce("sum", combine("not_equal", x, 0).astype(x.dtype), [-1])
    if order == math.inf:
        return maximum(reduce("max", x, [-1]), 0)
    return combine("power", reduce("sum", combine("power", x, order), [-1]), 1 / order)


@converter(aten._cdist_forward)
def distances(a: Value, b: Value, order: float, _method: int | None) -> Value:
    return _norm(expand_dims(a, -2) - expand_dims(b, -3), order)


@converter(aten._pdist_forward)
def distances_within(x: Value, order: float) -> Value:
    first, second = map(constant, np.triu_indices(static(x.shape[0]), 1))
    return _norm(take(x, first) - take(x, second), order)
