"""Choosing which elementwise stages to compute where they are read."""

from __future__ import annotations

from contextlib import suppress

from ...dialects import tir
from ...dialects.tir import scope
from ..schedule import Schedule, ScheduleError
from ..schedule.attention import Attention
from ..schedule.queries import get_producers
from ..schedule.stages import block_of, outside
from ..tir.access import buffers_written, users
from ..tir.structure import find_all
from .access_pattern import cost_per_point, domain_size, is_copy
from .contraction import multiplied_loads

# The `cost_per_point` up to which computing a value again beats a store and a load. An estimate.
_CHEAP = 8
# Inlining a reshape multiplies an index's weight by the rank. Past this, its divisions cost far
# more than a store and a load, and compiling them more still.
_MAX_INDEX_WEIGHT = 200


def inline_elementwise(sch: Schedule) -> None:
    """Inline each stage that is read once, or is cheap. From the last back, to keep values shared.

    for i: B[i] = exp(A[i])
    for i: C[i] = B[i] * B[i]   ->   for i: b = exp(A[i]); C[i] = b * b
    """
    for block in reversed(sch.get_blocks()):
        if not block.reduce_axes and _pays_to_inline(block) and keeps_indices_small(block):
            with suppress(ScheduleError):
                sch.compute_inline(block)


def _pays_to_inline(block: tir.BlockOp) -> bool:
    outputs = buffers_written(block)
    if len(outputs) != 1 or not isinstance(outputs[0].owner, tir.AllocOp):
        return False
    reads = {(block_of(op), op.symbolic.data) for op in outside(block, users(outputs[0]))}
    consumers = [consumer for consumer, _ in reads if consumer is not None]
    if any(map(_is_gemm, consumers)):
        return is_copy(block)  # Anything more would stand in the micro-kernel.
    if len(reads) == 1 and sum(map(domain_size, consumers)) <= domain_size(block):
        return True
    if len(reads) > 1 and find_all(block, tir.TestOp):
        return False  # Padding would be tested again at each read.
    return cost_per_point(block) <= _CHEAP and not _branches_between_lanes(block)


def keeps_indices_small(block: tir.BlockOp) -> bool:
    """Whether no index grows too large if the block is inlined."""
    if not isinstance(store := block.body.last_op, tir.StoreOp):
        return False
    indices = {it for load in find_all(block, tir.LoadOp) for it in load.symbolic.data}
    composite = [index for index in indices if index.weight > 1]
    for read in outside(block, users(store.buffer)):
        pairs = zip(store.symbolic.data, read.symbolic.data, strict=True)
        point = {axis.name: index for axis, index in pairs if axis.name}
        if any(index.substitute(point).weight > _MAX_INDEX_WEIGHT for index in composite):
            return False
    return True


def _is_gemm(block: tir.BlockOp) -> bool:
    """Whether the block is a contraction in which each operand's elements serve several results."""
    if (loads := multiplied_loads(block)) is None:
        return False
    # A grouped convolution reuses its input within a group, through an index such as `f // 4`.
    if any(atom.args for load in loads for index in load.symbolic.data for atom in index.atoms()):
        return True
    spatial = {axis.name for axis in block.spatial_axes if axis.extent != 1}
    return all(spatial - scope.used_symbols(load) for load in loads)


def _branches_between_lanes(block: tir.BlockOp) -> bool:
    tested = {name for test in find_all(block, tir.TestOp) for name in scope.used_symbols(test)}
    return bool(block.axes) and block.axes[-1].name in tested


def inline_attention_copies(sch: Schedule, attention: Attention) -> None:
    """Read the operands from where they lie, through any transposes and slices."""
    readers = list(attention.stages)
    for reader in readers:
        for producer in filter(is_copy, get_producers(reader)):
            if producer not in attention.stages and keeps_indices_small(producer):
                with suppress(ScheduleError):
                    sch.compute_inline(producer)
                    readers.append(reader)
