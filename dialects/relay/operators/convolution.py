"""Convolutions in one to three dimensions: grouped, depthwise, dilated and transposed."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from ....runtime.errors import TenloomError
from ...symbolic import Expr
from ..attributes import DType
from ..operator import Fusion, Operator
from ..types import Shape, Tensor, as_shape
from .products import as_factor, contraction_dtype
from .windows import (
    Window,
    pad_array,
    per_axis,
    rearrange,
    relayout,
    sliding_windows,
    tap_slices,
)


class ConvolutionOp(Operator):
    """What plain and transposed convolutions share. A layout is any order of its letters."""

    fusion = Fusion.CONTRACTION
    spatial: ClassVar[str]
    """The letters of the spatial axes."""

    strides: tuple[int, ...] = (1,)
    padding: tuple[int, ...] = (0,)
    dilation: tuple[int, ...] = (1,)
    groups: int = 1
    channels: Expr | None = None
    kernel_size: tuple[int, ...] | None = None
    data_layout: str = ""
    kernel_layout: str = ""
    out_layout: str = ""
    out_dtype: DType | None = None

    @property
    def result_layout(self) -> str:
        """The layout of the result, which is that of the data unless stated."""
        return self.out_layout or self.data_layout

    def windows(self, data: Shape, weight: Shape) -> list[Window]:
        """The window on each spatial axis, for operands of these shapes."""
        sizes = rearrange(data, self.data_layout, "NC" + self.spatial)[2:]
        taps = rearrange(weight, self.kernel_layout, "OI" + self.spatial)[2:]
        return sliding_windows(sizes, taps, self.strides, self.dilation, self.padding)

    def infer(self, data: Tensor, weight: Tensor) -> Tensor:
        if self.groups < 1:
            raise TenloomError("'groups' must be positive")
        windows = self.windows(data.shape, weight.shape)
        batch, depth = rearrange(data.shape, self.data_layout, "NC" + self.spatial)[:2]
        outputs, inputs = rearrange(weight.shape, self.kernel_layout, "OI" + self.spatial)[:2]
        channels = self.result_channels(depth, outputs, inputs)
        if self.channels is not None:
            self.require(channels, "==", self.channels, "the weight does not give 'channels'")
        stated = self.kernel_size and per_axis(self.kernel_size, len(windows), "kernel_size")
        for window, taps in zip(windows, stated or (), strict=False):
            self.require(window.taps, "==", taps, "the weight does not have 'kernel_size'")
        for window in windows:
            self.require(window.taps, ">=", 1, "the kernel is empty")
        shape = (batch, channels, *self.result_sizes(windows))
        dtype = contraction_dtype(self.out_dtype, data, weight)
        return Tensor(rearrange(shape, "NC" + self.spatial, self.result_layout), dtype)

    def compute(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        windows = self.windows(as_shape(data.shape), as_shape(weight.shape))
        images = relayout(data, self.data_layout, "NC" + self.spatial)
        filters = relayout(weight, self.kernel_layout, "OI" + self.spatial)
        dtype = self.output.dtype
        result = self.convolve(as_factor(images, dtype), as_factor(filters, dtype), windows)
        return relayout(result, "NC" + self.spatial, self.result_layout)

    def result_channels(self, depth: Expr, outputs: Expr, inputs: Expr) -> Expr:
        """From the data's channels and the weight's O and I axes, the result's channels."""
        raise NotImplementedError

    def result_sizes(self, windows: list[Window]) -> list[Expr]:
        """The result's spatial sizes."""
        raise NotImplementedError

    def convolve(self, data: np.ndarray, weight: np.ndarray, windows: list[Window]) -> np.ndarray:
        """The meaning, with the channels first."""
        raise NotImplementedError


