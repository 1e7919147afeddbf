"""How values cross a boundary: into a function, out of one, or out of a branch.

Arguments are borrowed. A result whose shape is known beforehand is written into a destination that
the receiver provides. Any other is returned in fresh heap memory, which the receiver then owns.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects.relay import ANY, Requirement, ShapeType, Tensor, describe, shape_of
from ....dialects.relay.relations import (
    bare_symbol,
    forget_symbols,
    map_dims,
    same_layout,
    substitute,
)
from ....dialects.symbolic import ZERO, Expr, as_expr
from ....dialects.upstream.arith import CmpiOp
from ....runtime.errors import TenloomError
from .scope import Scope
from .values import (
    Allocation,
    Buffer,
    KeptStorage,
    Leaf,
    Owned,
    Sizes,
    Storage,
    leaf_types,
    stored_as,
)


def conform(
    scope: Scope,
    leaves: Sequence[Leaf],
    types: Sequence[Attribute],
    symbols: dict[str, Expr] | None,
    subject: str,
) -> list[Leaf]:
    """Check `leaves` against `types`, and add to `symbols` those that the types bind.

    Without `symbols`, the types are already in terms of the frame's sizes.
    """
    pairs = list(zip(leaves, types, strict=True))
    for leaf, type_ in pairs:
        found = ShapeType(leaf.dims) if isinstance(leaf, Sizes) else leaf.tensor.type
        if (shape := shape_of(type_)) is not None and not same_layout(found, type_):
            raise TenloomError(f"{subject} must be {describe(type_)}, but is {describe(found)}")
        for wanted, given in zip(shape or (), _dims(leaf), strict=False):
            if symbols is not None and (name := bare_symbol(wanted)):
                symbols.setdefault(name, given)
    return [_checked(scope, leaf, type_, symbols, subject) for leaf, type_ in pairs]


def _dims(leaf: Leaf) -> tuple[Expr, ...]:
    return leaf.dims if isinstance(leaf, Sizes) else leaf.tensor.shape


def _checked(
    scope: Scope, leaf: Leaf, type_: Attribute, symbols: dict[str, Expr] | None, subject: str
) -> Leaf:
    dims = list(_dims(leaf))
    for axis, stated in enumerate(shape_of(type_) or ()):
        wanted = stated if stated == ANY or symbols is None else resolve(stated, symbols)
        if wanted not in (ANY, dims[axis]):
            why = f"{subject} must be {describe(type_)}"
            scope.require(Requirement(dims[axis], "==", wanted, why))
            dims[axis] = wanted if dims[axis].constant is None else dims[axis]
    if tuple(dims) == _dims(leaf):
        return leaf
    if isinstance(leaf, Sizes):
        return Sizes(tuple(dims))
    return replace(leaf, tensor=Tensor(dims, leaf.tensor.dtype))


def resolve(dim: Expr, symbols: dict[str, Expr]) -> Expr:
    """A size of the source, in terms of the frame's sizes."""
    if unbound := dim.symbols.difference(symbols):
        raise TenloomError(f"the size '{min(unbound)}' has no value here")
    return dim.substitute(symbols)


def resolve_type(type_: Attribute, symbols: dict[str, Expr]) -> Attribute:
    """A type of the source in terms of the frame's sizes, with `?` for those not yet bound."""
    return substitute(forget_symbols(type_, symbols.__contains__), symbols)


def trusted_part(type_: Attribute) -> Attribute:
    """What can be trusted of a value from Python: the runtime checks shapes, but not contents."""
    return map_dims(type_, lambda _: ANY) if isinstance(type_, ShapeType) else type_


def receive(scope: Scope, memory: SSAValue, type_: Attribute, storage: Storage) -> Leaf:
    """The leaf that `memory` holds. Its type is resolved, and is trusted but for each `?`."""
    if isinstance(type_, ShapeType):
        dims = enumerate(type_.data or ())
        return Sizes(tuple(read_size(scope, memory, [at]) if it == ANY else it for at, it in dims))
    tensor = stored_as(type_)
    dims = enumerate(tensor.shape)
    shape = [_dim(scope, memory, axis, "size") if dim == ANY else dim for axis, dim in dims]
    return Buffer(memory, Tensor(shape, tensor.dtype), storage)


def read_size(scope: Scope, words: SSAValue, position: list[int]) -> Expr:
    """A size that is an element of a tensor. Like every symbol, it must not be negative."""
    size = scope.load_size(words, position, "size")
    scope.frame.from_data |= size.symbols
    scope.check(CmpiOp(scope.index(size), scope.index(ZERO), "sge"), "a size must not be negative")
    return size


def _dim(scope: Scope, memory: SSAValue, axis: int, hint: str) -> Expr:
    size = memref.DimOp(memory, scope.index(as_expr(axis)))
    return scope.new_size(scope.value(size), hint)


