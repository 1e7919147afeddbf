"""Operators that move elements as sizes and axes say. Most need only the shape of their result."""

from __future__ import annotations

from collections.abc import Sequence

from torch.fx import Node

from ....dialects.relay import Tensor
from ....dialects.relay.operators.validation import resolve_axis
from ....dialects.symbolic import Expr, ceildiv
from ...importing import arrays
from ...importing.arrays import (
    Size,
    along,
    arange,
    broadcast_to,
    clip,
    equal,
    expand_dims,
    flip,
    from_start,
    move_axis,
    narrow,
    pick,
    reshape,
    slice_bound,
    take,
    transpose,
    undo_transpose,
    where,
)
from ...importing.builder import builder
from ...importing.folding import larger
from ...importing.values import ENDLESS, Operand, Value, apply
from ..sizes import Sizes, term_of
from .table import aten, converter, name_of, prims, typed


@converter(aten.alias, aten.clone, aten.contiguous, aten.detach, aten.lift_fresh_copy)
@converter(aten._to_copy, aten.to, aten.type_as, prims.convert_element_type)
@converter(aten.detach_.default)  # It changes no element, and `torch.tensor(...)` traces to it.
def same_elements(x: Value, *_options: object) -> Value:
    return x


@converter(aten.view.default, aten._unsafe_view, aten.reshape, aten.flatten.using_ints)
@converter(aten.squeeze, aten.unsqueeze, aten.unflatten.int)
def view(x: Value, *_sizes: object, out: Tensor) -> Value:
    return reshape(x, out.shape)


@converter(aten.view.dtype)
def view_dtype(x: Value, _dtype: object, *, out: Tensor) -> Value:
    return apply("reinterpret", x, dtype=out.dtype)


@converter(aten.expand)
def expand(x: Value, _sizes: object, *, out: Tensor) -> Value:
    return broadcast_to(x, out.shape)


@converter(aten.copy.default)
def copy(target: Value, source: Operand, _non_blocking: bool) -> Value:
    return broadcast_to(typed(source, target.dtype), target.shape)


@converter(aten.permute)
def permute(x: Value, dims: Sequence[int]) -> Value:
    return transpose(x, [resolve_axis(dim, x.ndim) for dim in dims])


