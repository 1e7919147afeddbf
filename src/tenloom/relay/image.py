"""The operators on images."""

from ..frontend.relay.image import *  # noqa: F403
from ..frontend.relay.image import __all__ as __all__
from ..frontend.relay.image import __getattr__ as __getattr__
