"""Schedule templates with knobs, which `tenloom.tune` searches."""

from ..frontend.absent import absent as _absent
from ..tools.tuner.fronts.autotvm import apply_history_best, get_config, template
from ..tools.tuner.fronts.counted import Ignored as LocalBuilder
from ..tools.tuner.fronts.counted import Ignored as LocalRunner
from ..tools.tuner.fronts.counted import Ignored as measure_option
from . import callback, task, tuner

__all__ = [
    "LocalBuilder",
    "LocalRunner",
    "apply_history_best",
    "callback",
    "get_config",
    "measure_option",
    "task",
    "template",
    "tuner",
]
__getattr__ = _absent(__name__)
