"""Making blocks of a perfect nest of loops, so that a schedule may rearrange it.

The accesses decide which loops are spatial, and not what the source says of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import tir
from ...dialects.symbolic import Expr, Ranges, symbol
from ...dialects.tir import scope
from ...dialects.tir.accumulation import Accumulation, accumulation, identity
from ...passes.tir.access import Access, accesses
from ...passes.tir.dependence import is_partitioned

Loops = Mapping[str, Expr]
"""The extent of each loop, from the outermost."""


def _inside(loops: Loops, ops: Sequence[Operation]) -> Sequence[Operation]:
    for var, extent in reversed(list(loops.items())):
        ops = [tir.ForOp(var, extent, ops)]
    return ops


def _stage(
    label: str, spatial: Loops, reduced: Loops, ops: Sequence[Operation], init: Block | None = None
) -> Operation:
    kinds: dict[tir.AxisKind, Loops] = {"spatial": spatial, "reduce": reduced}
    axes = [
        tir.Axis(f"v{var}", kind, extent, symbol(var))
        for kind, loops in kinds.items()
        for var, extent in loops.items()
    ]
    block = tir.BlockOp(label, axes, ops, init and Region(init))
    for region in block.regions:
        for body in region.blocks:
            scope.substitute(body, {str(axis.binding): symbol(axis.name) for axis in axes})
    return _inside({**spatial, **reduced}, [block])[0]


class Nest:
    """Loops around straight-line `tir`."""

    def __init__(self, loops: Loops, body: Block) -> None:
        self.loops, self.ops = loops, list(body.ops)
        for op in self.ops:
            op.detach()
        self.accesses: list[Access] = accesses(Block(_inside(loops, self.ops)), Ranges(sizes=True))
        self.stores = [it.op for it in self.accesses if isinstance(it.op, tir.StoreOp)]
        self.spatial = {var: n for var, n in loops.items() if n == 1 or self._partitions(var)}
        self.others = {var: n for var, n in loops.items() if var not in self.spatial}

    def accesses_of(self, buffer: SSAValue) -> list[Access]:
        return [access for access in self.accesses if access.buffer is buffer]

    def _partitions(self, var: str) -> bool:
        return all(is_partitioned(self.accesses_of(store.buffer), var) for store in self.stores)

    @property
    def reduction(self) -> Accumulation | None:
        """The sum, or its like, that is all which the other loops do."""
        if not self.others or len(self.stores) != 1 or (store := self.stores[0]).dynamic:
            return None
        moves = not scope.used_symbols(store).isdisjoint(self.others)
        touches = len(self.accesses_of(store.buffer))
        return None if moves or touches != 2 else accumulation(store)

    def stages(self, label: str) -> list[Operation]:
        """The nest as blocks. Loops that neither are spatial nor reduce keep their order.

        for i, k: C[i] += A[i, k]   ->   for i, k: total[i] = sum(A[i, k])
                                         for i: C[i] = C[i] + total[i]
        """
        parts = self.reduction
        for op in self.ops:
            op.detach()
        if parts is None:
            return [_stage(label, self.spatial, {}, _inside(self.others, self.ops))]
        store, point = self.stores[0], [symbol(var) for var in self.spatial]
        type_ = tir.buffer_type(self.spatial.values(), tir.buffer_dtype(store.buffer))
        totals = tir.AllocOp(type_, name="total")
        old, total = tir.LoadOp(store.buffer, store.indices), tir.LoadOp(totals.buffer, point)
        combined = parts.combiner.clone({parts.total.result: old.result, parts.term: total.result})
        new = tir.StoreOp(combined.results[0], store.buffer, store.indices)
        update = [old, total, combined, new]
        for access in (parts.total, store):
            access.redirect(totals.buffer, point)
        start = identity(parts.combiner)
        init = Block([start, tir.StoreOp(start.result, totals.buffer, point)])
        summing = _stage(label, self.spatial, self.others, self.ops, init)
        return [totals, summing, _stage(f"{label}_update", self.spatial, {}, update)]
