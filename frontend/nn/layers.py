"""The standard layers. Their parameters have PyTorch's names and layouts."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import DTypeLike

from .module import Module
from .tensor import Parameter, Tensor, operator


class ReLU(Module):
    def forward(self, x: Tensor) -> Tensor:
        return operator("relu")(x)


class GELU(Module):
    def forward(self, x: Tensor) -> Tensor:
        return operator("gelu")(x)


class SiLU(Module):
    def forward(self, x: Tensor) -> Tensor:
        return operator("silu")(x)


class Linear(Module):
    def __init__(
        self,
        in_features: int | str,
        out_features: int | str,
        bias: bool = True,
        dtype: DTypeLike | None = None,
        out_dtype: DTypeLike | None = None,
    ) -> None:
        self.out_dtype = out_dtype
        self.weight = Parameter((out_features, in_features), dtype)
        self.bias = Parameter((out_features,), out_dtype or dtype) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return operator("linear")(x, self.weight, self.bias, self.out_dtype)

    def to(self, dtype: DTypeLike | None = None) -> None:
        self.weight.to(dtype)
        if self.bias is not None:
            self.bias.to(self.out_dtype or dtype)


class Conv2D(Module):
    """A convolution of images whose channels come first."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        bias: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        window = [kernel_size] * 2 if isinstance(kernel_size, int) else kernel_size
        self.options = stride, padding, dilation, groups
        self.weight = Parameter((out_channels, in_channels // groups, *window), dtype)
        self.bias = Parameter((out_channels,), dtype) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return conv2d(x, self.weight, self.bias, *self.options)


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor:
    """A convolution and its bias."""
    result = operator("conv2d")(x, weight, stride, padding, dilation, groups)
    return result if bias is None else operator("bias_add")(result, bias)


class LayerNorm(Module):
    def __init__(
        self, normalized_shape: int, eps: float = 1e-5, *, dtype: DTypeLike | None = None
    ) -> None:
        self.eps = eps
        self.weight = Parameter((normalized_shape,), dtype)
        self.bias = Parameter((normalized_shape,), dtype)

    def forward(self, x: Tensor) -> Tensor:
        return operator("layer_norm")(x, self.weight, self.bias, -1, self.eps)


class RMSNorm(Module):
    def __init__(
        self,
        hidden_size: int,
        axes: int | Sequence[int],
        epsilon: float = 1e-5,
        bias: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.axes, self.epsilon = axes, epsilon
        self.weight = Parameter((hidden_size,), dtype)
        self.bias = Parameter((hidden_size,), dtype) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        result = operator("rms_norm")(x, self.weight, self.axes, self.epsilon)
        return result if self.bias is None else result + self.bias


class Embedding(Module):
    def __init__(self, num: int | str, dim: int | str, dtype: DTypeLike | None = None) -> None:
        self.weight = Parameter((num, dim), dtype)

    def forward(self, x: Tensor) -> Tensor:
        return operator("take")(self.weight, x, axis=0)
