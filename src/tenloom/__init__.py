"""A tensor compiler in pure Python.

Every name is imported on first use, so that loading a saved model does not import the compiler.
"""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from .runtime.errors import TenloomError

__version__ = "0.1.0"

__all__ = ["TenloomError"]

_HOMES = {
    "TenloomError": ".runtime.errors",
}

if not (_Path(__file__).parent / "runtime").is_dir():
    raise ImportError(
        "tenloom is installed without its source folders. In a checkout they are symbolic links "
        "in src/tenloom/, which git writes as plain files when core.symlinks is off. Clone again "
        "with `git clone -c core.symlinks=true`, and install with pip."
    )


def __getattr__(name: str) -> object:
    if name in _HOMES:
        globals()[name] = getattr(_import_module(_HOMES[name], __name__), name)
        return globals()[name]
    if name.isidentifier() and _find_spec(f".{name}", __name__):
        return _import_module(f".{name}", __name__)
    raise AttributeError(f"module 'tenloom' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
