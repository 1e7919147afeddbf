"""`tenloom.transform`, where TVM defines it."""

from ..transform import *  # noqa: F403
from ..transform import __all__ as __all__
