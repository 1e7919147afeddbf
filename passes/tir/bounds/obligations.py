"""The indices of a kernel that cannot be proved to stay within their extents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation

from ....dialects import tir
from ....dialects.symbolic import Expr
from ..access import Path
from ..structure import assumptions, bodies, ranges_in


@dataclass(frozen=True)
class Obligation:
    """`0 <= index < extent` must hold each time `op` runs. Both are as the op writes them."""

    op: tir.AccessOp | tir.BlockOp
    index: Expr
    extent: Expr
    subject: str
    path: Path
    is_certain: bool
    """Whether `op` runs at every point of the path that meets the path's conditions."""


def open_obligations(func: tir.FuncOp) -> list[Obligation]:
    """What no proof was found for, among the accesses and the bindings of block axes."""
    return [
        each
        for each in _obligations(func.body, Path(ranges_in(func), {}), is_certain=True)
        if not each.path.ranges.proves_within(*map(each.path.resolve, (each.index, each.extent)))
    ]


def _obligations(body: Block, path: Path, is_certain: bool) -> Iterator[Obligation]:
    for op in body.ops:
        if isinstance(op, tir.ForOp) and path.ranges.proves(-path.resolve(op.extent)):
            continue
        if isinstance(op, tir.AccessOp):
            name = op.buffer.name_hint or "scratch"
            pairs = zip(op.indices, tir.shape_of(op.buffer), strict=True)
            for dim, (index, extent) in enumerate(pairs):
                if isinstance(index, Expr):
                    subject = f"dimension {dim} of '{name}'"
                    yield Obligation(op, index, extent, subject, path, is_certain)
        elif isinstance(op, tir.BlockOp):
            inner = path.into(op, op.body)
            for axis in op.axes:
                subject = f"axis '{axis.name}' of block '{op.label}'"
                yield Obligation(op, axis.binding, axis.extent, subject, inner, is_certain)
        elif isinstance(op, tir.BindOp):
            path = replace(path, data=path.data | {op.variable.data})
        elif isinstance(op, cf.AssertOp):
            is_certain = False
        for nested in bodies(op):
            reached = is_certain and _is_understood(op, nested)
            yield from _obligations(nested, path.into(op, nested), reached)


def _is_understood(op: Operation, body: Block) -> bool:
    """Whether a path's conditions say exactly when `op` runs `body`."""
    if isinstance(op, scf.IfOp):
        return bool(assumptions(op, body))
    return not isinstance(op, scf.WhileOp)
