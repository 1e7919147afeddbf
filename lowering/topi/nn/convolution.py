"""Loop forms of convolutions. One definition serves every rank, layout and number of groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....dialects.relay.operators.windows import (
    PerAxis,
    Window,
    per_axis,
    rearrange,
    sliding_windows,
    spatial_letters,
)
from ....dialects.symbolic import Expr
from ....runtime.errors import TenloomError
from ... import te
from ..products import multiply_as
from ..stages import Index, narrow, reduce_over, tabulate
from .padding import dilate, pad, pad_for_windows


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
        source = _group(channel, channels, groups) * inputs + offset
        at = [x * w.stride + k * w.dilation for x, k, w in zip(place, tap, windows, strict=True)]
        pixel = padded[rearrange([sample, source, *at], images, data_layout)]
        weight = filt[rearrange([channel, offset, *tap], filters, kernel_layout)]
        return multiply_as(dtype, pixel, weight)

    summed = data_layout.replace("N", "")
    shape = rearrange([batch, channels, *(w.count for w in windows)], images, out_layout)
    extents = rearrange([inputs, *taps], "C" + spatial, summed)
    return narrow(reduce_over(shape, extents, term, f"conv{len(spatial)}d"), dtype)


def _group(channel: Expr, channels: Expr, groups: int) -> Expr | int:
    return 0 if groups == 1 or channels == 0 else channel // (channels // groups)


def _named_padding(name: str, windows: Sequence[Window]) -> list[int]:
    if name not in ("VALID", "SAME"):
        raise TenloomError(f"padding is numbers, 'VALID' or 'SAME', not '{name}'")
    totals = [int(window.reach) - 1 if name == "SAME" else 0 for window in windows]
    return [(total + 1) // 2 for total in totals] + [total // 2 for total in totals]


def conv_transpose(
    data: te.Tensor,
    kernel: te.Tensor,
    strides: PerAxis,
    padding: PerAxis,
    dilation: PerAxis,
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_dtype: str | None = None,
    out_layout: str = "",
    output_padding: PerAxis = 0,
) -> te.Tensor:
    """A transposed convolution: the flipped kernel slides over the data, spread out and padded.

    Most of those products are with the zeros between the data. Where the stride divides the taps
    they are left out: each phase of the result is then a dense convolution with taps of its own.
    """
    spatial = spatial_letters(data.ndim - 2)
    images, filters = "NC" + spatial, "OI" + spatial
    out_layout, dtype = out_layout or data_layout, out_dtype or data.dtype
    batch, depth, *sizes = rearrange(data.extents, data_layout, images)
    outputs, inputs, *taps = rearrange(kernel.extents, kernel_layout, filters)
    if (depth - inputs).constant or (inputs % groups).constant:
        raise TenloomError(f"{depth} channels in {groups} groups do not fit the weight {kernel!r}")
    windows = sliding_windows(sizes, taps, strides, dilation, padding)
    extras = per_axis(output_padding, len(windows), "output_padding")
    axes = [_Spreading.of(window, extra) for window, extra in zip(windows, extras, strict=True)]
    gaps, befores, afters, phases, steps, places, counts, starts = zip(*axes, strict=True)
    if max(gaps) > 1:
        data = dilate(data, rearrange([1, 1, *gaps], images, data_layout))
    before, after = (rearrange([0, 0, *it], images, data_layout) for it in (befores, afters))
    padded, has_phases = pad(data, before, after, name="pad"), max(phases) > 1
    # The phases lie beside the channels, so that together they are the columns of one product.
    order = "N" + spatial + spatial.lower() + "C" if has_phases else out_layout
    letters = images + spatial.lower() * has_phases

    def term(index: Index, position: Index) -> te.PrimExpr:
        sample, channel, *rest = rearrange(index, order, letters)
        place, phase = rest[: len(axes)], rest[len(axes) :] or [0] * len(axes)
        offset, *step = rearrange(position, summed, "C" + spatial)
        group = _group(channel, outputs * groups, groups)
        source, column = group * (inputs // groups) + offset, channel - group * outputs
        at = [x + k * w.dilation for x, k, w in zip(place, step, windows, strict=True)]
        flipped = [
            r + (it.steps - 1 - k) * it.phases for it, k, r in zip(axes, step, phase, strict=True)
        ]
        pixel = padded[rearrange([sample, source, *at], images, data_layout)]
        weight = kernel[rearrange([column, source, *flipped], filters, kernel_layout)]
        return multiply_as(dtype, pixel, weight)

    def interleaved(index: Index) -> te.PrimExpr:
        sample, channel, *place = rearrange(index, out_layout, images)
        pairs = [(x + start, n) for x, start, n in zip(place, starts, phases, strict=True)]
        digits = [*(x // n for x, n in pairs), *(x % n for x, n in pairs)]
        return totals[rearrange([sample, channel, *digits], letters, order)]

    summed = data_layout.replace("N", "")
    extents = rearrange([inputs // groups, *steps], "C" + spatial, summed)
    shape = rearrange([batch, outputs * groups, *places, *phases * has_phases], letters, order)
    totals = reduce_over(shape, extents, term, f"conv{len(spatial)}d_transpose")
    if has_phases:
        shape = rearrange([batch, outputs * groups, *counts], images, out_layout)
        return narrow(tabulate(shape, interleaved, "interleave"), dtype)
    return narrow(totals, dtype)


class _Spreading(NamedTuple):
    """One axis of a transposed convolution, as a dense one."""

    gap: int
    """The distance between the elements of the data."""
    before: Expr
    after: Expr
    phases: int
    steps: Expr
    """The taps of one phase."""
    places: Expr
    """The results of one phase."""
    size: Expr
    """The size of the result."""
    start: int
    """Where the result begins among the interleaved phases."""

    @staticmethod
    def of(w: Window, extra: int) -> _Spreading:
        count = (w.size - 1) * w.stride + w.reach - w.before - w.after + extra
        if w.stride == 1 or w.dilation > 1 or w.taps % w.stride != 0:
            before, after = w.reach - 1 - w.before, w.reach - 1 - w.after + extra
            return _Spreading(w.stride, before, after, 1, w.taps, count, count, 0)
        steps, (skipped, start) = w.taps // w.stride, divmod(w.before, w.stride)
        before, after = steps - 1 - skipped, steps - 1 - (w.after - extra) // w.stride
        places = before + w.size + after - steps + 1
        return _Spreading(1, before, after, w.stride, steps, places, count, start)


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
