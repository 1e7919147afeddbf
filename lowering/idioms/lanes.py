"""Vectors of any shape, held as their lanes in row-major order.

NumPy does the bookkeeping: an op's effect on an array of lane numbers is the mask of a shuffle.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import DenseArrayBase, DenseIntOrFPElementsAttr, VectorType, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from ...dialects.text import error_at
from .site import Index, Site

Shape = tuple[int, ...]


def shape_of(type_: Attribute) -> Shape:
    return type_.get_shape() if isinstance(type_, VectorType) else ()


def numbered(shape: Sequence[int], first: int = 0) -> np.ndarray:
    """The number of each lane of a vector."""
    return first + np.arange(math.prod(shape)).reshape(shape)


def arranged(lanes: np.ndarray, axes: Sequence[Hashable], wanted: Sequence[Hashable]) -> np.ndarray:
    """`lanes`, whose axes have the labels `axes`, with those of `wanted`. A new axis has size 1."""
    moved = lanes.transpose([axes.index(label) for label in wanted if label in axes])
    return np.expand_dims(moved, [at for at, label in enumerate(wanted) if label not in axes])


class VectorSite(Site):
    """The place of a vector op, and the shapes that its values had before they were made flat."""

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self.shapes = [shape_of(type_) for type_ in op.operand_types]
        self.shape = shape_of(op.result_types[0]) if op.results else ()

    def pick(self, lanes: np.ndarray, first: SSAValue, second: SSAValue | None = None) -> SSAValue:
        """Those lanes of `first` followed by `second`."""
        numbers = np.ravel(lanes).tolist()
        if numbers == list(range(*shape_of(first.type))):
            return first
        type_ = VectorType(get_element_type_or_self(first.type), [len(numbers)])
        mask = DenseArrayBase.from_list(i64, numbers)
        return self.add(vector.ShuffleOp(first, second or first, mask, result_type=type_))

    def result(self, lanes: np.ndarray, *sources: SSAValue) -> SSAValue:
        """As `pick`, for lanes that must have the shape of the op's result."""
        if lanes.shape != self.shape:
            raise error_at(self.op, f"{self.op.name} gives a vector of shape {list(lanes.shape)}")
        return self.pick(lanes, *sources)

    def joined(self, parts: Sequence[SSAValue]) -> SSAValue:
        if len(parts) == 1:
            return parts[0]
        half = len(parts) // 2
        first, second = self.joined(parts[:half]), self.joined(parts[half:])
        return self.pick(
            numbered([shape_of(first.type)[0] + shape_of(second.type)[0]]), first, second
        )

    def splat(self, scalar: SSAValue, count: int) -> SSAValue:
        return self.add(vector.BroadcastOp(scalar, VectorType(scalar.type, [count])))

    def lane(self, source: SSAValue, position: Index) -> SSAValue:
        return self.add(vector.ExtractOp(source, [position], get_element_type_or_self(source.type)))

    def with_lane(self, target: SSAValue, position: Index, scalar: SSAValue) -> SSAValue:
        return self.add(vector.InsertOp(scalar, target, [position]))

    def of_scalars(self, scalars: Sequence[SSAValue]) -> SSAValue:
        result = self.splat(scalars[0], len(scalars))
        for position, scalar in enumerate(scalars[1:], 1):
            result = self.with_lane(result, position, scalar)
        return result

    def mask(self, is_set: np.ndarray) -> SSAValue:
        type_: Any = VectorType(i1, [is_set.size])
        return self.add(
            arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(type_, [*map(int, is_set.flat)]))
        )

    def first_lanes(self, count: SSAValue, total: int) -> SSAValue:
        return self.add(vector.CreateMaskOp([count], VectorType(i1, [total])))
