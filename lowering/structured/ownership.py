"""Who may change and who must free each buffer, while tensors become memrefs.

A block owns the buffers that its ops make, and those that it is given as arguments by a loop. The
last op to use an owned buffer may take it over, and any other that wants to write gets a copy.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.text import error_at
from ..idioms.site import Site
from ..loops.editing import VIEWS


class Ownership:
    def __init__(self, function: func.FuncOp) -> None:
        self._order = {op: position for position, op in enumerate(function.walk())}
        """Ops that are added later stand before the one at hand, and so need no position."""
        self._owned: dict[SSAValue, None] = {}

    def own(self, buffer: SSAValue) -> SSAValue:
        self._owned[buffer] = None
        return buffer

    def is_owned_at(self, buffer: SSAValue, op: Operation) -> bool:
        owner = buffer.owner
        block = owner.parent if isinstance(owner, Operation) else owner
        return buffer in self._owned and block is op.parent

    def take(self, site: Site, buffer: SSAValue, is_read: bool = True) -> SSAValue:
        """A buffer with the same contents, if they are read, that nobody owns or will look at."""
        now = self._order[site.op]
        pending = [use for use in buffer.uses if self._order.get(use.operation, -1) >= now]
        if self.is_owned_at(buffer, site.op) and len(pending) == 1:
            del self._owned[buffer]
            return buffer
        if not isinstance(buffer.type, MemRefType):
            raise error_at(site.op, f"{site.op.name} would have to copy a tensor of unknown rank")
        copy = site.allocate_like(buffer)
        if is_read:
            site.copy(buffer, copy)
        return copy

    def free_all(self) -> None:
        """Free each buffer that was not taken over, after its last use."""
        places: dict[Operation, int] = {}
        for buffer in self._owned:
            maker = buffer.owner
            block = maker.parent if isinstance(maker, Operation) else maker
            assert block is not None
            if block.last_op not in places:
                places |= {op: position for position, op in enumerate(block.ops)}
            users = [block.find_ancestor_op_in_block(user) for user in _users(buffer)]
            ops = [it for it in (maker, *users) if isinstance(it, Operation)]
            last = max(ops, key=places.__getitem__, default=None)
            if last is None:
                point = InsertPoint.at_start(block)
            elif last is block.last_op:
                point = InsertPoint.before(last)
            else:
                point = InsertPoint.after(last)
            Rewriter.insert_op(memref.DeallocOp.get(buffer), point)


def _users(buffer: SSAValue) -> Iterator[Operation]:
    """The ops that use `buffer`, or a view of it."""
    for use in buffer.uses:
        yield use.operation
        if use.operation.name in VIEWS:
            yield from _users(use.operation.results[0])
