"""Attention for many queries: one pass over the keys, with a softmax that is corrected as it goes.

for *batch, tile of keys: K, V = the tile's keys, transposed, and its values, in panels
for *batch, block of queries:
    for tile of keys, unless the masks hide all of it from the block:
        S[i, j] = score(Q[i, :] @ K[:, j])
        peak' = max(peak, S);  S = exp(S - peak');  decay = exp(peak - peak')
        total = total * decay + sum(S);  Y[i, e] = Y[i, e] * decay + S[i, :] @ V[:, e]
    result[i, e] = Y[i, e] / total[i]

Heads that share their keys share the panels. A query or a key past the end repeats the last one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeAlias

from ....dialects.symbolic import ZERO, Expr, ExprLike, ceildiv, minimum
from .pattern import Attention, Head
from .rows import largest, lowest_peak, score_row, write_row
from .statements import Array, Scalar, Statements

# A score this far below the peak has a power of exactly zero, even in float64.
_VANISHING = -750.0

Element: TypeAlias = Callable[[Expr, Expr], "Scalar | float"]


class Tiles(NamedTuple):
    queries: int
    keys: int
    """The scores that exist at one time are `queries` by `keys`."""
    rows: int
    columns: int
    """Both products keep `rows` by `columns` sums in registers."""
    lanes: int
    """How many scores the softmax takes at once."""


class _Panels(NamedTuple):
    keys: Array
    values: Array
    squares: Array
    """For each tile, the sum of the squares of its keys and values. Only masks need it."""


def write_online_nest(code: Statements, attention: Attention, tiles: Tiles) -> None:
    panels, count = _pack(code, attention, tiles), ceildiv(attention.keys, tiles.keys)
    with (
        code.loops("b", [axis.extent for axis in attention.batch]) as index,
        code.loop("block", ceildiv(attention.queries, tiles.queries)) as block,
    ):
        task = _Task(Head(code, attention, index), tiles, panels, block * tiles.queries)
        if attention.is_masked():
            squares = _squares(code, task.count, attention.depth, lambda i, d: task.queries[i, d])
            with code.loop("tile", count) as tile, code.when(task.sees(tile, squares)):
                task.attend(tile)
        else:
            with code.loop("tile", count) as tile:
                task.attend(tile)
        task.write_results()


def _pack(code: Statements, attention: Attention, tiles: Tiles) -> _Panels:
    heads = [1 if attention.shares_keys(axis) else axis.extent for axis in attention.batch]
    shape, columns = [*heads, ceildiv(attention.keys, tiles.keys)], tiles.columns
    key_panels, value_panels = tiles.keys // columns, math.ceil(attention.width / columns)
    keys = code.alloc("keys", *shape, key_panels, attention.depth, columns)
    values = code.alloc("values", *shape, value_panels, tiles.keys, columns)
    squares = code.alloc("squares", *shape)
    with code.loops("b", shape) as place:
        head, first = Head(code, attention, place[:-1]), place[-1] * tiles.keys
        left = attention.keys - first
        with code.until("panel", key_panels, columns, left) as panel, code.loop("j", columns) as j:
            key = minimum(first + panel * columns + j, attention.keys - 1)
            with code.loop("d", attention.depth) as d:
                keys[*place, panel, d, j] = head.key(key, d)
        with (
            code.until("j", tiles.keys, 1, left) as j,
            code.loop("panel", value_panels) as panel,
            code.lanes("e", columns) as e,
        ):
            feature = minimum(panel * columns + e, attention.width - 1)
            values[*place, panel, j, e] = head.value(first + j, feature)
        if attention.is_masked():
            count = minimum(left, tiles.keys)
            of_keys = _squares(code, count, attention.depth, lambda j, d: head.key(first + j, d))
            of_values = _squares(
                code, count, attention.width, lambda j, e: head.value(first + j, e)
            )
            squares[tuple(place)] = of_keys + of_values
    return _Panels(keys, values, squares)


def _squares(
    code: Statements, rows: Expr, columns: int, element: Callable[[Expr, Expr], Scalar]
) -> Scalar:
    sums = code.alloc("sums", columns).fill(0)
    with code.loop("row", rows) as row, code.lanes("column", columns) as column:
        number = element(row, column)
        sums[column] += number * number
    return sums.sum()


class _Task:
    """The scratch and the steps of one block of queries, which begins at `start`."""

    def __init__(self, head: Head, tiles: Tiles, panels: _Panels, start: Expr) -> None:
        code, attention = head.code, head.attention
        self.head, self.code, self.attention = head, code, attention
        self.tiles, self.panels, self.start = tiles, panels, start
        pairs = zip(attention.batch, head.index, strict=True)
        self.place = [ZERO if attention.shares_keys(axis) else at for axis, at in pairs]
        self.count = minimum(attention.queries - start, tiles.queries)
        self.groups = ceildiv(self.count, tiles.rows)
        self.value_panels = math.ceil(attention.width / tiles.columns)

        self.peak = code.alloc("peak", tiles.queries).fill(lowest_peak(code.dtype))
        self.total = code.alloc("total", tiles.queries, tiles.lanes).fill(0)
        self.mixed = code.alloc("mixed", tiles.queries, self.value_panels * tiles.columns).fill(0)
        self.scores = code.alloc("scores", tiles.queries, tiles.keys)
        self.queries = code.alloc("queries", tiles.queries, attention.depth)
        with self._rows() as i, code.lanes("d", attention.depth) as d:
            self.queries[i, d] = head.query(self._query(i), d)

    def _rows(self) -> AbstractContextManager[Expr]:
        """The queries of the block, and those past the end that fill a register tile."""
        return self.code.until("i", self.tiles.queries, 1, self.groups * self.tiles.rows)

    def _query(self, i: Expr | int) -> Expr:
        return minimum(self.start + i, self.attention.queries - 1)

    def sees(self, tile: Expr, query_squares: Scalar) -> Scalar:
        """False if the weights of a tile are all zero, whatever its products are.

        No product exceeds the sum of the squares, and a score is linear in its product. A NaN or
        an infinity among the operands hides nothing. Only a tile with a hidden corner is looked at.
        """
        code, head, tiles, first = self.code, self.head, self.tiles, tile * self.tiles.keys
        left, seen = self.attention.keys - first, code.variable("seen", 1)
        with code.when(head.score(self.start + self.count - 1, first, 0) < _VANISHING):
            bound = query_squares + self.panels.squares[*self.place, tile] + 1
            limits, counts = (bound, bound * -1), code.alloc("counts", self.tiles.lanes).fill(0)
            with (
                code.loop("i", self.count) as i,
                code.vectors(tiles.keys, tiles.lanes, left) as (j, lane),
            ):
                key = minimum(first + j, self.attention.keys - 1)
                for limit in limits:
                    gap = head.score(self.start + i, key, limit) - self.peak[i]
                    counts[lane] = (gap < _VANISHING).select(counts[lane], 1)
            seen[()] = (bound < math.inf).select(counts.sum(), 1)
        return seen[()] > 0

    def attend(self, tile: Expr) -> None:
        code, tiles, (keys, values, _) = self.code, self.tiles, self.panels
        left, place = self.attention.keys - tile * tiles.keys, [*self.place, tile]
        scores = self.scores
        with code.until("panel", tiles.keys // tiles.columns, tiles.columns, left) as panel:
            self._multiply(
                scores,
                panel,
                lambda i, j: 0,
                self.queries,
                lambda d, j: keys[*place, panel, d, j],
                self.attention.depth,
            )
        decay = self._exponentiate(scores, tile * tiles.keys)
        with code.loop("panel", self.value_panels) as panel:
            self._multiply(
                self.mixed,
                panel,
                lambda i, e: self.mixed[i, e] * decay[i],
                scores,
                lambda j, e: values[*place, panel, j, e],
                minimum(left, tiles.keys),
            )

    def _exponentiate(self, scores: Array, first: Expr) -> Array:
        """Turn products into powers, and update each peak and total. Gives each row's decay."""
        code, tiles, left = self.code, self.tiles, self.attention.keys - first
        before, decay = code.alloc("before", tiles.queries), code.alloc("decay", tiles.queries)
        with code.lanes("i", tiles.queries) as i:
            before[i] = self.peak[i]
        with self._rows() as i:
            highest = score_row(self.head, self._query(i), first, left, scores, [i], tiles.lanes)
            self.peak[i] = largest(highest, self.peak[i])
        with code.lanes("i", tiles.queries) as i:
            decay[i] = (before[i] - self.peak[i]).exp()
        with self._rows() as i:
            peak, sums = self.peak[i], code.alloc("sums", tiles.lanes)
            with code.lanes("lane", tiles.lanes) as lane:
                sums[lane] = self.total[i, lane] * decay[i]
            with code.vectors(tiles.keys, tiles.lanes, left) as (j, lane):
                scores[i, j] = power = (scores[i, j] - peak).exp()
                sums[lane] += power
            with code.lanes("lane", tiles.lanes) as lane:
                self.total[i, lane] = sums[lane]
        return decay

    def _multiply(
        self,
        result: Array,
        panel: Expr,
        start: Element,
        left: Array,
        right: Callable[[Expr, Expr], Scalar],
        terms: ExprLike,
    ) -> None:
        """`result = start + left @ right` in one panel of columns, by register tiles."""
        code, rows, columns = self.code, self.tiles.rows, self.tiles.columns
        with code.until("group", self.tiles.queries // rows, rows, self.count) as group:
            row, column, sums = group * rows, panel * columns, code.alloc("sums", rows, columns)
            with code.registers([rows], columns) as ([r], c):
                sums[r, c] = start(row + r, column + c)
            with code.loop("k", terms) as k, code.registers([rows], columns) as ([r], c):
                sums[r, c] += left[row + r, k] * right(k, c)
            with code.registers([rows], columns) as ([r], c):
                result[row + r, column + c] = sums[r, c]

    def write_results(self) -> None:
        with self.code.until("i", self.tiles.queries, 1, self.attention.queries - self.start) as i:
            write_row(self.head, self.start + i, self.total.sum(i), lambda e: self.mixed[i, e])
