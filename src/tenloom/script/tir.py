"""`T`: the names that a TensorIR script uses."""

from ..frontend.script.tir import namespace as _namespace
from ..frontend.script.tir.namespace import *  # noqa: F403

__all__ = []
__all__ += _namespace.__all__
