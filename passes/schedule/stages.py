"""The properties of a block that let it move, and the places between which it can.

A stage is a block with the loops that hold it alone. A statement is any op in a body, such as a
whole nest. A check that takes an `action` refuses with "cannot {action}: ...".
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects import tir
from ...dialects.symbolic import Expr, Ranges, invert, symbol
from ...dialects.tir import scope
from ...dialects.tir.accumulation import accumulation
from ..tir.access import accesses, buffers_read, buffers_written, users
from ..tir.dependence import coordinate, is_one_to_one
from ..tir.reduction import reduction_loops
from ..tir.structure import (
    ancestors,
    bodies,
    find_all,
    function_of,
    loops_around,
    only_child,
    ranges_at,
    ranges_in,
)
from .errors import ScheduleError, describe, refusal
from .region import Span, flatten, has_trivial_bindings, visited


def block_of(op: Operation) -> tir.BlockOp | None:
    """The innermost block around `op`."""
    outer = op.parent_op()
    while outer is not None and not isinstance(outer, tir.BlockOp):
        outer = outer.parent_op()
    return outer


def own_loops(block: tir.BlockOp) -> list[tir.ForOp]:
    """The loops that hold `block` and nothing else, outermost first."""
    loops: list[tir.ForOp] = []
    op: Operation = block
    while isinstance(outer := op.parent_op(), tir.ForOp) and only_child(outer.body) is op:
        loops.append(outer)
        op = outer
    return loops[::-1]


def loops_within(block: tir.BlockOp, body: Block, action: str) -> list[tir.ForOp]:
    """The loops from `body` down to `block`, when nothing but loops lies between them."""
    chain = [op for op in ancestors(block) if body.is_ancestor(op)]
    loops = [op for op in chain if isinstance(op, tir.ForOp)]
    if len(loops) != len(chain):
        raise refusal(
            block, f"cannot {action}: {describe(block)} is under a condition or another block"
        )
    return loops


def statement_in(body: Block, op: Operation) -> Operation:
    """The op of `body` that is or holds `op`."""
    statement = body.find_ancestor_op_in_block(op)
    assert statement is not None
    return statement


def common_body(first: Operation, second: Operation) -> Block:
    """The innermost body that holds both ops."""
    op: Operation | None = first
    while op is not None and op.parent is not None and not op.parent.is_ancestor(second):
        op = op.parent_op()
    assert op is not None and op.parent is not None
    return op.parent


def statements_between(first: Operation, last: Operation) -> list[Operation]:
    """The statements from the one holding `first` to the one holding `last`, if so ordered."""
    body = common_body(first, last)
    op: Operation | None = statement_in(body, first)
    end, run = statement_in(body, last), list[Operation]()
    while op is not None:
        run.append(op)
        if op is end:
            return run
        op = op.next_op
    return []


def runs_before(first: Operation, second: Operation) -> bool:
    """Whether `first` is in an earlier statement than `second`, of the body that holds both."""
    return len(statements_between(first, second)) > 1


def within(statements: Iterable[Operation], ops: Iterable[tir.AccessOp]) -> list[tir.AccessOp]:
    """Those of `ops` that stand in one of `statements`."""
    holders = set(statements)
    return [op for op in ops if not holders.isdisjoint([op, *ancestors(op)])]


def writers(buffer: SSAValue) -> list[tir.AccessOp]:
    return [op for op in users(buffer) if isinstance(op, tir.StoreOp)]


def outside(block: Operation, ops: Iterable[tir.AccessOp]) -> list[tir.AccessOp]:
    return [op for op in ops if not block.is_ancestor(op)]


def inputs_of(block: tir.BlockOp) -> list[SSAValue]:
    written = buffers_written(block)
    return [buffer for buffer in buffers_read(block) if buffer not in written]


def scratch_alloc(block: tir.BlockOp, buffer: SSAValue, action: str) -> tir.AllocOp:
    if not isinstance(buffer.owner, tir.AllocOp):
        raise refusal(
            block, f"cannot {action}: the caller sees {describe(buffer)}, which it writes"
        )
    return buffer.owner


def element_of(
    block: tir.BlockOp, action: str, *, runs_once: bool = False
) -> dict[SSAValue, tuple[Expr, ...]]:
    """The one element of each output that a point of `block` writes, and may read.

    Refuses unless the points are independent and each can be run twice with the same result,
    which is what TVM calls a complete block or a reduction block. The second is not asked if each
    point `runs_once`, both before and after the caller's edit.
    """

    def refuse(why: str) -> ScheduleError:
        return refusal(block, f"cannot {action}: {describe(block)} {why}")

    require_free_points(block, action)
    if find_all(block, tir.AddressOp):
        raise refuse("gives a call the address of a buffer")
    sizes = function_of(block).symbols
    elements: dict[SSAValue, tuple[Expr, ...]] = {}
    spatial = {axis.name: axis.extent for axis in block.spatial_axes}
    for buffer in buffers_written(block):
        own = [op for op in users(buffer) if block.is_ancestor(op)]
        indices = own[0].symbolic.data
        if any(op.dynamic or op.symbolic.data != indices for op in own):
            raise refuse(f"touches several elements of {describe(buffer)} at each point")
        if any(index.symbols - spatial.keys() - sizes for index in indices):
            raise refuse(
                f"writes an element of {describe(buffer)} that its spatial axes do not decide"
            )
        started = block.init is not None and _always_writes(block.init, buffer)
        if not (started or runs_once) and buffer in buffers_read(block):
            raise refuse(f"updates {describe(buffer)} in place")
        names_each_axis = {index.name for index in indices} >= spatial.keys()
        if not names_each_axis and not is_one_to_one(indices, spatial, domain_ranges(block)):
            raise refuse(f"may write an element of {describe(buffer)} from several points")
        elements[buffer] = indices
    if not elements:
        raise refuse("writes nothing")
    return elements


def updates_in_place(block: tir.BlockOp) -> bool:
    """Whether a block that is no reduction reads what it writes, as `C[i] += A[i]` does."""
    return not block.reduce_axes and not set(buffers_written(block)).isdisjoint(buffers_read(block))


def require_free_points(block: tir.BlockOp, action: str) -> None:
    """Refuse unless new loops over the block's axes would do what its own loops do."""
    known = {axis.name for axis in block.axes} | function_of(block).symbols
    if scope.free_symbols(block.body) - known:
        fault = "uses an outer loop directly, and not through an axis"
    elif block.reduce_axes and block.init is None:
        fault = "is a reduction without an init"
    else:
        fault = _fault_in_reduction(block)
    if fault is not None:
        raise refusal(block, f"cannot {action}: {describe(block)} {fault}")


