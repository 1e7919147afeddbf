"""Upstream's index arithmetic as symbolic integers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineDimExpr, AffineMap, AffineSymExpr
from xdsl.ir.affine import AffineBinaryOpKind as Kind

from ...dialects.symbolic import Expr, as_expr, ceildiv, maximum, minimum

Binary = Callable[[Expr, Expr], Expr]

_AFFINE: dict[Kind, Binary] = {
    Kind.Add: operator.add,
    Kind.Mul: operator.mul,
    Kind.Mod: operator.mod,
    Kind.FloorDiv: operator.floordiv,
    Kind.CeilDiv: ceildiv,
}
_SIGNED: dict[str, Binary] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.minsi": minimum,
    "arith.maxsi": maximum,
}
UNSIGNED: dict[str, Binary] = {
    "arith.minui": minimum,
    "arith.maxui": maximum,
    "arith.divui": operator.floordiv,
    "arith.ceildivui": ceildiv,
    "arith.remui": operator.mod,
}
"""What these ops give if neither operand is negative."""


def apply_map(map: AffineMap, operands: Sequence[Expr]) -> list[Expr]:
    """The results of `map`, given its dimensions and then its symbols."""

    def value(expr: Any) -> Expr:
        if isinstance(expr, AffineBinaryOpExpr):
            return _AFFINE[expr.kind](value(expr.lhs), value(expr.rhs))
        if isinstance(expr, AffineDimExpr):
            return operands[expr.position]
        if isinstance(expr, AffineSymExpr):
            return operands[map.num_dims + expr.position]
        return as_expr(expr.value)

    return [value(expr) for expr in map.results]


def symbolic_result(op: Operation, known: Callable[[SSAValue], Expr | None]) -> Expr | None:
    """What `op` gives, if that is exact arithmetic on indices that are `known`."""
    if op.result_types != (IndexType(),):
        return None
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
        return as_expr(op.value.value.data)
    if op.name not in (*_SIGNED, "affine.apply", "affine.min", "affine.max"):
        return None
    operands = [expr for value in op.operands if (expr := known(value)) is not None]
    if len(operands) < len(op.operands):
        return None
    if op.name in _SIGNED:
        return _SIGNED[op.name](*operands)
    map: Any = op.properties["map"]
    return reduce(maximum if op.name == "affine.max" else minimum, apply_map(map.data, operands))
