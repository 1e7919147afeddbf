"""A space of one's own."""

from ..tools.tuner.fronts.meta_schedule import ScheduleFn

__all__ = ["ScheduleFn"]
