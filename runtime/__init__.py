"""Loading and calling compiled code. Nothing here imports xDSL or the compiler.

The names below are imported on first use, since every other layer imports this package.
"""

import sys as _sys
from importlib import import_module as _import_module
from time import time_ns as _time_ns
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from .loading import load_module
    from .model import Model
    from .model import Model as Module
    from .ndarray import Device, NDArray
    from .parameters import load_param_dict, save_param_dict

__all__ = [
    "Device",
    "Model",
    "Module",
    "NDArray",
    "load_module",
    "load_param_dict",
    "save_param_dict",
]

if _sys.platform == "win32":
    raise ImportError("tenloom runs on Linux and macOS. On Windows, install it under WSL.")

IMPORTED_AT = _time_ns()
"""A file of the package that is newer than this may differ from the code that is running."""

_HOMES = {
    "Device": ".ndarray",
    "Model": ".model",
    "NDArray": ".ndarray",
    "load_module": ".loading",
    "load_param_dict": ".parameters",
    "save_param_dict": ".parameters",
}


def __getattr__(name: str) -> object:
    name = "Model" if name == "Module" else name  # As TVM calls it.
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(_import_module(_HOMES[name], __name__), name)
