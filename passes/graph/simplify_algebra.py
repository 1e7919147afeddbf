"""Algebraic identities. Each holds bit for bit, for NaN, infinities and signed zeros too."""

from __future__ import annotations

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.dtypes import is_float, is_integer
from ...dialects.relay import tensor_of, tensor_parts
from ...dialects.relay.operators.products import ProductOp
from ..patterns import RuleSet, array_of, captures, constant, is_const, ops, rule
from .vocabulary import any_of, are_sized, operator_of, remade

x, y, condition = captures("x y condition")
number = is_const().named("number")
add, subtract, multiply, divide = ops.add, ops.subtract, ops.multiply, ops.divide
negative, where, relu = ops.negative, ops.where, ops.nn.relu


def _keeps_type(root: SSAValue, x: SSAValue) -> bool:
    """Whether `x` is neither broadcast nor converted."""
    return root.type == x.type and are_sized(x)


def _is_integer(x: SSAValue) -> bool:
    return is_integer(tensor_parts(x.type)[1] or "")


@rule(
    ops.maximum(x, x)
    | ops.minimum(x, x)
    | ops.logical_and(x, x)
    | ops.logical_or(x, x)
    | where(condition, x, x),
    when=_keeps_type,
)
def same_operands(x: SSAValue) -> SSAValue:
    return x


@rule(multiply(x, 0) | subtract(x, x), when=lambda root: _is_integer(root) and are_sized(root))
def integer_zero(root: SSAValue) -> SSAValue:
    tensor = tensor_of(root)
    zero = constant(0, tensor.dtype)
    return ops.broadcast_to(zero, shape=tensor.shape) if tensor.ndim else zero


@rule(add(x, negative(y)))
def add_negative(x: SSAValue, y: SSAValue) -> SSAValue:
    return subtract(x, y)


@rule(subtract(x, negative(y)))
def subtract_negative(x: SSAValue, y: SSAValue) -> SSAValue:
    return add(x, y)


@rule(ops.power(x, 2), when=_keeps_type)
def square(x: SSAValue) -> SSAValue:
    return multiply(x, x)


@rule(divide(x, number))
def divide_by_power_of_two(x: SSAValue, number: SSAValue) -> SSAValue | None:
    divisor = array_of(number)
    if divisor is None or divisor.size != 1 or not is_float(divisor.dtype.name):
        return None
    with np.errstate(all="ignore"):
        factor = np.reciprocal(divisor)
    is_exact = abs(np.frexp(divisor)[0]) == 0.5 and np.isfinite(factor)
    return multiply(x, np.asarray(factor)) if is_exact else None


widened = ops.cast(is_const().named("weight")).named("wide")


@rule(any_of(ProductOp)(x, widened) | any_of(ProductOp)(widened, x))
def product_widens(root: SSAValue, weight: SSAValue, wide: SSAValue) -> SSAValue | None:
    op = operator_of(root)
    if not operator_of(wide).widens_matrix or not are_sized(root):
        return None
    operands = (weight if operator_of(it) is operator_of(wide) else it for it in op.operands)
    return remade(op, *operands, out_dtype=op.output.dtype)


@rule(ops.take(widened, x), when=lambda wide: operator_of(wide).widens_matrix)
def widen_after_take(root: SSAValue, weight: SSAValue, x: SSAValue) -> SSAValue:
    return ops.cast(remade(operator_of(root), weight, x), dtype="float32")


@rule(where(ops.logical_not(condition), x, y))
def where_not(condition: SSAValue, x: SSAValue, y: SSAValue) -> SSAValue:
    return where(condition, y, x)


@rule(where(is_const(1), x, y) | where(is_const(0), y, x), when=_keeps_type)
def where_decided(x: SSAValue) -> SSAValue:
    return x


@rule(ops.maximum(x, 0), when=lambda root, x: _keeps_type(root, x) and tensor_of(x).dtype != "bool")
def maximum_is_relu(x: SSAValue) -> SSAValue:
    return relu(x)


ALGEBRA = RuleSet(
    same_operands,
    integer_zero,
    add_negative,
    subtract_negative,
    square,
    divide_by_power_of_two,
    product_widens,
    widen_after_take,
    where_not,
    where_decided,
    maximum_is_relu,
)
