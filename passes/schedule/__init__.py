"""Schedule primitives. Each checks everything, then edits, so a refusal changes nothing."""

from .errors import ScheduleError
from .index_map import IndexMap
from .schedule import Schedule
from .tensorize import TensorIntrin
from .trace import Trace

__all__ = ["IndexMap", "Schedule", "ScheduleError", "TensorIntrin", "Trace"]
