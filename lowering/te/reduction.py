"""Reductions: their axes, and the rules that combine values along them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ...dialects.symbolic import Expr, as_expr, fresh_name, symbol
from ...dialects.tir import AxisKind
from ...runtime.errors import TenloomError
from .builder import Size, as_shape
from .expr import Operand, PrimExpr, as_prim, const
from .intrinsics import highest, lowest, maximum, minimum

_SERIAL_NUMBERS = itertools.count()


class Domain(NamedTuple):
    min: PrimExpr
    extent: PrimExpr


class IterVar(PrimExpr):
    """An axis of a stage. Its symbol is unique until the stage's loops are named."""

    MARK = "__axis"

    def __init__(self, name: str, kind: AxisKind, extent: Expr, start: Expr | int = 0) -> None:
        self.name = name
        self.kind: AxisKind = kind
        self.extent = extent
        self.symbol_name = f"{fresh_name(name)}{self.MARK}{next(_SERIAL_NUMBERS)}"
        self.dom = Domain(PrimExpr(as_expr(start)), PrimExpr(extent))
        super().__init__(symbol(self.symbol_name) + start)

    @property
    def var(self) -> IterVar:
        """The axis as a value, which it already is."""
        return self

    def __repr__(self) -> str:
        return f"{self.name}: {self.kind} {self.extent}"


def reduce_axis(dom: Sequence[Size], name: str = "k") -> IterVar:
    """An axis to reduce over, from `dom[0]` up to `dom[1]`."""
    if not isinstance(dom, Sequence) or len(dom) != 2:
        raise TenloomError(f"the domain of a reduction axis is (start, stop), not {dom!r}")
    start, stop = as_shape(dom)
    return IterVar(name, "reduce", stop - start, start)


@dataclass(frozen=True, eq=False)
class Reduction:
    """Values to be combined, in step, along some axes."""

    reducer: Reducer
    sources: tuple[PrimExpr, ...]
    axes: tuple[IterVar, ...]
    where: Operand | None
    initial: tuple[Operand, ...]

    def combine(self, totals: Sequence[PrimExpr]) -> tuple[Operand, ...]:
        if len(self.sources) == 1:
            return _several(self.reducer.combine(totals[0], self.sources[0]))
        return _several(self.reducer.combine(tuple(totals), self.sources))


class Reduced(PrimExpr):
    """One result of a reduction. It has no value of its own: `compute` builds the loops."""

    def __init__(self, reduction: Reduction, position: int) -> None:
        self.reduction = reduction
        self.position = position
        self.dtype = reduction.sources[position].dtype
        self.literal = None

    def __repr__(self) -> str:
        axes = ", ".join(axis.name for axis in self.reduction.axes)
        return f"{self.reduction.reducer.name}({self.reduction.sources[self.position]}, [{axes}])"

    def __getattr__(self, name: str) -> Expr | SSAValue:
        if name != "content":
            raise AttributeError(name)
        raise TenloomError(
            "a reduction must be the whole result of its compute",
            notes=["compute the reduction in one stage, and use it in the next"],
        )


def _several(value: object) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


@dataclass(frozen=True)
class Reducer:
    """A way to combine values, with the value to start from. Call it to reduce an expression."""

    combine: Callable[[Any, Any], Any]
    identity: Callable[..., Any]
    name: str = "reduce"

    def __call__(
        self,
        expr: Operand | Sequence[Operand],
        axis: IterVar | Sequence[IterVar],
        where: Operand | None = None,
        init: Operand | Sequence[Operand] | None = None,
    ) -> Any:
        sources, axes = tuple(map(as_prim, _several(expr))), _several(axis)
        if not all(isinstance(each, IterVar) and each.kind == "reduce" for each in axes):
            raise TenloomError(f"the axes of {self.name} must come from reduce_axis")
        if len({each.symbol_name for each in axes}) != len(axes):
            raise TenloomError(f"{self.name} is given the same axis twice")
        initial = _several(
            self.identity(*(each.dtype for each in sources)) if init is None else init
        )
        if len(initial) != len(sources):
            raise TenloomError(
                f"{self.name} has {len(sources)} values but {len(initial)} to start from"
            )
        reduction = Reduction(self, sources, axes, where, initial)
        results = tuple(Reduced(reduction, position) for position in range(len(sources)))
        return results if isinstance(expr, tuple | list) else results[0]


def comm_reducer(
    fcombine: Callable[[Any, Any], Any], fidentity: Callable[..., Any], name: str = "reduce"
) -> Reducer:
    """A reducer from `fcombine(total, value)` and `fidentity(*dtypes)`, on scalars or tuples."""
    return Reducer(fcombine, fidentity, name)


reduce_sum = Reducer(lambda total, x: total + x, lambda dtype: const(0, dtype), "sum")
reduce_prod = Reducer(lambda total, x: total * x, lambda dtype: const(1, dtype), "prod")
reduce_max = Reducer(maximum, lowest, "max")
reduce_min = Reducer(minimum, highest, "min")
