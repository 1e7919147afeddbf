"""Shape arithmetic: tensors of sizes are worked out as symbolic integers, and need no kernel."""

from __future__ import annotations

import operator

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import dataflow
from ...dialects.relay import ANY, Operator, tensor_of
from ...dialects.relay.operators.creation import SizesOp
from ...dialects.relay.relations import dims_of, is_complete
from ...dialects.symbolic import Ranges, as_expr, soon_overflows
from ..patterns import RuleSet, captures, is_const, is_op, ops, rule
from .queries import constant_op
from .vocabulary import are_sized, operator_of, reshape_to, sized

_MAX_SIZES = 32
_MAX_CHARACTERS = 64
_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}

x, y = captures("x y")


def _known_sizes(value: SSAValue) -> np.ndarray | None:
    """The symbolic integers that a small int64 scalar or vector holds, if they are known."""
    tensor = sized(value)
    if tensor is None or tensor.dtype != "int64" or tensor.ndim > 1:
        return None
    shape, op = tensor.static_shape, operator_of(value)
    if shape is None or sum(shape) > _MAX_SIZES:
        return None
    if isinstance(op, Operator) and op.is_view:
        op = operator_of(op.operands[0])
    if isinstance(op, SizesOp):
        sizes = op.values
    elif (constant := constant_op(value)) is not None:
        sizes = [as_expr(size) for size in constant.array.ravel().tolist()]
    else:
        return None
    return np.fromiter(sizes, object, len(sizes)).reshape(shape)


def _known_operands(root: SSAValue) -> list[np.ndarray]:
    """The sizes in every operand, or nothing unless all are known and some are symbolic."""
    operands = operator_of(root).operands
    known = [it for it in map(_known_sizes, operands) if it is not None]
    return known if len(known) == len(operands) and not all(map(constant_op, operands)) else []


def _holding(root: SSAValue, sizes: object) -> SSAValue | None:
    """A tensor of these sizes in the place of `root`, unless they have grown too large."""
    values = np.ravel(np.asarray(sizes, object)).tolist()
    if any(len(str(size)) > _MAX_CHARACTERS or soon_overflows(size, 64) for size in values):
        return None
    return reshape_to(ops.sizes(values=values), tensor_of(root).shape)


@rule(ops.shape_of(x), when=lambda x: are_sized(x))
def sizes_from_type(root: SSAValue, x: SSAValue) -> SSAValue:
    return ops.sizes(values=tensor_of(x).shape, dtype=tensor_of(root).dtype)


@rule(is_op("dataflow.shape_of")(x), when=lambda x: are_sized(x))
def shape_from_type(x: SSAValue) -> SSAValue:
    return dataflow.ShapeOp(tensor_of(x).shape).result


sizes = is_op("sizes")() | ops.reshape(is_op("sizes")())


@rule(ops.add(sizes, y) | ops.multiply(sizes, y) | ops.subtract(sizes, y) | ops.subtract(y, sizes))
def size_arithmetic(root: SSAValue) -> SSAValue | None:
    known = _known_operands(root)
    return _holding(root, _ARITHMETIC[operator_of(root).short_name](*known)) if known else None


@rule(is_op("concatenate")(None))
def join_sizes(root: SSAValue) -> SSAValue | None:
    known = _known_operands(root)
    return _holding(root, np.concatenate(known)) if known else None


@rule(ops.take(sizes.named("x"), is_const().named("y"), batch_dims=0))
def take_sizes(root: SSAValue, x: SSAValue, y: SSAValue) -> SSAValue | None:
    known, indices = _known_sizes(x), operator_of(y).array
    if known is None or not ((indices >= 0) & (indices < known.size)).all():
        return None
    return _holding(root, known.take(indices))


@rule(ops.slice(sizes.named("x")))
def slice_sizes(root: SSAValue, x: SSAValue) -> SSAValue | None:
    known, op = _known_sizes(x), operator_of(root)
    if known is None or any(it.constant is None for it in (*op.starts, *op.sizes)):
        return None
    return _holding(root, op.compute(known))


@rule(is_op("dataflow.to_shape")(x))
def shape_of_sizes(x: SSAValue) -> SSAValue | None:
    known = _known_sizes(x)
    if known is None or not all(map(Ranges(sizes=True).proves, known.flat)):
        return None
    return dataflow.ShapeOp(list(known.flat)).result


@rule(is_op("dataflow.match_cast")(x))
def needless_match_cast(root: SSAValue, x: SSAValue) -> SSAValue | None:
    return x if root.type == x.type and is_complete(x.type) and ANY not in dims_of(x.type) else None


SIZES = RuleSet(
    sizes_from_type,
    shape_from_type,
    size_arithmetic,
    join_sizes,
    take_sizes,
    slice_sizes,
    shape_of_sizes,
    needless_match_cast,
)
