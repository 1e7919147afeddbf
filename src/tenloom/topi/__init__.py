"""The loop forms of the operators, as tensor expressions."""

from ..lowering import topi as _topi
from ..lowering.topi import *  # noqa: F403

__all__ = []
__all__ += _topi.__all__
