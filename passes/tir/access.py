"""What a piece of a kernel reads and writes, in terms of its loops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import tir
from ...dialects.symbolic import Bounds, Expr, Ranges
from ...dialects.tir.scope import walk
from ...runtime.forking import cached_property
from .structure import assumptions, bodies


@dataclass(frozen=True)
class Path:
    """The way from the root of a search down to an op."""

    outer: Ranges
    """What is known at the root."""
    loops: Mapping[str, Expr]
    conditions: tuple[Expr, ...] = ()
    bindings: Mapping[str, Expr] | None = None
    data: frozenset[str] = frozenset()
    """The symbols on the way whose values come from data."""

    @cached_property
    def ranges(self) -> Ranges:
        return self.outer.with_extents(self.loops).assuming(self.conditions)

    def resolve(self, expr: Expr) -> Expr:
        """`expr` in terms of loops rather than block axes."""
        return expr.substitute(self.bindings) if self.bindings else expr

    def into(self, op: Operation, body: Block) -> Path:
        if isinstance(op, tir.ForOp):
            extent = self.resolve(op.extent)
            data = self.data | {op.var} if extent.symbols & self.data else self.data
            return replace(self, loops={**self.loops, op.var: extent}, data=data)
        if isinstance(op, tir.BlockOp):
            bound = {axis.name: self.resolve(axis.binding) for axis in op.axes}
            conditions = (*self.conditions, *map(self.resolve, op.predicate))
            return replace(self, conditions=conditions, bindings={**(self.bindings or {}), **bound})
        if isinstance(op, scf.IfOp):
            return replace(
                self, conditions=(*self.conditions, *map(self.resolve, assumptions(op, body)))
            )
        return self


@dataclass(frozen=True)
class Access:
    op: tir.AccessOp
    path: Path

    @property
    def buffer(self) -> SSAValue:
        return self.op.buffer

    @property
    def is_write(self) -> bool:
        return isinstance(self.op, tir.StoreOp)

    @cached_property
    def indices(self) -> tuple[Expr | None, ...]:
        """The element, with None for an index that depends on data."""
        resolved = (self.path.resolve(i) if isinstance(i, Expr) else None for i in self.op.indices)
        return tuple(None if i is None or i.symbols & self.path.data else i for i in resolved)

    def bounds(self, dim: int) -> Bounds | None:
        """Bounds on one index over all the loops on the path, whatever their conditions."""
        if (index := self.indices[dim]) is None:
            return None
        ranges = self.path.outer.with_extents(self.path.loops)
        return ranges.bounds(ranges.simplify(index), self.path.loops)


def accesses(
    root: Operation | Block, outer: Ranges, buffer: SSAValue | None = None
) -> list[Access]:
    """The loads and stores in `root`, or those of one buffer. `outer` is what is known there."""

    def visit(ops: Iterable[Operation], path: Path) -> Iterator[Access]:
        for op in ops:
            if isinstance(op, tir.AccessOp):
                if buffer is None or op.buffer is buffer:
                    yield Access(op, path)
            elif isinstance(op, tir.BindOp):
                path = replace(path, data=path.data | {op.variable.data})
            elif op.regions:
                for body in bodies(op):
                    yield from visit(body.ops, path.into(op, body))

    return list(visit([root] if isinstance(root, Operation) else root.ops, Path(outer, {})))


def enclosing_bounds(touched: Iterable[Access], dim: int, ranges: Ranges) -> Bounds | None:
    """Bounds on one index that hold for all of `touched`."""
    hull: Bounds | None = None
    for access in touched:
        if (ends := access.bounds(dim)) is None:
            return None
        if hull is None:
            hull = ends
            continue
        low = _ordered(hull[0], ends[0], ranges)
        high = _ordered(ends[1], hull[1], ranges)
        if low is None or high is None:
            return None
        hull = low[0], high[1]
    return hull


def _ordered(a: Expr, b: Expr, ranges: Ranges) -> Bounds | None:
    """The two with the lesser first, if their order can be proved."""
    if ranges.proves(b - a):
        return a, b
    return (b, a) if ranges.proves(a - b) else None


def buffers_read(root: Operation | Block) -> list[SSAValue]:
    """The buffers from outside `root` that it reads, in order of first appearance."""
    return _outer_buffers(root, tir.LoadOp)


def buffers_written(root: Operation | Block) -> list[SSAValue]:
    """The buffers from outside `root` that it writes, in order of first appearance."""
    return _outer_buffers(root, tir.StoreOp)


def _outer_buffers(root: Operation | Block, kind: type[tir.AccessOp]) -> list[SSAValue]:
    ops = walk(root)
    own = {op.buffer for op in ops if type(op) is tir.AllocOp}
    used = (op.buffer for op in ops if type(op) is kind)
    return [buffer for buffer in dict.fromkeys(used) if buffer not in own]


def users(buffer: SSAValue) -> list[tir.AccessOp]:
    return [use.operation for use in buffer.uses if isinstance(use.operation, tir.AccessOp)]
