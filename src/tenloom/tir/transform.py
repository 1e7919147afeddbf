"""Writing passes on kernels."""

from ..frontend.transform.python_passes import prim_func_pass

__all__ = ["prim_func_pass"]
