"""Scaled dot-product attention as PyTorch and ONNX both define it."""

from __future__ import annotations

import math

from ...dialects.relay.operators.validation import replaced
from ...dialects.symbolic import Expr
from .arrays import arange, broadcast_to, expand_dims, reduce, reshape, where
from .values import Value, apply, combine


def with_heads(x: Value, heads: Expr) -> Value:
    """Keys or values with each head repeated for its group of the query's heads."""
    axis = x.ndim - 3
    if x.shape[axis] == heads:
        return x
    groups = replaced(x.shape, axis, x.shape[axis], heads // x.shape[axis])
    return reshape(broadcast_to(expand_dims(x, axis + 1), groups), replaced(x.shape, axis, heads))


def attend(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    causal: str | None,
    scale: float | None,
) -> Value:
    """A query whose keys are all masked gives zeros. A NaN in the data stays a NaN.

    With "bottom_right" for `causal`, there must be no more queries than keys.
    """
    masks = [] if mask is None else [mask]
    result = apply("nn.attention", query, key, value, *masks, scale=scale, causal=causal)
    if mask is None:
        return result
    allowed = mask if mask.dtype == "bool" else combine("not_equal", mask, -math.inf)
    if causal is None:
        is_open = reduce("any", allowed, [-1], keepdims=True) if allowed.ndim else allowed
    else:
        queries, keys = query.shape[-2], key.shape[-2]
        last_seen = arange(queries) + (keys - queries if causal == "bottom_right" else 0)
        places = where(allowed, arange(keys), queries + keys)
        is_open = reduce("min", places, [-1], keepdims=True) <= expand_dims(last_seen, 1)
    return result if is_open.is_constant and is_open.array().all() else where(is_open, result, 0)
