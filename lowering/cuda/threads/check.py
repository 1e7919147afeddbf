"""Refusing a launch that would race, or that no GPU can run."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ....dialects import tir
from ....dialects.text import error_at
from ....dialects.tir import scope
from ....passes.target.gpu import Gpu
from ....passes.tir.access import accesses
from ....passes.tir.dependence import have_one_owner
from ....passes.tir.structure import find_all, ranges_at
from ....passes.tir.threads import loops_on, obstacle_to_binding
from .launches import block_loops, block_size, launches, most_iterations


@dataclass(frozen=True)
class CheckThreads(ModulePass):
    """Fail on a bound loop whose iterations may race, or on more threads or blocks than there are.

    A schedule checks each binding, but a kernel's author can write any.
    """

    name = "tir-check-threads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in launches(op):
            for loop in loops_on(tir.GPU_AXES, scope.walk(launch)):
                if (obstacle := obstacle_to_binding(loop, loop.kind)) is not None:
                    raise error_at(loop, f"loop '{loop.var}' cannot be {loop.kind}: {obstacle}")
            for loop in block_loops(launch):
                _check_blocks(loop, launch)
            _check_threads(launch)


def _check_blocks(loop: tir.ForOp, launch: tir.ForOp) -> None:
    """Blocks cannot wait for each other, so they must be independent for the whole launch."""
    problem = f"loop '{loop.var}' cannot be {loop.kind}"
    if inner := loop.extent.symbols & scope.defined_symbols(launch):
        raise error_at(loop, f"{problem}: its extent depends on '{min(inner)}'")
    limit = Gpu.max_grid[tir.BLOCK_AXES.index(loop.kind)]
    if (loop.extent.constant or 0) > limit:
        why = f"it has {loop.extent} iterations, and the limit is {limit}"
        raise error_at(loop, f"{problem}: {why}", "split it, and bind only the inner loop")
    if loop is launch:
        return
    same_axis = [each for each in block_loops(launch) if each.kind == loop.kind]
    if any(each.extent is not loop.extent for each in same_axis):
        why = "another loop of the launch has another extent on that axis"
        raise error_at(loop, f"{problem}: {why}", "give the loops on one axis the same extent")
    for buffer in dict.fromkeys(op.buffer for op in find_all(launch, tir.StoreOp)):
        if any(each.is_ancestor(buffer.owner) for each in same_axis):
            continue
        touched = accesses(launch, ranges_at(launch), buffer)
        owned = [(it, each.var) for it in touched for each in same_axis if each.is_ancestor(it.op)]
        if len(owned) < len(touched) or not have_one_owner(owned):
            raise error_at(
                loop,
                f"{problem}: several blocks may use one element of buffer "
                f"'{buffer.name_hint or 'scratch'}', and they cannot wait for each other",
                "put the loops over blocks outermost",
            )


def _check_threads(launch: tir.ForOp) -> None:
    loops = loops_on(tir.THREAD_AXES, scope.walk(launch))
    for loop in loops:
        count, limit = most_iterations(loop), Gpu.max_block[tir.THREAD_AXES.index(loop.kind)]
        if count > limit:
            raise error_at(
                loop,
                f"loop '{loop.var}' cannot be {loop.kind}: "
                f"it needs {count} threads, and the limit is {limit}",
                "split it, and bind the outer loop to blocks",
            )
    sizes = block_size(launch)
    if math.prod(sizes.values()) > Gpu.max_threads:
        raise error_at(
            loops[0],
            f"a block of {' x '.join(map(str, sizes.values()))} threads is too large: "
            f"the limit is {Gpu.max_threads}",
        )
    for loop in loops:
        sharing = loops_on([loop.kind], scope.walk(loop.body))
        if sharing and loop.extent != sizes[loop.kind]:
            raise error_at(
                loop,
                f"loop '{loop.var}' has {loop.extent} iterations, but the block has "
                f"{sizes[loop.kind]} threads along {loop.kind} to share '{sharing[0].var}'",
                "give the loops on one axis the same extent",
            )
