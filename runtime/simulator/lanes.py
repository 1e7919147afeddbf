"""Arrays that hold a value for every thread.

Such an array has the shape (blocks, threads of a block). An axis along which the value does not
vary may have length one, so a loop counter is one number, and an address in shared memory is
usually worked out and checked once for all blocks.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

Array = np.ndarray
Function = Callable[..., Array]

WARP = 32


def uniform(value: float, dtype: DTypeLike) -> Array:
    return np.full((1, 1), value, dtype)


def smallest(array: Array) -> Array:
    """The same values, without the axes along which they do not vary."""
    if array.shape[0] > 1 and (array == array[:1]).all():
        array = array[:1]
    if array.shape[1] > 1 and (array == array[:, :1]).all():
        array = array[:, :1]
    return array


def pieces(array: Array, dtype: DTypeLike) -> Array:
    """Each value cut into narrower ones along a new last axis, the lowest bits first."""
    return array[..., None].view(dtype)


def joined(array: Array, dtype: DTypeLike) -> Array:
    """The inverse of `pieces`."""
    return np.ascontiguousarray(array).view(dtype)[..., 0]


def stacked(arrays: list[Array]) -> Array:
    """Arrays side by side, along a new last axis."""
    return np.stack(np.broadcast_arrays(*arrays), axis=-1)


def selected(mask: Array, *arrays: Array) -> list[Array]:
    """The values of the threads in `mask`, as flat arrays of one length."""
    chosen, *spread = np.broadcast_arrays(mask, *arrays)
    if mask.size == 1 and mask[0, 0]:
        return [array.ravel() for array in spread]
    return [array[chosen] for array in spread]
