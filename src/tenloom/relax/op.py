"""Relax's operators."""

from ..frontend.relax.op import *  # noqa: F403
from ..frontend.relax.op import __all__ as __all__
from ..frontend.relax.op import __getattr__ as __getattr__
