"""Relax: build, inspect and run functions with dataflow blocks."""

from ..driver.adapters.relax_pipeline import get_pipeline
from ..driver.adapters.relax_vm import VirtualMachine, build
from ..frontend.absent import absent as _absent
from ..frontend.ir.block_builder import BlockBuilder
from ..frontend.ir.expr_functor import PyExprMutator, PyExprVisitor
from ..frontend.relax import expr as _expr
from ..frontend.relax import function as _function
from ..frontend.relax.calls import call_dps_packed, call_pure_packed, call_tir, call_tir_inplace
from ..frontend.relax.expr import *  # noqa: F403
from ..frontend.relax.function import *  # noqa: F403
from . import analysis, dpl, expr, expr_functor, frontend, op, transform

__all__ = [
    "BlockBuilder",
    "PyExprMutator",
    "PyExprVisitor",
    "VirtualMachine",
    "analysis",
    "build",
    "call_dps_packed",
    "call_pure_packed",
    "call_tir",
    "call_tir_inplace",
    "dpl",
    "expr",
    "expr_functor",
    "frontend",
    "get_pipeline",
    "op",
    "transform",
]
__all__ += _function.__all__
__all__ += _expr.__all__
__getattr__ = _absent(__name__)
