"""The memory plan: offsets in one arena, such that buffers which live together do not overlap.

Buffers are placed largest first, each in the tightest gap among those it lives with. Symbolic sizes
are placed at sample values, which decides only which buffer lies above which. The offsets then
follow from that order, as expressions that are right for all sizes.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

from ...dialects.symbolic import ZERO, Expr, Ranges, as_expr, ceildiv, maximum

ALIGNMENT = 64
"""A cache line, and the widest vector."""

_SAMPLES = (64, 512, 8)
_GOOD_ENOUGH = 1.05
_MAX_NEIGHBOURS = 128
_MAX_CANDIDATES = 8
_SIZES = Ranges(sizes=True)


@dataclass(frozen=True)
class Lifetime:
    """A buffer of `size` bytes that is in use from step `first` to step `last`, both included."""

    size: Expr
    first: int
    last: int


@dataclass(frozen=True)
class Plan:
    offsets: list[Expr]
    size: Expr


def plan_arena(buffers: Sequence[Lifetime]) -> Plan:
    """An offset for each buffer. The plan is valid wherever no size is negative."""
    padded = {size: ceildiv(size, ALIGNMENT) * ALIGNMENT for size in {it.size for it in buffers}}
    sizes = [padded[buffer.size] for buffer in buffers]
    alone, neighbours = _neighbours(buffers)
    shared = _plan_shared(
        [ZERO if i in alone else it for i, it in enumerate(sizes)], buffers, neighbours
    )
    offsets, end = shared.offsets, shared.size
    for index in sorted(alone):
        offsets[index], end = end, end + sizes[index]
    return Plan(offsets, end)


def _neighbours(buffers: Sequence[Lifetime]) -> tuple[set[int], list[list[int]]]:
    """The buffers that get memory of their own, and for each other one those that it lives with.

    Setting the longest-lived apart, when very many are live, keeps planning linear.
    """
    alone: set[int] = set()
    neighbours: list[list[int]] = [[] for _ in buffers]
    live: list[int] = []
    for index in sorted(range(len(buffers)), key=lambda index: buffers[index].first):
        live = [other for other in live if buffers[other].last >= buffers[index].first]
        for other in live:
            neighbours[other].append(index)
        neighbours[index] += live
        live.append(index)
        if len(live) > _MAX_NEIGHBOURS:
            longest = max(live, key=lambda other: buffers[other].last)
            live.remove(longest)
            alone.add(longest)
    return alone, [
        [] if index in alone else [other for other in others if other not in alone]
        for index, others in enumerate(neighbours)
    ]


def _plan_shared(
    sizes: list[Expr], buffers: Sequence[Lifetime], neighbours: list[list[int]]
) -> Plan:
    symbols = frozenset().union(*(size.symbols for size in set(sizes)))
    samples = [_sample(sizes, dict.fromkeys(symbols, it)) for it in _SAMPLES[: 3 if symbols else 1]]
    bounds = [max(1, _largest_live_set(sample, buffers)) for sample in samples]
    best: tuple[float, list[int]] = (math.inf, [])
    for order in _candidate_orders(samples, buffers, neighbours):
        ends = (_stack(order, sample, neighbours) for sample in samples)
        excess = max(end / bound for end, bound in zip(ends, bounds, strict=True))
        best = min(best, (excess, order), key=lambda candidate: candidate[0])
        if excess <= _GOOD_ENOUGH:
            break
    return _stack_symbolically(best[1], sizes, neighbours)


def _sample(sizes: list[Expr], values: Mapping[str, int]) -> list[int]:
    known = {size: max(0, size.evaluate(values)) for size in set(sizes)}
    return [known[size] for size in sizes]


def _largest_live_set(sizes: list[int], buffers: Sequence[Lifetime]) -> int:
    pairs = list(zip(buffers, sizes, strict=True))
    changes = [(it.first, size) for it, size in pairs] + [
        (it.last + 1, -size) for it, size in pairs
    ]
    return max(itertools.accumulate(change for _, change in sorted(changes)), default=0)


def _candidate_orders(
    samples: list[list[int]], buffers: Sequence[Lifetime], neighbours: list[list[int]]
) -> Iterator[list[int]]:
    """Orders of the buffers from the bottom of the arena to its top, most promising first."""
    for priority in (_by_size, _by_length, _by_start):
        for sizes in samples:
            keys = list(map(priority, sizes, buffers))
            indices = sorted(range(len(sizes)), key=keys.__getitem__)
            offsets = _best_fit(indices, sizes, neighbours)
            yield sorted(indices, key=offsets.__getitem__)


def _by_size(size: int, buffer: Lifetime) -> tuple[int, int]:
    return -size, buffer.first


def _by_length(size: int, buffer: Lifetime) -> tuple[int, int]:
    return -size * (buffer.last - buffer.first + 1), buffer.first


def _by_start(size: int, buffer: Lifetime) -> tuple[int, int]:
    return buffer.first, -size


def _best_fit(indices: list[int], sizes: list[int], neighbours: list[list[int]]) -> dict[int, int]:
    offsets: dict[int, int] = {}
    for index in indices:
        taken = sorted((offsets[it], sizes[it]) for it in neighbours[index] if it in offsets)
        top, gaps = 0, []
        for offset, size in taken:
            if offset - top >= sizes[index]:
                gaps.append((offset - top, top))
            top = max(top, offset + size)
        offsets[index] = min(gaps)[1] if gaps else top
    return offsets


def _stack(order: list[int], sizes: list[int], neighbours: list[list[int]]) -> int:
    """The arena's size if each buffer rests on its neighbours that come earlier in `order`."""
    ends = [0] * len(sizes)
    for index in order:
        ends[index] = max((ends[other] for other in neighbours[index]), default=0) + sizes[index]
    return max(ends, default=0)


