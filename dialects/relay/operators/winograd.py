"""A 3x3 convolution by Winograd's minimal filtering, which trades multiplications for additions."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from ....runtime.errors import TenloomError
from ..operator import Fusion, Operator
from ..types import Tensor

TAPS = 3
_POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}
"""Where the polynomials are evaluated, for each size of tile. The last point is infinity.

Opposite pairs keep the matrices sparse, and sizes near one keep the rounding error small.
"""


class Transforms(NamedTuple):
    """In one dimension, `result @ ((filter @ taps) * (data @ window))` is a tile of results."""

    data: np.ndarray
    filter: np.ndarray
    result: np.ndarray


@cache
def transforms(tile: int) -> Transforms:
    """The Cook-Toom matrices for `tile` results at a time."""
    if tile not in _POINTS:
        raise TenloomError(f"a Winograd tile has 2 or 4 results on a side, not {tile}")
    points = np.array(_POINTS[tile], float)
    others = [np.delete(points, position) for position in range(len(points))]
    data = [
        *(np.append(polynomial.polyfromroots(each), 0) for each in others),
        polynomial.polyfromroots(points),
    ]
    scales = [*(np.prod(point - each) for point, each in zip(points, others, strict=True)), 1]

    def powers(count: int) -> np.ndarray:
        return np.vstack([polynomial.polyvander(points, count - 1), np.eye(count)[-1]])

    return Transforms(np.array(data), powers(TAPS) / np.array(scales)[:, None], powers(tile).T)


def transform_filters(filters: np.ndarray, tile: int) -> np.ndarray:
    """HWOI filters, in the form that `nn.conv2d_winograd` takes."""
    matrix = transforms(tile).filter
    both = np.kron(matrix, matrix).astype(filters.dtype)
    flat = both @ filters.reshape(TAPS * TAPS, -1)
    return flat.reshape(len(matrix), len(matrix), *filters.shape[2:])


class Conv2dWinogradOp(Operator):
    """A 3x3 convolution of NHWC data at stride 1, with filters that are already transformed.

    The weight is `[tile + 2, tile + 2, outputs, inputs]`. An infinity or a NaN in the data makes
    NaN of every tile that sees it, where `nn.conv2d` would confine it to nine results.
    """

    name = "relay.nn.conv2d_winograd"
    is_internal = True
    fusion = Fusion.CONTRACTION

    padding: tuple[int, int, int, int] = (0, 0, 0, 0)

    def infer(self, data: Tensor, weight: Tensor) -> Tensor:
        if data.ndim != 4 or weight.ndim != 4 or min(self.padding) < 0:
            raise TenloomError(
                "the operands must have rank 4, and the padding must not be negative"
            )
        if data.dtype != weight.dtype or data.dtype not in ("float32", "float64"):
            raise TenloomError("the operands must both be float32 or both float64")
        transforms(int(weight.shape[0]) - TAPS + 1)
        self.require(weight.shape[0], "==", weight.shape[1], "the tile is not square")
        self.require(data.shape[3], "==", weight.shape[3], "the input channels differ")
        batch, height, width, _ = data.shape
        top, left, bottom, right = self.padding
        sizes = height + top + bottom - TAPS + 1, width + left + right - TAPS + 1
        for size in sizes:
            self.require(size, ">=", 1, "the kernel is larger than the padded data")
        return Tensor((batch, *sizes, weight.shape[2]), data.dtype)

    def compute(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        span = len(weight)
        tile = span - TAPS + 1
        matrices = transforms(tile)
        top, left, bottom, right = self.padding
        height, width = (
            data.shape[1] + top + bottom - TAPS + 1,
            data.shape[2] + left + right - TAPS + 1,
        )
        edges = [(0, 0), (top, bottom + -height % tile), (left, right + -width % tile), (0, 0)]
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(data, edges), (span, span), (1, 2)
        )
        spread = matrices.data @ windows[:, ::tile, ::tile] @ matrices.data.T
        mixed = np.einsum("npqcab,aboc->npqoab", spread, weight, optimize=True)
        tiles = (matrices.result @ mixed @ matrices.result.T).transpose(0, 1, 4, 2, 5, 3)
        batch, rows, _, columns, _, outputs = tiles.shape
        return tiles.reshape(batch, rows * tile, columns * tile, outputs)[:, :height, :width]
