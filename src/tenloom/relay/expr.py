"""Relay's expressions, where TVM defines them."""

from ..frontend.relay.expr import *  # noqa: F403
from ..frontend.relay.expr import __all__ as __all__
