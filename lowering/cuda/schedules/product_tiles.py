"""Choosing the tile of a product that one block computes, by an estimate of its cycles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ....dialects.symbolic import Expr
from ....passes.autoschedule.access_pattern import estimate
from ....passes.autoschedule.contraction import Contraction, fused_extent
from ....passes.target.gpu import Gpu

# An A100's. Later GPUs have from 58 to 170, and the same choices suit them roughly.
_MULTIPROCESSORS = 108
# With fewer warps than this, a multiprocessor's four schedulers idle while they wait.
_BUSY_WARPS = 6
# A second launch takes about 2 us, and L2 passes about this many partial sums in a cycle.
_LAUNCH_CYCLES, _SUMS_PER_CYCLE = 3000, 250
# The first fetch and the epilogue of a block take about as long as this many terms.
_OVERHEAD_TERMS = 32
# Rows such as `batch * length` are taken to be this many, since latency matters most when small.
_MAX_SYMBOLIC_EXTENT = 256
# More or shorter pieces of the depth would mostly write and read partial sums.
_MAX_PIECES, _MIN_PIECE = 32, 64


class Tile(NamedTuple):
    rows: int
    columns: int
    depth: int
    """The terms that are in shared memory at one time."""
    down: int
    across: int
    """The results are shared among `down` by `across` threads, or warps with tensor cores."""
    on_tensor_cores: bool = False
    pieces: int = 1
    """How many blocks share the terms of each result."""

    @property
    def threads(self) -> tuple[int, int]:
        """Along y and x."""
        if self.on_tensor_cores:
            return self.down * self.across, Gpu.warp_size
        return self.down, self.across


# A thread has 8 x 8 sums at most, which with its operands take about half of its 255 registers.
_LARGE_TILES = (Tile(128, 128, 8, 16, 16), Tile(128, 64, 16, 16, 16))
_SMALL_TILES = (
    Tile(64, 64, 16, 16, 16),
    Tile(32, 64, 16, 8, 16),
    Tile(64, 32, 16, 16, 8),
    Tile(32, 32, 16, 8, 8),
    Tile(16, 64, 16, 4, 16),
)
_TENSOR_CORE_TILES = (
    Tile(128, 128, 32, 2, 4, on_tensor_cores=True),
    Tile(64, 64, 32, 2, 2, on_tensor_cores=True),
    Tile(32, 64, 32, 2, 2, on_tensor_cores=True),
    Tile(16, 64, 32, 1, 2, on_tensor_cores=True),
)


def ranked_tiles(gemm: Contraction, sum_bytes: int, on_tensor_cores: bool) -> list[Tile]:
    """The tiles that fit, from the one that should be fastest."""
    tiles = [*_LARGE_TILES, *_SMALL_TILES]
    if sum_bytes > 4:  # Each number takes two registers.
        tiles = [tile._replace(depth=tile.depth // 2) for tile in _SMALL_TILES]
    extents = [fused_extent(axes) for axes in (gemm.batch, gemm.rows, gemm.columns, gemm.depth)]
    depth = extents[-1].constant or 0
    options = [
        tile._replace(pieces=pieces)
        for tile in (_TENSOR_CORE_TILES if on_tensor_cores else tiles)
        for pieces in range(1, _MAX_PIECES + 1)
        if pieces == 1 or (depth % (pieces * tile.depth) == 0 and depth >= pieces * _MIN_PIECE)
    ]
    sizes = list(map(_typical, extents))
    return sorted(options, key=lambda tile: _cycles(tile, sizes))


def _typical(extent: Expr) -> int:
    return extent.constant or min(estimate(extent), _MAX_SYMBOLIC_EXTENT)


def _cycles(tile: Tile, sizes: Sequence[int]) -> float:
    """For the busiest multiprocessor, which is taken to run two warps' instructions in a cycle."""
    batch, rows, columns, depth = sizes
    blocks = batch * math.ceil(rows / tile.rows) * math.ceil(columns / tile.columns) * tile.pieces
    threads = math.prod(tile.threads)
    warps = max(math.ceil(blocks / _MULTIPROCESSORS) * threads // Gpu.warp_size, _BUSY_WARPS)
    cycles = warps * (depth / tile.pieces + _OVERHEAD_TERMS) * _slots_per_term(tile) / 2
    merging = _LAUNCH_CYCLES + tile.pieces * batch * rows * columns / _SUMS_PER_CYCLE
    return cycles + (merging if tile.pieces > 1 else 0)


def _slots_per_term(tile: Tile) -> float:
    """The half cycles in which a warp multiplies, reads shared memory and fetches, for one term."""
    height, width = tile.rows // tile.down, tile.columns // tile.across
    fetched = (tile.rows + tile.columns) / math.prod(tile.threads)
    if tile.on_tensor_cores:
        # In half a cycle they make 512 products, and shared memory gives 32 factors of two bytes.
        return height * width / 512 + (height + width) / 32 + fetched
    # A fetched element takes about four instructions: its address, a test, a load and a store.
    return height * width + height + width + 4 * fetched
