"""The loop forms of the operators, as tensor expressions."""

from ..frontend.te.topi_schedules import arm_cpu, cuda, generic, x86
from ..lowering import topi as _topi
from ..lowering.topi import *  # noqa: F403
from . import utils

__all__ = ["arm_cpu", "cuda", "generic", "utils", "x86"]
__all__ += _topi.__all__
