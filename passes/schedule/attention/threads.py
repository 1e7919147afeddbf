"""Attention on a GPU: the one pass over the keys of `online.py`, by a block of threads.

for *batch, block of queries, blockIdx.x: for y, with a few of the queries, threadIdx.y:
    for tile of keys:
        K, V = the tile's keys and values, in shared memory
        for x threadIdx.x: S[i, some j] = score(Q[i, :] @ K[j, :])
        peak' = max(peak, S), across x;  decay = exp(peak - peak')
        for x threadIdx.x: P[i, some j] = exp(S - peak'), in shared memory
        for x threadIdx.x: Y[i, some e] = Y[i, some e] * decay + P[i, :] @ V[:, some e]
    result[i, e] = Y[i, e] / total[i]

A query past the end repeats the last one. A key past the end has a weight and a value of zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from ....dialects import tir
from ....dialects.symbolic import Expr, ceildiv, minimum, product
from ....dialects.tir.annotations import to_attribute
from ...tir.compact_buffers import STORAGE_ALIGN
from .pattern import Attention, Head
from .rows import lowest_peak, write_row
from .statements import Array, Scalar, Statements

LANES = 4
"""Shared memory is read in vectors of this many terms."""


class ThreadTiles(NamedTuple):
    down: int
    across: int
    """The threads of a block, along y and x."""
    rows: int
    columns: int
    """The scores of one thread."""

    @property
    def queries(self) -> int:
        return self.down * self.rows

    @property
    def keys(self) -> int:
        return self.across * self.columns

    def shared_elements(self, attention: Attention) -> int:
        """At most, as rows may be padded."""
        of_query, of_key = attention.depth + self.keys, attention.depth + attention.width
        return self.queries * (of_query + LANES) + self.keys * (of_key + LANES)


def _padded(code: Statements, name: str, rows: int, columns: int) -> Array:
    """Shared rows of an odd number of vectors, so that neighbours start in different banks."""
    array = code.alloc(name, rows, columns, memory="shared")
    assert isinstance(array.buffer.owner, tir.AllocOp)
    array.buffer.owner.attributes[STORAGE_ALIGN] = to_attribute([[0, 2 * LANES, LANES]])
    return array


def write_bound_nest(code: Statements, attention: Attention, tiles: ThreadTiles) -> None:
    extents = [axis.extent for axis in attention.batch]
    extents.append(ceildiv(attention.queries, tiles.queries))
    with (
        code.loop("block", product(extents), "blockIdx.x") as block,
        code.loop("y", tiles.down, "threadIdx.y") as y,
    ):
        index: list[Expr] = []
        for extent in reversed(extents[1:]):
            index, block = [block % extent, *index], block // extent
        *batch, place = block, *index
        task = _Task(Head(code, attention, batch), tiles, place * tiles.queries + y * tiles.rows)
        with code.loop("tile", ceildiv(attention.keys, tiles.keys)) as tile:
            task.attend(tile * tiles.keys)
        task.write_results()


class _Task:
    """The scratch and the steps of one row of threads, whose queries begin at `start`."""

    def __init__(self, head: Head, tiles: ThreadTiles, start: Expr) -> None:
        code, attention = head.code, head.attention
        self.head, self.code, self.attention = head, code, attention
        self.tiles, self.start = tiles, start
        self.features = attention.width // tiles.across
        self.peak = code.alloc("peak", tiles.rows, memory="local")
        self.totals = code.alloc("totals", tiles.across, tiles.rows, memory="local")
        self.mixed = code.alloc("mixed", tiles.across, tiles.rows, self.features, memory="local")
        with self._rows() as i:
            self.peak[i] = lowest_peak(code.dtype)
        with self._threads() as x, self._rows() as i:
            self.totals[x, i] = 0
            with code.loop("e", self.features, "unrolled") as e:
                self.mixed[x, i, e] = 0
        self.queries = code.alloc("queries", tiles.rows, attention.depth, memory="shared")
        with self._together(tiles.rows, attention.depth, down=1) as (i, d):
            self.queries[i, d] = head.query(self._query(i), d)

    def _threads(self) -> AbstractContextManager[Expr]:
        return self.code.loop("x", self.tiles.across, "threadIdx.x")

    def _rows(self) -> AbstractContextManager[Expr]:
        return self.code.loop("i", self.tiles.rows, "unrolled")

    def _query(self, i: Expr) -> Expr:
        return minimum(self.start + i, self.attention.queries - 1)

    @contextmanager
    def _together(self, rows: int, columns: int, down: int) -> Generator[tuple[Expr, Expr]]:
        """Deal the vectors of a matrix out to `down` rows of threads."""
        code, across, vectors = self.code, self.tiles.across, columns // LANES
        with (
            code.loop("turn", math.ceil(rows * vectors / (down * across)), "unrolled") as turn,
            code.loop("y", down, "threadIdx.y" if down > 1 else "serial") as y,
            self._threads() as x,
            code.when(code.below(vector := (turn * down + y) * across + x, rows * vectors)),
            code.lanes("lane", LANES) as lane,
        ):
            yield vector // vectors, vector % vectors * LANES + lane

    def _fetch(
        self, tile: Array, first: Expr, columns: int, element: Callable[[Expr, Expr], Scalar]
    ) -> None:
        code = self.code
        with self._together(self.tiles.keys, columns, self.tiles.down) as (j, d):
            with code.when(code.below(first + j, self.attention.keys)):
                tile[j, d] = element(first + j, d)
            with code.otherwise():
                tile[j, d] = 0

    def attend(self, first: Expr) -> None:
        code, tiles, attention = self.code, self.tiles, self.attention
        keys = _padded(code, "keys", tiles.keys, attention.depth)
        values = code.alloc("values", tiles.keys, attention.width, memory="shared")
        self._fetch(keys, first, attention.depth, self.head.key)
        self._fetch(values, first, attention.width, self.head.value)
        scores = code.alloc("scores", tiles.across, tiles.rows, tiles.columns, memory="local")
        with self._threads() as x:
            self._multiply_keys(scores, x, keys)
        powers = self._exponentiate(scores, first)
        with self._threads() as x:
            self._mix_values(powers, x, values)

    def _vectors(self, name: str, count: int, element: Callable[[Expr, Expr], Scalar]) -> Array:
        """Load `count` vectors from shared memory into registers."""
        vectors = self.code.alloc(name, count, LANES, memory="local")
        with self.code.registers([count], LANES) as ([row], lane):
            vectors[row, lane] = element(row, lane)
        return vectors

    def _multiply_keys(self, scores: Array, x: Expr, keys: Array) -> None:
        code, (_, across, rows, columns) = self.code, self.tiles
        with code.loops("i", [rows, columns], "unrolled") as (i, c):
            scores[x, i, c] = 0
        with code.loop("step", self.attention.depth // LANES) as step:
            left = self._vectors("query", rows, lambda i, d: self.queries[i, step * LANES + d])
            right = self._vectors(
                "key", columns, lambda c, d: keys[c * across + x, step * LANES + d]
            )
            with code.loops("i", [LANES, rows, columns], "unrolled") as (d, i, c):
                scores[x, i, c] += left[i, d] * right[c, d]

    def _exponentiate(self, scores: Array, first: Expr) -> Array:
        """Give the powers of the scores, and bring the earlier sums to the new peaks."""
        code, tiles = self.code, self.tiles
        powers = _padded(code, "powers", tiles.rows, tiles.keys)
        with self._rows() as i:
            highest = code.alloc("highest", tiles.across, memory="local")
            with self._threads() as x:
                highest[x] = -math.inf
                with code.loop("c", tiles.columns, "unrolled") as c:
                    j = first + c * tiles.across + x
                    with code.when(code.below(j, self.attention.keys)):
                        scores[x, i, c] = self.head.score(self._query(i), j, scores[x, i, c])
                    with code.otherwise():
                        scores[x, i, c] = -math.inf
                    highest[x] = highest[x].at_least(scores[x, i, c])
            before, peak = self.peak[i], code.alloc("new_peak", memory="local")
            peak[()] = before
            with self._threads() as x:
                peak[()] = peak[()].maximum(highest[x])
            self.peak[i] = after = peak[()]
            decay = (before - after).exp()
            with self._threads() as x:
                self.totals[x, i] *= decay
                with code.loop("e", self.features, "unrolled") as e:
                    self.mixed[x, i, e] *= decay
                with code.loop("c", tiles.columns, "unrolled") as c:
                    powers[i, c * tiles.across + x] = power = (scores[x, i, c] - after).exp()
                    self.totals[x, i] += power
        return powers

    def _mix_values(self, powers: Array, x: Expr, values: Array) -> None:
        code, rows, features = self.code, self.tiles.rows, self.features
        with code.loop("step", self.tiles.keys // LANES) as step:
            left = self._vectors("power", rows, lambda i, j: powers[i, step * LANES + j])
            right = code.alloc("value", LANES, features, memory="local")
            with code.registers([LANES], features) as ([j], e):
                right[j, e] = values[step * LANES + j, x * features + e]
            with code.loops("i", [LANES, rows, features], "unrolled") as (j, i, e):
                self.mixed[x, i, e] += left[i, j] * right[j, e]

    def write_results(self) -> None:
        code = self.code
        with self._rows() as i:
            total = code.variable("total", 0)
            with self._threads() as x:
                total[()] += self.totals[x, i]
            with (
                self._threads() as x,
                code.when(code.below(self.start + i, self.attention.queries)),
            ):
                features = x * self.features, self.features
                write_row(
                    self.head, self.start + i, total[()], lambda e: self.mixed[x, i, e], features
                )
