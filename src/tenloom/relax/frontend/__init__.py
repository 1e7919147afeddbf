"""Importers of other frameworks' models into Relax."""

from importlib import import_module as _import_module

from ...frontend.relax.params import detach_params

__all__ = ["detach_params"]


def __getattr__(name: str) -> object:
    if name not in ("nn", "torch"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return _import_module(f".{name}", __name__)
