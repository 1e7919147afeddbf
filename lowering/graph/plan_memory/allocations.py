"""The allocations that are made and released within a block become views of one arena.

%a = memref.alloc() : memref<16xf32>        %arena = memref.alloc() : memref<128xi8>
launch @f(%x, %a)                           %a = memref.view %arena[0]
%b = memref.alloc() : memref<16xf32>        %b = memref.view %arena[64]
launch @f(%a, %b)                           launch @f(%x, %a)
memref.dealloc %a                           launch @f(%a, %b)
%c = memref.alloc() : memref<16xf32>        launch @f(%b, %a)
launch @f(%b, %c)                           ...
...                                         memref.dealloc %arena
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects import arith, cf, func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, FixedBitwidthType, IntegerAttr, ModuleOp, NoneAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects.relay import Tensor
from ....dialects.symbolic import ArithEmitter, Expr, as_expr, maximum, minimum, product, symbol
from ....dialects.text import located
from ...kernel.memory import ALIGNMENT
from ..bufferize.values import SIZES, UNPLANNED, alloc_op
from .arena import Lifetime, plan_arena

_ARITHMETIC: dict[str, Callable[[Expr, Expr], Expr]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divui": operator.floordiv,
    "arith.floordivsi": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.minsi": minimum,
    "arith.maxsi": maximum,
}
_SGE = arith.CMPI_COMPARISON_OPERATIONS.index("sge")


@dataclass(frozen=True)
class PlanMemory(ModulePass):
    """Put temporaries in arenas, where those that are not live together share memory.

    It changes only a `func.func` that is marked `tenloom.unplanned`, and removes the mark. An
    allocation of dynamic size does not move above the op that computes that size, nor above an
    assertion, which may be what makes the size valid. It starts a further arena instead.
    """

    name = "plan-memory"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in op.ops:
            if isinstance(function, func.FuncOp) and UNPLANNED in function.attributes:
                del function.attributes[UNPLANNED]
                sizes = _Sizes()
                for block in function.body.blocks:
                    _plan_block(block, sizes)


class _Sizes:
    """Reads `index` arithmetic back as expressions, in symbols that are never negative."""

    def __init__(self) -> None:
        self.values: dict[str, SSAValue] = {}
        self._symbols: dict[SSAValue, Expr] = {}
        self._exprs: dict[SSAValue, Expr | None] = {}

    def learn_from(self, op: Operation) -> None:
        """A dimension is a symbol, and so is a value once it is asserted not to be negative."""
        if isinstance(op, memref.DimOp):
            self._exprs[op.result] = self._symbol(op.result)
        elif isinstance(op, cf.AssertOp) and isinstance(test := op.arg.owner, arith.CmpiOp):
            value, bound = test.operands
            is_sign_test = test.predicate.value.data == _SGE and self._expr(bound) == 0
            is_on_every_path = (
                isinstance(value.owner, Operation) and value.owner.parent is op.parent
            )
            if is_sign_test and is_on_every_path and self._expr(value) is None:
                self._exprs[value] = self._symbol(value)

    def bytes_of(self, alloc: memref.AllocOp) -> Expr:
        """A size that cannot be read back is a symbol, as no allocation has a negative one."""
        type_ = alloc.memref.type
        assert isinstance(type_.element_type, FixedBitwidthType)
        static = (size for size in type_.get_shape() if size != DYNAMIC_INDEX)
        dynamic = (self._expr(size) or self._symbol(size) for size in alloc.operands)
        return product([math.prod(static) * type_.element_type.size, *dynamic])

    def _symbol(self, value: SSAValue) -> Expr:
        if value not in self._symbols:
            name = f"size{len(self._symbols)}"
            self.values[name], self._symbols[value] = value, symbol(name)
        return self._symbols[value]

    def _expr(self, value: SSAValue) -> Expr | None:
        if value not in self._exprs:
            op, expr = value.owner, None
            if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
                expr = as_expr(op.value.value.data)
            elif isinstance(op, Operation) and op.name in _ARITHMETIC:
                left, right = map(self._expr, op.operands)
                if left is not None and right is not None:
                    with located(op):
                        expr = _ARITHMETIC[op.name](left, right)
            self._exprs[value] = expr
        return self._exprs[value]


def _plan_block(block: Block, sizes: _Sizes) -> None:
    # Each op but an alloc or a dealloc is a step. `steps` has the number of those before an op.
    steps: dict[Operation | Block, int] = {}
    arenas: list[dict[memref.AllocOp, Expr]] = []
    step, arena_start, last_assertion = 0, 0, -1
    for op in block.ops:
        steps[op] = step
        if type(op) is memref.AllocOp and _is_temporary(op):
            definitions = [steps.get(size.owner, -1) for size in op.operands]
            if not arenas or (definitions and max(last_assertion, *definitions) >= arena_start):
                arenas.append({})
                arena_start = step
            arenas[-1][op] = sizes.bytes_of(op)
        elif type(op) is not memref.DeallocOp:
            sizes.learn_from(op)
            if type(op) is cf.AssertOp:
                last_assertion = step
            step += 1
    for members in arenas:
        _build_arena(members, steps, dict(sizes.values))


def _deallocs(alloc: memref.AllocOp) -> list[Operation]:
    users = (use.operation for use in alloc.memref.uses)
    return [it for it in users if type(it) is memref.DeallocOp and it.parent is alloc.parent]


def _is_temporary(alloc: memref.AllocOp) -> bool:
    """Whether it is released in its own block, and a view of an arena can stand for it."""
    type_ = alloc.memref.type
    return (
        len(_deallocs(alloc)) == 1
        and isinstance(type_.element_type, FixedBitwidthType)
        and type(type_.layout) is type(type_.memory_space) is NoneAttr
        and (alloc.alignment is None or alloc.alignment.value.data <= ALIGNMENT)
    )


def _build_arena(
    members: Mapping[memref.AllocOp, Expr],
    steps: Mapping[Operation | Block, int],
    values: dict[str, SSAValue],
) -> None:
    """Replace `members`, each of which has its size in bytes, by views of a new arena."""
    first = next(iter(members))
    deallocs = [_deallocs(alloc)[0] for alloc in members]
    lifetimes = [
        Lifetime(size, steps[alloc], max(steps[alloc], steps[dealloc] - 1))
        for (alloc, size), dealloc in zip(members.items(), deallocs, strict=True)
    ]
    plan = plan_arena(lifetimes)
    builder = Builder(InsertPoint.before(first))
    emitter = ArithEmitter(values, builder, SIZES)
    for name, level in plan.levels.items():
        values[name] = emitter.emit(level)
    with located(first):
        arena = builder.insert(alloc_op(Tensor([plan.size], "int8"), emitter.emit))
    arena.location, arena.memref.name_hint = first.location, "arena"
    release = memref.DeallocOp.get(arena)
    Rewriter.insert_op(release, InsertPoint.after(max(deallocs, key=steps.__getitem__)))
    views: dict[object, SSAValue] = {}
    for alloc, offset in zip(members, plan.offsets, strict=True):
        key = (offset, alloc.memref.type, *alloc.operands)
        if (view := views.get(key)) is None:
            operands = [arena.memref, emitter.emit(offset), *alloc.operands]
            new = memref.ViewOp.create(operands=operands, result_types=alloc.result_types)
            view = views[key] = emitter.insert(new)
        alloc.memref.replace_all_uses_with(view)
    for op in (*members, *deallocs):
        Rewriter.erase_op(op)
