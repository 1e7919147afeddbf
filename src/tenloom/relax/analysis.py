"""Questions about Relax functions."""

from ..frontend.relax.function import get_var2val, remove_all_unused
from ..frontend.transform.relax_passes import well_formed

__all__ = ["get_var2val", "remove_all_unused", "well_formed"]