def _fault_in_reduction(block: tir.BlockOp) -> str | None:
    """Why new loops over the reduce axes might not give what the block's own loops do."""
    reducing = reduction_loops(block)
    if not reducing:
        return None
    around = loops_around(block)
    if has_trivial_bindings(block, around):
        return None
    inner = {each.var: each.extent for each in around[around.index(reducing[0]) :]}
    ranges = ranges_at(block).assuming(block.predicate)
    equations = [(axis.binding, coordinate(at)) for at, axis in enumerate(block.axes)]
    solved = invert(equations, inner, ranges)
    for var, extent in inner.items():
        if var not in solved and not ranges.proves(-symbol(var)) and extent != 0:
            return f"may take a term once for each iteration of loop '{var}'"
    if accumulates(block):
        return None
    axes = block.reduce_axes
    by_axes = flatten([axis.binding for axis in axes], [axis.extent for axis in axes])
    by_loops = flatten([symbol(each.var) for each in reducing], [each.extent for each in reducing])
    if not ranges.proves_equal(by_axes, by_loops):
        return "may take its terms in another order than its axes have, and their order matters"
    return None


def _always_writes(body: Block, buffer: SSAValue) -> bool:
    stores = (op for op in body.ops if isinstance(op, tir.StoreOp) and op.buffer is buffer)
    return any(stores) and buffer not in buffers_read(body)


def always_writes(block: tir.BlockOp, buffer: SSAValue) -> bool:
    """Whether each point sets its element of `buffer` afresh, whatever the data."""
    return _always_writes(block.init or block.body, buffer)


