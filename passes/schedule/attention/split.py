"""Attention for a few queries: each chunk of the keys has a softmax of its own.

for *batch, chunk of keys:
    for i:
        for j: for g in the heads that share the keys: S[g, j] = Q[g, i, :] @ K[j, :]
        for g: peak = max(score(S));  S = exp(score(S) - peak);  total = sum(S)
        for j: for g: Y[g, :] += S[g, j] * V[j, :]
for *batch, g, i: result[g, i, :] = the chunks' Y and totals, brought to one peak and divided

Keys and values are read from where they lie, once for a whole group of heads.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ....dialects.symbolic import ZERO, Expr, ceildiv, minimum
from .pattern import Attention, Head
from .rows import largest, lowest_peak, score_row, write_row
from .statements import Array, Statements

# The heads of a group are unrolled, so a larger group reads its keys once for each head.
_MAX_GROUP = 16


class Chunks(NamedTuple):
    keys: int
    """In a chunk."""
    streams: int
    """A chunk is read as this many runs at once, as one alone cannot keep memory busy."""
    columns: int
    """How many features go through the products at once."""
    lanes: int
    """How many scores the softmax takes at once."""


class _Partials(NamedTuple):
    """By batch, query and chunk."""

    peaks: Array
    totals: Array
    mixed: Array


def write_split_nest(code: Statements, attention: Attention, chunks: Chunks) -> None:
    heads, count = [axis.extent for axis in attention.batch], ceildiv(attention.keys, chunks.keys)
    shape = [*heads, attention.queries, count]
    peaks, totals = code.alloc("peaks", *shape), code.alloc("totals", *shape)
    partials = _Partials(peaks, totals, code.alloc("mixed", *shape, attention.width))
    with (
        code.loops("b", heads[: len(heads) - _grouped_axes(attention)]) as index,
        code.loop("chunk", count) as chunk,
    ):
        scores = code.alloc("scores", *heads[len(index) :], chunks.keys)
        with code.loop("i", attention.queries) as i:
            task = _Task(code, attention, chunks, index, i, chunk)
            task.multiply_keys(scores)
            task.exponentiate(scores, partials)
            task.mix_values(scores, partials)
    with code.loops("b", heads) as index, code.loop("i", attention.queries) as i:
        _merge(Head(code, attention, index), i, count, partials)


def _grouped_axes(attention: Attention) -> int:
    """How many of the last axes of the batch run over heads that share their keys."""
    size = 1
    for count, axis in enumerate(reversed(attention.batch)):
        size *= axis.extent.constant or math.inf
        if size > _MAX_GROUP or not attention.shares_keys(axis):
            return count
    return len(attention.batch)


def _merge(head: Head, i: Expr, count: Expr, partials: _Partials) -> None:
    code, width, row = head.code, head.attention.width, [*head.index, i]
    peak, total = code.variable("peak", lowest_peak(code.dtype)), code.variable("total", 0)
    with code.loop("chunk", count) as chunk:
        peak[()] = peak[()].at_least(partials.peaks[*row, chunk])
    sums = code.alloc("sums", width).fill(0)
    with code.loop("chunk", count) as chunk:
        decay = (partials.peaks[*row, chunk] - peak[()]).exp()
        total[()] += partials.totals[*row, chunk] * decay
        with code.lanes("e", width) as e:
            sums[e] += partials.mixed[*row, chunk, e] * decay
    write_row(head, i, total[()], lambda e: sums[e])


class _Task:
    """The steps of query `i` of one group of heads on one chunk."""

    def __init__(
        self,
        code: Statements,
        attention: Attention,
        chunks: Chunks,
        index: Sequence[Expr],
        i: Expr,
        chunk: Expr,
    ) -> None:
        self.code, self.attention, self.chunks = code, attention, chunks
        self.index, self.i, self.chunk = index, i, chunk
        self.group = [axis.extent for axis in attention.batch[len(index) :]]
        self.first = chunk * chunks.keys
        self.count = minimum(attention.keys - self.first, chunks.keys)
        self.run = ceildiv(self.count, chunks.streams)
        self.shared = self._head([ZERO] * len(self.group))

    def _head(self, g: Sequence[Expr]) -> Head:
        return Head(self.code, self.attention, [*self.index, *g])

    @contextmanager
    def _keys(self, step: Expr) -> Generator[Expr]:
        """The key that each stream has reached."""
        with self.code.loop("stream", self.chunks.streams) as stream:
            j = stream * self.run + step
            with self.code.when(self.code.below(j, self.count)):
                yield j

    def multiply_keys(self, scores: Array) -> None:
        code, depth, columns = self.code, self.attention.depth, self.chunks.columns
        queries = code.alloc("queries", *self.group, depth)
        with code.loops("g", self.group) as g, code.lanes("d", depth) as d:
            queries[*g, d] = self._head(g).query(self.i, d)
        with (
            code.loop("step", self.run) as step,
            self._keys(step) as j,
            code.loops("g", self.group, "unrolled") as g,
        ):
            sums = code.alloc("sums", columns).fill(-0.0)
            with (
                code.loop("part", ceildiv(depth, columns), "unrolled") as part,
                code.lanes("lane", columns) as lane,
                code.when(code.below(d := part * columns + lane, depth)),
            ):
                sums[lane] += queries[*g, d] * self.shared.key(self.first + j, d)
            scores[*g, j] = sums.sum()

    def exponentiate(self, scores: Array, partials: _Partials) -> None:
        code, lanes = self.code, self.chunks.lanes
        with code.loops("g", self.group) as g:
            highest = score_row(self._head(g), self.i, self.first, self.count, scores, g, lanes)
            peak = largest(highest, code.number(lowest_peak(code.dtype)))
            sums = code.alloc("sums", lanes).fill(0)
            with code.vectors(self.chunks.keys, lanes, self.count) as (j, lane):
                scores[*g, j] = power = (scores[*g, j] - peak).exp()
                sums[lane] += power
            place = *self.index, *g, self.i, self.chunk
            partials.peaks[place], partials.totals[place] = peak, sums.sum()

    def mix_values(self, scores: Array, partials: _Partials) -> None:
        code, width, columns = self.code, self.attention.width, self.chunks.columns
        parts = math.ceil(width / columns)
        mixed = code.alloc("mixed", *self.group, parts * columns).fill(0)
        with code.loop("step", self.run) as step, code.loop("part", parts) as part:
            sums, column = code.alloc("sums", *self.group, columns), part * columns
            with code.registers(self.group, columns) as (g, e):
                sums[*g, e] = mixed[*g, column + e]
            with self._keys(step) as j, code.registers(self.group, columns) as (g, e):
                value = self.shared.value(self.first + j, minimum(column + e, width - 1))
                sums[*g, e] += scores[*g, j] * value
            with code.registers(self.group, columns) as (g, e):
                mixed[*g, column + e] = sums[*g, e]
        with code.loops("g", self.group) as g, code.lanes("e", width) as e:
            partials.mixed[*self.index, *g, self.i, self.chunk, e] = mixed[*g, e]
