"""The default schedule for a product, a softmax of its rows, and a product of that."""

from __future__ import annotations

import math

from ....dialects import tir
from ....dialects.symbolic import Expr
from ....passes.autoschedule.access_pattern import estimate, volume
from ....passes.autoschedule.inline import inline_attention_copies
from ....passes.schedule.attention import Attention, Chunks, Tiles, match_attention
from ....passes.tir.structure import only_child
from .planner import Planner
from .register_tile import MAX_ROWS
from .threads import MIN_PARALLEL_WORK, parallelize

# A row of features is copied as one vector, and a longer one is slow to compile. An estimate.
_MAX_FEATURES = 512
# Up to this many queries, transposing the keys costs more than summing across lanes does.
_FEW_QUERIES = 4
# Each step of `exp` waits four cycles for the last, so four vectors go through together.
_SOFTMAX_VECTORS = 4
# A tile of scores, in register tiles of queries and in keys. A larger one reuses each panel and
# corrects each row less often, but masks skip less of it.
_TILE, _MASKED_TILE = (16, 256), (8, 128)
# One core reads a fifth more from four runs than from one, if each is several pages long.
_STREAMS, _CHUNKS = (4, 2, 8), (512, 256, 1024)


def schedule_attention(planner: Planner, block: tir.BlockOp) -> None:
    """Schedule `block` and the stages before it as one, if they are attention.

    for i, j, d: S[i, j] += Q[i, d] * K[j, d]       parallel jo: pack K and V
    for i, j: P[i, j] = softmax(mask(S))            parallel io: for jo, unless masked:
    for i, e, j: Y[i, e] += P[i, j] * V[j, e]           S[32 x 128]; P[32 x 128]; update Y[32 x e]

    With few queries it is `parallel jo`, and the parts are merged afterwards.
    """
    attention = match_attention(block)
    if attention is None or max(attention.depth, attention.width) > _MAX_FEATURES:
        return
    inline_attention_copies(planner.sch, attention)
    tiles = _tiles(planner, block, attention)
    lanes = planner.lanes(block)
    streams = planner.choose(block, "streams", _STREAMS)
    chunks = Chunks(planner.choose(block, "chunk", _CHUNKS), streams, 2 * lanes, tiles.lanes)
    # A short sequence that attends to itself is quick either way, and one nest compiles sooner.
    few = 0 if attention.queries == attention.keys else _FEW_QUERIES
    sizes = [*(axis.extent for axis in attention.batch), attention.queries, attention.keys]
    work = volume(sizes) * (attention.depth + attention.width) * 2 // lanes
    if attention.keys.symbols:
        work = max(work, MIN_PARALLEL_WORK)  # A cache grows far beyond any typical size.
    for nest in planner.sch.tile_attention(block, list(tiles), few, list(chunks)):
        loops = [nest]
        while isinstance(inner := only_child(loops[-1].body), tir.ForOp):
            loops.append(inner)
        parallelize(planner, block, loops, work)


def _tiles(planner: Planner, block: tir.BlockOp, attention: Attention) -> Tiles:
    lanes = planner.lanes(block)
    registers = planner.target.vector_registers
    # A wider tile loads less for each multiply-add, and was a tenth faster with AVX-512.
    vectors = 4 if registers >= 32 and attention.width % (4 * lanes) == 0 else 2
    vectors = planner.choose(block, "vectors", [vectors, 2, 4])
    # Beside the vectors of sums for each row: those of the panel, a broadcast and a spare.
    most = min((registers - 2) // vectors - 1, MAX_ROWS)
    heights = sorted((most, 4), key=lambda rows: _steps(attention.queries, rows))
    rows = planner.choose(block, "rows", [*heights, most - 1])
    groups, keys = _MASKED_TILE if attention.is_masked() else _TILE
    queries = rows * planner.choose(block, "groups", [groups, groups // 2, groups * 2, 2])
    keys = planner.choose(block, "keys", [keys, keys // 2, keys * 2])
    softmax_lanes = planner.choose(block, "softmax", [_SOFTMAX_VECTORS, vectors]) * lanes
    return Tiles(
        _at_most(queries, attention.queries, rows),
        _at_most(keys, attention.keys, softmax_lanes),
        rows,
        vectors * lanes,
        softmax_lanes,
    )


def _steps(queries: Expr, rows: int) -> int:
    """A register tile takes its whole time even if not full, and its loads cost a row more."""
    return math.ceil(estimate(queries) / rows) * (rows + 1)


def _rounded_up(extent: Expr, multiple: int) -> int:
    return math.ceil(estimate(extent) / multiple) * multiple


def _at_most(size: int, extent: Expr, multiple: int) -> int:
    return size if extent.symbols else min(size, _rounded_up(extent, multiple))
