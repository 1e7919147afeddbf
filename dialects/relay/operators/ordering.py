"""Sorting. It is stable in both directions, and NaN counts as the largest value."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ...symbolic import ONE, Expr
from ..attributes import DType
from ..operator import Operator
from ..types import Tensor
from .validation import Elements, replaced, resolve_axis


def _order(data: np.ndarray, axis: int, ascending: bool) -> np.ndarray:
    if ascending:
        return data.argsort(axis, stable=True)
    return data.shape[axis] - 1 - np.flip(np.flip(data, axis).argsort(axis, stable=True), axis)


class SortOp(Operator):
    """The elements along an axis, in order."""

    name = "relay.sort"
    axis: int = -1
    is_ascend: bool = True

    def infer(self, data: Tensor) -> Tensor:
        resolve_axis(self.axis, data.ndim)
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.take_along_axis(data, _order(data, self.axis, self.is_ascend), self.axis)


class ArgsortOp(Operator):
    """The indices that put the elements along an axis in order."""

    name = "relay.argsort"
    axis: int = -1
    is_ascend: bool = True
    dtype: DType = "int32"

    def infer(self, data: Tensor) -> Tensor:
        resolve_axis(self.axis, data.ndim)
        result = Tensor(data.shape, self.dtype)
        Elements.NUMBERS.check(result, role="result")
        return result

    def compute(self, data: np.ndarray) -> np.ndarray:
        return _order(data, self.axis, self.is_ascend)


class TopKOp(Operator):
    """The `k` largest elements along an axis, or the smallest, in order. -1 takes them all.

    It gives the "values", their "indices", or a tuple of "both".
    """

    name = "relay.topk"
    k: Expr = ONE
    axis: int = -1
    ret_type: Literal["both", "values", "indices"] = "both"
    is_ascend: bool = False
    dtype: DType = "int32"

    @property
    def field_count(self) -> int | None:
        return 2 if self.ret_type == "both" else None

    def infer(self, data: Tensor) -> Tensor | list[Tensor]:
        axis = resolve_axis(self.axis, data.ndim)
        count = data.shape[axis] if self.k == -1 else self.k
        self.require(count, "<=", data.shape[axis], "the axis has fewer than 'k' elements")
        shape = replaced(data.shape, axis, count)
        values, indices = Tensor(shape, data.dtype), Tensor(shape, self.dtype)
        Elements.NUMBERS.check(indices, role="indices")
        return {"both": [values, indices], "values": values, "indices": indices}[self.ret_type]

    def compute(self, data: np.ndarray) -> np.ndarray | list[np.ndarray]:
        indices = _order(data, self.axis, self.is_ascend)
        if self.k != -1:
            indices = indices.take(np.arange(int(self.k)), self.axis)
        values = np.take_along_axis(data, indices, self.axis)
        return {"both": [values, indices], "values": values, "indices": indices}[self.ret_type]
