"""The rule that recognises scaled dot-product attention.

It covers a scale on the query, the key or the scores; masks that select and masks that are added;
and PyTorch's guard, which zeroes the weights of a row that is masked out altogether.
"""

from __future__ import annotations

import math

from xdsl.ir import SSAValue

from ...dialects.relay import tensor_of
from ..patterns import DFPattern, captures, is_const, ops, rule
from .vocabulary import are_sized, has_wide_floats, number_of, operator_of, swap_last_axes

query, key, value, keep, drop, bias, second_bias = captures(
    "query key value keep drop bias second_bias"
)
fill = is_const().named("fill")


def _number(name: str) -> DFPattern:
    return (is_const().has_shape(()) | is_const().has_shape((1,))).named(name)


def _perhaps_scaled(pattern: DFPattern, name: str) -> DFPattern:
    factor, divisor = _number(f"{name}_factor"), _number(f"{name}_divisor")
    return pattern.optional(lambda it: ops.multiply(it, factor) | ops.divide(it, divisor))


product = ops.matmul(
    _perhaps_scaled(query, "query"), _perhaps_scaled(key, "key"), transpose_a=False, out_dtype=None
)
scores = _perhaps_scaled(product.has_one_user().named("product"), "scores")
masked = (
    scores.optional(lambda it: ops.where(keep, it, fill) | ops.where(drop, fill, it))
    .optional(lambda it: ops.add(it, bias))
    .optional(lambda it: ops.add(it, second_bias))
)
softmax = ops.nn.softmax(masked.has_one_user()).named("softmax")
guarded = ops.where(ops.isnan(softmax), 0.0, softmax).named("guarded")
weights = (guarded | softmax).has_one_user()


@rule(
    ops.matmul(weights, value, transpose_a=False, out_dtype=None),
    when=lambda root, query, key, value, softmax: (
        has_wide_floats(root) and are_sized(query, key, value, softmax)
    ),
)
def attention(root: SSAValue, **found: SSAValue) -> SSAValue | None:
    query, key, value, softmax = (found[it] for it in ("query", "key", "value", "softmax"))
    rank, scale = tensor_of(softmax).ndim, _scale(found)
    is_along_rows = operator_of(softmax).axis % rank == rank - 1
    are_matrices = all(tensor_of(it).ndim >= 2 for it in (query, key, value))
    if not (is_along_rows and are_matrices and 0 < abs(scale) < math.inf):
        return None
    if softmax.type != found["product"].type:
        return None  # A mask has more rows or columns than the scores.

    filler = number_of(found["fill"]) if found["fill"] else -math.inf
    if filler is None:
        return None
    selector = ops.logical_not(_as_bools(found["drop"])) if found["drop"] else found["keep"]
    masks = [_as_bools(selector)] if selector else []
    masks += filter(None, (found["bias"], found["second_bias"]))
    return ops.nn.attention(
        query,
        key if operator_of(found["product"]).transpose_b else swap_last_axes(key),
        swap_last_axes(value) if operator_of(root).transpose_b else value,
        *masks,
        scale=scale,
        fill=filler,
        zero_nan_weights=found["guarded"] is not None,
    )


def _scale(found: dict[str, SSAValue]) -> float:
    """The product of every scale on the way to the scores."""
    scale = 1.0
    for name in ("query", "key", "scores"):
        if factor := found[f"{name}_factor"]:
            scale *= number_of(factor) or 0.0
        if divisor := found[f"{name}_divisor"]:
            scale /= number_of(divisor) or math.nan
    return scale


def _as_bools(mask: SSAValue) -> SSAValue:
    return mask if tensor_of(mask).dtype == "bool" else ops.cast(mask, dtype="bool")
