"""Timing each kernel of a model from inside its one native call."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ...dialects.signature import CLOCK, INCREMENT, set_signature
from ...dialects.symbol_table import symbol_table
from ...dialects.upstream.memref import GlobalOp
from ...runtime.model import Model
from ...runtime.signature import Parameter, Signature
from .editing import defined_functions

_COUNTERS = "tenloom.counters"
_READER = "tenloom.read_counters"


@dataclass(frozen=True)
class KernelTiming:
    """How often a kernel was called, and how long those calls took together."""

    name: str
    calls: int
    seconds: float


def kernel_timings(model: Model) -> list[KernelTiming]:
    """The totals since the last reading, for a model that went through `time-kernels`."""
    reader = model[_READER]
    return [
        KernelTiming(output.name, int(counts[0]), counts[1] * 1e-9)
        for output, counts in zip(reader.signature.parameters, reader(), strict=True)
    ]


class TimeKernels(ModulePass):
    """Count and time each call of a function that calls no other; run it after lower-to-affine."""

    name = "time-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        calls = {
            function.sym_name.data: [c for c in function.walk() if isinstance(c, func.CallOp)]
            for function in defined_functions(op)
        }
        leaves = [c for group in calls.values() for c in group if not calls.get(_callee(c))]
        timed = [call for call in leaves if _callee(call) not in (CLOCK, INCREMENT)]
        rows = {name: row for row, name in enumerate(dict.fromkeys(map(_callee, timed)))}
        type_ = MemRefType(i64, [len(rows), 2])
        for call in timed:
            _time(call, type_, rows[_callee(call)])
        properties = {"sym_name": StringAttr(_COUNTERS), "type": type_, "initial_value": UnitAttr()}
        op.body.block.add_op(GlobalOp.create(properties=properties))
        if CLOCK not in symbol_table(op):
            op.body.block.add_op(func.FuncOp.external(CLOCK, [], [i64]))
        op.body.block.add_op(_reader(type_, rows))


def _callee(call: func.CallOp) -> str:
    return call.callee.string_value()


def _value(builder: Builder, op: Operation) -> SSAValue:
    return builder.insert(op).results[0]


def _indices(builder: Builder, *numbers: int) -> list[SSAValue]:
    return [_value(builder, arith.ConstantOp(IntegerAttr(n, IndexType()))) for n in numbers]


def _time(call: func.CallOp, type_: MemRefType, row: int) -> None:
    start = _value(Builder(InsertPoint.before(call)), func.CallOp(CLOCK, [], [i64]))
    after = Builder(InsertPoint.after(call))
    elapsed = _value(after, arith.SubiOp(_value(after, func.CallOp(CLOCK, [], [i64])), start))
    counters = _value(after, memref.GetGlobalOp(_COUNTERS, type_))
    one = _value(after, arith.ConstantOp(IntegerAttr(1, i64)))
    for column, amount in enumerate([one, elapsed]):
        place = _indices(after, row, column)
        total = arith.AddiOp(_value(after, memref.LoadOp.get(counters, place)), amount)
        after.insert(memref.StoreOp.get(_value(after, total), counters, place))


def _reader(type_: MemRefType, rows: dict[str, int]) -> func.FuncOp:
    """An entry that moves each kernel's counters to an output of the kernel's name."""
    block = Block(arg_types=[MemRefType(i64, [2])] * len(rows))
    body = Builder(InsertPoint.at_end(block))
    counters = _value(body, memref.GetGlobalOp(_COUNTERS, type_))
    zero = _value(body, arith.ConstantOp(IntegerAttr(0, i64)))
    for row, output in enumerate(block.args):
        for column in range(2):
            place = _indices(body, row, column)
            count = _value(body, memref.LoadOp.get(counters, place))
            body.insert(memref.StoreOp.get(count, output, place[1:]))
            body.insert(memref.StoreOp.get(zero, counters, place))
    body.insert(func.ReturnOp())
    function = func.FuncOp(_READER, (block.arg_types, ()), Region(block))
    outputs = tuple(Parameter("output", name, "int64", (2,)) for name in rows)
    set_signature(function, Signature(outputs, tuple(range(len(rows)))))
    return function
