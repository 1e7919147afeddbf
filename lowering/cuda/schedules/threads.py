"""The steps that the recipes share: spreading loops over blocks and threads."""

from __future__ import annotations

from ....dialects import tir
from ....passes.schedule import Schedule

# Eight warps: several such blocks fit on a multiprocessor, however many registers a thread takes.
BLOCK_THREADS = 256


def spread(sch: Schedule, loop: tir.ForOp, count: int, axis: str = "threadIdx.x") -> tir.ForOp:
    """Give each block `count` iterations, one for each thread. Returns the loop over threads."""
    blocks, threads = sch.split(loop, [None, max(min(count, loop.extent.constant or count), 1)])
    sch.bind(blocks, "blockIdx.x")
    sch.bind(threads, axis)
    return threads


def take_turns(sch: Schedule, loop: tir.ForOp, down: int, across: int) -> None:
    """Deal a loop out to the `down` by `across` threads of a block, in unrolled rounds."""
    turns, y, x = sch.split(loop, [None, down, across])
    sch.unroll(turns)
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
