"""Resize and GridSample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from inspect import getmembers, isfunction

import numpy as np

from ....dialects.dtypes import is_float
from ....dialects.relay.operators.validation import resolve_axes
from ....dialects.symbolic import Expr, as_expr
from ...importing.arrays import (
    along,
    arange,
    clip,
    equal,
    pick,
    reshape,
    take,
    where,
    widened,
)
from ...importing.folding import larger
from ...importing.interpolation import LINEAR, SAMPLERS, blend, cubic, grid_sample
from ...importing.values import Value, apply, as_value, static
from ..node import Node
from .table import choose, converter

_real = partial(as_value, dtype="float64")


@dataclass(frozen=True)
class Resizing:
    """How one axis is resized."""

    size: Expr
    new_size: Expr
    scale: Value
    """Places are computed in its dtype, by ONNX Runtime's steps, so that they round as there."""
    region: tuple[Value, Value] | None = None

    def half_pixel(self, x: Value) -> Value:
        return self.asymmetric(x + 0.5) - 0.5

    def half_pixel_symmetric(self, x: Value) -> Value:
        offset = (1 - self.new_size / (self.scale * self.size)) * self.size / 2
        place = (x.astype("float64") + 0.5) / self.scale.astype("float64")
        return (offset.astype("float64") + place - 0.5).astype(x.dtype)

    def pytorch_half_pixel(self, x: Value) -> Value:
        return where(_real(self.new_size) > 1, self.half_pixel(x), 0)

    def tf_half_pixel_for_nn(self, x: Value) -> Value:
        return where(equal(self.scale, 1), x, self.asymmetric(x + 0.5))

    def asymmetric(self, x: Value) -> Value:
        return x / self.scale

    def align_corners(self, x: Value) -> Value:
        return x * (self.size - 1) / larger(self.new_size - 1, 1)

    def tf_crop_and_resize(self, x: Value) -> Value:
        start, end = (it.astype(x.dtype) for it in self.region or (_real(0), _real(1)))
        # The sum is of float64, as one of float32 might be fused with a product and round less.
        terms = start * (self.size - 1), self.align_corners(x * (end - start))
        place = (terms[0].astype("float64") + terms[1].astype("float64")).astype(x.dtype)
        return where(_real(self.new_size) > 1, place, (start + end) * (self.size - 1) / 2)


_COORDINATES: dict[str, Callable[[Resizing, Value], Value]] = {
    name: it for name, it in getmembers(Resizing, isfunction) if name[0] != "_"
}

_TIE = 1e-6
"""ONNX Runtime takes a place that is this near the middle between two pixels to be in it."""

_ROUNDINGS = {
    "round_prefer_floor": lambda x: apply("ceil", x.astype("float64") - (0.5 + _TIE)),
    "round_prefer_ceil": lambda x: apply("floor", x.astype("float64") + (0.5 + _TIE)),
    "floor": partial(apply, "floor"),
    "ceil": partial(apply, "ceil"),
}

_READ_FROM_NODE = (
    "antialias", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
    "extrapolation_value", "mode", "nearest_mode",
)  # fmt: skip


@converter("Resize", "Upsample", ignore=_READ_FROM_NODE)
def resize(
    x: Value,
    roi: Value | None,
    scales: Value | None,
    sizes: Value | None,
    *,
    axes: list[int] | None,
    keep_aspect_ratio_policy: str | None,
    node: Node,
) -> Value:
    if node.version < 11:
        roi, scales = None, roi
    resized = resolve_axes(axes or range(x.ndim), x.ndim)
    old_sizes = [x.shape[axis] for axis in resized]
    if sizes is None or sizes.tensor.size == 0:
        targets = _scaled(old_sizes, scales.array() if scales else ())
    else:
        targets = _fitted(old_sizes, sizes, keep_aspect_ratio_policy or "stretch")
    mode = node.attributes.get("coordinate_transformation_mode", "asymmetric")
    is_cropped, is_nearest = mode == "tf_crop_and_resize", node.attributes["mode"] == "nearest"
    result, outside = (x if is_nearest else widened(x)), []
    place_dtype = "float32" if is_nearest else "float64"
    is_copy = _keeps_shape(old_sizes, targets) if is_nearest and not is_cropped else None
    for position, (axis, (new_size, scale)) in enumerate(zip(resized, targets, strict=True)):
        region = _region(roi, position) if is_cropped and roi else None
        resizing = Resizing(x.shape[axis], new_size, scale.astype(place_dtype), region)
        if is_cropped or not (scale.is_constant and scale.item() == 1):
            transform = choose("coordinate mode", mode, _COORDINATES)
            pixels = arange(new_size, place_dtype)
            places = transform(resizing, pixels)
            places = places if is_copy is None else where(is_copy, pixels, places)
            result = (_nearest if is_nearest else _blend)(result, axis, places, resizing, node)
            is_outside = apply("logical_or", places < 0, places > resizing.size - 1)
            outside.append(along(is_outside, axis, x.ndim))
    for mask in outside if is_cropped else ():
        result = where(mask, node.attributes["extrapolation_value"], result)
    return _narrowed(result, x.dtype)


