"""The tuner: a search over schedules that starts from the default and is never worse than it."""

from .tuning import KernelResult, TuningResult, tune

__all__ = ["KernelResult", "TuningResult", "tune"]
