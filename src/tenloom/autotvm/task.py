"""A template with its arguments."""

from ..frontend.absent import absent as _absent
from ..tools.tuner.fronts.autotvm import Task as create

__all__ = ["create"]
__getattr__ = _absent(__name__)
