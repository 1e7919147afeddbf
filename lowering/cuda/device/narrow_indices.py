"""Index arithmetic in 32 bits, which is the width of a GPU's registers."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp, i32
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ....dialects.symbolic.interval import UNBOUNDED, Interval, combine, multiply
from ....dialects.upstream import gpu
from ....dialects.upstream.arith import IndexCastOp
from ....passes.target.gpu import Gpu
from ...loops.editing import device_functions, insert_before, integer_constant, replace

_INDEX = IndexType()
_NO_WRAP = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


@dataclass(frozen=True)
class NarrowIndices(ModulePass):
    """Compute each index of a GPU's kernel as an `i32`, if its operands and its result must fit."""

    name = "gpu-narrow-indices"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in device_functions(op):
            narrowing = _Narrowing()
            for inner in list(function.walk()):
                narrowing.visit(inner)
            for inner in reversed(list(function.walk())):
                if isinstance(inner, IndexCastOp | arith.ConstantOp) and not inner.result.first_use:
                    Rewriter.erase_op(inner)


def _fits(interval: Interval) -> bool:
    return interval[0] >= -(2**31) and interval[1] < 2**31


class _Narrowing:
    def __init__(self) -> None:
        self.intervals: dict[SSAValue, Interval] = {}
        self.narrow: dict[SSAValue, SSAValue] = {}
        """The `i32` that an index was extended from."""

    def interval(self, value: SSAValue) -> Interval:
        if value.type == _INDEX and (constant := integer_constant(value)) is not None:
            return constant, constant
        return self.intervals.get(value, UNBOUNDED)

    def narrowed(self, value: SSAValue, user: Operation) -> SSAValue:
        if value in self.narrow:
            return self.narrow[value]
        if (constant := integer_constant(value)) is not None:
            return insert_before(user, arith.ConstantOp(IntegerAttr(constant, i32))).results[0]
        return insert_before(user, IndexCastOp(value, i32)).results[0]

    def visit(self, op: Operation) -> None:
        if isinstance(op, gpu.IdOp):
            most = Gpu.max_threads if isinstance(op, gpu.ThreadIdOp) else max(Gpu.max_grid)
            count = op.upper_bound.value.data if op.upper_bound else most
            self.intervals[op.result] = 0, count - 1
        elif isinstance(op, scf.ForOp):
            self._loop(op)
        elif op.dialect_name() == "arith" and op.operand_types == (_INDEX, _INDEX):
            self._binary(op)

    def _binary(self, op: Operation) -> None:
        lhs, rhs = map(self.interval, op.operands)
        is_comparison = op.name == "arith.cmpi"
        interval = (0, 1) if is_comparison else _result(op.name, lhs, rhs)
        if not all(map(_fits, (lhs, rhs, interval))):
            # An index that may pass 64 bits has wrapped, and could be anything.
            is_exact = interval[0] >= -(2**63) and interval[1] < 2**63
            self.intervals[op.results[0]] = interval if is_exact else UNBOUNDED
            return
        wraps = {"overflowFlags": _NO_WRAP} if "overflowFlags" in op.properties else {}
        new = op.create(
            operands=[self.narrowed(value, op) for value in op.operands],
            result_types=op.result_types if is_comparison else [i32],
            properties=op.properties | wraps,
        )
        value = insert_before(op, new).results[0]
        replace(op, [value if is_comparison else self._extended(value, interval, op)])

    def _extended(self, value: SSAValue, interval: Interval, place: Operation) -> SSAValue:
        index = insert_before(place, IndexCastOp(value, _INDEX)).results[0]
        self.intervals[index], self.narrow[index] = interval, value
        return index

    def _loop(self, loop: scf.ForOp) -> None:
        lower, upper, step = map(self.interval, (loop.lb, loop.ub, loop.step))
        body: Block = loop.body.block
        counts = (lower[0], max(upper[1] - 1, lower[0]))
        self.intervals[body.args[0]] = counts
        if not all(map(_fits, (lower, upper, step, (0, upper[1] + step[1])))):
            return
        for at, bound in enumerate(loop.operands[:3]):
            loop.operands[at] = self.narrowed(bound, loop)
        wide, counter = body.args[0], body.insert_arg(i32, 0)
        counter.name_hint = wide.name_hint
        assert body.first_op is not None
        wide.replace_all_uses_with(self._extended(counter, counts, body.first_op))
        body.erase_arg(wide)


def _result(name: str, lhs: Interval, rhs: Interval) -> Interval:
    match name:
        case "arith.addi":
            return lhs[0] + rhs[0], lhs[1] + rhs[1]
        case "arith.subi":
            return lhs[0] - rhs[1], lhs[1] - rhs[0]
        case "arith.muli":
            return multiply(lhs, rhs)
        case "arith.minsi" | "arith.maxsi":
            return combine(name.removeprefix("arith.")[:3], lhs, rhs)
        case "arith.floordivsi" if rhs[0] > 0:
            return combine("floordiv", lhs, rhs)
        case "arith.divui" if lhs[0] >= 0 and rhs[0] > 0:
            return combine("floordiv", lhs, rhs)
        case "arith.remui" if rhs[0] > 0:
            # An unsigned remainder is small whatever the dividend, but 32 bits must hold that too.
            return (0, rhs[1] - 1) if lhs[0] >= 0 or not _fits(lhs) else UNBOUNDED
        case _:
            return UNBOUNDED
