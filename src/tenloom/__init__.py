"""A tensor compiler in pure Python.

Every name is imported on first use, so that loading a saved model does not import the compiler.
"""

from importlib import import_module as _import_module
from importlib.machinery import PathFinder as _PathFinder
from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from .driver.build import build as build
    from .driver.build import lower as lower
    from .driver.cache import get_cache_dir as get_cache_dir
    from .driver.cache import set_cache_dir as set_cache_dir
    from .driver.compile import compile as compile
    from .driver.compile import parse as parse
    from .error import TVMError as TVMError
    from .frontend.ir.module import IRModule as IRModule
    from .runtime.cuda.arrays import cuda as cuda
    from .runtime.cuda.simulated import simulate_cuda as simulate_cuda
    from .runtime.devices import context as context
    from .runtime.devices import device as device
    from .runtime.errors import TenloomError as TenloomError
    from .runtime.loader import load_library as load_library
    from .runtime.loading import load as load
    from .runtime.model import Model as Model
    from .runtime.ndarray import cpu as cpu
    from .runtime.packed import get_global_func as get_global_func
    from .runtime.packed import register_func as register_func
    from .runtime.threads import get_num_threads as get_num_threads
    from .runtime.threads import set_num_threads as set_num_threads
    from .runtime.version import __version__ as __version__
    from .tools.tuner import tune as tune

_HOMES = {
    "build": ".driver.build",
    "lower": ".driver.build",
    "get_cache_dir": ".driver.cache",
    "set_cache_dir": ".driver.cache",
    "compile": ".driver.compile",
    "parse": ".driver.compile",
    "IRModule": ".frontend.ir.module",
    "cuda": ".runtime.cuda.arrays",
    "simulate_cuda": ".runtime.cuda.simulated",
    "context": ".runtime.devices",
    "device": ".runtime.devices",
    "TenloomError": ".runtime.errors",
    "TVMError": ".error",
    "load": ".runtime.loading",
    "load_library": ".runtime.loader",
    "Model": ".runtime.model",
    "cpu": ".runtime.ndarray",
    "get_global_func": ".runtime.packed",
    "register_func": ".runtime.packed",
    "get_num_threads": ".runtime.threads",
    "set_num_threads": ".runtime.threads",
    "__version__": ".runtime.version",
    "tune": ".tools.tuner",
}

__all__ = sorted(_HOMES.keys() - {"__version__"})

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
    is_public = name.isidentifier() and not name.startswith("_")
    if is_public and _PathFinder.find_spec(f"{__name__}.{name}", __path__):
        return _import_module(f".{name}", __name__)
    return _import_module(".frontend.absent", __name__).absent(__name__)(name)


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})