def _stack_symbolically(order: list[int], sizes: list[Expr], neighbours: list[list[int]]) -> Plan:
    """As `_stack`. An end is kept as the candidates for a maximum, which keeps it small."""
    ends: list[frozenset[Expr]] = [frozenset()] * len(sizes)
    offsets = [ZERO] * len(sizes)
    for index in order:
        floor = _highest(frozenset().union(*(ends[other] for other in neighbours[index])))
        offsets[index] = functools.reduce(maximum, floor)
        ends[index] = frozenset(candidate + sizes[index] for candidate in floor)
    return Plan(offsets, functools.reduce(maximum, _highest(frozenset().union(*ends))))


@functools.lru_cache(maxsize=4096)
def _highest(candidates: frozenset[Expr]) -> tuple[Expr, ...]:
    """Those of `candidates` that may be the largest; zero if there are none."""
    fixed = [it.constant for it in candidates if it.constant is not None]
    kept = [as_expr(max(fixed))] if fixed else []
    for candidate in sorted((it for it in candidates if it.symbols), key=str):
        if not any(_covers(other, candidate) for other in kept):
            kept = [other for other in kept if not _covers(candidate, other)] + [candidate]
        if len(kept) > _MAX_CANDIDATES:
            kept = [functools.reduce(maximum, kept)]
    return tuple(kept) or (ZERO,)


@functools.lru_cache(maxsize=4096)
def _covers(larger: Expr, smaller: Expr) -> bool:
    """Most pairs are told apart by an example, which is much quicker than a proof that fails."""
    has_example = any(a < b for a, b in zip(_examples(larger), _examples(smaller), strict=True))
    return not has_example and _SIZES.proves(larger - smaller)


@functools.lru_cache(maxsize=4096)
def _examples(size: Expr) -> tuple[int, ...]:
    """The size for some values of its symbols, which depend on their names alone."""
    mixes = [
        {name: crc32(name.encode(), seed) % 1000 for name in size.symbols} for seed in range(6)
    ]
    evens = [dict.fromkeys(size.symbols, value) for value in (0, 1, *_SAMPLES)]
    return tuple(map(size.evaluate, [*mixes, *evens]))
