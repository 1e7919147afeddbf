"""Resizing of images, by the nearest pixel or by linear interpolation."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ...symbolic import Expr
from ..operator import Fusion, Operator
from ..types import Shape, Tensor
from .activations import along
from .numerics import widen
from .validation import Elements
from .windows import rearrange

Method = Literal["nearest_neighbor", "linear"]
Coordinates = Literal["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
Rounding = Literal["", "floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil"]

_ROUNDINGS = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round": lambda x: np.floor(x + 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
}


def default_rounding(coordinates: str) -> str:
    """How the nearest pixel is found when no rounding is stated."""
    return "round" if coordinates == "align_corners" else "floor"


def _source_places(old: int, new: int, coordinates: Coordinates) -> np.ndarray:
    """Where each pixel of the resized axis lies on the original one."""
    pixels = np.arange(new)
    if coordinates == "asymmetric":
        return pixels * old / new
    if coordinates == "align_corners":
        return pixels * (old - 1) / max(new - 1, 1)
    if coordinates == "pytorch_half_pixel" and new == 1:
        return np.zeros(1)
    return (pixels + 0.5) * old / new - 0.5


class ResizingOp(Operator):
    """Resamples the H and W axes. Beyond the edge, the last pixel repeats."""

    fusion = Fusion.INJECTIVE

    def new_sizes(self, height: Expr, width: Expr) -> Shape:
        """The height and width of the result."""
        raise NotImplementedError

    @property
    def sampling(self) -> tuple[Method, Coordinates, Rounding]:
        """How pixels are found and combined."""
        raise NotImplementedError

    def infer(self, data: Tensor) -> Tensor:
        layout, interpolates = self.attrs["layout"], self.sampling[0] == "linear"
        batch, channels, height, width = rearrange(data.shape, layout, "NCHW")
        for size in (height, width):
            self.require(size, ">=", 1, "the image is empty")
        shape = rearrange([batch, channels, *self.new_sizes(height, width)], "NCHW", layout)
        return Tensor(shape, (Elements.FLOATS if interpolates else Elements.ANYTHING).check(data))

    def compute(self, data: np.ndarray) -> np.ndarray:
        method, coordinates, rounding = self.sampling
        for axis in map(self.attrs["layout"].index, "HW"):
            old, new = data.shape[axis], int(self.output.shape[axis])
            places = _source_places(old, new, coordinates).clip(0, old - 1)
            if method == "nearest_neighbor":
                nearest = _ROUNDINGS[rounding or default_rounding(coordinates)](places)
                data = data.take(nearest.astype(np.intp), axis)
                continue
            low = places.astype(np.intp)
            first, second = (widen(data).take(low + k, axis, mode="clip") for k in (0, 1))
            share = along(places - low, axis, data.ndim)
            data = first * (1 - share) + second * share
        return data


class Resize2dOp(ResizingOp):
    """Images resized to `size`, with ONNX's ways to map coordinates and to round them."""

    name = "relay.image.resize2d"
    size: tuple[Expr, Expr]
    layout: str = "NCHW"
    method: Method = "linear"
    coordinate_transformation_mode: Coordinates = "half_pixel"
    rounding_method: Rounding = ""

    def new_sizes(self, height: Expr, width: Expr) -> Shape:
        return self.size

    @property
    def sampling(self) -> tuple[Method, Coordinates, Rounding]:
        return self.method, self.coordinate_transformation_mode, self.rounding_method


class UpsamplingOp(ResizingOp):
    """Images enlarged by whole factors."""

    name = "relay.nn.upsampling"
    scale_h: int = 1
    scale_w: int = 1
    layout: str = "NCHW"
    method: Literal["nearest_neighbor", "bilinear"] = "nearest_neighbor"
    align_corners: bool = False

    def new_sizes(self, height: Expr, width: Expr) -> Shape:
        return height * self.scale_h, width * self.scale_w

    @property
    def sampling(self) -> tuple[Method, Coordinates, Rounding]:
        method = "linear" if self.method == "bilinear" else self.method
        return method, "align_corners" if self.align_corners else "asymmetric", ""
