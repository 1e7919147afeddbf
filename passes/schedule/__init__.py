"""Schedule primitives. Each checks everything, then edits, so a refusal changes nothing."""

from .errors import ScheduleError
from .index_map import IndexMap
from .schedule import Schedule

__all__ = ["IndexMap", "Schedule", "ScheduleError"]
