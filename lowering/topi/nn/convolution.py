"""Loop forms of convolutions. One definition serves every rank, layout and number of groups."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.relay.operators.windows import (
    PerAxis,
    Window,
    rearrange,
    sliding_windows,
    spatial_letters,
)
from ....dialects.symbolic import Expr
from ....runtime.errors import TenloomError
from ... import te
from ..products import multiply_as
from ..stages import Index, narrow, reduce_over
from .padding import pad_for_windows


def conv(
    inp: te.Tensor,
    filt: te.Tensor,
    stride: PerAxis,
    padding: PerAxis | str,
    dilation: PerAxis,
    groups: int,
    data_layout: str,
    kernel_layout: str = "",
    out_dtype: str | None = None,
    out_layout: str = "",
) -> te.Tensor:
    """A convolution with one to three spatial axes. `padding` may also be "VALID" or "SAME"."""
    spatial = spatial_letters(inp.ndim - 2)
    images, filters = "NC" + spatial, "OI" + spatial
    kernel_layout = kernel_layout or (spatial + "IO" if data_layout[1:2] != "C" else filters)
    out_layout, dtype = out_layout or data_layout, out_dtype or inp.dtype
    batch, depth, *sizes = rearrange(inp.extents, data_layout, images)
    channels, inputs, *taps = rearrange(filt.extents, kernel_layout, filters)
    if (depth - inputs * groups).constant or (channels % groups).constant:
        raise TenloomError(f"{depth} channels in {groups} groups do not fit the weight {filt!r}")
    if isinstance(padding, str):
        padding = _named_padding(padding, sliding_windows(sizes, taps, stride, dilation, 0))
    windows = sliding_windows(sizes, taps, stride, dilation, padding)
    padded = pad_for_windows(inp, data_layout, images, windows)

    def term(index: Index, position: Index) -> te.PrimExpr:
        sample, channel, *place = rearrange(index, out_layout, images)
        offset, *tap = rearrange(position, summed, "C" + spatial)
        source = group_of(channel, channels, groups) * inputs + offset
        at = [x * w.stride + k * w.dilation for x, k, w in zip(place, tap, windows, strict=True)]
        pixel = padded[rearrange([sample, source, *at], images, data_layout)]
        weight = filt[rearrange([channel, offset, *tap], filters, kernel_layout)]
        return multiply_as(dtype, pixel, weight)

    summed = data_layout.replace("N", "")
    shape = rearrange([batch, channels, *(w.count for w in windows)], images, out_layout)
    extents = rearrange([inputs, *taps], "C" + spatial, summed)
    return narrow(reduce_over(shape, extents, term, f"conv{len(spatial)}d"), dtype)


def group_of(channel: Expr, channels: Expr, groups: int) -> Expr | int:
    """The group that one of `channels` belongs to."""
    return 0 if groups == 1 or channels == 0 else channel // (channels // groups)


def _named_padding(name: str, windows: Sequence[Window]) -> list[int]:
    if name not in ("VALID", "SAME"):
        raise TenloomError(f"padding is numbers, 'VALID' or 'SAME', not '{name}'")
    totals = [int(window.reach) - 1 if name == "SAME" else 0 for window in windows]
    return [(total + 1) // 2 for total in totals] + [total // 2 for total in totals]


def conv2d(
    input: te.Tensor,
    filter: te.Tensor,
    strides: PerAxis,
    padding: PerAxis | str,
    dilation: PerAxis,
    data_layout: str = "NCHW",
    kernel_layout: str = "",
    out_dtype: str | None = None,
) -> te.Tensor:
    """A convolution of images. The weight is OIHW for NCHW data, and otherwise HWIO."""
    return conv(input, filter, strides, padding, dilation, 1, data_layout, kernel_layout, out_dtype)


def conv2d_nchw(
    Input: te.Tensor,
    Filter: te.Tensor,
    stride: PerAxis,
    padding: PerAxis | str,
    dilation: PerAxis,
    out_dtype: str | None = None,
) -> te.Tensor:
    """`conv2d` of NCHW data with an OIHW weight."""
    return conv2d(Input, Filter, stride, padding, dilation, "NCHW", "OIHW", out_dtype)


def conv2d_nhwc(
    Input: te.Tensor,
    Filter: te.Tensor,
    stride: PerAxis,
    padding: PerAxis | str,
    dilation: PerAxis,
    out_dtype: str | None = None,
) -> te.Tensor:
    """`conv2d` of NHWC data with an HWIO weight."""
    return conv2d(Input, Filter, stride, padding, dilation, "NHWC", "HWIO", out_dtype)
