"""Ordering a contraction's loops so that what is used again is still in cache."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ....dialects import tir
from ....passes.autoschedule.access_pattern import buffer_itemsize, iterations, strides
from ....passes.schedule import Schedule
from ....passes.schedule.stages import own_loops
from .planner import Planner
from .register_tile import Tile

# With fewer tasks, idle threads cost more than finer tasks lose in reuse of panels. An estimate.
_MIN_TASKS = 8
# Hardware prefetchers follow a few long runs best. More streams mean fewer passes over the
# accumulators, and longer runs mean more accumulators to keep in cache. Both are estimates.
_STREAMS, _RUN_BYTES = 8, 8192
# One core reads three or four streams from memory a quarter faster than one. More cost tasks.
_PANELS_AT_ONCE = (3, 4, 2)
# A group of panels is not fetched ahead, so it must be used this often to hide that. An estimate.
_MANY_ROW_TILES = 96


@dataclass
class Nest:
    """A contraction's loops, once split into register tiles, outermost first."""

    batch: list[tir.ForOp]
    column_tiles: tir.ForOp
    row_tiles: tir.ForOp
    depth: list[tir.ForOp]
    rows: tir.ForOp
    columns: tir.ForOp
    """With a dot product, it holds the loop over a group of terms."""

    @property
    def within_tile(self) -> tir.ForOp:
        """The outermost of the loops that compute one tile."""
        return self.depth[0] if self.depth else self.rows


@dataclass(frozen=True)
class Plan:
    """The loops at which the other stages of a contraction belong."""

    parallel: list[tir.ForOp]
    init_before: tir.ForOp
    epilogue_at: tir.ForOp
    pack_at: tir.ForOp | None = None
    """None if all panels are packed before the contraction starts."""
    panel_reuse: tir.ForOp | None = None
    """A loop whose iterations all read one panel, which the next panel follows in memory."""


def tile_loops(sch: Schedule, block: tir.BlockOp, tile: Tile) -> Nest:
    """for *batch, i, j, *k:   ->   for *batch, jo, io, *k, ii, ji:"""
    loops, rank = own_loops(block), len(tile.contraction.batch)
    batch, (i, j, *depth) = loops[:rank], loops[rank:]
    group = [depth.pop()] if tile.dot else []
    row_tiles, rows = sch.split(i, [None, tile.rows])
    column_tiles, columns = sch.split(j, [None, tile.columns])
    sch.reorder(column_tiles, row_tiles, *depth, rows, columns, *group)
    # Fuse the reduction loops that read one contiguous run, as a window's row does in NHWC.
    stride_of = strides(tile.contraction.broadcast, block)
    steps = [stride_of[axis.name] for axis in block.reduce_axes][: len(depth)]
    while (
        len(depth) > 1
        and steps[-1] == tile.group
        and steps[len(depth) - 2] is depth[-1].extent * tile.group
    ):
        depth[-2:] = [sch.fuse(*depth[-2:])]
    return Nest(batch, column_tiles, row_tiles, depth, rows, columns)


