"""Rules that move a constant scale of each channel into the weight of a linear operator.

A scale after the operator commutes with its bias on the way, and biases that meet are summed. So
a batch norm, however it is spelled, leaves one scaled weight and one bias.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import relay
from ...dialects.relay import Operator, tensor_of
from ...dialects.relay.operators.convolution import ConvolutionOp, ConvOp
from ...dialects.relay.operators.products import ProductOp
from ..patterns import RuleSet, captures, is_const, ops, rule
from .fold_constant import evaluate_operator
from .queries import constant_op, weight_name
from .rule_pass import RulePass
from .vocabulary import any_of, has_wide_floats, operator_of, remade

(x,) = captures("x")
weight = is_const().has_one_user().named("weight")
bias, shift, scale = (is_const().named(name) for name in ("bias", "shift", "scale"))
linear_op = any_of(ConvolutionOp, ProductOp)
linear = linear_op(x, weight).has_one_user().named("linear")
biased = ops.add(linear, bias).has_one_user()


@dataclass(frozen=True)
class Channels:
    """An axis of an operator's data or result, counted from the end, and that of its weight."""

    axis: int
    weight_axis: int


def output_channels(op: Operator) -> Channels | None:
    """The axis of the result along which each element has a slice of the weight to itself."""
    if isinstance(op, ProductOp):
        is_matrix = tensor_of(op.operands[1]).ndim >= 2
        return Channels(-1, -2 if op.transposes[1] else -1) if is_matrix else None
    assert isinstance(op, ConvolutionOp)
    if op.groups > 1 and not isinstance(op, ConvOp):
        return None
    return Channels(_from_end(op.result_layout, "C"), _from_end(op.kernel_layout, "O"))


def input_channels(op: Operator) -> Channels | None:
    """The axis of the data along which each element meets its own slice of the weight."""
    if isinstance(op, ProductOp):
        is_plain = tensor_of(op.operands[1]).ndim >= 2 and not op.transposes[0]
        return Channels(-1, -1 if op.transposes[1] else -2) if is_plain else None
    assert isinstance(op, ConvolutionOp)
    if op.groups > 1:
        return None
    return Channels(_from_end(op.data_layout, "C"), _from_end(op.kernel_layout, "I"))


def _from_end(layout: str, letter: str) -> int:
    return layout.index(letter) - len(layout)


def _array(value: SSAValue) -> np.ndarray:
    constant = constant_op(value)
    assert constant is not None
    return constant.array


def _is_safe(root: SSAValue, *constants: SSAValue) -> bool:
    """Whether `constants` can be regrouped, and combined into one that is no larger."""
    arrays = [_array(it) for it in constants]
    stays_small = np.broadcast(*arrays).size <= max(it.size for it in arrays)
    return has_wide_floats(root) and stays_small and all(np.isfinite(it).all() for it in arrays)


def _scaled(weight: SSAValue, scale: SSAValue, channels: Channels | None) -> SSAValue | None:
    """`weight` times `scale`, if that varies along the channels only."""
    factors, array = _array(scale), _array(weight)
    if channels is None or factors.dtype != array.dtype or not has_wide_floats(weight):
        return None
    count = factors.shape[channels.axis] if factors.ndim >= -channels.axis else 1
    if count != factors.size:
        return None
    with np.errstate(all="ignore"):
        product = array * factors.reshape(-1, *[1] * (-1 - channels.weight_axis))
    if product.shape != array.shape or not np.isfinite(product).all():
        return None
    return relay.ConstantOp(product, weight_name([operator_of(weight)])).result


@rule(ops.multiply(linear, scale), when=lambda root, scale: _is_safe(root, scale))
def scale_after(
    root: SSAValue, linear: SSAValue, x: SSAValue, weight: SSAValue, scale: SSAValue
) -> SSAValue | None:
    op = operator_of(linear)
    scaled = _scaled(weight, scale, output_channels(op)) if root.type == linear.type else None
    return None if scaled is None else remade(op, x, scaled)


@rule(
    linear_op(ops.multiply(x, scale).has_one_user().named("data"), weight),
    when=lambda root, data, x, scale: data.type == x.type and _is_safe(root, scale),
)
def scale_before(root: SSAValue, x: SSAValue, weight: SSAValue, scale: SSAValue) -> SSAValue | None:
    op = operator_of(root)
    scaled = _scaled(weight, scale, input_channels(op))
    return None if scaled is None else remade(op, x, scaled)


@rule(ops.multiply(biased, scale), when=lambda root, bias, scale: _is_safe(root, bias, scale))
def scale_passes_bias(linear: SSAValue, bias: SSAValue, scale: SSAValue) -> SSAValue:
    return ops.add(ops.multiply(linear, scale), ops.multiply(bias, scale))


@rule(ops.add(biased, shift), when=lambda root, bias, shift: _is_safe(root, bias, shift))
def biases_add_up(linear: SSAValue, bias: SSAValue, shift: SSAValue) -> SSAValue:
    return ops.add(linear, ops.add(bias, shift))


@rule(ops.subtract((biased | linear).named("affine"), shift), when=has_wide_floats)
def subtraction_is_a_bias(affine: SSAValue, shift: SSAValue) -> SSAValue:
    return ops.add(affine, ops.negative(shift))


@rule(ops.divide((biased | linear).named("affine"), scale))
def division_is_a_scale(root: SSAValue, affine: SSAValue, scale: SSAValue) -> SSAValue | None:
    with np.errstate(all="ignore"):
        is_invertible = _is_safe(root, scale) and np.isfinite(1 / _array(scale)).all()
    return ops.multiply(affine, ops.divide(1.0, scale)) if is_invertible else None


class FoldScaleAxis(RulePass):
    """Fold constant scales into the weights of convolutions and matmuls."""

    name = "fold-scale-axis"
    rules = RuleSet(
        scale_after,
        scale_before,
        scale_passes_bias,
        biases_add_up,
        subtraction_is_a_bias,
        division_is_a_scale,
        evaluate_operator,
    )
