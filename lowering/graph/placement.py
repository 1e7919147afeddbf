"""Gives memory to the results of a scope, once all their uses are known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.dtypes import itemsize
from ...dialects.relay import Tensor
from ...dialects.symbolic import Expr
from ...dialects.text import error_at
from .arena import ALIGNMENT, Lifetime, plan_arena
from .scope import Code, Scope
from .values import Allocation, Owned, Storage, memref_of

_MAX_BYTES = 2**60


def place_allocations(scope: Scope) -> None:
    """A result goes into its destination, or on the heap if it escapes, or else into an arena.

    A scope has one arena, and another after each point at which it learns new sizes.
    """
    released: list[tuple[Storage | None, SSAValue, SSAValue | None]] = []
    arenas: dict[int, list[Allocation]] = defaultdict(list)
    for storage in scope.storages:
        if isinstance(storage, Owned):
            released.append((storage, storage.memref, storage.flag))
        elif not isinstance(storage, Allocation):
            continue
        elif storage.destination is not None:
            code = _code_at(scope, storage)
            code.require_shape(storage.tensor.shape if _is_reshaped(storage) else ())
            _replace(storage, code.reshaped(storage.destination, storage.tensor))
        elif storage.escapes:
            code = _code_at(scope, storage)
            code.require_shape(storage.tensor.shape)
            released.append((storage, _replace(storage, _alloc(code, storage.tensor)), None))
        else:
            arenas[_known_from(storage.tensor, scope)].append(storage)
    released += [(None, _build_arena(scope, members), None) for members in arenas.values()]
    for terminator, handed_on in scope.exits:
        for storage, memory, flag in released:
            if storage not in handed_on:
                Rewriter.insert_op(_release(memory, flag), InsertPoint.before(terminator))


def _is_reshaped(allocation: Allocation) -> bool:
    return allocation.destination is not None and allocation.destination.tensor != allocation.tensor


def _known_from(tensor: Tensor, scope: Scope) -> int:
    """The step from which all the sizes of `tensor` are known."""
    names = (name for dim in tensor.shape for name in dim.symbols)
    return max([scope.start, *(scope.frame.read_at[name] for name in names)])


def _code_at(scope: Scope, allocation: Allocation) -> Code:
    scope.frame.source = allocation.placeholder
    return Code(scope.frame, InsertPoint.before(allocation.placeholder), {})


def _build_arena(scope: Scope, members: Sequence[Allocation]) -> SSAValue:
    code = _code_at(scope, members[0])
    tensors = dict.fromkeys(member.tensor for member in members)
    sizes = {tensor: tensor.size * itemsize(tensor.dtype) for tensor in tensors}
    plan = plan_arena([Lifetime(sizes[it.tensor], it.first_use, it.last_use) for it in members])
    for tensor in tensors:
        code.require_shape(tensor.shape)
    arena = _alloc(code, Tensor([plan.size], "int8"))
    arena.name_hint = "arena"
    slots = [(offset, it.tensor) for offset, it in zip(plan.offsets, members, strict=True)]
    views: dict[tuple[Expr, Tensor], SSAValue] = {
        slot: code.view(arena, *slot) for slot in dict.fromkeys(slots)
    }
    for member, slot in zip(members, slots, strict=True):
        _replace(member, views[slot])
    return arena


def _alloc(code: Code, tensor: Tensor) -> SSAValue:
    if (tensor.size.constant or 0) * itemsize(tensor.dtype) > _MAX_BYTES:
        raise error_at(code.frame.source, "the tensors of this function fit in no memory")
    type_ = memref_of(tensor)
    sizes = code.dynamic_sizes(tensor.shape)
    return code.value(memref.AllocOp(sizes, [], type_, IntegerAttr(ALIGNMENT, i64)))


def _replace(allocation: Allocation, memory: SSAValue) -> SSAValue:
    Rewriter.replace_op(allocation.placeholder, [], [memory])
    return memory


def _release(memory: SSAValue, flag: SSAValue | None) -> Operation:
    release = memref.DeallocOp.get(memory)
    return release if flag is None else scf.IfOp(flag, [], [release, scf.YieldOp()])
