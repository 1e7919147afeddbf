"""Relay's expressions, where TVM defines them."""

from ..frontend.absent import absent as _absent
from ..frontend.relay.expr import *  # noqa: F403
from ..frontend.relay.expr import __all__ as __all__

__getattr__ = _absent("tenloom.relay")
