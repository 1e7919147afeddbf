"""Tensor expressions: computations stated element by element, and their schedules."""

from .frontend.absent import absent as _absent
from .frontend.te import functions as _functions
from .frontend.te.functions import *  # noqa: F403
from .frontend.te.intrinsics import decl_tensor_intrin
from .frontend.te.scalars import var
from .frontend.te.scalars import var as size_var
from .frontend.te.scan import scan
from .frontend.te.schedule import Schedule, Stage, create_schedule
from .frontend.te.tensors import compute, create_prim_func, extern
from .frontend.te.threads import thread_axis
from .lowering.te import Tensor, comm_reducer, const, placeholder, reduce_axis
from .lowering.te import reduce_sum as sum

__all__ = [
    "Schedule",
    "Stage",
    "Tensor",
    "comm_reducer",
    "compute",
    "const",
    "create_prim_func",
    "create_schedule",
    "decl_tensor_intrin",
    "extern",
    "placeholder",
    "reduce_axis",
    "scan",
    "size_var",
    "sum",
    "thread_axis",
    "var",
]
__all__ += _functions.__all__
__getattr__ = _absent(__name__)
