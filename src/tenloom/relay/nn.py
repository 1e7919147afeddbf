"""The operators of neural networks."""

from ..frontend.relay.nn import *  # noqa: F403
from ..frontend.relay.nn import __all__ as __all__
from ..frontend.relay.nn import __getattr__ as __getattr__
