"""Matrix products and attention."""

from __future__ import annotations

import math

from torch.fx import Node

from ...importing.arrays import (
    arange,
    equal,
    expand_dims,
    matmul,
    reduce,
    where,
    widened,
)
from ...importing.attention import attend, with_heads
from ...importing.values import Operand, Value, apply
from .activations import check_no_dropout
from .shapes import swap_axes
from .table import aten, converter, name_of, typed


@converter(aten.mm.default, aten.bmm.default, aten.matmul, aten.mv, aten.dot)
def product(a: Value, b: Value) -> Value:
    return matmul(a, b)


@converter(aten.linear)
def linear(x: Value, weight: Value, bias: Value | None) -> Value:
    result = apply("matmul", x, weight, transpose_b=True)
    return result if bias is None else result + bias


@converter(aten.addmm.default, aten.baddbmm.default, aten.addmv, aten.addbmm)
def added_product(
    bias: Value, a: Value, b: Value, *, beta: Operand, alpha: Operand, node: Node
) -> Value:
    """With a `beta` of zero, a NaN in the bias does not reach the result."""
    result = matmul(a, b)
    if name_of(node) == "addbmm":
        result = reduce("sum", result, [0])
    if alpha != 1:
        result *= typed(alpha, result.dtype)
    if beta == 0:
        return result
    return result + (bias if beta == 1 else bias * typed(beta, bias.dtype))


@converter(aten.scaled_dot_product_attention)
def attention(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    dropout: float,
    is_causal: bool,
    *,
    scale: float | None,
    enable_gqa: bool,
) -> Value:
    check_no_dropout(dropout)
    if enable_gqa:
        key, value = (with_heads(it, query.shape[-3]) for it in (key, value))
    if mask is not None and mask.dtype != "bool":
        mask = mask.astype(query.dtype)
    return attend(query, key, value, mask, "top_left" if is_causal else None, scale)


@converter(aten._scaled_dot_product_flash_attention_for_cpu)
def flash_attention(
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    is_causal: bool,
    *,
    attn_mask: Value | None,
    scale: float | None,
) -> list[Value]:
    """The second result, which only the gradient reads, is each row's `logsumexp`."""
    result = attention(
        query, key, value, attn_mask, dropout, is_causal, scale=scale, enable_gqa=True
    )
    totals = reduce("logsumexp", attention_scores(query, key, attn_mask, is_causal, scale), [-1])
    return [result, where(equal(totals, -math.inf), 0, totals)]


def attention_scores(
    query: Value, key: Value, mask: Value | None, is_causal: bool, scale: float | None
) -> Value:
    """What attention takes the softmax of."""
    scores = matmul(widened(query), swap_axes(widened(with_heads(key, query.shape[-3])), -2, -1))
    scores *= attention_scale(query, scale)
    if mask is not None and mask.dtype == "bool":
        scores = where(mask, scores, -math.inf)
    elif mask is not None:
        scores += widened(mask.astype(query.dtype))
    if is_causal:
        is_earlier = arange(key.shape[-2]) <= expand_dims(arange(query.shape[-2]), 1)
        scores = where(is_earlier, scores, -math.inf)
    return scores


def attention_scale(query: Value, scale: float | None) -> Operand:
    dtype = "float64" if query.dtype == "float64" else "float32"
    return apply("rsqrt", typed(query.shape[-1], dtype)) if scale is None else scale


@converter(aten.bilinear)
def bilinear(a: Value, b: Value, weight: Value, bias: Value | None) -> Value:
    rows = reduce("sum", expand_dims(a, -1, -3) * weight, [-2])
    result = reduce("sum", rows * expand_dims(b, -2), [-1])
    return result if bias is None else result + bias
