"""TensorIR: kernels as loops around blocks that read and write buffers.

Values are SSA, in `arith` and `math`. Extents, bindings and indices are symbolic integers, so a
schedule edits loops and bindings and leaves each block's body alone.
"""

from xdsl.ir import Dialect

from .buffers import (
    AccessOp,
    AllocOp,
    BufferType,
    Index,
    LoadOp,
    StoreOp,
    buffer_dtype,
    buffer_type,
    is_buffer,
    shape_of,
)
from .function import FuncOp
from .loops import Axis, AxisKind, BlockOp, ForOp, LoopKind
from .values import BindOp, TestOp, ValueOp

Tir = Dialect(
    "tir", [FuncOp, ForOp, BlockOp, AllocOp, LoadOp, StoreOp, ValueOp, TestOp, BindOp], [BufferType]
)

__all__ = [
    "AccessOp",
    "AllocOp",
    "Axis",
    "AxisKind",
    "BindOp",
    "BlockOp",
    "BufferType",
    "ForOp",
    "FuncOp",
    "Index",
    "LoadOp",
    "LoopKind",
    "StoreOp",
    "TestOp",
    "Tir",
    "ValueOp",
    "buffer_dtype",
    "buffer_type",
    "is_buffer",
    "shape_of",
]
