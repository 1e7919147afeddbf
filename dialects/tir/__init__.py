"""TensorIR: kernels as loops around blocks that read and write buffers.

Values are SSA, in `arith` and `math`. Extents, bindings and indices are symbolic integers, so a
schedule edits loops and bindings and leaves each block's body alone.
"""

from xdsl.ir import Dialect as _Dialect

from ...runtime.exports import exports as _exports
from .buffers import AccessOp as AccessOp
from .buffers import AllocOp as AllocOp
from .buffers import BufferType as BufferType
from .buffers import Index as Index
from .buffers import LoadOp as LoadOp
from .buffers import StoreOp as StoreOp
from .buffers import buffer_dtype as buffer_dtype
from .buffers import buffer_type as buffer_type
from .buffers import is_buffer as is_buffer
from .buffers import shape_of as shape_of
from .calls import AddressOp as AddressOp
from .calls import CallOp as CallOp
from .calls import PlaceOp as PlaceOp
from .calls import StrideOp as StrideOp
from .function import FuncOp as FuncOp
from .instructions import InstructionOp as InstructionOp
from .instructions import YieldOp as YieldOp
from .loops import BLOCK_AXES as BLOCK_AXES
from .loops import GPU_AXES as GPU_AXES
from .loops import THREAD_AXES as THREAD_AXES
from .loops import VIRTUAL_AXES as VIRTUAL_AXES
from .loops import Axis as Axis
from .loops import AxisKind as AxisKind
from .loops import BlockOp as BlockOp
from .loops import ForOp as ForOp
from .loops import LoopKind as LoopKind
from .loops import gpu_axis as gpu_axis
from .values import BindOp as BindOp
from .values import TestOp as TestOp
from .values import ValueOp as ValueOp

Tir = _Dialect(
    "tir",
    [
        FuncOp,
        ForOp,
        BlockOp,
        AllocOp,
        LoadOp,
        StoreOp,
        ValueOp,
        TestOp,
        BindOp,
        InstructionOp,
        YieldOp,
        AddressOp,
        StrideOp,
        CallOp,
    ],
    [BufferType],
)

__all__ = _exports(globals())  # pyright: ignore[reportUnsupportedDunderAll]