def block_for_caches(
    planner: Planner, block: tir.BlockOp, tile: Tile, nest: Nest, packs_at_run_time: bool
) -> Plan:
    """Keep a panel in L2 and stream the other operand past it, in one of four nests."""
    # The other half is left to the broadcast operand and the results.
    budget = planner.target.l2_bytes // 2
    row_bytes = tile.columns * tile.group * buffer_itemsize(tile.contraction.panel.buffer)
    panel_bytes = row_bytes * iterations(*nest.depth)
    row_tiles, column_tiles = iterations(nest.row_tiles), iterations(nest.column_tiles)
    all_fit = panel_bytes * column_tiles <= budget

    if not tile.is_packed and nest.depth and not all_fit and column_tiles > 1:
        streams = planner.choose(block, "streams", [_STREAMS * min(row_tiles, 2), 4, 8, 16, 32])
        run = planner.choose(block, "run", [_RUN_BYTES, _RUN_BYTES // 4, _RUN_BYTES * 4])
        # At least two groups of columns, so that there is something to run in parallel.
        return _stream_unpacked(planner, nest, streams, min(run // row_bytes, column_tiles // 2))

    if nest.row_tiles.extent == tile.rows == 1 and tile.is_packed and not packs_at_run_time:
        counts = [it for it in _PANELS_AT_ONCE if _can_walk(planner, block, tile, nest, it)]
        if counts and (count := planner.choose(block, "panels", [*counts, 1])) > 1:
            return _walk_panels(planner, nest, count)

    limit = planner.choose(block, "panel", [budget, budget // 4, planner.target.l1_bytes // 2])
    if panel_bytes > limit and row_tiles > 1:
        # The accumulators that wait between slices get half as much cache as the panel.
        group = budget // 2 // (row_bytes * tile.rows)
        return _split_reduction(planner, nest, limit // row_bytes, group, packs_at_run_time)

    if not (all_fit or packs_at_run_time) and 2 * panel_bytes <= budget:
        has_many_rows = row_tiles >= _MANY_ROW_TILES
        if planner.choose(block, "group", [has_many_rows, not has_many_rows]):
            return _group_panels(planner, nest, budget // panel_bytes)

    is_tall = row_tiles * tile.rows > column_tiles * tile.columns
    return _order_tiles(planner, block, nest, rows_outside=all_fit and is_tall)


def _order_tiles(planner: Planner, block: tir.BlockOp, nest: Nest, rows_outside: bool) -> Plan:
    """Finish one tile at a time. With `rows_outside`, the broadcast operand is read only once.

    for jo, io, k:   ->   parallel jo: pack; for io: init; for k: update; epilogue
                     or   pack; parallel io: for jo: init; for k: update; epilogue
    """
    if planner.choose(block, "order", [rows_outside, not rows_outside]):
        outer, inner = nest.row_tiles, nest.column_tiles
        planner.sch.reorder(outer, inner)
        pack_at = panel_reuse = None
    else:
        outer, inner = nest.column_tiles, nest.row_tiles
        pack_at, panel_reuse = outer, inner
    if iterations(*nest.batch) >= _MIN_TASKS:
        return Plan(nest.batch, nest.within_tile, inner, pack_at or nest.batch[-1], panel_reuse)
    is_enough = iterations(*nest.batch, outer) >= _MIN_TASKS
    if planner.choose(block, "grain", [is_enough, not is_enough]):
        return Plan([*nest.batch, outer], nest.within_tile, inner, pack_at, panel_reuse)
    return Plan([*nest.batch, outer, inner], nest.within_tile, inner)


def _can_walk(planner: Planner, block: tir.BlockOp, tile: Tile, nest: Nest, count: int) -> bool:
    """Whether `count` panels at once fit the registers, and still leave threads enough tasks."""
    vectors = count * math.ceil(tile.columns / planner.lanes(block))
    has_tasks = iterations(*nest.batch, nest.column_tiles) >= count * _MIN_TASKS // 2
    has_room = vectors <= planner.target.vector_registers * 3 // 4
    return bool(nest.depth) and nest.column_tiles.extent % count == 0 and has_tasks and has_room


def _walk_panels(planner: Planner, nest: Nest, count: int) -> Plan:
    """One row reuses nothing, so its speed is that of reading the panels. Read `count` at once.

    for jo, k, ji:   ->   parallel jg: init; for k: unrolled jo in count: update; epilogue
    """
    groups, group = planner.sch.split(nest.column_tiles, [None, count])
    planner.sch.reorder(nest.row_tiles, *nest.depth, group)
    planner.sch.unroll(group)
    return Plan([*nest.batch, groups], nest.depth[0], groups)


def _group_panels(planner: Planner, nest: Nest, group_size: int) -> Plan:
    """Keep as many panels in L2 as fit, and pass each tile of rows over them all.

    for jo, io, k:   ->   parallel jg, io: for jo in group_size: init; for k: update; epilogue
    """
    groups, group = _split_evenly(planner.sch, nest.column_tiles, group_size)
    planner.sch.reorder(nest.row_tiles, group)
    return Plan([*nest.batch, groups, nest.row_tiles], nest.within_tile, group)


def _stream_unpacked(planner: Planner, nest: Nest, streams: int, group_size: int) -> Plan:
    """Read a large operand that few rows use where it lies, `streams` of its rows at a time.

    for jo, io, k:   ->   parallel jg: init
                                       for ko, jo in group_size, io, ki in streams: update
                                       epilogue
    """
    slices, within = _split_evenly(planner.sch, nest.depth[-1], streams)
    groups, group = _split_evenly(planner.sch, nest.column_tiles, group_size)
    outer_depth = [*nest.depth[:-1], slices]
    planner.sch.reorder(*outer_depth, group, nest.row_tiles)
    planner.sch.annotate(within, "unroll", min(streams, _STREAMS))
    nest.depth = [within]
    return Plan([*nest.batch, groups], init_before=outer_depth[0], epilogue_at=groups)


def _split_reduction(
    planner: Planner, nest: Nest, slice_size: int, group_size: int, packs_at_run_time: bool
) -> Plan:
    """Take a panel that outgrows the cache a slice at a time. These are BLIS's kc and mc.

    for jo, io, k:   ->   for jo, ig: init
                                      for ko, io in group_size, ki in slice_size: update
                                      epilogue
    """
    # Split the innermost reduction loop that does not fit in a slice whole.
    cut = len(nest.depth) - 1
    while cut > 0 and iterations(*nest.depth[cut:]) <= slice_size:
        cut -= 1
    inside = nest.depth[cut + 1 :]
    slices, within = _split_evenly(planner.sch, nest.depth[cut], slice_size // iterations(*inside))
    groups, group = _split_evenly(planner.sch, nest.row_tiles, group_size)
    outer_depth = [*nest.depth[:cut], slices]
    planner.sch.reorder(groups, *outer_depth, group)
    nest.depth = [within, *inside]
    panels = [*nest.batch, nest.column_tiles]
    if packs_at_run_time and iterations(*panels) >= _MIN_TASKS:
        return Plan(panels, outer_depth[0], groups, pack_at=nest.column_tiles)
    return Plan([*panels, groups], outer_depth[0], groups, panel_reuse=group)


def _split_evenly(sch: Schedule, loop: tir.ForOp, limit: int) -> list[tir.ForOp]:
    """Split into as few parts as `limit` allows, of nearly one size: 100 by 64 gives 2 by 50."""
    factor = max(limit, 1)
    if (extent := loop.extent.constant) is not None:
        factor = math.ceil(extent / math.ceil(extent / factor))
    return sch.split(loop, [None, factor])
