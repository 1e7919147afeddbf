"""Operators that cut a tensor, pad it or blank a part of it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ....runtime.errors import TenloomError
from ...symbolic import ZERO, Expr, Ranges, as_expr, ceildiv, maximum, minimum
from ..operator import Fusion, Operator
from ..types import Shape, Tensor
from . import numerics
from .validation import Elements, check_rank, check_shape, replaced, resolve_axes, resolve_axis
from .windows import per_axis

_BEYOND_ANY_SIZE = 2**62
"""A bound this far out means "to the end", and must not take part in 64-bit arithmetic."""


class Run(NamedTuple):
    """`size` elements of an axis, `step` apart, from `start` on."""

    start: Expr
    size: Expr
    step: int = 1


def clamped_run(extent: Expr, begin: Expr, end: Expr, step: int) -> Run:
    """The elements of an axis that Python's `begin:end:step` takes."""
    if step == 0:
        raise TenloomError("a stride is zero")
    facts = Ranges(sizes=True)
    low, high = (ZERO, extent) if step > 0 else (ZERO - 1, extent - 1)

    def resolve(bound: Expr) -> Expr:
        if bound.constant is not None and abs(bound.constant) >= _BEYOND_ANY_SIZE:
            return high if bound.constant > 0 else low
        is_negative = facts.simplify(minimum(maximum(-bound, 0), 1))
        return facts.simplify(minimum(maximum(bound + extent * is_negative, low), high))

    start, stop = resolve(begin), resolve(end)
    span = stop - start if step > 0 else start - stop
    return Run(start, facts.simplify(maximum(ceildiv(span, abs(step)), 0)), step)


def strided_runs(
    shape: Shape,
    begin: Sequence[Expr],
    end: Sequence[Expr],
    strides: Sequence[int] | None,
    axes: Sequence[int] | None,
    slice_mode: str,
) -> dict[int, Run]:
    """The run on each axis that `strided_slice` cuts."""
    cut = _cut_axes(axes, len(shape), begin=begin, end=end)
    if slice_mode == "end":
        columns = zip(cut, begin, end, _steps(strides, len(cut)), strict=True)
        return {axis: clamped_run(shape[axis], a, b, step) for axis, a, b, step in columns}
    runs: dict[int, Run] = {}
    for axis, first, size in zip(cut, begin, end, strict=True):
        rest = clamped_run(shape[axis], first, shape[axis], 1)
        runs[axis] = rest if size == -1 else Run(rest.start, minimum(size, rest.size))
    return runs


def _steps(strides: Sequence[int] | None, count: int) -> tuple[int, ...]:
    """A stride for each of `count` axes. Those that are left out are 1."""
    given = tuple(strides or ())
    if len(given) > count:
        raise TenloomError(f"'strides' must have at most {count} entries, not {len(given)}")
    return given + (1,) * (count - len(given))


def _cut_axes(axes: Sequence[int] | None, rank: int, **bounds: Sequence[Expr]) -> tuple[int, ...]:
    """The axes that have bounds: by default, the leading ones."""
    first, second = map(len, bounds.values())
    if first != second or (axes is not None and len(axes) != first):
        names = " and ".join(map(repr, bounds))
        raise TenloomError(f"{names} must have one entry for each axis to cut")
    return resolve_axes(range(first) if axes is None else axes, rank)


class SlicingOp(Operator):
    """Takes a run of elements on some axes, and all of the others."""

    fusion = Fusion.INJECTIVE

    def runs(self, shape: Shape) -> dict[int, Run]:
        """The run on each axis that is cut, for an operand of this shape."""
        raise NotImplementedError

    def infer(self, data: Tensor) -> Tensor:
        runs = self.runs(data.shape)
        sizes = (runs[axis].size if axis in runs else n for axis, n in enumerate(data.shape))
        return Tensor(sizes, data.dtype)


class StridedSliceOp(SlicingOp):
    """Python's `begin:end:stride` on the leading axes, or on `axes`. The bounds may be symbolic.

    If `slice_mode` is "size", `end` holds the sizes, with -1 for all that is left.
    """

    name = "relay.strided_slice"
    begin: tuple[Expr, ...]
    end: tuple[Expr, ...]
    strides: tuple[int, ...] | None = None
    axes: tuple[int, ...] | None = None
    slice_mode: Literal["end", "size"] = "end"

    def runs(self, shape: Shape) -> dict[int, Run]:
        return strided_runs(shape, self.begin, self.end, self.strides, self.axes, self.slice_mode)

    def compute(self, data: np.ndarray) -> np.ndarray:
        steps = _steps(self.strides, len(self.begin))
        columns = zip(map(int, self.begin), map(int, self.end), steps, strict=True)
        for axis, (begin, end, step) in zip(self.axes or itertools.count(), columns, strict=False):
            rows = np.moveaxis(data, axis, 0)
            if self.slice_mode == "end":
                rows = rows[begin:end:step]
            else:
                rows = rows[begin:] if end == -1 else rows[begin:][:end]
            data = np.moveaxis(rows, 0, axis)
        return data


