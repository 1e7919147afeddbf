"""Replacing 3x3 convolutions by Winograd's form where that is faster."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ...dialects.relay import tensor_of
from ...dialects.relay.operators.convolution import Conv2dOp
from ...dialects.relay.operators.windows import relayout
from ...dialects.relay.operators.winograd import TAPS, exact_division, transform_filters
from ...passes.patterns import RuleSet, array_of, captures, constant, is_const, ops, rule
from ...passes.target import Target
from ...passes.target.attribute import TargetPass

_TRANSFORM_COST = 25
"""Time to transform one element of a tile and pass it through memory, in multiply-adds."""
_BYTES_PER_CYCLE = 6
"""How fast weights arrive from main memory. Transformed filters are up to four times larger."""
_NEAR = 4
"""Tiles that fill the second-level cache more times than this cost twice as much to move."""
_TRANSFORMED_BYTES = 4
"""For a transformed weight. One of int16 is charged as much, to keep a quantised model small."""


class _Costs(NamedTuple):
    weight: int
    """Bytes in a plain weight."""
    input: int
    """Bytes in a transformed input."""
    rate: float
    """Products in the time of one of float32."""
    worthwhile: float
    """The share of the direct sum's time to beat. A result that is not exact must gain more."""


_FLOATS = _Costs(weight=4, input=4, rate=1, worthwhile=0.8)
_BYTES = _Costs(weight=1, input=2, rate=1.5, worthwhile=0.9)


class UseWinograd(TargetPass):
    """Run channels-last 3x3 convolutions with constant filters by Winograd's algorithm, if faster.

    Results differ from the direct sum's by about 1e-6 of the largest one. Those of bytes are exact.
    """

    name = "use-winograd"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = self.target_for(op)
        (x,) = captures("x")

        @rule(ops.nn.conv2d(x, is_const().named("weight")))
        def use_winograd(root: SSAValue, x: SSAValue, weight: SSAValue) -> SSAValue | None:
            conv, filters = root.owner, array_of(weight)
            if not isinstance(conv, Conv2dOp) or filters is None or not _applies(conv, target):
                return None
            filters = relayout(filters, conv.kernel_layout, "HWOI")
            if (tile := _best_tile(conv, _exact_tiles(filters), target)) is None:
                return None
            rows, columns = conv.windows(tensor_of(x).shape, tensor_of(weight).shape)
            transformed = transform_filters(filters, tile)
            padding = (rows.before, columns.before, rows.after, columns.after)
            return ops.nn.conv2d_winograd(
                x, constant(transformed), padding=tuple(map(int, padding))
            )

        RuleSet(use_winograd).apply(op)


def _applies(conv: Conv2dOp, target: Target) -> bool:
    data, weight = map(tensor_of, conv.operands)
    plain = all(
        (w.taps, w.stride, w.reach) == (TAPS, 1, TAPS)
        for w in conv.windows(data.shape, weight.shape)
    )
    channels_last = conv.data_layout == conv.result_layout == "NHWC"
    dtypes = data.dtype, weight.dtype, conv.output.dtype
    # Pairs of int16 are half as fast as an instruction for bytes, which leaves too little to gain.
    has_pairs = "avx2" in target.features and not target.features & {"avxvnni", "avx512vnni"}
    is_bytes = has_pairs and dtypes in (("uint8", "int8", "int32"), ("int8", "int8", "int32"))
    is_fixed = not any(extent.symbols for extent in data.shape[1:])
    is_supported = is_bytes or set(dtypes) == {"float32"}
    return plain and channels_last and is_supported and is_fixed and conv.groups == 1


def _exact_tiles(filters: np.ndarray) -> list[int]:
    """The sizes of tile at which no image can make a sum of bytes too large for its bits."""
    if filters.dtype != np.int8:
        return [2, 4]
    largest = 255 * int(np.abs(filters, dtype=np.int16).sum((0, 1, 3)).max(initial=0))
    return [tile for tile in (2, 4) if largest < 2 ** (31 - exact_division(tile)[1])]


def _best_tile(conv: Conv2dOp, tiles: Sequence[int], target: Target) -> int | None:
    """The size of tile that takes the fewest cycles, or None if the direct sum is about as fast."""
    costs = _BYTES if conv.output.dtype == "int32" else _FLOATS
    batch, height, width, outputs = (extent.constant or 1 for extent in conv.output.shape)
    inputs, lanes = int(tensor_of(conv.operands[0]).shape[3]), target.vector_bits // 32

    def cycles(products: int, points: int, transformed: int, weight_bytes: int) -> float:
        per_point = inputs * outputs / costs.rate + transformed * _TRANSFORM_COST
        arithmetic = points * per_point / lanes
        return products * (arithmetic + inputs * outputs * weight_bytes / _BYTES_PER_CYCLE)

    def moved(channels: int) -> int:
        """Channels that fill no whole vectors are moved with masks, and straddle cache lines."""
        return channels if channels % lanes == 0 else 2 * max(channels, lanes)

    def with_tile(tile: int) -> float:
        count = batch * math.ceil(height / tile) * math.ceil(width / tile)
        products = (tile + TAPS - 1) ** 2
        is_far = products * count * (inputs * costs.input + outputs * 4) > _NEAR * target.l2_bytes
        transformed = moved(inputs) * costs.input // 4 + moved(outputs)
        return cycles(products, count, transformed * (2 if is_far else 1), _TRANSFORMED_BYTES)

    best = min(tiles, key=with_tile, default=None)
    direct = cycles(TAPS * TAPS, batch * height * width, 0, costs.weight)
    return best if best and with_tile(best) < costs.worthwhile * direct else None
