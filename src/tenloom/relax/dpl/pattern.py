"""The pattern language, where TVM defines it."""

from . import *  # noqa: F403
from . import __all__ as __all__