def _mix_channels(matrices: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Multiply each group of the channels of `images` by its own matrix."""
    groups, outputs, inputs = matrices.shape
    batch, _, *sizes = images.shape
    grouped = images.reshape(batch, groups, inputs, int(np.prod(sizes)))
    return (matrices @ grouped).reshape(batch, groups * outputs, *sizes)


class ConvOp(ConvolutionOp):
    """A convolution. The weight's I axis spans the channels of one group."""

    def result_channels(self, depth: Expr, outputs: Expr, inputs: Expr) -> Expr:
        self.require(depth, "==", inputs * self.groups, "the input channels differ")
        self.require(outputs % self.groups, "==", 0, "'groups' does not divide the output channels")
        return outputs

    def result_sizes(self, windows: list[Window]) -> list[Expr]:
        for window in windows:
            padded = window.before + window.size + window.after
            self.require(padded, ">=", window.reach, "the kernel is larger than the padded data")
        return [window.count for window in windows]

    def convolve(self, data: np.ndarray, weight: np.ndarray, windows: list[Window]) -> np.ndarray:
        padded = pad_array(data, windows, 0)
        grouped = weight.reshape(self.groups, len(weight) // self.groups, *weight.shape[1:])
        terms = (
            _mix_channels(grouped[..., *tap], padded[..., *visited])
            for tap, visited in tap_slices(windows)
        )
        return sum(terms, np.zeros((), data.dtype))


class ConvTransposeOp(ConvolutionOp):
    """The transpose of a convolution. The weight's O axis spans the channels of one group."""

    output_padding: tuple[int, ...] = (0,)

    def result_channels(self, depth: Expr, outputs: Expr, inputs: Expr) -> Expr:
        self.require(depth, "==", inputs, "the input channels differ")
        self.require(inputs % self.groups, "==", 0, "'groups' does not divide the input channels")
        return outputs * self.groups

    def result_sizes(self, windows: list[Window]) -> list[Expr]:
        extras = per_axis(self.output_padding, len(windows), "output_padding")
        if min(extras) < 0:
            raise TenloomError("'output_padding' must not be negative")
        return [
            (window.size - 1) * window.stride + window.reach - window.before - window.after + extra
            for window, extra in zip(windows, extras, strict=True)
        ]

    def convolve(self, data: np.ndarray, weight: np.ndarray, windows: list[Window]) -> np.ndarray:
        outputs, inputs, *taps = weight.shape
        grouped = weight.reshape(outputs, self.groups, inputs // self.groups, *taps).swapaxes(0, 1)
        pairs = list(zip(windows, map(int, self.result_sizes(windows)), strict=True))
        padded = [window.before + size + window.after for window, size in pairs]
        result = np.zeros((len(data), outputs * self.groups, *padded), data.dtype)
        for tap, visited in tap_slices(windows, data.shape[2:]):
            result[..., *visited] += _mix_channels(grouped[..., *tap], data)
        return result[..., *(slice(window.before, window.before + size) for window, size in pairs)]


class Conv1dOp(ConvOp):
    """A convolution in one dimension. It is depthwise if `groups` is the number of channels."""

    name = "relay.nn.conv1d"
    spatial, data_layout, kernel_layout = "W", "NCW", "OIW"


class Conv2dOp(ConvOp):
    """A convolution in two dimensions. It is depthwise if `groups` is the number of channels."""

    name = "relay.nn.conv2d"
    spatial, data_layout, kernel_layout = "HW", "NCHW", "OIHW"
    strides = dilation = (1, 1)
    padding = (0, 0)


class Conv3dOp(ConvOp):
    """A convolution in three dimensions. It is depthwise if `groups` is the number of channels."""

    name = "relay.nn.conv3d"
    spatial, data_layout, kernel_layout = "DHW", "NCDHW", "OIDHW"
    strides = dilation = (1, 1, 1)
    padding = (0, 0, 0)


class Conv1dTransposeOp(ConvTransposeOp):
    """A transposed convolution in one dimension. `padding` is cut from the result."""

    name = "relay.nn.conv1d_transpose"
    spatial, data_layout, kernel_layout = "W", "NCW", "IOW"


class Conv2dTransposeOp(ConvTransposeOp):
    """A transposed convolution in two dimensions. `padding` is cut from the result."""

    name = "relay.nn.conv2d_transpose"
    spatial, data_layout, kernel_layout = "HW", "NCHW", "IOHW"
    strides = dilation = (1, 1)
    padding = output_padding = (0, 0)


class Conv3dTransposeOp(ConvTransposeOp):
    """A transposed convolution in three dimensions. `padding` is cut from the result."""

    name = "relay.nn.conv3d_transpose"
    spatial, data_layout, kernel_layout = "DHW", "NCDHW", "IODHW"
    strides = dilation = (1, 1, 1)
    padding = output_padding = (0, 0, 0)
