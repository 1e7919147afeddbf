"""Scaled dot-product attention."""

from __future__ import annotations

import numpy as np

from ..operator import Fusion, Operator
from ..types import Tensor
from .broadcasting import broadcast_shapes, check_broadcast
from .numerics import widen
from .validation import Elements, check_rank


class AttentionOp(Operator):
    """`softmax(query @ key.T * scale + bias) @ value`, on the last two axes: position and feature.

    The leading axes broadcast, and `bias` broadcasts to the scores. Without a `scale`, it is one
    over the square root of the number of the query's features.
    """

    name = "relay.nn.attention"
    fusion = Fusion.CONTRACTION
    scale: float | None = None

    def infer(
        self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        dtype = Elements.FLOATS.check(query, key, value, bias or query)
        for role, operand in (("query", query), ("key", key), ("value", value)):
            check_rank(operand, 2, role, or_more=True)
        self.require(query.shape[-1], "==", key.shape[-1], "queries and keys differ in length")
        self.require(key.shape[-2], "==", value.shape[-2], "keys and values differ in number")
        batch = broadcast_shapes(self, query.shape[:-2], key.shape[:-2])
        if bias is not None:
            check_broadcast(self, bias.shape, (*batch, query.shape[-2], key.shape[-2]))
        batch = broadcast_shapes(self, batch, value.shape[:-2])
        return Tensor([*batch, query.shape[-2], value.shape[-1]], dtype)

    def compute(
        self, query: np.ndarray, key: np.ndarray, value: np.ndarray, bias: np.ndarray | None = None
    ) -> np.ndarray:
        scale = float(1 / np.sqrt(query.shape[-1])) if self.scale is None else self.scale
        scores = widen(query) @ widen(key).mT * scale
        scores = scores if bias is None else scores + bias
        weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
        return weights / weights.sum(-1, keepdims=True) @ widen(value)