@converter(aten.transpose.int, aten.t)
def swap_axes(x: Value, first: int = 0, second: int = -1) -> Value:
    order = list(range(x.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return transpose(x, order)


@converter(aten.flip)
def flip_(x: Value, dims: Sequence[int]) -> Value:
    for dim in dims if x.ndim else ():
        x = flip(x, dim)
    return x


@converter(aten.repeat)
def repeat(x: Value, repeats: Sequence[Size]) -> Value:
    x = expand_dims(x, *range(len(repeats) - x.ndim))
    return apply("tile", x, reps=list(repeats)) if repeats else x


@converter(aten.cat)
def cat(parts: Sequence[Value], dim: int, *, out: Tensor) -> Value:
    """An empty vector may stand among tensors of any rank."""
    return arrays.concatenate([it.astype(out.dtype) for it in parts if it.ndim == out.ndim], dim)


@converter(aten.split_with_sizes)
def split_with_sizes(x: Value, sizes: Sequence[Size], dim: int) -> list[Value]:
    return arrays.split(x, dim, sizes)


@converter(aten.split.Tensor)
def split(x: Value, _size: Size, dim: int, *, node: Node, sizes: Sizes) -> list[Value]:
    return arrays.split(x, dim, [sizes.tensor(part).shape[dim] for part in node.meta["val"]])


def _define_offset(node: Node, dim: int, first: Expr, sizes: Sizes) -> None:
    """A view that starts where data says has a new symbol for its offset in memory."""
    offset, source = term_of(node.meta["val"].storage_offset()), node.all_input_nodes[0].meta["val"]
    if sizes.is_unbound(offset):
        base, stride = (
            sizes.size(term_of(it)) for it in (source.storage_offset(), source.stride(dim))
        )
        sizes.known[offset] = base + first * stride


@converter(aten.select.int)
def select(x: Value, dim: int, index: Size, *, node: Node, sizes: Sizes) -> Value:
    place = from_start(index, x.shape[dim])
    _define_offset(node, dim, place, sizes)
    return pick(x, dim, place)


@converter(aten.slice.Tensor)
def slice_(
    x: Value,
    dim: int,
    start: Size | None,
    end: Size | None,
    step: Size,
    *,
    node: Node,
    sizes: Sizes,
) -> Value:
    """PyTorch's length is the simpler, as it knows the guards, unless a bound is data."""
    size, traced = x.shape[dim], term_of(node.meta["val"].shape[dim])
    first = slice_bound(start or 0, size, 0, size)
    _define_offset(node, dim, first, sizes)
    if sizes.is_unbound(traced):
        stop = size if end is None else slice_bound(end, size, 0, size)
        count = ceildiv(larger(stop - first, 0), step)
    else:
        count = sizes.size(traced)
    if isinstance(step, Expr):
        return take(x, arange(count) * step + first, dim)
    return narrow(x, dim, first, count, min(step, ENDLESS))


@converter(aten.slice_scatter)
def slice_scatter(
    x: Value, source: Value, dim: int, start: Size | None, _end: Size | None, step: Size
) -> Value:
    axis, size, count = resolve_axis(dim, x.ndim), x.shape[dim], source.shape[dim]
    first, source = slice_bound(start or 0, size, 0, size), source.astype(x.dtype)
    if step == 1 and count != size and not x.origins.isdisjoint(builder().kept):
        # This form does not fuse with its neighbours, but can be done in place.
        return apply("overwrite", x, source, start=first, axis=axis)
    if step == 1 or count == 0:
        before, _, after = arrays.split(x, axis, [first, count, size - first - count])
        return arrays.concatenate([before, source, after], axis)
    offsets = arange(size) - first
    places = clip(offsets / step, 0, count - 1)
    return where(along(equal(places * step, offsets), axis, x.ndim), take(source, places, axis), x)


@converter(aten.select_scatter)
def select_scatter(x: Value, source: Value, dim: int, index: Size) -> Value:
    start = from_start(index, x.shape[dim])
    return slice_scatter(x, expand_dims(source, dim), dim, start, None, 1)


@converter(aten.unfold, aten.unfold_copy)
def unfold(x: Value, dim: int, size: Size, step: Size, *, out: Tensor) -> Value:
    if x.ndim == 0:
        return reshape(x, out.shape)
    axis = resolve_axis(dim, x.ndim)
    places = expand_dims(arange(out.shape[axis]), 1) * step + arange(size)
    return move_axis(take(x, places, axis), axis + 1, -1)


def _matrices_last(x: Value, rows: int, columns: int) -> list[int]:
    axes = [resolve_axis(rows, x.ndim), resolve_axis(columns, x.ndim)]
    return [*(axis for axis in range(x.ndim) if axis not in axes), *axes]


def _diagonal_places(matrices: Value, offset: int, count: Expr) -> Value:
    """Where a diagonal lies in each flattened matrix."""
    width = matrices.shape[-1]
    return arange(count) * (width + 1) + (offset if offset >= 0 else -offset * width)


@converter(aten.diagonal.default, aten.diagonal_copy)
def diagonal(x: Value, offset: int, rows: int, columns: int, *, out: Tensor) -> Value:
    matrices = transpose(x, _matrices_last(x, rows, columns))
    places = _diagonal_places(matrices, offset, out.shape[-1])
    return take(arrays.flatten(matrices, x.ndim - 2), places, -1)


@converter(aten.diagonal_scatter)
def diagonal_scatter(x: Value, source: Value, offset: int, rows: int, columns: int) -> Value:
    order = _matrices_last(x, rows, columns)
    matrices = transpose(x, order)
    places = broadcast_to(_diagonal_places(matrices, offset, source.shape[-1]), source.shape)
    flat = arrays.flatten(matrices, x.ndim - 2)
    flat = apply("scatter_elements", flat, places, source.astype(x.dtype), axis=flat.ndim - 1)
    return undo_transpose(reshape(flat, matrices.shape), order)


@converter(aten.tril, aten.triu)
def triangle(x: Value, offset: Size, *, node: Node) -> Value:
    return apply("trilu", x, k=offset, upper=name_of(node) == "triu")


def _widths(x: Value, amounts: Sequence[Size]) -> list[tuple[Size, Size]]:
    """PyTorch lists the padding from the last axis backwards."""
    pairs = list(zip(amounts[::2], amounts[1::2], strict=True))
    return [*[(0, 0)] * (x.ndim - len(pairs)), *reversed(pairs)]


@converter(aten.constant_pad_nd)
def constant_pad(x: Value, amounts: Sequence[Size], fill: Operand) -> Value:
    return arrays.pad(x, _widths(x, amounts), typed(fill, x.dtype))


@converter(aten.reflection_pad1d, aten.reflection_pad2d, aten.reflection_pad3d)
@converter(aten.replication_pad1d, aten.replication_pad2d, aten.replication_pad3d)
def pad_from_itself(x: Value, amounts: Sequence[Size], *, node: Node) -> Value:
    mode = "reflect" if name_of(node).startswith("reflection") else "edge"
    return apply("nn.pad", x, pad_width=_widths(x, amounts), pad_mode=mode)
