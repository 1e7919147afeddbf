"""Functions from indices to indices."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ...dialects import tir
from ...dialects.symbolic import ZERO, Expr, ExprLike, as_expr, maximum, symbol
from ...runtime.errors import TenloomError
from ..tir.dependence import is_one_to_one
from ..tir.structure import function_of, ranges_in
from .errors import ScheduleError, refusal

IndexFunction: TypeAlias = Callable[..., "ExprLike | Sequence[ExprLike]"]


@dataclass(frozen=True)
class IndexMap:
    """New indices in terms of the old ones, which are named by `IndexMap.argument`."""

    rank: int
    results: tuple[Expr, ...]

    @staticmethod
    def argument(position: int) -> Expr:
        return symbol(f"_{position}")

    @staticmethod
    def over(axes: Sequence[tir.Axis], results: Sequence[Expr]) -> IndexMap:
        """The map from `axes`, in order, to expressions over their names."""
        arguments = {axis.name: IndexMap.argument(position) for position, axis in enumerate(axes)}
        return IndexMap(len(axes), tuple(result.substitute(arguments) for result in results))

    @staticmethod
    def of(mapping: IndexMap | IndexFunction, rank: int) -> IndexMap:
        """A map that takes `rank` indices, from a map or a Python function."""
        if isinstance(mapping, IndexMap):
            if mapping.rank != rank:
                raise ScheduleError(f"the index map must take {rank} indices, not {mapping.rank}")
            return mapping
        arguments = [IndexMap.argument(position) for position in range(rank)]
        try:
            inspect.signature(mapping).bind(*arguments)
        except TypeError:
            raise ScheduleError(f"the index map must be a function of {rank} indices") from None
        try:
            results = mapping(*arguments)
            several = results if isinstance(results, Sequence) else [results]
            return IndexMap(rank, tuple(map(as_expr, several)))
        except (TenloomError, TypeError) as error:
            raise ScheduleError(f"the index map must compute integers: {error}") from error

    @property
    def names(self) -> list[str]:
        return [str(self.argument(position)) for position in range(self.rank)]

    def __call__(self, *indices: Expr) -> tuple[Expr, ...]:
        values = dict(zip(self.names, indices, strict=True))
        return tuple(result.substitute(values) for result in self.results)

    def __repr__(self) -> str:
        return f"lambda {', '.join(self.names)}: [{', '.join(map(str, self.results))}]"


def checked_map(block: tir.BlockOp, index_map: IndexMap | IndexFunction, rank: int) -> IndexMap:
    """A map of `rank` indices that uses nothing else but the sizes of the block's kernel."""
    mapping = IndexMap.of(index_map, rank)
    known = function_of(block).symbols.union(mapping.names)
    for result in mapping.results:
        if free := sorted(result.symbols - known):
            raise refusal(
                block, f"the index map uses '{free[0]}', which is not a size of this kernel"
            )
    return mapping


def mapped_shape(
    block: tir.BlockOp, mapping: IndexMap, extents: Mapping[str, Expr], action: str
) -> list[Expr]:
    """The shape that gives each point of `extents`, which names indices, a place of its own."""
    outer = ranges_in(function_of(block))
    ranges = outer.with_extents(extents)
    if not is_one_to_one(mapping.results, extents, ranges):
        raise refusal(block, f"cannot {action}: {mapping} may send two elements to one place")
    shape: list[Expr] = []
    for result in mapping.results:
        ends = ranges.bounds(result, extents)
        if ends is None or not ranges.proves(ends[0]):
            raise refusal(block, f"cannot {action}: the index {result} may be negative")
        size = ends[1] + 1
        shape.append(outer.simplify(size if ranges.proves(size) else maximum(size, 0)))
    if any(extent == 0 for extent in extents.values()):
        return [ZERO if (extent.constant or 0) < 0 else extent for extent in shape]
    return shape
