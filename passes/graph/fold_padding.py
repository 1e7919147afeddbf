"""Rules that fold a `pad` into the padding of the window operator that reads it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.relay import tensor_of
from ...dialects.relay.operators import numerics
from ...dialects.relay.operators.convolution import ConvOp
from ...dialects.relay.operators.pooling import AvgPoolOp, MaxPoolOp
from ...dialects.relay.operators.windows import Window, rearrange
from ..patterns import RuleSet, captures, is_const, ops, rule
from .rule_pass import RulePass
from .vocabulary import any_of, are_sized, number_of, operator_of, remade

x, weight = captures("x weight")
zeros_added = (ops.nn.pad(x, pad_mode="constant") | ops.nn.pad(x, 0, pad_mode="constant")).named(
    "pad"
)
any_added = ops.nn.pad(x, is_const().named("filler"), pad_mode="constant").named("pad")


def _total_padding(pad: SSAValue, layout: str, windows: Sequence[Window]) -> list[int] | None:
    """The padding of `windows` and that of `pad`, if that only adds to the spatial axes."""
    spatial = "".join(letter for letter in "DHW" if letter in layout)
    batch, channels, *pairs = rearrange(operator_of(pad).pad_width, layout, "NC" + spatial)
    widths = [pair[side].constant for side in (0, 1) for pair in pairs]
    added = [width for width in widths if width is not None and width >= 0]
    if batch != (0, 0) or channels != (0, 0) or len(added) < len(widths):
        return None
    present = [it.before for it in windows] + [it.after for it in windows]
    return [old + new for old, new in zip(present, added, strict=True)]


@rule(any_of(ConvOp)(zeros_added, weight), when=lambda pad, weight: are_sized(pad, weight))
def pad_convolution(
    root: SSAValue, pad: SSAValue, x: SSAValue, weight: SSAValue
) -> SSAValue | None:
    op = operator_of(root)
    windows = op.windows(tensor_of(pad).shape, tensor_of(weight).shape)
    padding = _total_padding(pad, op.data_layout, windows)
    return None if padding is None else remade(op, x, weight, padding=padding)


def _pool_padding(root: SSAValue, pad: SSAValue) -> list[int] | None:
    op = operator_of(root)
    if op.ceil_mode or not are_sized(pad):
        return None  # With `ceil_mode`, a window may start in the data but not in the padding.
    return _total_padding(pad, op.layout, op.windows(tensor_of(pad).shape))


@rule(any_of(AvgPoolOp)(zeros_added))
def pad_average_pool(root: SSAValue, pad: SSAValue, x: SSAValue) -> SSAValue | None:
    op, padding = operator_of(root), _pool_padding(root, pad)
    if padding is None or (any(op.padding) and not op.count_include_pad):
        return None
    return remade(op, x, padding=padding, count_include_pad=True)


@rule(any_of(MaxPoolOp)(any_added))
def pad_max_pool(root: SSAValue, pad: SSAValue, x: SSAValue, filler: SSAValue) -> SSAValue | None:
    padding = _pool_padding(root, pad)
    if padding is None or number_of(filler) != numerics.lowest(np.dtype(tensor_of(x).dtype)).item():
        return None
    return remade(operator_of(root), x, padding=padding)


class FoldExplicitPadding(RulePass):
    """Fold a pad into the padding of the convolution or pool that reads it."""

    name = "fold-explicit-padding"
    rules = RuleSet(pad_convolution, pad_average_pool, pad_max_pool)
