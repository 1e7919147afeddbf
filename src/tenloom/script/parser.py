"""The script's languages, where TVM defines them."""

from . import from_source, ir, ir_module, relax, tir

__all__ = ["from_source", "ir", "ir_module", "relax", "tir"]
