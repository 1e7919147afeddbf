"""ONNX Runtime's fused norms, activations, products and convolutions.

Each is taken apart, and the graph passes fuse the parts as they would in any model.
"""

from __future__ import annotations

from collections.abc import Callable

from ....dialects.relay.operators.validation import resolve_axis
from ....runtime.errors import TenloomError
from ...importing.arrays import (
    arange,
    equal,
    full,
    matmul,
    move_axis,
    reduce,
    take,
)
from ...importing.values import Value, apply
from ..loading import dtype_name
from ..node import Node
from ..protos import pb
from .convolution import WINDOW_ATTRIBUTES, conv
from .normalization import layer_normalization, stashed
from .table import choose, runtime_converter

_FLOAT = pb.TensorProto.FLOAT


def _sum(first: Value, *others: Value | None) -> Value:
    """The sum of the terms that are given."""
    return sum((term for term in others if term is not None), first)


@runtime_converter("SimplifiedLayerNormalization")
def simplified_layer_normalization(
    x: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = _FLOAT
) -> tuple[Value, Value]:
    data, axes = stashed(x, stash_type), range(resolve_axis(axis, x.ndim), x.ndim)
    root = apply("sqrt", reduce("mean", data * data, axes, keepdims=True) + epsilon)
    result = data / root * scale.astype(data.dtype)
    return result.astype(scale.dtype), (1 / root).astype(dtype_name(stash_type))


@runtime_converter("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    x: Value,
    skip: Value,
    gamma: Value,
    beta: Value | None,
    bias: Value | None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Value, ...]:
    # The bias comes first, so that it joins the product that computes `x`.
    total = _sum(x, bias, skip)
    results = layer_normalization(total, gamma, beta, axis=-1, epsilon=epsilon, stash_type=_FLOAT)
    return *results, total


@runtime_converter("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_simplified_layer_normalization(
    x: Value, skip: Value, gamma: Value, bias: Value | None, *, epsilon: float = 1e-12
) -> tuple[Value, ...]:
    total = _sum(x, bias, skip)
    result, inverse = simplified_layer_normalization(total, gamma, epsilon=epsilon)
    return result, full(inverse.shape, 0, inverse.dtype), inverse, total


@runtime_converter("com.microsoft.EmbedLayerNormalization")
def embed_layer_normalization(
    input_ids: Value,
    segment_ids: Value | None,
    word_embedding: Value,
    position_embedding: Value,
    segment_embedding: Value | None,
    gamma: Value,
    beta: Value,
    mask: Value | None,
    position_ids: Value | None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int | None,  # It only tells shape inference whether there is a second output.
) -> tuple[Value, Value, Value]:
    batch, length = input_ids.shape
    positions = position_ids or arange(length)
    total = take(word_embedding, input_ids) + take(position_embedding, positions)
    if segment_ids and segment_embedding:
        total += take(segment_embedding, segment_ids)
    elif segment_ids or segment_embedding:
        raise TenloomError("'segment_ids' and 'segment_embedding' must be given together")
    result, *_ = layer_normalization(
        total, gamma, beta, axis=-1, epsilon=epsilon, stash_type=_FLOAT
    )
    if mask is None:
        return result, full([batch], 0, "int32"), total
    return result, reduce("sum", equal(mask, 1).astype("int32"), [1]), total


@runtime_converter("com.microsoft.Gelu")
def gelu(x: Value) -> Value:
    return apply("nn.gelu", x)


@runtime_converter("com.microsoft.BiasGelu")
def bias_gelu(x: Value, bias: Value) -> Value:
    return gelu(x + bias)


@runtime_converter("com.microsoft.FastGelu")
def fast_gelu(x: Value, bias: Value | None) -> Value:
    return apply("nn.gelu", _sum(x, bias), approximate="tanh")


@runtime_converter("com.microsoft.QuickGelu")
def quick_gelu(x: Value, *, alpha: float = 1.702) -> Value:
    return x * apply("sigmoid", x * alpha)


@runtime_converter("com.microsoft.FusedMatMul")
def fused_matmul(
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    product = matmul(_transposed(a, transA, transBatchA), _transposed(b, transB, transBatchB))
    return product if alpha == 1 else product * alpha


def _transposed(x: Value, swaps_last: int, has_rows_first: int) -> Value:
    x = move_axis(x, 0, -2) if has_rows_first else x
    return move_axis(x, -1, -2) if swaps_last and x.ndim > 1 else x


_ACTIVATIONS: dict[str, Callable[..., Value]] = {
    "": lambda x: x,
    "Relu": lambda x: apply("nn.relu", x),
    "Sigmoid": lambda x: apply("sigmoid", x),
    "Tanh": lambda x: apply("tanh", x),
    "LeakyRelu": lambda x, alpha: apply("nn.leaky_relu", x, alpha=alpha),
    "Clip": lambda x, low, high: apply("clip", x, a_min=low, a_max=high),
    "HardSigmoid": lambda x, alpha, beta: apply("clip", x * alpha + beta, a_min=0, a_max=1),
}


@runtime_converter("com.microsoft.FusedConv", extends="Conv", ignore=WINDOW_ATTRIBUTES)
def fused_conv(
    x: Value,
    w: Value,
    b: Value | None,
    z: Value | None,
    *,
    group: int = 1,
    activation: str = "",
    activation_params: list[float] | None,
    node: Node,
) -> Value:
    total = _sum(conv(x, w, b, group=group, node=node), z)
    return choose("activation", activation, _ACTIVATIONS)(total, *activation_params or ())


@runtime_converter("com.microsoft.FusedGemm")
def fused_gemm(
    a: Value,
    b: Value,
    c: Value | None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    activation: str = "",
    activation_alpha: float | None,
    activation_beta: float | None,
) -> Value:
    product = fused_matmul(a, b, alpha=alpha, transA=transA, transB=transB)
    total = product + c * beta if c and beta else product
    parameters = [it for it in (activation_alpha, activation_beta) if it is not None]
    return choose("activation", activation, _ACTIVATIONS)(total, *parameters)