def axis_of_dims(block: tir.BlockOp, indices: tuple[Expr, ...], action: str) -> list[str | None]:
    """The axis that each index is, with None for a zero. Refuses any other kind of index."""
    names = {axis.name for axis in block.spatial_axes}
    dims = [index.name for index in indices]
    named = [name for name in dims if name is not None]
    if any(i != 0 and i.name not in names for i in indices) or len(set(named)) != len(named):
        raise refusal(
            block,
            f"cannot {action}: the indices that {describe(block)} writes are not simply its axes",
            "make them so with transform_block_layout",
        )
    return dims


def domain_ranges(block: tir.BlockOp) -> Ranges:
    """What is known at any point of the block's domain, wherever the block stands."""
    return ranges_in(function_of(block)).with_extents({a.name: a.extent for a in block.axes})


def is_harmless(block: tir.BlockOp) -> bool:
    """Whether the block stays in bounds and cannot fail at any point of its domain."""
    if find_all(block, cf.AssertOp) or find_all(block, scf.WhileOp):
        return False
    ranges = domain_ranges(block)
    return all(
        index is not None and access.path.ranges.proves_within(index, extent)
        for body in bodies(block)
        for access in accesses(body, ranges)
        for index, extent in zip(access.indices, tir.shape_of(access.buffer), strict=True)
    )


def visited_box(block: tir.BlockOp, loops: list[tir.ForOp], action: str) -> list[Span]:
    """The box that `loops` visit, in which each reduction is whole."""
    box = visited(block, loops)
    if box is None:
        raise refusal(
            block,
            f"cannot {action}: the points that {describe(block)} visits are not provably a box",
        )
    ranges = ranges_in(function_of(block))
    for axis, span in zip(block.axes, box, strict=True):
        if axis.kind == "reduce" and not span.covers(axis.extent, ranges):
            raise refusal(
                block,
                f"cannot {action}: only part of the reduction over '{axis.name}' is done there",
            )
    return box


def require_whole_domain(block: tir.BlockOp, loops: list[tir.ForOp], action: str) -> None:
    ranges = ranges_in(function_of(block))
    for axis, span in zip(block.axes, visited_box(block, loops, action), strict=True):
        if not span.covers(axis.extent, ranges):
            raise refusal(
                block, f"cannot {action}: its loops visit only part of axis '{axis.name}'"
            )


def accumulates(block: tir.BlockOp) -> bool:
    """Whether the block only adds terms to its results, so that their order does not matter."""
    stores = find_all(block.body, tir.StoreOp)
    written = [store.buffer for store in stores]
    totals = [load for load in find_all(block.body, tir.LoadOp) if load.buffer in written]
    return all(map(accumulation, stores)) and len(totals) == len(stores) == len(set(written))


def require_visible(
    block: tir.BlockOp, place: Operation, action: str, moved: Iterable[SSAValue] = ()
) -> None:
    """Refuse unless what `block` captures, other than `moved`, is defined before `place`."""
    for value in set(captured(block)).difference(moved):
        if not isinstance(value, OpResult):
            continue
        is_in_scope = value.op.parent is not None and value.op.parent.is_ancestor(place)
        if not is_in_scope or not statements_between(value.op, place):
            raise refusal(
                block, f"cannot {action}: it uses a buffer or value that does not exist there"
            )


def captured(block: tir.BlockOp) -> Iterator[SSAValue]:
    """The buffers and values from outside that the block uses."""
    operands = (value for op in block.walk() for value in op.operands)
    return (value for value in operands if not block.is_ancestor(value.owner))


def detach_stage(block: tir.BlockOp, keep: tir.ForOp | None = None) -> None:
    """Take a block out of the kernel, and erase the loops, other than `keep`, that this empties."""
    outer = block.parent_op()
    block.detach()
    while isinstance(outer, tir.ForOp) and outer is not keep and outer.body.first_op is None:
        empty, outer = outer, outer.parent_op()
        Rewriter.erase_op(empty)


def symbols_at(op: Operation) -> set[str]:
    """The names that a statement placed beside `op` must not define."""
    chain = [*ancestors(op), op]
    names = set(function_of(op).symbols)
    for outer, inner in itertools.pairwise(chain):
        assert inner.parent is not None
        names.update(scope.definitions(outer))
        names.update(
            each.variable.data for each in inner.parent.ops if isinstance(each, tir.BindOp)
        )
    return names
