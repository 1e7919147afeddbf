"""Printing from compiled code, in the forms that `mlir-runner` uses."""

from __future__ import annotations

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IndexType, VectorType, bf16, f32, f64, i8, i64
from xdsl.ir import Attribute, SSAValue

from ...dialects.upstream.llvm import ExtractElementOp
from ...dialects.upstream.vector import PrintOp
from . import bfloat16
from .builder import Builder
from .frame import Frame
from .types import FLOATS, POINTER, bit_width, element, lanes, scalar_type, value_type


def print_scalar(frame: Builder, format: str, value: SSAValue) -> None:
    """Print a number, widened to 64 bits, with a `printf` format."""
    if isinstance(value.type, FLOATS):
        extend, wide, name = llvm.FPExtOp, f64, "tenloom_print_float"
    else:
        extend = llvm.ZExtOp if bit_width(value.type) == 1 else llvm.SExtOp
        wide, name = i64, "tenloom_print_integer"
    if value.type != wide:
        value = frame.emit(extend, [value], wide)
    frame.call_external(name, [frame.string(format), value], None)


def _format(type_: Attribute) -> str:
    return "%llu" if isinstance(type_, IndexType) else "%g" if isinstance(type_, FLOATS) else "%lld"


def convert_print(frame: Frame, op: PrintOp) -> None:
    end = op.ending.TEXTS[op.ending.data]
    if not op.operands:
        text = end if op.stringLiteral is None else op.stringLiteral.data
        print_scalar(frame, text.replace("%", "%%"), frame.value(0))
        return
    type_, source = value_type(op.operands[0].type), frame.get(op.operands[0])
    number = _format(element(op.operands[0].type))
    if not isinstance(type_, VectorType):
        print_scalar(frame, number + end, source)
        return
    for lane in range(lanes(type_)):
        before, after = ", " if lane else "( ", f" ){end}" if lane == lanes(type_) - 1 else ""
        value = frame.emit(ExtractElementOp, [source, frame.value(lane)], element(type_))
        print_scalar(frame, before + number + after, value)


def print_memref(frame: Frame, record: SSAValue, type_: Attribute) -> None:
    """The runtime walks the memref, and calls a function that is added here for each element."""
    build, stored = Builder(frame.symbols, [POINTER, i64]), scalar_type(type_)
    memory, position = build.prologue.args
    value = build.load(build.offset(memory, position, stored), stored)
    value = bfloat16.extend(build, value, f32) if type_ == bf16 else value
    # C++ prints an 8-bit integer as a character, and so MLIR's runner does.
    print_scalar(build, "%c" if type_ == i8 else _format(type_), value)
    build.ret(build.null())
    frame.symbols.added.append(function := build.finish(frame.symbols.fresh("print"), "internal"))
    operands = [record, frame.address_of(function.sym_name.data)]
    frame.call_external("tenloom_print_memref", operands, None)
