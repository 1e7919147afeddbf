"""Tuning kernels with `tenloom.tune`, under the names of TVM's MetaSchedule."""

from ..frontend.absent import absent as _absent
from ..tools.tuner.fronts.meta_schedule import Database, tune_tir
from . import space_generator, tir_integration

__all__ = ["Database", "space_generator", "tir_integration", "tune_tir"]
__getattr__ = _absent(__name__)
