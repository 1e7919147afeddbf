"""Questions about Relax functions."""

from ..frontend.relax.function import get_var2val

__all__ = ["get_var2val"]
