"""Programs written as Python: `tir` for kernels, `relax` for graphs and `ir` for modules."""

from ..frontend.script.module import from_source, ir_module
from . import ir, tir

__all__ = ["from_source", "ir", "ir_module", "tir"]
