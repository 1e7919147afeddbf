"""The primitives that restructure a reduction: decompose_reduction and rfactor."""

from __future__ import annotations

from dataclasses import replace

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import Expr, symbol
from ...dialects.text import inherit_location
from ...dialects.tir import scope
from ...dialects.tir.accumulation import accumulation, identity
from ..tir.lower_blocks import guarded
from ..tir.reduction import (
    hoist_init,
    obstacle_to_hoisting,
    reduction_loops,
    reduction_symbols,
    spatial_symbols,
    wrap_in_loops,
)
from ..tir.structure import claim_name, find_all, loops_around
from .caching import fresh_label
from .errors import describe, refusal
from .stages import accumulates, element_of, own_loops, symbols_at


def decompose_reduction(block: tir.BlockOp, loop: tir.ForOp) -> tir.BlockOp:
    """Move a block's `init` to a block of its own, just before `loop`. Returns the new block.

    for i: for k: init C[i] = 0; C[i] += A[i, k]   ->   for i: C[i] = 0
                                                        for i: for k: C[i] += A[i, k]
    """
    action = f"decompose {describe(block)} at {describe(loop)}"
    if block.init is None:
        raise refusal(block, f"cannot {action}: it has no init")
    if loop not in loops_around(block):
        raise refusal(loop, f"cannot {action}: the loop is not around the block")
    if (obstacle := obstacle_to_hoisting(block, loop)) is not None:
        raise refusal(block, f"cannot {action}: {obstacle}")
    labels = [fresh_label(block, f"{block.label}_{part}") for part in ("init", "update")]
    init = hoist_init(block, loop)
    init.block_name, block.block_name = map(StringAttr, labels)
    return init


def rfactor(loop: tir.ForOp, factor_axis: int) -> tir.BlockOp:
    """Keep a partial result for each iteration of a reduction loop, and combine them afterwards.

    The loop becomes spatial, and indexes dimension `factor_axis` of the partial results. Returns
    the block that computes them.

        for a: for b: C[()] += A[a, b]   ->   for a: for b: C_rf[b] += A[a, b]
                                              for b: C[()] += C_rf[b]
    """
    block, loops = _factorable(loop)
    stores = find_all(block.body, tir.StoreOp)
    rank = min(len(store.indices) for store in stores) + 1
    if not -rank <= factor_axis < rank:
        raise refusal(loop, f"factor_axis must be from {-rank} to {rank - 1}, not {factor_axis}")

    reduced = reduction_symbols(block)
    taken = symbols_at(block) | scope.defined_symbols(block)
    axes: dict[str, tir.Axis] = {}
    for each in loops:
        if each.var in reduced:
            name, kind = claim_name(f"v{each.var}", taken), "spatial" if each is loop else "reduce"
            axes[each.var] = tir.Axis(name, kind, each.extent, symbol(each.var))
    partial = _partial_block(block, axes)
    lane = symbol(axes[loop.var].name)
    init, combined = Block(), Block()
    partial.init_region.add_block(init)
    for store in find_all(partial.body, tir.StoreOp):
        alloc = _factor_store(store, lane, loop.extent, factor_axis, init, combined)
        Rewriter.insert_op(alloc, InsertPoint.before(loops[0]))

    Rewriter.insert_op(partial, InsertPoint.before(block))
    block.detach()
    block.region.erase_block(0)
    block.region.add_block(combined)
    block.axes = [*block.spatial_axes, replace(axes[loop.var], kind="reduce")]
    block.predicate = partial.predicate
    kept = [each for each in loops if each.var not in reduced]
    nest = wrap_in_loops(block, [(each.var, each.extent, "serial") for each in [*kept, loop]])
    inherit_location(block, partial, nest)
    Rewriter.insert_op(nest, InsertPoint.after(loops[0]))
    return partial


def _factorable(loop: tir.ForOp) -> tuple[tir.BlockOp, list[tir.ForOp]]:
    """The reduction under `loop`, and the loops that hold it alone."""
    action = f"rfactor {describe(loop)}"
    blocks = find_all(loop, tir.BlockOp)
    if len(blocks) != 1 or loop.var not in reduction_symbols(blocks[0]):
        raise refusal(loop, f"cannot {action}: it must be a reduction loop of exactly one block")
    block, loops = blocks[0], own_loops(blocks[0])
    element_of(block, action)
    if not accumulates(block) or not find_all(block.body, tir.StoreOp):
        raise refusal(
            block,
            f"cannot {action}: {describe(block)} is not a sum, product, minimum, maximum or "
            "bitwise reduction",
        )
    outer = {each.var for each in loops_around(block)}
    reducing = reduction_loops(block)
    if not set(reducing) <= set(loops):
        raise refusal(loop, f"cannot {action}: its reduction loops also hold other statements")
    if (obstacle := obstacle_to_hoisting(block, reducing[0])) is not None:
        raise refusal(block, f"cannot {action}: {obstacle}")
    mixed = spatial_symbols(block) & reduction_symbols(block) & outer
    if mixed or any(each.extent.symbols & outer for each in reducing):
        raise refusal(loop, f"cannot {action}: the reduction's extent depends on another loop")
    return block, loops


def _partial_block(block: tir.BlockOp, axes: dict[str, tir.Axis]) -> tir.BlockOp:
    """A copy of the block's update with an axis for each reduction loop, and its guard inside."""
    in_axes = {var: symbol(axis.name) for var, axis in axes.items()}
    body = block.region.clone().detach_block(0)
    scope.substitute(
        body, {axis.name: axis.binding.substitute(in_axes) for axis in block.reduce_axes}
    )
    inner = [each.substitute(in_axes) for each in block.predicate if each.symbols & axes.keys()]
    outer = [each for each in block.predicate if not each.symbols & axes.keys()]
    region = Region(Block(guarded(inner, body)) if inner else body)
    label = fresh_label(block, f"{block.label}_rf")
    return tir.BlockOp(label, [*block.spatial_axes, *axes.values()], region, predicate=outer)


def _factor_store(
    store: tir.StoreOp, lane: Expr, lanes: Expr, axis: int, init: Block, combined: Block
) -> tir.AllocOp:
    """Point one accumulation at new partial results, and add what starts and what combines them."""
    parts = accumulation(store)
    assert parts is not None
    result, element = store.buffer, list(store.symbolic.data)
    shape, factored = list(tir.shape_of(result)), list(element)
    position = axis % (len(shape) + 1)
    shape.insert(position, lanes)
    factored.insert(position, lane)
    alloc = tir.AllocOp(
        tir.buffer_type(shape, tir.buffer_dtype(result)), name=f"{result.name_hint or 'partial'}_rf"
    )
    store.redirect(alloc.buffer, factored)
    parts.total.redirect(alloc.buffer, factored)
    start = identity(parts.combiner)
    init.add_ops([start, tir.StoreOp(start.result, alloc.buffer, factored)])
    total, term = tir.LoadOp(result, element), tir.LoadOp(alloc.buffer, factored)
    update = parts.combiner.clone({parts.total.result: total.result, parts.term: term.result})
    combined.add_ops([total, term, update, tir.StoreOp(update.results[0], result, element)])
    return alloc
