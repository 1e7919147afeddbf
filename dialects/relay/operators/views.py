"""Operators that change the shape and leave the elements in their order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ....runtime.errors import TenloomError
from ...symbolic import ONE, Expr, as_expr, product
from ..operator import Fusion, Operator
from ..types import ANY, Shape, Tensor, are_sized, known_tensor, tensor_of
from .validation import check_rank, resolve_axes, resolve_axis


class ViewOp(Operator):
    """Gives its first operand another shape. No element moves, so no kernel is needed."""

    fusion = Fusion.INJECTIVE
    is_view = True
    only_retypes = True

    def merged(self, producer: Operator) -> SSAValue | None:
        if not isinstance(producer, ViewOp) or len(self.operands) + len(producer.operands) > 2:
            return None
        source = producer.operands[0]
        return reshape_to(source, self.output.shape) if are_sized(self.result, source) else None

    def compute(self, data: np.ndarray, *_: np.ndarray) -> np.ndarray:
        return data.reshape([int(size) for size in self.output.shape])


class ReshapeOp(ViewOp):
    """The same elements in the shape `newshape`, in which some numbers are special.

    0 keeps the operand's size, unless `allowzero`; -1 is whatever is left; -2 keeps all remaining
    sizes; -3 merges the next two; and -4 splits the next into the two sizes that follow.
    """

    name = "relay.reshape"
    newshape: tuple[Expr, ...]
    allowzero: bool = False

    def infer(self, data: Tensor) -> Tensor:
        try:
            sizes = self._expand(data.shape)
        except IndexError:
            raise TenloomError(f"{list(self.newshape)} asks for axes that are not there") from None
        return Tensor(self._complete(sizes, data.size), data.dtype)

    def evaluate(self, arrays: Sequence[np.ndarray], sizes: Mapping[str, int] | None = None) -> Any:
        # A symbol that turns out to be 0 is a size, and must not be taken for the special number.
        known = known_tensor(self.result)
        if known is not None and sizes and ANY not in known.shape:
            shape = [size.substitute(sizes).constant for size in known.shape]
            if 0 in shape and arrays[0].size == 0:
                return arrays[0].reshape([size or 0 for size in shape])
        return super().evaluate(arrays, sizes)

    def _expand(self, shape: Shape) -> list[Expr]:
        """`newshape` without its special numbers, other than -1."""
        sizes: list[Expr] = []
        pending, axis = list(self.newshape), 0
        while pending:
            entry, consumed = pending.pop(0), 1
            match entry.constant:
                case 0 if not self.allowzero:
                    sizes.append(shape[axis])
                case -2:
                    sizes += shape[axis:]
                    consumed = len(shape[axis:])
                case -3:
                    sizes.append(shape[axis] * shape[axis + 1])
                    consumed = 2
                case -4:
                    sizes += self._complete([pending.pop(0), pending.pop(0)], shape[axis])
                case _:
                    sizes.append(entry)
            axis += consumed
        return sizes

    def _complete(self, sizes: list[Expr], count: Expr) -> list[Expr]:
        """`sizes` with its -1 worked out, so that they hold `count` elements."""
        known = product(size for size in sizes if size != -1)
        if sizes.count(-ONE) > 1 or (-ONE in sizes and known == 0):
            raise TenloomError(f"the -1 in {list(self.newshape)} is ambiguous")
        sizes = [count // known if size == -1 else size for size in sizes]
        self.require(product(sizes), "==", count, "the numbers of elements differ")
        return sizes


class ReshapeLikeOp(ViewOp):
    """The elements of `data` in the shape of another tensor."""

    name = "relay.reshape_like"

    def infer(self, data: Tensor, shape_like: Tensor) -> Tensor:
        self.require(data.size, "==", shape_like.size, "the numbers of elements differ")
        return Tensor(shape_like.shape, data.dtype)


class BatchFlattenOp(ViewOp):
    """Merges every axis but the first."""

    name = "relay.nn.batch_flatten"

    def infer(self, data: Tensor) -> Tensor:
        check_rank(data, 1, "data", or_more=True)
        return Tensor([data.shape[0], product(data.shape[1:])], data.dtype)


class SqueezeOp(ViewOp):
    """Removes the axes `axis`, which must have size 1. None stands for all that have."""

    name = "relay.squeeze"
    axis: tuple[int, ...] | None = None

    def infer(self, data: Tensor) -> Tensor:
        if self.axis is None:
            if data.static_shape is None:
                note = "name the axes to remove"
                raise TenloomError("the rank would depend on a symbolic size", notes=[note])
            return Tensor([size for size in data.shape if size != 1], data.dtype)
        axes = resolve_axes(self.axis, data.ndim)
        for axis in axes:
            self.require(data.shape[axis], "==", 1, f"axis {axis} cannot be removed")
        kept = (size for axis, size in enumerate(data.shape) if axis not in axes)
        return Tensor(kept, data.dtype)


class ExpandDimsOp(ViewOp):
    """Inserts `num_newaxis` axes of size 1 at `axis`. -1 puts them last."""

    name = "relay.expand_dims"
    axis: int
    num_newaxis: int = 1

    def infer(self, data: Tensor) -> Tensor:
        axis = resolve_axis(self.axis, data.ndim + 1)
        if not 0 <= self.num_newaxis <= 64:
            raise TenloomError("'num_newaxis' must be between 0 and 64")
        return Tensor([*data.shape[:axis], *[1] * self.num_newaxis, *data.shape[axis:]], data.dtype)


class CopyOp(ViewOp):
    """The operand itself. Tensors never change, so nothing is copied."""

    name = "relay.copy"
    fusion = Fusion.ELEMENTWISE

    def infer(self, data: Tensor) -> Tensor:
        return data


def reshape_to(value: SSAValue, shape: Sequence[Expr | int]) -> SSAValue:
    """`value` in exactly this shape, in which no number is special."""
    if tensor_of(value).shape == tuple(shape):
        return value
    may_be_empty = not all(as_expr(size).constant for size in shape)
    return ReshapeOp(value, newshape=tuple(shape), allowzero=may_be_empty).result