def receive_arguments(
    scope: Scope, memrefs: Sequence[SSAValue], types: Sequence[Attribute], storages: list[Storage]
) -> list[Leaf]:
    """The leaves of a function's parameters, whose symbols become those of `scope`."""
    scope.symbols = {}
    for memory, type_ in zip(memrefs, types, strict=True):
        for axis, dim in enumerate(stored_as(type_).shape):
            if (name := bare_symbol(dim)) and name not in scope.symbols:
                scope.symbols[name] = _dim(scope, memory, axis, name)
    leaves: list[Leaf] = []
    for memory, type_, storage in zip(memrefs, types, storages, strict=True):
        trusted = trusted_part(resolve_type(type_, scope.symbols))
        leaves.append(receive(scope, memory, trusted, storage))
    return conform(scope, leaves, types, scope.symbols, "an argument")


def in_memory(scope: Scope, leaf: Leaf) -> Buffer:
    if isinstance(leaf, Buffer):
        return leaf
    buffer = scope.allocate(Tensor([len(leaf.dims)], "int64"))
    scope.store_sizes(buffer.memref, leaf.dims)
    return buffer


@dataclass(frozen=True)
class Exit:
    """Where the value of a block goes: to the caller, or to the code after an `if`."""

    type: Attribute
    """In terms of the frame's sizes."""
    destinations: Sequence[Buffer | None]
    depth: int
    """The depth of the outermost scope that is left."""
    terminator: Callable[..., Operation]
    """Makes the op that leaves, from the results that have no destination."""
    returned: Sequence[Tensor]
    """The types that those results are passed as."""

    def take(self, scope: Scope, leaves: Sequence[Leaf]) -> None:
        leaves = conform(scope, leaves, leaf_types(self.type), None, "the result")
        handover = Handover(scope, self.depth)
        pairs = list(zip(leaves, self.destinations, strict=True))
        next_state: list[tuple[Buffer, Buffer]] = []
        # Destinations come first: a buffer that has become one cannot also be handed over.
        for leaf, destination in pairs:
            if destination is None:
                continue
            buffer = in_memory(scope, leaf)
            if not isinstance(destination.storage, KeptStorage):
                _deliver(scope, buffer, destination)
            elif buffer.storage is not destination.storage:
                if isinstance(buffer.storage, KeptStorage):  # It may be overwritten first.
                    buffer = scope.copy(buffer, scope.allocate(buffer.tensor))
                next_state.append((buffer, destination))
        fresh = [handover.owned(in_memory(scope, leaf)) for leaf, to in pairs if to is None]
        results = [scope.cast(*pair) for pair in zip(fresh, self.returned, strict=True)]
        for buffer, destination in next_state:
            scope.copy(buffer, destination)
        handover.leave(self.terminator(*results))


def _deliver(scope: Scope, buffer: Buffer, destination: Buffer) -> None:
    """Have the op that computes `buffer` write straight into `destination`, or else copy it."""
    storage = buffer.storage
    if (
        isinstance(storage, Allocation)
        and storage.depth == scope.depth
        and storage.destination is None
        and buffer.is_whole
        # Sizes that a check shows to be equal may be found to differ only after the write.
        and storage.tensor.size == destination.tensor.size
    ):
        storage.destination = destination
    else:
        scope.copy(buffer, destination)


class Handover:
    """The memory whose ownership passes on at one exit. Nothing is handed on twice."""

    def __init__(self, scope: Scope, depth: int) -> None:
        self._scope, self._depth = scope, depth
        self._handed_on: set[Storage] = set()

    def owned(self, buffer: Buffer) -> Buffer:
        """`buffer` or a copy of it, in heap memory that the receiver must release."""
        storage = buffer.storage
        is_certain = not isinstance(storage, Owned) or storage.flag is None
        if not (is_certain and self._can_move(buffer)):
            buffer = self._scope.copy(buffer, self._scope.allocate(buffer.tensor))
        self._handed_on.add(buffer.storage)
        return buffer

    def carried(self, buffer: Buffer) -> tuple[Buffer, SSAValue]:
        """`buffer` for the next iteration of a loop, and whether that must release it."""
        storage = buffer.storage
        if storage.depth < self._depth:
            return buffer, self._scope.integer(0, i1)
        if isinstance(storage, Owned) and storage.flag is not None and self._can_move(buffer):
            self._handed_on.add(storage)
            return buffer, storage.flag
        return self.owned(buffer), self._scope.integer(1, i1)

    def _can_move(self, buffer: Buffer) -> bool:
        storage = buffer.storage
        is_lent = isinstance(storage, Allocation) and storage.destination is not None
        is_ours = storage.depth >= self._depth and storage not in self._handed_on
        return is_ours and buffer.is_whole and not is_lent

    def leave(self, terminator: Operation) -> None:
        self._scope.leave(terminator, self._depth, self._handed_on)
