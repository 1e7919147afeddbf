"""Normalisations, as they are applied at inference."""

from __future__ import annotations

import math

import numpy as np

from ....runtime.errors import TenloomError
from ..operator import Fusion, Operator
from ..types import Tensor
from .activations import along
from .numerics import widen
from .validation import Elements, check_rank, check_shape, replaced, resolve_axes, resolve_axis


def _mean(data: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return data.sum(axes, keepdims=True) / math.prod(data.shape[axis] for axis in axes)


def _standardize(data: np.ndarray, axes: tuple[int, ...], epsilon: float) -> np.ndarray:
    deviations = widen(data) - _mean(widen(data), axes)
    return deviations / np.sqrt(_mean(np.square(deviations), axes) + epsilon)


def _spread(parameter: np.ndarray, axes: tuple[int, ...], rank: int) -> np.ndarray:
    return np.expand_dims(parameter, [axis for axis in range(rank) if axis not in axes])


class AffineNormOp(Operator):
    """Normalises, then multiplies by `gamma` if `scale` and adds `beta` if `center`."""

    def check(self, data: Tensor, axes: tuple[int, ...], **parameters: Tensor) -> None:
        """Require each parameter to have the dtype of `data`, and its sizes along `axes`."""
        Elements.FLOATS.check(data, *parameters.values())
        for name, parameter in parameters.items():
            check_shape(self, parameter.shape, [data.shape[axis] for axis in axes], name)

    def affine(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """The last step, with parameters that broadcast to `data`."""
        scaled = data * gamma if self.attrs["scale"] else data
        return scaled + beta if self.attrs["center"] else scaled


class BatchNormOp(AffineNormOp):
    """Normalises each channel by given statistics. Gives the result, the mean and the variance."""

    name = "relay.nn.batch_norm"
    axis: int = 1
    epsilon: float = 1e-5
    center: bool = True
    scale: bool = True

    @property
    def field_count(self) -> int:
        return 3

    def infer(
        self, data: Tensor, gamma: Tensor, beta: Tensor, moving_mean: Tensor, moving_var: Tensor
    ) -> list[Tensor]:
        axes = resolve_axes(self.axis, data.ndim)
        self.check(data, axes, gamma=gamma, beta=beta, mean=moving_mean, variance=moving_var)
        return [data, moving_mean, moving_var]

    def compute(self, data: np.ndarray, *parameters: np.ndarray) -> tuple[np.ndarray, ...]:
        gamma, beta, mean, variance = (along(widen(p), self.axis, data.ndim) for p in parameters)
        normalized = (data - mean) / np.sqrt(variance + self.epsilon)
        return self.affine(normalized, gamma, beta), *parameters[2:]


class LayerNormOp(AffineNormOp):
    """Normalises along `axis`, which may be several. `gamma` and `beta` span those axes."""

    name = "relay.nn.layer_norm"
    fusion = Fusion.REDUCTION
    axis: int | tuple[int, ...] = -1
    epsilon: float = 1e-5
    center: bool = True
    scale: bool = True

    def infer(self, data: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        self.check(data, tuple(sorted(resolve_axes(self.axis, data.ndim))), gamma=gamma, beta=beta)
        return data

    def compute(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
        axes = resolve_axes(self.axis, data.ndim)
        gamma, beta = _spread(gamma, axes, data.ndim), _spread(beta, axes, data.ndim)
        return self.affine(_standardize(data, axes, self.epsilon), gamma, beta)


class GroupNormOp(AffineNormOp):
    """Normalises each group of channels of each sample. `gamma` and `beta` span the channels."""

    name = "relay.nn.group_norm"
    fusion = Fusion.REDUCTION
    num_groups: int
    axis: int = 1
    epsilon: float = 1e-5
    center: bool = True
    scale: bool = True

    def infer(self, data: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        axis = _channel_axis(data, self.axis)
        self.check(data, (axis,), gamma=gamma, beta=beta)
        self.require(self.num_groups, ">=", 1, "there are no groups")
        rest = data.shape[axis] % self.num_groups
        self.require(rest, "==", 0, "'num_groups' does not divide the channels")
        return data

    def compute(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
        axis, groups = self.axis % data.ndim, self.num_groups
        grouped = data.reshape(replaced(data.shape, axis, groups, data.shape[axis] // groups))
        axes = tuple(each for each in range(1, grouped.ndim) if each != axis)
        normalized = _standardize(grouped, axes, self.epsilon).reshape(data.shape)
        return self.affine(normalized, along(gamma, axis, data.ndim), along(beta, axis, data.ndim))


class InstanceNormOp(AffineNormOp):
    """Normalises each channel of each sample. `gamma` and `beta` span the channels."""

    name = "relay.nn.instance_norm"
    fusion = Fusion.REDUCTION
    axis: int = 1
    epsilon: float = 1e-5
    center: bool = True
    scale: bool = True

    def infer(self, data: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        self.check(data, (_channel_axis(data, self.axis),), gamma=gamma, beta=beta)
        return data

    def compute(self, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
        axis = self.axis % data.ndim
        axes = tuple(each for each in range(1, data.ndim) if each != axis)
        normalized = _standardize(data, axes, self.epsilon)
        return self.affine(normalized, along(gamma, axis, data.ndim), along(beta, axis, data.ndim))


def _channel_axis(data: Tensor, axis: int) -> int:
    check_rank(data, 2, "data", or_more=True)
    if resolve_axis(axis, data.ndim) == 0:
        raise TenloomError("axis 0 counts the samples, so it cannot count the channels")
    return axis % data.ndim


class RmsNormOp(AffineNormOp):
    """Divides by the root mean square along `axis`, and multiplies by `weight`."""

    name = "relay.nn.rms_norm"
    fusion = Fusion.REDUCTION
    axis: int | tuple[int, ...] = -1
    epsilon: float = 1e-5

    def infer(self, data: Tensor, weight: Tensor) -> Tensor:
        self.check(data, tuple(sorted(resolve_axes(self.axis, data.ndim))), weight=weight)
        return data

    def compute(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        axes = resolve_axes(self.axis, data.ndim)
        root = np.sqrt(_mean(np.square(widen(data)), axes) + self.epsilon)
        return data / root * _spread(weight, axes, data.ndim)


class LrnOp(Operator):
    """Divides by `(bias + alpha * mean) ** beta`, the mean square of `size` nearby channels."""

    name = "relay.nn.lrn"
    size: int = 5
    axis: int = 1
    bias: float = 2.0
    alpha: float = 1e-5
    beta: float = 0.75

    def infer(self, data: Tensor) -> Tensor:
        Elements.FLOATS.check(data)
        resolve_axis(self.axis, data.ndim)
        self.require(self.size, ">=", 1, "the window is empty")
        return data

    def compute(self, data: np.ndarray) -> np.ndarray:
        squares = np.moveaxis(np.square(widen(data)), self.axis, 0)
        totals = np.empty_like(squares)
        for channel in range(len(squares)):
            first = channel - (self.size - 1) // 2
            totals[channel] = squares[max(first, 0) : first + self.size].sum(0)
        mean = np.moveaxis(totals, 0, self.axis) / self.size
        return data / (self.bias + self.alpha * mean) ** self.beta
