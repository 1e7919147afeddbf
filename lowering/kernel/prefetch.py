"""The elements that the `prefetch` and `prefetch_next` annotations ask for.

A prefetch never faults, so these may lie past the end of their buffer.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr

from ...dialects import tir
from ...dialects.dtypes import itemsize
from ...dialects.symbolic import ZERO, Expr, minimum, product, symbol
from ...dialects.tir import scope
from ...passes.tir.structure import find_all, loops_around

_CACHE_LINE = 64
_FIRST_LEVEL, _SECOND_LEVEL = 3, 2


class Prefetch(NamedTuple):
    load: tir.LoadOp
    element: list[Expr]
    locality: int


def prefetches(loop: tir.ForOp) -> Iterator[Prefetch]:
    """What to fetch at the start of each iteration of `loop`."""
    around = [*loops_around(loop), loop]
    streams = [each for each in around if "prefetch_next" in each.attributes]
    distance = loop.attributes.get("prefetch")
    for load, lanes in _vector_loads(loop) if streams or distance is not None else ():
        if isinstance(distance, IntegerAttr):
            yield from _ahead(load, lanes, loop, distance.value.data)
        if streams and streams[-1].var not in scope.used_symbols(load):
            yield from _next_region(load, lanes, around[around.index(streams[-1]) :])


def _vector_loads(loop: tir.ForOp) -> Iterator[tuple[tir.LoadOp, tir.ForOp]]:
    """The loads of whole vectors that `loop` moves, with no rolled loop in between."""
    for load in find_all(loop, tir.LoadOp) if loop.kind == "serial" else ():
        around = loops_around(load)
        inner = around[around.index(loop) + 1 :]
        if load.dynamic or not inner or any(each.kind == "serial" for each in inner):
            continue
        moves = loop.var in scope.used_symbols(load)
        is_vector = inner[-1].kind == "vectorized" and not inner[-1].extent.symbols
        if moves and is_vector and load.symbolic.data[-1].coefficient(inner[-1].var) == 1:
            yield load, inner[-1]


def _line_length(load: tir.LoadOp) -> int:
    return _CACHE_LINE // itemsize(tir.buffer_dtype(load.buffer))


def _ahead(
    load: tir.LoadOp, lanes: tir.ForOp, loop: tir.ForOp, distance: int
) -> Iterator[Prefetch]:
    for lane in range(0, int(lanes.extent), _line_length(load)):
        later = {lanes.var: lane, loop.var: symbol(loop.var) + distance}
        yield Prefetch(
            load, [index.substitute(later) for index in load.symbolic.data], _FIRST_LEVEL
        )


def _next_region(load: tir.LoadOp, lanes: tir.ForOp, loops: list[tir.ForOp]) -> Iterator[Prefetch]:
    """Each pass of `loops[0]` reads one run of memory. Fetch the next run, evenly over them all."""
    width, line = tir.shape_of(load.buffer)[-1].constant, _line_length(load)
    if width is None or any(each.extent.symbols for each in loops[1:]):
        return
    if load.symbolic.data[-1].name != lanes.var:
        return
    passes = loops[0].extent.constant
    step = line // 2 if passes is None else -(-width // max(passes, 1))
    position = ZERO
    for each in loops:
        position = position * each.extent + symbol(each.var)
    origin = {each.var: 0 for each in [*loops, lanes]}
    *leading, _ = (index.substitute(origin) for index in load.symbolic.data)
    run = product(each.extent for each in loops[1:]) * width
    for offset in range(0, step, line):
        last = run + position * step + offset
        yield Prefetch(load, [*leading, last if passes else minimum(last, run * 2)], _SECOND_LEVEL)
