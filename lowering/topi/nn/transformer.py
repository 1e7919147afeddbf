"""The loop form of attention: the plain chain of its stages."""

from __future__ import annotations

from ....dialects.relay.operators.numerics import working_dtype
from ... import te
from ..broadcast import broadcast_index
from ..products import matmul
from ..stages import Index, narrow, tabulate, widen
from .activations import softmax


def attention(
    query: te.Tensor,
    key: te.Tensor,
    value: te.Tensor,
    bias: te.Tensor | None = None,
    scale: float | None = None,
) -> te.Tensor:
    """`softmax(query @ key.T * scale + bias) @ value`, on the last two axes."""
    dtype, features = working_dtype(query.dtype), query.extents[-1]
    products = matmul(query, key, transp_b=True, out_dtype=dtype, name="products")
    if scale is None and features.constant:
        scale = features.constant**-0.5
    factor = te.rsqrt(te.cast(features, dtype)) if scale is None else te.const(scale, dtype)

    def score(index: Index) -> te.PrimExpr:
        scaled = products[index] * factor
        if bias is None:
            return scaled
        return scaled + widen(bias[broadcast_index(bias.extents, index, products.extents)])

    weights = softmax(tabulate(products.extents, score, "scores"))
    return narrow(matmul(weights, value, out_dtype=dtype, name="attention"), query.dtype)
