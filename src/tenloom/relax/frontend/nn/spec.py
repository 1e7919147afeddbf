"""The types of a model's inputs."""

from ....frontend.nn.module import TensorSpec as Tensor

__all__ = ["Tensor"]
