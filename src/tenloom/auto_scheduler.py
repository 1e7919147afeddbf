"""Tuning tensor expressions with `tenloom.tune`, under the names of TVM's auto-scheduler."""

from .frontend.absent import absent as _absent
from .tools.tuner.fronts.auto_scheduler import (
    RecordToFile,
    SearchTask,
    TuningOptions,
    XGBModel,
    register_workload,
)
from .tools.tuner.fronts.counted import Ignored as LocalBuilder
from .tools.tuner.fronts.counted import Ignored as LocalRunner
from .tools.tuner.fronts.counted import Ignored as PreloadMeasuredStates
from .tools.tuner.fronts.counted import Ignored as SketchPolicy

__all__ = [
    "LocalBuilder",
    "LocalRunner",
    "PreloadMeasuredStates",
    "RecordToFile",
    "SearchTask",
    "SketchPolicy",
    "TuningOptions",
    "XGBModel",
    "register_workload",
]
__getattr__ = _absent(__name__)
