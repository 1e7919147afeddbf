"""Operators that move, join and repeat elements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from ....runtime.errors import TenloomError
from ...symbolic import ONE, ZERO, Expr
from ..operator import Fusion, Operator
from ..types import Tensor, are_sized
from .broadcasting import check_broadcast
from .validation import Elements, check_shape, replaced, resolve_axes, resolve_axis
from .windows import rearrange, relayout


def permutation(axes: Sequence[int] | None, rank: int) -> tuple[int, ...]:
    """The operand's axis for each axis of a transpose's result. None reverses them."""
    if axes is None:
        return tuple(reversed(range(rank)))
    if len(axes) != rank:
        raise TenloomError(f"the axes {list(axes)} are not a permutation of {rank} axes")
    return resolve_axes(axes, rank)


class TransposeOp(Operator):
    """Permutes the axes: axis `i` of the result is `axes[i]`. None reverses them."""

    name = "relay.transpose"
    fusion = Fusion.INJECTIVE
    axes: tuple[int, ...] | None = None

    def infer(self, data: Tensor) -> Tensor:
        return Tensor([data.shape[axis] for axis in permutation(self.axes, data.ndim)], data.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return data.transpose(self.axes)

    def merged(self, producer: Operator) -> SSAValue | None:
        source = producer.operands[0] if isinstance(producer, TransposeOp) else None
        if source is None or not are_sized(self.result, source):
            return None
        inner, outer = (permutation(op.attrs["axes"], self.output.ndim) for op in (producer, self))
        axes = [inner[axis] for axis in outer]
        return source if axes == sorted(axes) else TransposeOp(source, axes=axes).result


class LayoutTransformOp(Operator):
    """A transpose that is stated by two layouts, such as NCHW and NHWC."""

    name = "relay.layout_transform"
    fusion = Fusion.INJECTIVE
    src_layout: str
    dst_layout: str

    def infer(self, data: Tensor) -> Tensor:
        return Tensor(rearrange(data.shape, self.src_layout, self.dst_layout), data.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return relayout(data, self.src_layout, self.dst_layout)


class ReverseOp(Operator):
    """Reverses the order of the elements along an axis."""

    name = "relay.reverse"
    fusion = Fusion.INJECTIVE
    axis: int

    def infer(self, data: Tensor) -> Tensor:
        resolve_axis(self.axis, data.ndim)
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.flip(data, self.axis)


class ConcatenateOp(Operator):
    """Joins tensors along an axis that they have."""

    name = "relay.concatenate"
    fusion = Fusion.INJECTIVE
    axis: int = 0

    def infer(self, *data: Tensor) -> Tensor:
        dtype = Elements.ANYTHING.check(*data)
        shape, axis = data[0].shape, resolve_axis(self.axis, data[0].ndim)
        for part in data[1:]:
            if part.ndim != len(shape):
                raise TenloomError("the ranks differ")
            check_shape(self, part.shape, replaced(shape, axis, part.shape[axis]), "operand")
        return Tensor(replaced(shape, axis, sum((part.shape[axis] for part in data), ZERO)), dtype)

    def compute(self, *data: np.ndarray) -> np.ndarray:
        return np.concatenate(data, self.axis)


class StackOp(Operator):
    """Joins tensors of one shape along a new axis."""

    name = "relay.stack"
    fusion = Fusion.INJECTIVE
    axis: int = 0

    def infer(self, *data: Tensor) -> Tensor:
        dtype = Elements.ANYTHING.check(*data)
        shape, axis = data[0].shape, resolve_axis(self.axis, data[0].ndim + 1)
        for part in data[1:]:
            check_shape(self, part.shape, shape, "operand")
        return Tensor([*shape[:axis], len(data), *shape[axis:]], dtype)

    def compute(self, *data: np.ndarray) -> np.ndarray:
        return np.stack(data, self.axis)


class TileOp(Operator):
    """Repeats the whole tensor `reps` times along each axis, as NumPy's `tile` does."""

    name = "relay.tile"
    fusion = Fusion.INJECTIVE
    only_retypes = True
    reps: tuple[Expr, ...]

    def infer(self, data: Tensor) -> Tensor:
        for count in self.reps:
            self.require(count, ">=", 0, "a number of repeats is negative")
        missing = data.ndim - len(self.reps)
        pairs = zip((ONE,) * -missing + data.shape, (ONE,) * missing + self.reps, strict=True)
        return Tensor([size * count for size, count in pairs], data.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.tile(data, [int(count) for count in self.reps])


class RepeatOp(Operator):
    """Repeats each element `repeats` times along an axis."""

    name = "relay.repeat"
    fusion = Fusion.INJECTIVE
    only_retypes = True
    repeats: Expr
    axis: int

    def infer(self, data: Tensor) -> Tensor:
        axis = resolve_axis(self.axis, data.ndim)
        self.require(self.repeats, ">=", 0, "the number of repeats is negative")
        return Tensor(replaced(data.shape, axis, data.shape[axis] * self.repeats), data.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.repeat(data, int(self.repeats), self.axis)


class BroadcastToOp(Operator):
    """Stretches a tensor to `shape`, by the rules of broadcasting."""

    name = "relay.broadcast_to"
    fusion = Fusion.BROADCAST
    only_retypes = True
    shape: tuple[Expr, ...]

    def infer(self, data: Tensor) -> Tensor:
        check_broadcast(self, data.shape, self.shape)
        return Tensor(self.shape, data.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return np.broadcast_to(data, [int(size) for size in self.shape])

    def merged(self, producer: Operator) -> SSAValue | None:
        if isinstance(producer, BroadcastToOp) and are_sized(self.result, producer.operands[0]):
            return BroadcastToOp(producer.operands[0], shape=self.shape).result
        return None


class BroadcastToLikeOp(Operator):
    """Stretches a tensor to the shape of another."""

    name = "relay.broadcast_to_like"
    fusion = Fusion.BROADCAST

    def infer(self, data: Tensor, broadcast_type: Tensor) -> Tensor:
        check_broadcast(self, data.shape, broadcast_type.shape)
        return Tensor(broadcast_type.shape, data.dtype)

    def compute(self, data: np.ndarray, broadcast_type: np.ndarray) -> np.ndarray:
        return np.broadcast_to(data, broadcast_type.shape)
