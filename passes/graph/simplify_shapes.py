"""Rules that merge and drop the ops which only move elements. All of them are exact."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ...dialects.relay import tensor_of
from ...dialects.relay.operators.views import ViewOp
from ..patterns import RuleSet, captures, ops, rule
from .vocabulary import any_of, are_sized, axes_of, operator_of, permute, remade, reshape_to

x, y = captures("x y")
transpose = ops.transpose
transposed = transpose(x).named("transposed")


@rule(transpose(transposed), when=lambda root, x: are_sized(root, x))
def merge_transposes(root: SSAValue, transposed: SSAValue) -> SSAValue:
    return permute(transposed, axes_of(operator_of(root)))


@rule(transpose(x), when=lambda root, x: are_sized(root, x))
def transpose_of_unit_axes(root: SSAValue, x: SSAValue) -> SSAValue | None:
    moved = [axis for axis in axes_of(operator_of(root)) if tensor_of(x).shape[axis] != 1]
    return reshape_to(x, tensor_of(root).shape) if moved == sorted(moved) else None


@rule(any_of(ViewOp)(any_of(ViewOp)(x)), when=lambda root, x: are_sized(root, x))
def merge_views(root: SSAValue, x: SSAValue) -> SSAValue:
    return reshape_to(x, tensor_of(root).shape)


@rule(
    any_of(ViewOp)(x) | ops.broadcast_to(x) | ops.tile(x) | ops.repeat(x),
    when=lambda root, x: root.type == x.type and are_sized(x),
)
def same_shape(x: SSAValue) -> SSAValue:
    return x


@rule(ops.broadcast_to(ops.broadcast_to(x)), when=lambda root, x: are_sized(root, x))
def merge_broadcasts(root: SSAValue, x: SSAValue) -> SSAValue:
    return remade(operator_of(root), x)


@rule(ops.matmul(transposed, y), when=lambda transposed: _swaps_last_axes(transposed))
def matmul_transposes_left(root: SSAValue, x: SSAValue, y: SSAValue) -> SSAValue:
    op = operator_of(root)
    return remade(op, x, y, transpose_a=not op.transpose_a)


@rule(ops.matmul(y, transposed), when=lambda transposed: _swaps_last_axes(transposed))
def matmul_transposes_right(root: SSAValue, x: SSAValue, y: SSAValue) -> SSAValue:
    op = operator_of(root)
    return remade(op, y, x, transpose_b=not op.transpose_b)


def _swaps_last_axes(transposed: SSAValue) -> bool:
    if not are_sized(transposed):
        return False
    rank = tensor_of(transposed).ndim
    return axes_of(operator_of(transposed)) == (*range(rank - 2), rank - 1, rank - 2)


SHAPES = RuleSet(
    merge_transposes,
    transpose_of_unit_axes,
    merge_views,
    same_shape,
    merge_broadcasts,
    matmul_transposes_left,
    matmul_transposes_right,
)
