"""Default schedules: recipes over the public primitives, chosen by access pattern and target."""

from ..schedule.sampling import Choices
from .kernel import auto_schedule, default_schedule, is_scheduled

__all__ = ["Choices", "auto_schedule", "default_schedule", "is_scheduled"]
