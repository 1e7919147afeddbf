"""Operators that make a tensor from a shape, from sizes or from a scalar."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from ....runtime.errors import TenloomError
from ...symbolic import ONE, Expr, Ranges, ceildiv, maximum
from ..attributes import DType
from ..operator import Fusion, Operator
from ..types import Tensor
from . import numerics
from .validation import Elements, check_rank, resolve_axis


class FullOp(Operator):
    """A tensor whose elements are all the scalar `fill_value`, cast to `dtype` if that is given."""

    name = "relay.full"
    fusion = Fusion.BROADCAST
    shape: tuple[Expr, ...] = ()
    dtype: DType | None = None

    def infer(self, fill_value: Tensor) -> Tensor:
        check_rank(fill_value, 0, "fill value")
        return Tensor(self.shape, self.dtype or fill_value.dtype)

    def compute(self, fill_value: np.ndarray) -> np.ndarray:
        shape = [int(size) for size in self.shape]
        return np.full(shape, numerics.convert(fill_value, self.output.dtype))


class FullLikeOp(Operator):
    """A tensor of the shape and dtype of `data`, whose elements are all the scalar `fill_value`."""

    name = "relay.full_like"
    fusion = Fusion.BROADCAST

    def infer(self, data: Tensor, fill_value: Tensor) -> Tensor:
        check_rank(fill_value, 0, "fill value")
        return data

    def compute(self, data: np.ndarray, fill_value: np.ndarray) -> np.ndarray:
        return np.full(data.shape, numerics.convert(fill_value, data.dtype.name))


class FilledOp(Operator):
    """A tensor of a stated type, whose elements are all `number`."""

    fusion = Fusion.BROADCAST
    number: ClassVar[int]
    shape: tuple[Expr, ...]
    dtype: DType = "float32"

    def infer(self) -> Tensor:
        return Tensor(self.shape, self.dtype)

    def compute(self) -> np.ndarray:
        return np.full([int(size) for size in self.shape], self.number, self.dtype)


class FilledLikeOp(Operator):
    """A tensor of its operand's type, whose elements are all `number`."""

    fusion = Fusion.ELEMENTWISE
    number: ClassVar[int]

    def infer(self, data: Tensor) -> Tensor:
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.full_like(data, self.number)


class ZerosOp(FilledOp):
    """A tensor of zeros."""

    name = "relay.zeros"
    number = 0


class OnesOp(FilledOp):
    """A tensor of ones."""

    name = "relay.ones"
    number = 1


class ZerosLikeOp(FilledLikeOp):
    """Zeros, in the shape and dtype of `data`."""

    name = "relay.zeros_like"
    number = 0


class OnesLikeOp(FilledLikeOp):
    """Ones, in the shape and dtype of `data`."""

    name = "relay.ones_like"
    number = 1


def range_length(start: Expr, stop: Expr, step: Expr) -> Expr:
    """The length of Python's `range(start, stop, step)`."""
    if step == 0:
        raise TenloomError("the step is zero")
    is_rising = step.constant is not None and step.constant > 0
    steps = ceildiv(stop - start, step) if is_rising else -((start - stop) // step)
    return Ranges(sizes=True).simplify(maximum(steps, 0))


class ArangeOp(Operator):
    """The integers from `start` up to `stop`, `step` apart. All three may be symbolic."""

    name = "relay.arange"
    fusion = Fusion.INJECTIVE
    start: Expr
    stop: Expr
    step: Expr = ONE
    dtype: DType = "float32"

    def infer(self) -> Tensor:
        self.require(self.step, "!=", 0, "the step is zero")
        return Tensor([range_length(self.start, self.stop, self.step)], self.dtype)

    def compute(self) -> np.ndarray:
        return np.arange(int(self.start), int(self.stop), int(self.step)).astype(self.dtype)


class SizesOp(Operator):
    """A vector that holds the values of symbolic integers."""

    name = "relay.sizes"
    is_internal = True
    fusion = Fusion.INJECTIVE
    values: tuple[Expr, ...]
    dtype: DType = "int64"

    def infer(self) -> Tensor:
        return Tensor([len(self.values)], self.dtype)

    def compute(self) -> np.ndarray:
        return np.array([int(value) for value in self.values], np.int64).astype(self.dtype)


class ShapeOfOp(Operator):
    """A vector that holds the shape of `data`."""

    name = "relay.shape_of"
    dtype: DType = "int32"

    def infer(self, data: Tensor) -> Tensor:
        return Tensor([data.ndim], self.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.array(data.shape, np.int64).astype(self.dtype)


class OneHotOp(Operator):
    """Along a new axis of size `depth`: `on_value` at each index, and `off_value` elsewhere."""

    name = "relay.one_hot"
    fusion = Fusion.INJECTIVE
    depth: Expr
    axis: int = -1
    dtype: DType | None = None

    def infer(self, indices: Tensor, on_value: Tensor, off_value: Tensor) -> Tensor:
        Elements.INTEGERS.check(indices, role="indices")
        check_rank(on_value, 0, "on value")
        check_rank(off_value, 0, "off value")
        axis = resolve_axis(self.axis, indices.ndim + 1)
        shape = [*indices.shape[:axis], self.depth, *indices.shape[axis:]]
        return Tensor(shape, self.dtype or Elements.ANYTHING.check(on_value, off_value))

    def compute(self, indices: np.ndarray, *values: np.ndarray) -> np.ndarray:
        hot = np.moveaxis(indices[..., None] == np.arange(int(self.depth)), -1, self.axis)
        on_value, off_value = (numerics.convert(value, self.output.dtype) for value in values)
        return np.where(hot, on_value, off_value)
