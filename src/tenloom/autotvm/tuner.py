"""TVM's tuners, which are all one."""

from ..tools.tuner.fronts.autotvm import Tuner as GATuner
from ..tools.tuner.fronts.autotvm import Tuner as GridSearchTuner
from ..tools.tuner.fronts.autotvm import Tuner as RandomTuner
from ..tools.tuner.fronts.autotvm import Tuner as XGBTuner

__all__ = ["GATuner", "GridSearchTuner", "RandomTuner", "XGBTuner"]
