"""`T`: the names that a TensorIR script uses."""

from ....lowering.te import cast
from ...te import functions
from ...te.functions import *  # noqa: F403
from .constructs import (
    alloc_buffer,
    axis,
    bind,
    block,
    block_attr,
    evaluate,
    func_attr,
    grid,
    init,
    let,
    match_buffer,
    parallel,
    reads,
    serial,
    unroll,
    vectorized,
    where,
    writes,
)
from .parser import prim_func
from .types import Buffer, ScalarType, handle, var
from .verbatim import attribute, mlir

bool = ScalarType("bool")
int8, int16, int32, int64 = (ScalarType(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (ScalarType(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, float32, float64 = (ScalarType(f"float{bits}") for bits in (16, 32, 64))
index = ScalarType("index")

__all__ = [
    "Buffer",
    "alloc_buffer",
    "attribute",
    "axis",
    "bind",
    "block",
    "block_attr",
    "bool",
    "cast",
    "evaluate",
    "float16",
    "float32",
    "float64",
    "func_attr",
    "grid",
    "handle",
    "index",
    "init",
    "int8",
    "int16",
    "int32",
    "int64",
    "let",
    "match_buffer",
    "mlir",
    "parallel",
    "prim_func",
    "reads",
    "serial",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unroll",
    "var",
    "vectorized",
    "where",
    "writes",
]
__all__ += functions.__all__
