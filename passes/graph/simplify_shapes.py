"""Rules that merge and drop the ops which only move elements. All of them are exact."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ...dialects.relay import Operator, tensor_of
from ...dialects.relay.operators.arithmetic import BinaryOp
from ...dialects.relay.operators.views import ViewOp
from ..patterns import (
    DFPattern,
    RuleSet,
    array_of,
    captures,
    is_op,
    is_tuple,
    is_tuple_get_item,
    ops,
    rule,
    wildcard,
)
from .vocabulary import (
    any_of,
    are_sized,
    axes_of,
    operator_of,
    remade,
    reshape_to,
    swap_last_axes,
)

x, y, bias = captures("x y bias")
transpose = ops.transpose
transposed = transpose(x).named("transposed")


def view(operand: DFPattern) -> DFPattern:
    return any_of(ViewOp)(operand)


@rule(is_tuple_get_item(is_tuple(None).named("fields")))
def item_of_tuple(root: SSAValue, fields: SSAValue) -> SSAValue:
    return operator_of(fields).operands[operator_of(root).index]


@rule(transpose(x), when=lambda root, x: are_sized(root, x))
def transpose_of_unit_axes(root: SSAValue, x: SSAValue) -> SSAValue | None:
    moved = [axis for axis in axes_of(operator_of(root)) if tensor_of(x).shape[axis] != 1]
    return reshape_to(x, tensor_of(root).shape) if moved == sorted(moved) else None


@rule(wildcard()(None))
def own_identity(root: SSAValue) -> SSAValue | None:
    """What the operator's class states, which xDSL's `canonicalize` applies too."""
    op = operator_of(root)
    if not isinstance(op, Operator) or not op.operands:
        return None
    if (same := op.same_value(array_of)) is not None:
        return same
    producer = operator_of(op.operands[0])
    return op.merged(producer) if isinstance(producer, Operator) else None


stretched = ops.broadcast_to(x).named("stretched")


@rule(any_of(BinaryOp)(stretched, y) | any_of(BinaryOp)(y, stretched))
def broadcast_implicitly(
    root: SSAValue, stretched: SSAValue, x: SSAValue, y: SSAValue
) -> SSAValue | None:
    if y is stretched or not are_sized(root, x, y) or tensor_of(y).shape != tensor_of(root).shape:
        return None
    op = operator_of(root)
    is_left = operator_of(op.operands[0]) is operator_of(stretched)
    return remade(op, x, y) if is_left else remade(op, y, x)


@rule(ops.slice(x), when=lambda root, x: root.type == x.type and are_sized(x))
def whole_slice(root: SSAValue, x: SSAValue) -> SSAValue | None:
    runs = operator_of(root).runs(tensor_of(x).shape).values()
    return x if all(run.step == 1 for run in runs) else None


@rule(is_op("nn.pad")(x, varg_default_wildcard=True))
def empty_pad(root: SSAValue, x: SSAValue) -> SSAValue | None:
    return x if all(pair == (0, 0) for pair in operator_of(root).pad_width) else None


@rule(is_op("concatenate")(None))
def lone_concatenate(root: SSAValue) -> SSAValue | None:
    first, *others = operator_of(root).operands
    return None if others else first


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


# Exporters flatten the batch axes around a product or a transpose that could have kept them.


@rule(
    view(transpose(view(x).named("flat")).named("transposed")),
    when=lambda root, x, transposed: are_sized(root, x) and _swaps_last_axes(transposed),
)
def unflatten_transpose(root: SSAValue, x: SSAValue, flat: SSAValue) -> SSAValue | None:
    shape = tensor_of(x).shape
    if shape[-2:] != tensor_of(flat).shape[-2:]:
        return None
    return reshape_to(swap_last_axes(x), tensor_of(root).shape)


product = ops.matmul(x, y, transpose_a=False).has_one_user().named("product")


@rule(
    view(product.optional(lambda it: ops.add(it, bias).has_one_user())),
    when=lambda root, x, y: are_sized(root, x, y) and tensor_of(y).ndim == 2,
)
def unflatten_linear(
    root: SSAValue, x: SSAValue, y: SSAValue, product: SSAValue, bias: SSAValue | None
) -> SSAValue | None:
    shape, flat = tensor_of(root).shape, tensor_of(product)
    if shape[-1:] != flat.shape[-1:] or tensor_of(root).size != flat.size or flat.size == 0:
        return None
    if bias is not None and not (are_sized(bias) and tensor_of(bias).ndim <= 1):
        return None
    rows = reshape_to(x, [*shape[:-1], tensor_of(x).shape[-1]])
    result = remade(operator_of(product), rows, y)
    return result if bias is None else ops.add(result, bias)


@rule(
    view(ops.matmul(view(x), view(y)).has_one_user().named("product")),
    when=lambda root, x, y, product: are_sized(root, x, y, *operator_of(product).operands),
)
def unflatten_batch_matmul(
    root: SSAValue, x: SSAValue, y: SSAValue, product: SSAValue
) -> SSAValue | None:
    op, batch = operator_of(product), tensor_of(root).shape[:-2]
    flat_batch = op.output.shape[:-2]
    for whole, flat in zip((x, y, root), (*op.operands, product), strict=True):
        shape = tensor_of(whole).shape
        if (
            len(shape) < 2
            or shape[:-2] != batch
            or tensor_of(flat).shape != flat_batch + shape[-2:]
        ):
            return None
    return remade(op, x, y)


SHAPES = RuleSet(
    item_of_tuple,
    broadcast_implicitly,
    whole_slice,
    empty_pad,
    lone_concatenate,
    unflatten_transpose,
    unflatten_linear,
    unflatten_batch_matmul,
    own_identity,
    transpose_of_unit_axes,
    matmul_transposes_left,
    matmul_transposes_right,
)