class SliceOp(SlicingOp):
    """`sizes` elements from `starts` on, on the leading axes or on `axes`.

    Unlike `strided_slice`, it clamps nothing and counts nothing from the end, so a symbolic size
    stays as it is written. A run that leaves its axis is an error.
    """

    name = "relay.slice"
    is_internal = True
    starts: tuple[Expr, ...]
    sizes: tuple[Expr, ...]
    steps: tuple[int, ...] | None = None
    axes: tuple[int, ...] | None = None

    def runs(self, shape: Shape) -> dict[int, Run]:
        cut = _cut_axes(self.axes, len(shape), starts=self.starts, sizes=self.sizes)
        steps = per_axis(self.steps or 1, len(cut), "steps")
        return dict(zip(cut, map(Run, self.starts, self.sizes, steps), strict=True))

    def infer(self, data: Tensor) -> Tensor:
        facts = Ranges(sizes=True)
        for axis, (start, size, step) in self.runs(data.shape).items():
            low, high = (start, start + (size - 1) * step)[:: 1 if step > 0 else -1]
            for room in (low, data.shape[axis] - 1 - high):
                if not facts.assuming([size - 1]).proves(room):
                    why = f"the slice leaves axis {axis}"
                    self.require(minimum(size, 1) * room, ">=", 0, why)
        return super().infer(data)

    def compute(self, data: np.ndarray) -> np.ndarray:
        for axis, (start, size, step) in self.runs(tuple(map(as_expr, data.shape))).items():
            data = data.take(int(start) + step * np.arange(int(size)), axis)
        return data


class OverwriteOp(Operator):
    """`data` with `part` in the place of its elements from `start` on, along `axis`."""

    name = "relay.overwrite"
    is_internal = True
    start: Expr
    axis: int = 0

    def infer(self, data: Tensor, part: Tensor) -> Tensor:
        Elements.ANYTHING.check(data, part)
        axis = resolve_axis(self.axis, data.ndim)
        check_rank(part, data.ndim, "part")
        check_shape(self, part.shape, replaced(data.shape, axis, part.shape[axis]), "part")
        self.require(self.start, ">=", 0, "the start is negative")
        self.require(self.start + part.shape[axis], "<=", data.shape[axis], "the part does not fit")
        return data

    def compute(self, data: np.ndarray, part: np.ndarray) -> np.ndarray:
        result, start = data.copy(), int(self.start)
        rows = np.moveaxis(part, self.axis, 0)
        np.moveaxis(result, self.axis, 0)[start : start + len(rows)] = rows
        return result


def split_points(extent: Expr, indices_or_sections: int | Sequence[Expr]) -> list[Expr]:
    """Where each part of a split starts, followed by where the last one ends."""
    if not isinstance(indices_or_sections, int):
        return [ZERO, *indices_or_sections, extent]
    if indices_or_sections < 1:
        raise TenloomError("there must be at least one section")
    return [extent // indices_or_sections * part for part in range(indices_or_sections + 1)]


class SplitOp(Operator):
    """Cuts an axis into so many equal sections, or at the given indices. Gives a tuple."""

    name = "relay.split"
    indices_or_sections: int | tuple[Expr, ...]
    axis: int = 0

    @property
    def field_count(self) -> int:
        cuts = self.indices_or_sections
        return max(cuts, 0) if isinstance(cuts, int) else len(cuts) + 1

    def infer(self, data: Tensor) -> list[Tensor]:
        axis = resolve_axis(self.axis, data.ndim)
        points = split_points(data.shape[axis], self.indices_or_sections)
        self.require(points[-1], "==", data.shape[axis], "the sections cannot be equal")
        for start, stop in itertools.pairwise(points):
            self.require(start, "<=", stop, "the indices must rise, within the axis")
        return [
            Tensor(replaced(data.shape, axis, stop - start), data.dtype)
            for start, stop in itertools.pairwise(points)
        ]

    def compute(self, data: np.ndarray) -> list[np.ndarray]:
        cuts = self.indices_or_sections
        return np.split(data, cuts if isinstance(cuts, int) else list(map(int, cuts)), self.axis)


class PadOp(Operator):
    """Adds `(before, after)` elements to each axis. A negative width removes some instead.

    They hold the scalar `pad_value`, or zero. In the other modes, they come from the data.
    """

    name = "relay.nn.pad"
    fusion = Fusion.INJECTIVE
    pad_width: tuple[tuple[Expr, Expr], ...]
    pad_mode: Literal["constant", "edge", "reflect", "wrap"] = "constant"

    def infer(self, data: Tensor, pad_value: Tensor | None = None) -> Tensor:
        if pad_value is not None:
            check_rank(pad_value, 0, "pad value")
        if len(self.pad_width) != data.ndim:
            raise TenloomError(f"'pad_width' must have a pair for each of {data.ndim} axes")
        pairs = list(zip(data.shape, self.pad_width, strict=True))
        for size, widths in pairs:
            if self.pad_mode != "constant" and widths != (0, 0):
                self.require(size, ">=", 1, "there is no element to repeat")
        return Tensor([before + size + after for size, (before, after) in pairs], data.dtype)

    def compute(self, data: np.ndarray, pad_value: np.ndarray | None = None) -> np.ndarray:
        widths = np.array([list(map(int, pair)) for pair in self.pad_width]).reshape(-1, 2)
        if not widths.any():
            return data
        added, removed = np.maximum(widths, 0), np.maximum(-widths, 0)
        if self.pad_mode == "constant":
            filler = 0 if pad_value is None else numerics.convert(pad_value, data.dtype.name)
            padded = np.pad(data, added, constant_values=filler)
        else:
            padded = np.pad(data, added, self.pad_mode)
        return padded[tuple(map(slice, removed[:, 0], padded.shape - removed[:, 1]))]


class TriluOp(Operator):
    """Zeroes what is below diagonal `k` of each matrix, or without `upper` what is above it."""

    name = "relay.trilu"
    fusion = Fusion.INJECTIVE
    k: Expr = ZERO
    upper: bool = True

    def infer(self, data: Tensor) -> Tensor:
        check_rank(data, 2, "data", or_more=True)
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        return (np.triu if self.upper else np.tril)(data, int(self.k))
