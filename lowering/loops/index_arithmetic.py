"""Building `arith` on indices, folding constants and reusing what is already in scope."""

from __future__ import annotations

import functools
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from ...dialects.text import error_at
from .editing import insert_before, integer_constant

Index = int | SSAValue

_INDEX = IndexType()
_NO_WRAP = {"overflowFlags": arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])}
_FOLDS: dict[type[Operation], Callable[[int, int], int]] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.MinSIOp: min,
    arith.MaxSIOp: max,
    arith.AndIOp: operator.and_,
    arith.ShRSIOp: operator.rshift,
    arith.FloorDivSIOp: operator.floordiv,
    arith.CeilDivSIOp: lambda lhs, rhs: -(-lhs // rhs),
}


class IndexBuilder:
    """Inserts index arithmetic before `anchor`, and constants at the top of a function."""

    anchor: Operation

    def __init__(self, entry: Block) -> None:
        self._entry = entry
        self._constants: dict[int, SSAValue] = {}
        self._in_scope: ChainMap[tuple[object, Index, Index], SSAValue] = ChainMap()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is built inside is not reused afterwards."""
        self._in_scope.maps.insert(0, {})
        yield
        del self._in_scope.maps[0]

    def value(self, index: Index) -> SSAValue:
        if not isinstance(index, int):
            return index
        if index not in self._constants:
            assert self._entry.first_op is not None
            op = arith.ConstantOp.create(result_types=[_INDEX], properties=_constant(index))
            self._constants[index] = insert_before(self._entry.first_op, op).results[0]
        return self._constants[index]

    def apply(self, kind: type[Operation], lhs: Index, rhs: Index) -> Index:
        if isinstance(lhs, int) and isinstance(rhs, int):
            return _FOLDS[kind](lhs, rhs)
        if (known := self._in_scope.get((kind, lhs, rhs))) is None:
            op = kind.create(
                operands=[self.value(lhs), self.value(rhs)],
                result_types=[_INDEX],
                properties=_NO_WRAP if kind in (arith.AddiOp, arith.SubiOp, arith.MuliOp) else {},
            )
            known = self._in_scope[kind, lhs, rhs] = insert_before(self.anchor, op).results[0]
        return known

    def add(self, lhs: Index, rhs: Index) -> Index:
        return rhs if lhs == 0 else lhs if rhs == 0 else self.apply(arith.AddiOp, lhs, rhs)

    def sub(self, lhs: Index, rhs: Index) -> Index:
        return lhs if rhs == 0 else self.apply(arith.SubiOp, lhs, rhs)

    def mul(self, lhs: Index, rhs: Index) -> Index:
        return rhs if lhs == 1 else lhs if rhs == 1 else self.apply(arith.MuliOp, lhs, rhs)

    def floordiv(self, lhs: Index, rhs: Index) -> Index:
        if isinstance(rhs, int) and self._divisor(rhs).bit_count() == 1:
            return lhs if rhs == 1 else self.apply(arith.ShRSIOp, lhs, rhs.bit_length() - 1)
        return self.apply(arith.FloorDivSIOp, lhs, rhs)

    def ceildiv(self, lhs: Index, rhs: Index) -> Index:
        if isinstance(rhs, int):
            return self.floordiv(self.add(lhs, self._divisor(rhs) - 1), rhs)
        return self.apply(arith.CeilDivSIOp, lhs, rhs)

    def mod(self, lhs: Index, rhs: Index) -> Index:
        if isinstance(rhs, int) and self._divisor(rhs).bit_count() == 1:
            return self.apply(arith.AndIOp, lhs, rhs - 1)
        return self.sub(lhs, self.mul(self.floordiv(lhs, rhs), rhs))

    def affine(self, expr: AffineExpr, operands: Sequence[SSAValue], dims: int) -> Index:
        """The value of `expr` over `operands`, of which the first `dims` are dimensions."""
        if isinstance(expr, AffineConstantExpr):
            return expr.value
        if isinstance(expr, AffineBinaryOpExpr):
            lhs, rhs = self.affine(expr.lhs, operands, dims), self.affine(expr.rhs, operands, dims)
            return _AFFINE_OPERATORS[expr.kind](self, lhs, rhs)
        assert isinstance(expr, AffineDimExpr | AffineSymExpr)
        first = dims if isinstance(expr, AffineSymExpr) else 0
        return as_index(operands[first + expr.position])

    def _divisor(self, value: int) -> int:
        if value < 1:
            raise error_at(self.anchor, f"a divisor or a step must be positive, not {value}")
        return value


@functools.lru_cache(maxsize=4096)
def _constant(value: int) -> dict[str, Attribute]:
    return {"value": IntegerAttr(value, _INDEX)}


def as_index(value: SSAValue) -> Index:
    """The number that `value` is known to be, or else `value`."""
    constant = integer_constant(value)
    return value if constant is None else constant


_AFFINE_OPERATORS = {
    AffineBinaryOpKind.Add: IndexBuilder.add,
    AffineBinaryOpKind.Mul: IndexBuilder.mul,
    AffineBinaryOpKind.FloorDiv: IndexBuilder.floordiv,
    AffineBinaryOpKind.CeilDiv: IndexBuilder.ceildiv,
    AffineBinaryOpKind.Mod: IndexBuilder.mod,
}
