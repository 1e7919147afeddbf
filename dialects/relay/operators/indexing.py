"""Gathers and scatters: operators whose indices are data.

A negative index counts from the end. An index that is still out of range is an error.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from ....runtime.errors import TenloomError
from ..operator import Fusion, Operator
from ..types import Shape, Tensor
from .validation import Elements, check_rank, check_shape, replaced, resolve_axis

Update = Literal["update", "add", "mul", "min", "max"]

_UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def _checked(indices: np.ndarray, size: int) -> np.ndarray:
    stray = indices[(indices < -size) | (indices >= size)]
    if stray.size:
        raise TenloomError(f"index {stray[0]} is out of range for an axis of size {size}")
    return indices.astype(np.intp)


def _element_places(
    shape: tuple[int, ...], indices: np.ndarray, axis: int
) -> tuple[np.ndarray, ...]:
    """The NumPy index that takes `indices` along `axis`, and each one's own place elsewhere."""
    own = np.indices(indices.shape, sparse=True)
    return replaced(own, axis % len(shape), _checked(indices, shape[axis]))


def _tuple_places(shape: tuple[int, ...], indices: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(_checked(indices[axis, ...], shape[axis]) for axis in range(len(indices)))


def _check_element_indices(op: Operator, data: Tensor, indices: Tensor, axis: int) -> None:
    Elements.INTEGERS.check(indices, role="indices")
    check_rank(indices, data.ndim, "indices")
    along = resolve_axis(axis, data.ndim)
    for used, size in zip(replaced(indices.shape, along), replaced(data.shape, along), strict=True):
        op.require(used, "<=", size, "the indices are larger than the data on another axis")


def _sliced_shape(op: Operator, data: Tensor, indices: Tensor, batch_dims: int) -> Shape:
    """The shape of what the index tuples along the first axis of `indices` pick from `data`."""
    Elements.INTEGERS.check(indices, role="indices")
    check_rank(indices, 1, "indices", or_more=True)
    depth, *tuples = indices.shape
    if depth.constant is None or not 1 <= depth.constant <= data.ndim - batch_dims:
        most = data.ndim - batch_dims
        raise TenloomError(f"the first axis of the indices must have a fixed size from 1 to {most}")
    _check_batch(op, data.shape, tuple(tuples), batch_dims)
    return (*tuples, *data.shape[batch_dims + depth.constant :])


def _check_batch(op: Operator, data: Shape, indices: Shape, batch_dims: int) -> None:
    if not 0 <= batch_dims <= min(len(data), len(indices)):
        raise TenloomError(f"the operands do not have {batch_dims} batch axes")
    check_shape(op, indices[:batch_dims], data[:batch_dims], "batch axes of the indices")


def _scatter(
    data: np.ndarray, places: tuple[np.ndarray, ...], updates: np.ndarray, update: Update
) -> np.ndarray:
    result = data.copy()
    if update == "update":
        result[places] = updates
    else:
        _UFUNCS[update].at(result, places, updates)
    return result


class TakeOp(Operator):
    """The slices along `axis` at `indices`, or the elements of the flattened data if it is None.

    An index out of range is an error, unless `mode` is "clip" or "wrap". The first `batch_dims`
    axes are common to both operands.
    """

    name = "relay.take"
    fusion = Fusion.INJECTIVE
    axis: int | None = None
    batch_dims: int = 0
    mode: Literal["raise", "clip", "wrap", "fast"] = "raise"

    def infer(self, data: Tensor, indices: Tensor) -> Tensor:
        Elements.INTEGERS.check(indices, role="indices")
        shape = (data.size,) if self.axis is None else data.shape
        axis = resolve_axis(self.axis or 0, len(shape))
        _check_batch(self, shape[:axis], indices.shape, self.batch_dims)
        return Tensor(replaced(shape, axis, *indices.shape[self.batch_dims :]), data.dtype)

    def compute(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        data, axis = (data.ravel(), 0) if self.axis is None else (data, self.axis % data.ndim)
        size = data.shape[axis]
        if self.mode in ("clip", "wrap") and size:
            wide = indices.astype(f"{indices.dtype.kind}8")
            indices = np.asarray(wide % size if self.mode == "wrap" else wide.clip(0, size - 1))
        result = np.empty([int(size) for size in self.output.shape], data.dtype)
        for batch in np.ndindex(data.shape[: self.batch_dims]) if result.size else ():
            places = _checked(indices[*batch, ...], size)
            result[batch] = data[batch].take(places, axis - self.batch_dims)
        return result


class GatherOp(Operator):
    """For each index, the element that is there along `axis` and at its own place on the others."""

    name = "relay.gather"
    fusion = Fusion.INJECTIVE
    axis: int

    def infer(self, data: Tensor, indices: Tensor) -> Tensor:
        _check_element_indices(self, data, indices, self.axis)
        return Tensor(indices.shape, data.dtype)

    def compute(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return data[_element_places(data.shape, indices, self.axis)]


class GatherNdOp(Operator):
    """The slices at the index tuples that lie along the first axis of `indices`.

    The next `batch_dims` axes of the indices are also the first axes of the data.
    """

    name = "relay.gather_nd"
    fusion = Fusion.INJECTIVE
    batch_dims: int = 0

    def infer(self, data: Tensor, indices: Tensor) -> Tensor:
        return Tensor(_sliced_shape(self, data, indices, self.batch_dims), data.dtype)

    def compute(self, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
        batch = np.indices(indices.shape[1:], sparse=True)[: self.batch_dims]
        return data[*batch, *_tuple_places(data.shape[self.batch_dims :], indices)]


class ScatterElementsOp(Operator):
    """`data` with `updates` put where `gather` would read, or combined by `reduction`, in order."""

    name = "relay.scatter_elements"
    axis: int = 0
    reduction: Update = "update"

    def infer(self, data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        Elements.ANYTHING.check(data, updates)
        _check_element_indices(self, data, indices, self.axis)
        check_shape(self, updates.shape, indices.shape, "updates")
        return data

    def compute(self, data: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
        places = _element_places(data.shape, indices, self.axis)
        return _scatter(data, places, updates, self.reduction)


class ScatterNdOp(Operator):
    """`data` with `updates` put where `gather_nd` would read, or combined by `mode`, in order."""

    name = "relay.scatter_nd"
    mode: Update = "update"

    def infer(self, data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        Elements.ANYTHING.check(data, updates)
        check_shape(self, updates.shape, _sliced_shape(self, data, indices, 0), "updates")
        return data

    def compute(self, data: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
        return _scatter(data, _tuple_places(data.shape, indices), updates, self.mode)
