"""The geometry of convolutions and pools: layouts, and windows that slide along spatial axes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ....runtime.errors import TenloomError
from ...symbolic import Expr, as_expr, ceildiv, maximum, minimum

T = TypeVar("T")
PerAxis = int | Sequence[int]
"""A number for each spatial axis, or one for all."""


def spatial_letters(rank: int) -> str:
    """The letters by which a layout names `rank` spatial axes."""
    if not 1 <= rank <= 3:
        raise TenloomError(f"there must be 1, 2 or 3 spatial axes, not {rank}")
    return "DHW"[-rank:]


def rearrange(items: Sequence[T], source: str, target: str) -> tuple[T, ...]:
    """A shape or an index in the layout `source`, put in the layout `target`."""
    if sorted(source) != sorted(target) or len(set(source)) < len(source):
        raise TenloomError(f"the layouts '{source}' and '{target}' must name the same axes, once")
    if len(items) != len(source):
        raise TenloomError(f"the layout '{source}' does not describe a tensor of rank {len(items)}")
    return tuple(items[source.index(letter)] for letter in target)


def relayout(array: np.ndarray, source: str, target: str) -> np.ndarray:
    """An array in the layout `source`, seen in the layout `target`."""
    return array.transpose(rearrange(range(array.ndim), source, target))


def per_axis(values: T | Sequence[T], rank: int, name: str) -> tuple[T, ...]:
    """One value for each of `rank` axes, from that many or from one."""
    given = tuple(values) if isinstance(values, Sequence) else (values,)
    if len(given) not in (1, rank):
        raise TenloomError(f"'{name}' must have 1 or {rank} entries, not {len(given)}")
    return given if len(given) == rank else given * rank


@dataclass(frozen=True)
class Window:
    """A window of `taps` elements that slides along an axis of `size` elements."""

    size: Expr
    taps: Expr
    stride: int
    dilation: int
    before: int
    after: int
    ceil_mode: bool = False

    @property
    def reach(self) -> Expr:
        """How many elements the window spans."""
        return (self.taps - 1) * self.dilation + 1

    @property
    def count(self) -> Expr:
        """How many places it takes. With `ceil_mode` the last may hang over the padding."""
        slack = self.before + self.size + self.after - self.reach
        if not self.ceil_mode or self.stride == 1:
            return slack // self.stride + 1
        starts_inside = ceildiv(self.before + self.size, self.stride)
        return minimum(ceildiv(slack, self.stride) + 1, starts_inside)

    @property
    def overhang(self) -> Expr:
        """How far the last place reaches beyond the padding."""
        end = (self.count - 1) * self.stride + self.reach
        beyond = end - self.before - self.size - self.after
        return maximum(beyond, 0) if self.ceil_mode else as_expr(0)


def sliding_windows(
    sizes: Sequence[Expr],
    taps: Sequence[Expr | int],
    strides: PerAxis,
    dilation: PerAxis,
    padding: PerAxis,
    ceil_mode: bool = False,
) -> list[Window]:
    """The window on each spatial axis.

    `padding` has one number for all sides, one for each axis, or all befores and then all afters.
    """
    rank = len(sizes)
    pads = tuple(padding) if isinstance(padding, Sequence) else (padding,)
    if len(pads) not in (1, rank, 2 * rank):
        raise TenloomError(f"'padding' must have {rank} or {2 * rank} entries, not {len(pads)}")
    pads *= 2 * rank // len(pads)
    steps, gaps = per_axis(strides, rank, "strides"), per_axis(dilation, rank, "dilation")
    if min(steps + gaps) < 1 or min(pads) < 0:
        raise TenloomError("strides and dilations must be positive, and padding not negative")
    columns = zip(sizes, map(as_expr, taps), steps, gaps, pads[:rank], pads[rank:], strict=True)
    return [Window(*column, ceil_mode=ceil_mode) for column in columns]


def pad_array(array: np.ndarray, windows: Sequence[Window], value: np.ndarray | int) -> np.ndarray:
    """An array whose last axes are spatial, with the padding that `windows` read."""
    widths = [(window.before, window.after + int(window.overhang)) for window in windows]
    return np.pad(array, [(0, 0)] * (array.ndim - len(windows)) + widths, constant_values=value)


def tap_slices(
    windows: Sequence[Window], counts: Sequence[int] | None = None
) -> Iterator[tuple[tuple[int, ...], tuple[slice, ...]]]:
    """Each tap of the window, and the slices of a padded array that it visits."""
    counts = [int(window.count) for window in windows] if counts is None else counts
    for tap in itertools.product(*(range(int(window.taps)) for window in windows)):
        starts = [at * window.dilation for at, window in zip(tap, windows, strict=True)]
        columns = zip(starts, counts, (window.stride for window in windows), strict=True)
        yield tap, tuple(slice(start, start + n * step, step) for start, n, step in columns)
