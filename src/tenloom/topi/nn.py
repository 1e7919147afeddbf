"""The loop forms of the layers of neural networks, as tensor expressions."""

from ..lowering.topi import nn as _nn
from ..lowering.topi.nn import *  # noqa: F403

__all__ = []
__all__ += _nn.__all__
