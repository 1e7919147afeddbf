"""Symbolic integers as `arith` ops on `index`."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.builder import Builder
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Operation, SSAValue

from ...runtime.errors import TenloomError
from ..upstream import arith as upstream
from .expr import Atom, Expr, as_expr, maximum
from .ranges import Ranges


def emit(
    expr: Expr, values: Mapping[str, SSAValue], builder: Builder, ranges: Ranges | None = None
) -> SSAValue:
    """Insert ops that compute `expr`, given an `index` value for each of its symbols."""
    return ArithEmitter(values, builder, ranges or Ranges()).emit(expr)


class ArithEmitter:
    """Emits expressions at one place, sharing what they have in common."""

    def __init__(self, values: Mapping[str, SSAValue], builder: Builder, ranges: Ranges) -> None:
        self._values = values
        self.builder = builder
        self.ranges = ranges
        self._emitted: dict[Expr, SSAValue] = {}

    def emit(self, expr: Expr) -> SSAValue:
        if expr not in self._emitted:
            self._emitted[expr] = self._compute(expr)
        return self._emitted[expr]

    def insert(self, op: Operation) -> SSAValue:
        return self.builder.insert(op).results[0]

    def constant(self, value: int) -> SSAValue:
        return self.insert(arith.ConstantOp(IntegerAttr(value, IndexType())))

    def _compute(self, expr: Expr) -> SSAValue:
        if expr.constant is not None:
            return self.constant(expr.constant)
        if expr.atom is not None:
            return self._compute_atom(expr.atom)
        if len(expr.terms) > 1:
            first, last = Expr(expr.terms[:-1]), Expr(expr.terms[-1:])
            return self.insert(arith.AddiOp(self.emit(first), self.emit(last)))
        atoms, coefficient = next(iter(expr.terms))
        if coefficient == 1:
            lhs, rhs = Expr(((atoms[:-1], 1),)), atoms[-1].expr
        else:
            lhs, rhs = Expr(((atoms, 1),)), as_expr(coefficient)
        return self.insert(arith.MuliOp(self.emit(lhs), self.emit(rhs)))

    def _compute_atom(self, atom: Atom) -> SSAValue:
        if atom.kind == "symbol":
            if atom.name not in self._values:
                raise TenloomError(f"symbol '{atom.name}' has no value here")
            return self._values[atom.name]
        lhs, rhs = atom.args
        if atom.kind in ("min", "max"):
            extreme = arith.MinSIOp if atom.kind == "min" else arith.MaxSIOp
            return self.insert(extreme(self.emit(lhs), self.emit(rhs)))
        dividend, divisor = self.emit(lhs), self._nonzero(rhs)
        if self.ranges.proves(lhs) and self.ranges.proves(rhs):
            unsigned = arith.DivUIOp if atom.kind == "floordiv" else arith.RemUIOp
            return self.insert(unsigned(dividend, divisor))
        quotient = self.insert(arith.FloorDivSIOp(dividend, divisor))
        if atom.kind == "floordiv":
            return quotient
        return self.insert(arith.SubiOp(dividend, self.insert(arith.MuliOp(quotient, divisor))))

    def _nonzero(self, divisor: Expr) -> SSAValue:
        """The divisor, or one in place of zero: an empty tensor must not trap."""
        if self.ranges.proves(divisor):
            return self.emit(self.ranges.simplify(maximum(divisor, 1)))
        value = self.emit(divisor)
        is_zero = self.insert(upstream.CmpiOp(value, self.emit(as_expr(0)), "eq"))
        return self.insert(upstream.SelectOp(is_zero, self.emit(as_expr(1)), value))
