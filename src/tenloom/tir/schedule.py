"""Schedules and their handles, where TVM defines them."""

from ..dialects.tir import BlockOp as BlockRV
from ..dialects.tir import ForOp as LoopRV
from ..frontend.absent import absent as _absent
from ..frontend.transform.schedule import Schedule
from ..passes.schedule import ScheduleError, Trace

__all__ = ["BlockRV", "LoopRV", "Schedule", "ScheduleError", "Trace"]
__getattr__ = _absent(__name__)
