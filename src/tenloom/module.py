"""The older TVM's name for `tenloom.runtime.load_module`."""

from .runtime.loading import load_module as load

__all__ = ["load"]
