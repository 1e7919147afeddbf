"""Choosing a contraction's register tile, by a model of the time that each would take."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....dialects import tir
from ....dialects.dtypes import is_float
from ....passes.autoschedule.access_pattern import buffer_itemsize, estimate, strides
from ....passes.autoschedule.contraction import Contraction, fused_extent
from ....passes.autoschedule.dot_products import DotProduct, find_dot_product
from .planner import Planner

# Each row needs an address register, and rows a page apart share one set of an 8-way cache.
MAX_ROWS = 8
# Wider tiles leave registers for few rows, and pad narrow results more. An estimate.
_MAX_VECTORS = 4
# Two FMA ports with a latency of four cycles need eight independent sums to stay busy.
_MIN_ACCUMULATORS = 8
# Reading a panel this few times does not repay the pass that packs it. An estimate.
_FEW_PASSES = 2
# With fewer terms, writing the results takes longer than reading the panel does. An estimate.
_LONG_SUM = 64

# Costs in vector FMAs. They are estimates, and serve only to rank tiles.
_LOAD_COST = 0.15  # A load overlaps the FMAs, so it only favours the squarer of two tiles.
_L2_COST = 0.1  # The panel comes from L2, so of two equally square tiles the narrower is better.
_INTEGER_COST = 2  # Multiplying integers in every lane, where there is no dot product.
_WIDEN_COST = 0.5  # Widening a vector of the panel takes a port from the sums.
_COPY_COST = 2  # Packing a contiguous vector: a load and a store.
_GATHER_COST = 3.0  # Moving one element that is not next to the last.
# Zeroing and writing back each vector, row and tile. With short sums they favour few, wide rows.
_VECTOR_COST, _ROW_COST, _TILE_COST = 4, 6, 20


@dataclass(frozen=True)
class Tile:
    """`rows` by `columns` accumulators, which stay in registers throughout a reduction."""

    contraction: Contraction
    rows: int
    columns: int
    is_packed: bool
    cost: float = field(compare=False)
    dot: DotProduct | None = None
    """The micro-kernel that updates each vector of accumulators, if that is not left to FMA."""

    @property
    def group(self) -> int:
        """How many terms each step of the reduction adds to an accumulator."""
        return 1 if self.dot is None else self.dot.group


def ranked_tiles(
    planner: Planner, block: tir.BlockOp, contractions: list[Contraction]
) -> list[Tile]:
    """The tiles that fit the registers, for each choice of the panel operand, cheapest first."""
    tiles: list[Tile] = []
    for gemm in contractions:
        tiles += _tiles(planner, block, gemm, None)
        if dot := find_dot_product(block, gemm, planner.target):
            tiles += _tiles(planner, block, gemm, dot)
    if planner.panel_width is not None:
        tiles = [tile for tile in tiles if tile.columns * tile.group == planner.panel_width]
    return sorted(tiles, key=lambda tile: tile.cost)


def _tiles(
    planner: Planner, block: tir.BlockOp, gemm: Contraction, dot: DotProduct | None
) -> Iterator[Tile]:
    m, n, k = (estimate(fused_extent(axes)) for axes in (gemm.rows, gemm.columns, gemm.depth))
    if n < 2 or m == 0 or k == 0:
        return
    store = block.body.last_op
    assert isinstance(store, tir.StoreOp)
    innermost = gemm.columns[-1].index.symbols
    loads_contiguous = any(strides(gemm.panel, block)[axis] == 1 for axis in innermost)
    stores_contiguous = any(strides(store, block)[axis] == 1 for axis in innermost)
    is_constant = gemm.panel.buffer in planner.constants
    if m == 1 and not (stores_contiguous and (is_constant or loads_contiguous)):
        return  # A matrix-vector product reuses nothing, so it cannot repay a transpose.
    is_row_major = loads_contiguous and len(gemm.columns) == 1 and dot is None
    share_of_l1 = k * n * buffer_itemsize(gemm.panel.buffer) / planner.target.l1_bytes
    sums = planner.target.vector_bits // 8 // buffer_itemsize(store.buffer)
    lanes = dot.lanes if dot else min(planner.lanes(block), sums, 2 ** math.ceil(math.log2(n)))
    registers = planner.target.vector_registers - (dot.constants if dot else 0)
    steps = k // dot.group if dot else k
    is_integer = not is_float(tir.buffer_dtype(store.buffer))
    is_in_l2 = share_of_l1 > 1 / 2 and k >= _LONG_SUM
    for vectors, columns in _widths(lanes, n):
        if dot and columns % lanes:
            continue
        # Beside the accumulators: a row of the panel, a broadcast, and a spare against spills.
        most_rows = (registers - vectors - 2) // vectors
        stays_in_l1 = share_of_l1 <= 1 and fused_extent(gemm.columns) % columns == 0
        for rows in range(1, min(most_rows, MAX_ROWS, m) + 1):
            row_tiles, column_tiles = math.ceil(m / rows), math.ceil(n / columns)
            step = _step_cost(rows, vectors, dot, is_integer, is_in_l2)
            overhead = rows * (vectors * _VECTOR_COST + _ROW_COST) + _TILE_COST
            cost = row_tiles * column_tiles * (steps * step + overhead)
            is_little_reused = row_tiles <= _FEW_PASSES and n >= columns
            is_packed = is_constant or not (is_row_major and (is_little_reused or stays_in_l1))
            if is_packed and not is_constant:
                per_element = _COPY_COST / lanes if is_row_major else _GATHER_COST
                cost += column_tiles * columns * k * per_element
            if not stores_contiguous:
                cost += m * column_tiles * columns * _GATHER_COST
            yield Tile(gemm, rows, columns, is_packed, cost, dot)


def _step_cost(
    rows: int, vectors: int, dot: DotProduct | None, is_integer: bool, is_in_l2: bool
) -> float:
    """The cost of updating each accumulator of a tile once."""
    cost = max(rows * vectors, _MIN_ACCUMULATORS) + _LOAD_COST * (rows + vectors)
    if dot:
        return cost + _WIDEN_COST * vectors if dot.widens_panel else cost
    if is_integer:
        cost *= _INTEGER_COST
    return cost + _L2_COST * vectors if is_in_l2 else cost


def _widths(lanes: int, n: int) -> Iterator[tuple[int, int]]:
    """Each width of tile, in vectors and in columns. A last half vector may make it fit exactly."""
    if n == lanes + lanes // 2:
        yield 2, n
    for vectors in range(1, _MAX_VECTORS + 1):
        yield vectors, vectors * lanes
