"""Which values differ between the lanes of a vectorized loop, and symbolic integers that do."""

from __future__ import annotations

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import IndexType, VectorType, i1
from xdsl.dialects.vector import BroadcastOp, CreateMaskOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import ZERO, ArithEmitter, Expr, Ranges, as_expr, symbol
from ...dialects.tir import scope
from ...dialects.upstream import arith as upstream_arith
from ...dialects.upstream import vector
from ...passes.tir.lower_blocks import guarded
from ...passes.tir.structure import find_all
from .indices import Indices

# An estimate. LLVM splits a long vector into registers, so its code grows with the number of lanes.
MAX_LANES = 1024


def make_lanes_regular(root: Operation) -> None:
    """Give each vectorized loop a power of two of lanes. LLVM splits other vectors into scalars.

    An extent of 12 becomes loops of 8 and 4. One of 7, no sum of two powers, becomes 8, masked.
    """
    for loop in find_all(root, tir.ForOp):
        if loop.kind == "vectorized":
            _make_regular(loop)


def _make_regular(loop: tir.ForOp) -> None:
    count = int(loop.extent)
    if count.bit_count() < 2 or not is_vectorizable(loop):
        return
    larger = 1 << (count.bit_length() - 1)
    if count.bit_count() == 2:
        rest = loop.clone()
        scope.substitute(rest.body, {loop.var: symbol(loop.var) + larger})
        loop.extent, rest.extent = as_expr(larger), as_expr(count - larger)
        Rewriter.insert_op(rest, InsertPoint.after(loop))
    else:
        loop.extent = as_expr(2 * larger)
        body = loop.region.detach_block(0)
        loop.region.add_block(Block(guarded([count - 1 - symbol(loop.var)], body)))


def is_vectorizable(loop: tir.ForOp) -> bool:
    """Whether the lanes of `loop` can run in step. If not, it runs as a plain loop."""
    if not 1 < int(loop.extent) <= MAX_LANES:
        return False
    varying: set[SSAValue] = set()
    for op in loop.body.walk(region_first=True):
        differs = not varying.isdisjoint(op.operands)
        mentions = any(loop.var in expr.symbols for expr in scope.expressions(op))
        if isinstance(op, scf.WhileOp | tir.AllocOp | tir.InstructionOp | tir.CallOp):
            return False
        if isinstance(op, tir.ForOp) and (mentions or op.kind in ("parallel", "vectorized")):
            return False
        if isinstance(op, tir.BindOp | cf.AssertOp) and differs:
            return False
        if isinstance(op, tir.AccessOp) and not varying.isdisjoint(op.dynamic):
            return False
        if differs or mentions or isinstance(op, scf.IfOp):
            varying.update(op.results)
    return True


def conditions_for_no_clamping(loop: tir.ForOp, outer: Ranges) -> list[Expr]:
    """Conditions under which each index `min(start + lane, last)` is just `start + lane`."""
    conditions: dict[Expr, None] = {}
    for load in find_all(loop, tir.LoadOp):
        for atom in (atom for index in load.symbolic.data for atom in index.atoms()):
            steps = [arg.coefficient(loop.var) for arg in atom.args]
            if atom.kind == "min" and set(steps) == {0, 1}:
                moving, limit = atom.args if steps[0] == 1 else reversed(atom.args)
                conditions[limit - moving.substitute({loop.var: loop.extent - 1})] = None
    inner = scope.defined_symbols(loop)
    return [each for each in conditions if not each.symbols & inner and not outer.proves(-each - 1)]


def is_vector(value: SSAValue) -> bool:
    return isinstance(value.type, VectorType)


class Lanes(ArithEmitter):
    """Emits symbolic integers as vectors, with one element for each value of a loop's variable."""

    def __init__(self, var: str, count: int, scalars: Indices) -> None:
        super().__init__({}, scalars.builder, scalars.ranges)
        self.var = var
        self.count = count
        self.scalars = scalars

    def type_of(self, element: Attribute) -> VectorType[Attribute]:
        return VectorType(element, [self.count])

    def widen(self, value: SSAValue) -> SSAValue:
        return (
            value if is_vector(value) else self.insert(BroadcastOp(value, self.type_of(value.type)))
        )

    def _compute(self, expr: Expr) -> SSAValue:
        varying, uniform = expr.partition([self.var])
        if varying == 0:
            return self.widen(self.scalars.emit(expr))
        if uniform != 0:
            return self.insert(arith.AddiOp(self.emit(varying), self.emit(uniform)))
        if expr.name is not None:
            return self.insert(vector.StepOp(self.type_of(IndexType())))
        return super()._compute(expr)

    def holds(self, condition: Expr) -> SSAValue:
        """The mask of the lanes in which `condition` is at least zero."""
        mask: Operation
        if condition.coefficient(self.var) == -1:
            active = self.scalars.emit(condition + symbol(self.var) + 1)
            mask = CreateMaskOp([active], self.type_of(i1))
        else:
            mask = upstream_arith.CmpiOp(self.emit(condition), self.emit(ZERO), "sge")
        return self.insert(mask)

    def in_every_lane(self, conditions: tuple[Expr, ...]) -> list[Expr] | None:
        """Scalar conditions that say that all of `conditions` hold in every lane, if any do."""
        ends: list[Expr] = []
        for condition in conditions:
            if (step := condition.coefficient(self.var)) is None or step.constant is None:
                return None
            ends.append(
                condition.substitute({self.var: 0 if step.constant >= 0 else self.count - 1})
            )
        return ends
