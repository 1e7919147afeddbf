"""Functions that a module may declare and call without defining them."""

from __future__ import annotations

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    FunctionType,
    IndexType,
    MemRefType,
    UnrankedMemRefType,
    bf16,
    f16,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute

from ...dialects.signature import CLOCK, INCREMENT
from .descriptors import Lowered
from .frame import Frame
from .printing import print_memref, print_scalar

# Those of MLIR's runner, with the type and the format of what each prints.
_PRINTERS: dict[str, tuple[list[Attribute], str]] = {
    "printI64": ([i64], "%lld"),
    "printU64": ([i64], "%llu"),
    "printF32": ([f32], "%g"),
    "printF64": ([f64], "%g"),
    "printOpen": ([], "( "),
    "printClose": ([], " )"),
    "printComma": ([], ", "),
    "printNewline": ([], "\n"),
}
_MEMREF_PRINTERS: dict[str, Attribute] = {
    **{f"printMemref{str(it).upper()}": it for it in (bf16, f16, f32, f64, i8, i16, i32, i64)},
    "printMemrefInd": IndexType(),
}
_TYPES = {
    CLOCK: FunctionType.from_lists([], [i64]),
    INCREMENT: FunctionType.from_lists([MemRefType(i64, [])], [i64]),
    "rtclock": FunctionType.from_lists([], [f64]),
    **{name: FunctionType.from_lists(inputs, []) for name, (inputs, _) in _PRINTERS.items()},
    **{
        name: FunctionType.from_lists([UnrankedMemRefType.from_type(element)], [])
        for name, element in _MEMREF_PRINTERS.items()
    },
}


def is_builtin(declaration: func.FuncOp) -> bool:
    return _TYPES.get(declaration.sym_name.data) == declaration.function_type


def call_builtin(frame: Frame, op: func.CallOp) -> list[Lowered]:
    name = op.callee.string_value()
    if name in (CLOCK, INCREMENT):
        return [*frame.call_external(name, frame.flat(op.arguments), i64)]
    if name == "rtclock":
        nanoseconds = frame.emit(llvm.SIToFPOp, frame.call_external(CLOCK, [], i64), f64)
        return [frame.binary(llvm.FMulOp, nanoseconds, 1e-9)]
    value = frame.get(op.arguments[0]) if op.arguments else frame.value(0)
    if name in _MEMREF_PRINTERS:
        print_memref(frame, value, _MEMREF_PRINTERS[name])
    else:
        print_scalar(frame, _PRINTERS[name][1], value)
    return []
