"""Kernels: their handle, their schedules, scalar functions and the IR builder."""

from ..driver.micro_kernels import register_micro_kernel
from ..frontend.absent import absent as _absent
from ..frontend.handles.integers import IntImm
from ..frontend.relay.ty import Any
from ..frontend.te import functions as _functions
from ..frontend.te.functions import *  # noqa: F403
from ..frontend.te.scalars import typed_const as FloatImm
from ..frontend.te.scalars import var as SizeVar
from ..frontend.te.scalars import var as Var
from ..frontend.tir.calls import call_extern, call_packed
from ..frontend.tir.calls import call_extern as call_pure_extern
from ..frontend.tir.index_map import IndexMap
from ..frontend.tir.ir_builder import decl_buffer
from ..frontend.tir.prim_func import PrimFunc, interpret
from ..frontend.tir.statements import (
    Block,
    BufferLoad,
    BufferStore,
    For,
    ForKind,
    IfThenElse,
    SeqStmt,
    Stmt,
)
from ..frontend.transform.schedule import Schedule, TensorIntrin, auto_schedule
from ..lowering.te import PrimExpr, comm_reducer, const
from ..lowering.te import reduce_sum as sum
from ..passes.micro_kernels import MicroKernel, micro_kernels
from ..passes.schedule import ScheduleError, Trace
from . import ir_builder, schedule, stmt_functor, transform

__all__ = [
    "Any",
    "Block",
    "BufferLoad",
    "BufferStore",
    "FloatImm",
    "For",
    "ForKind",
    "IfThenElse",
    "IndexMap",
    "IntImm",
    "MicroKernel",
    "PrimExpr",
    "PrimFunc",
    "Schedule",
    "ScheduleError",
    "SeqStmt",
    "SizeVar",
    "Stmt",
    "TensorIntrin",
    "Trace",
    "Var",
    "auto_schedule",
    "call_extern",
    "call_packed",
    "call_pure_extern",
    "comm_reducer",
    "const",
    "decl_buffer",
    "interpret",
    "ir_builder",
    "micro_kernels",
    "register_micro_kernel",
    "schedule",
    "stmt_functor",
    "sum",
    "transform",
]
__all__ += _functions.__all__
__getattr__ = _absent(__name__)
