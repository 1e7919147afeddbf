"""What code is compiled for, under TVM's names."""

from .frontend.target import Target, cuda

__all__ = ["Target", "cuda"]
