"""Default schedules for the kernels of a module, under TVM's names."""

from ..frontend.transform.dlight import ApplyDefaultSchedule, ScheduleRule
from . import gpu

__all__ = ["ApplyDefaultSchedule", "ScheduleRule", "gpu"]
