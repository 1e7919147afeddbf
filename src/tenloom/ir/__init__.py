"""Modules, and comparing programs."""

from ..frontend.ir.equality import assert_structural_equal, structural_equal
from ..frontend.ir.module import AnyGlobalVar as GlobalVar
from ..frontend.ir.module import IRModule
from ..frontend.relay.expr import Op, make_node
from ..frontend.relay.ty import FuncType, TensorType, TupleType
from . import instrument, module, transform

__all__ = [
    "FuncType",
    "GlobalVar",
    "IRModule",
    "Op",
    "TensorType",
    "TupleType",
    "assert_structural_equal",
    "instrument",
    "make_node",
    "module",
    "structural_equal",
    "transform",
]
