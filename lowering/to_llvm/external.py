"""Calls of C functions, with memrefs passed as MLIR's `convert-func-to-llvm` passes them."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType, i64
from xdsl.ir import SSAValue

from ...dialects.signature import C_FUNCTION, LINKED, PACKED
from ...runtime.errors import TenloomError
from .bfloat16 import is_bfloat16
from .descriptors import Lowered
from .frame import Frame
from .types import value_type
from .views import record

_C_INTERFACE = "llvm.emit_c_interface"


def is_external(function: func.FuncOp) -> bool:
    """Whether a function is a declaration of a built-in one, or of C's."""
    marks = (PACKED, C_FUNCTION, LINKED)
    return not function.body.blocks and function.attributes.keys().isdisjoint(marks)


def c_name(declaration: func.FuncOp) -> str:
    name = declaration.sym_name.data
    return f"_mlir_ciface_{name}" if _C_INTERFACE in declaration.attributes else name


def call_c(frame: Frame, op: func.CallOp, declaration: func.FuncOp) -> list[Lowered]:
    if (name := c_name(declaration)).startswith("tenloom_"):
        raise TenloomError(f"the function '{name}' has no definition")
    if len(op.results) > 1 or any(map(is_bfloat16, (*op.operands, *op.results))):
        raise TenloomError("a C function returns at most one value, and takes and returns no bf16")
    operands: list[SSAValue] = []
    for value in op.operands:
        if not isinstance(value.type, MemRefType | UnrankedMemRefType):
            operands.append(frame.get(value))
        elif _C_INTERFACE in declaration.attributes:
            operands.append(record(frame, _fields(frame, value)))
        else:
            operands += _fields(frame, value)
    return [*frame.call_external(name, operands, next(map(value_type, op.result_types), None))]


def _fields(frame: Frame, memref: SSAValue) -> list[SSAValue]:
    if isinstance(memref.type, MemRefType):
        return frame.memref(memref).fields(frame)
    return [frame.load(frame.get(memref), i64), frame.offset(frame.get(memref), 1, i64)]
