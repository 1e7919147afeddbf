"""The reference interpreter: what a kernel means, one element at a time and with no lowering."""

from .statements import run_kernel

__all__ = ["run_kernel"]