Target = tuple[Expr, Value]
"""The new size of an axis, and its scale."""


def _scaled(sizes: Sequence[Expr], scales: Sequence[float] | np.ndarray) -> list[Target]:
    return [
        (_scaled_size(size, np.float32(scale)), _real(float(scale)))
        for size, scale in zip(sizes, scales, strict=True)
    ]


def _scaled_size(size: Expr, scale: np.float32) -> Expr:
    """Runtimes round the product to float32 before they round it down, so 10 times 0.7 is 7."""
    if size.constant is not None and scale != 1:
        return as_expr(int(np.float32(size.constant) * scale))
    exact = Fraction(float(scale))
    simple = exact.limit_denominator(256)
    # If the scale falls short of the fraction by less than this, a whole product is restored.
    if np.float32(simple) == scale and exact >= simple * (1 - Fraction(1, 2**25)):
        return size * simple.numerator // simple.denominator
    (new_size,) = (as_value(size, "float32") * float(scale)).astype("int64").bound_sizes()
    return new_size


def _fitted(sizes: Sequence[Expr], limits: Value, policy: str) -> list[Target]:
    if policy == "stretch":
        pairs = zip(sizes, limits.sizes(), strict=True)
        return [(new, _real(1) if new == old else _real(new) / old) for old, new in pairs]
    extreme = choose("policy", policy, {"not_larger": min, "not_smaller": max})
    scale = extreme(limit / static(size) for limit, size in zip(limits.ints(), sizes, strict=True))
    widths = [float(np.float32(scale) * np.float32(static(size))) for size in sizes]
    return [(as_expr(int(width + 0.5)), _real(scale)) for width in widths]


def _keeps_shape(sizes: Sequence[Expr], targets: Sequence[Target]) -> Value | None:
    """ONNX Runtime copies a tensor if scales a little above 1 leave its shape. None means never."""
    if not all(scale.is_constant and 1 <= scale.item() < 2 for _, scale in targets):
        return None
    return equal(sum(new_size for new_size, _ in targets), sum(sizes))


def _region(roi: Value, position: int) -> tuple[Value, Value]:
    start, end = (pick(reshape(roi, [2, roi.tensor.size // 2]), 0, row) for row in (0, 1))
    return pick(start, 0, position).astype("float64"), pick(end, 0, position).astype("float64")


def _nearest(x: Value, axis: int, places: Value, resizing: Resizing, node: Node) -> Value:
    if node.version < 11:
        indices = where(resizing.scale < 1, apply("ceil", places), apply("floor", places))
    else:
        indices = choose("nearest mode", node.attributes["nearest_mode"], _ROUNDINGS)(places)
    return take(x, clip(indices.astype("int64"), 0, resizing.size - 1), axis)


def _blend(x: Value, axis: int, places: Value, resizing: Resizing, node: Node) -> Value:
    options = node.attributes
    kernels = {"linear": LINEAR, "cubic": cubic(options.get("cubic_coeff_a", 0))}
    stretch = max(1 / resizing.scale.item(), 1) if options.get("antialias") else 1
    indices, weights = choose("mode", options["mode"], kernels).taps(places, stretch)
    return blend(x, axis, indices, weights, bool(options.get("exclude_outside")))


def _narrowed(result: Value, dtype: str) -> Value:
    is_rounded = is_float(result.dtype) and not is_float(dtype)
    return (apply("round", result) if is_rounded else result).astype(dtype)


@converter("GridSample")
def grid_sample_(
    x: Value, grid: Value, *, align_corners: int, mode: str, padding_mode: str
) -> Value:
    sampler = choose("mode", mode.removeprefix("bi"), SAMPLERS)
    choose("padding mode", padding_mode, dict.fromkeys(["zeros", "border", "reflection"]))
    return grid_sample(x, grid, sampler, padding_mode, bool(align_corners))
