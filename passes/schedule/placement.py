"""The primitives that move a block under another's loop: compute_at and reverse_compute_at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import ZERO, Expr, Ranges, symbol
from ..tir.access import Access, accesses, enclosing_bounds, users
from ..tir.dependence import is_one_to_one
from ..tir.reduction import reduction_loops
from ..tir.structure import ancestors, bodies, claim_name, find_all, ranges_at, ranges_in
from ..tir.threads import is_shared, loops_on
from .errors import ScheduleError, describe, refusal
from .region import Span, has_trivial_bindings, nest_over
from .stages import (
    always_writes,
    axis_of_dims,
    block_of,
    captured,
    common_body,
    detach_stage,
    element_of,
    inputs_of,
    is_harmless,
    loops_within,
    outside,
    own_loops,
    require_visible,
    require_whole_domain,
    runs_before,
    scratch_alloc,
    statement_in,
    statements_between,
    symbols_at,
    updates_in_place,
    visited_box,
    within,
    writers,
)
from .tiles import Side, outermost_block, tiles_of, writes_tiles


def compute_at(
    block: tir.BlockOp, loop: tir.ForOp, preserve_unit_loops: bool = False, index: int = -1
) -> None:
    """Move a producer under a loop of its consumers, to compute just what each iteration reads.

    for i: B[i] = f(i)            for i:
    for i: C[i] = g(B[i])   ->        B[i] = f(i)
                                      C[i] = g(B[i])

    A producer that writes "shared" scratch computes what all the threads of a GPU's block read.
    `index` is its place among the loop's statements: -1 is as late as can be, and -2 as early.
    """
    action = f"compute {describe(block)} at {describe(loop)}"
    tiles = tiles_of(block, action)
    allocs = [scratch_alloc(block, buffer, action) for buffer in tiles]
    readers = [op for buffer in tiles for op in outside(block, users(buffer))]
    first = _first_reader(block, loop, readers, action)
    _require_same_scope(block, loop, action)
    _require_made_for_inits(readers, loop, action)
    require_recomputable(block, first, action)
    require_nothing_carried(block, allocs, action)
    require_visible(block, first, action, moved=tiles)
    run = statements_between(block, first)
    crossed = [each for each in run if each is not first or first.is_ancestor(block)]
    for buffer in inputs_of(block):
        if may_change(block, buffer, crossed):
            raise refusal(
                block, f"cannot {action}: its input {describe(buffer)} is written in between"
            )
    ranges = ranges_in(loop)
    reads = [each for each in accesses(loop.body, ranges) if each.op in readers]
    if all(map(is_shared, allocs)):
        reads = _by_every_thread(reads, loop)
    box = [_required_span(axis, reads, tiles, ranges) for axis in block.axes]
    statements = _statements(loop, block)
    place = first
    if index != -1:
        place = statements[_position(block, statements, statements.index(first), index, action)]
        require_visible(block, place, action, moved=tiles)
        if any(isinstance(op, tir.BindOp) for op in statements_between(place, first)):
            raise refusal(block, f"cannot {action}: a size is computed after that place")

    taken = symbols_at(first)
    detach_stage(block, keep=loop)
    for alloc in allocs:
        alloc.detach()
    nest = nest_over(block, box, ranges, taken, keep_unit_loops=preserve_unit_loops)
    Rewriter.insert_op([*allocs, nest], InsertPoint.before(place))


def reverse_compute_at(
    block: tir.BlockOp, loop: tir.ForOp, preserve_unit_loops: bool = False, index: int = -1
) -> None:
    """Move a consumer under a loop of its producer, to use just what each iteration has made.

    for i: B[i] = f(i)            for i:
    for i: C[i] = g(B[i])   ->        B[i] = f(i)
                                      C[i] = g(B[i])
    """
    action = f"compute {describe(block)} after its producer in {describe(loop)}"
    run = [] if loop.is_ancestor(block) else statements_between(loop, block)
    if len(run) < 2 or loop.body.last_op is None:
        raise refusal(block, f"cannot {action}: the block does not come after the loop")
    _require_same_scope(block, loop, action)
    require_visible(block, loop.body.last_op, action)
    is_update = updates_in_place(block)
    for output in element_of(block, action, runs_once=is_update):
        if within(run, outside(block, users(output))):
            raise refusal(
                block, f"cannot {action}: another statement in between uses {describe(output)}"
            )
    produced = [buffer for buffer in inputs_of(block) if within(run, writers(buffer))]
    if not produced or any(outside(loop, within(run, writers(buffer))) for buffer in produced):
        raise refusal(block, f"cannot {action}: its producers must all be in the loop or before it")
    own = visited_box(block, loops_within(block, common_body(loop, block), action), action)
    tiles = [
        tile for buffer in produced for tile in _consumer_tiles(block, buffer, loop, own, action)
    ]
    if any(tile != tiles[0] for tile in tiles):
        raise refusal(block, f"cannot {action}: it reads elements that different iterations make")
    if is_update and not _runs_once(block, loop, tiles[0], action):
        raise refusal(block, f"cannot {action}: it updates in place, and a point might run twice")
    statements = _statements(loop, block)
    position = _position(block, statements, len(statements), index, action)

    taken = symbols_at(loop.body.last_op)
    detach_stage(block)
    nest = nest_over(block, tiles[0], ranges_in(loop), taken, keep_unit_loops=preserve_unit_loops)
    Rewriter.insert_op(nest, InsertPoint.after(statements[position - 1]))
    for buffer in produced:
        privatise(buffer, loop)


def _runs_once(block: tir.BlockOp, loop: tir.ForOp, tile: Sequence[Span], action: str) -> bool:
    """Whether each point of the block runs once, as it stands and in a `tile` under `loop`."""
    body = common_body(loop, block)
    around = [op for op in (*ancestors(loop), loop) if body.is_ancestor(op)]
    extents = {op.var: op.extent for op in around if isinstance(op, tir.ForOp)}
    if len(extents) != len(around):
        return False
    taken, points = symbols_at(loop.body.last_op or loop), []
    for span in tile:
        offset = claim_name("offset", taken)
        extents[offset] = span.length
        points.append(span.start + symbol(offset))
    is_plain = has_trivial_bindings(block, loops_within(block, body, action))
    return is_plain and is_one_to_one(points, extents, ranges_in(loop).with_extents(extents))


def _statements(loop: tir.ForOp, block: tir.BlockOp) -> list[Operation]:
    """What `index` counts: the loop's body without its allocations, and without `block`."""
    own = [*own_loops(block), block]
    return [op for op in loop.body.ops if not isinstance(op, tir.AllocOp) and op not in own]


def _position(
    block: tir.BlockOp, statements: Sequence[Operation], latest: int, index: int, action: str
) -> int:
    """How many of `statements` are to precede `block`. Those that write its inputs must."""
    stores = [op for buffer in inputs_of(block) for op in writers(buffer)]
    earliest = max((at + 1 for at in range(latest) if within([statements[at]], stores)), default=0)
    position = {-1: latest, -2: earliest}.get(index, index)
    if not earliest <= position <= latest:
        raise refusal(
            block, f"cannot {action}: its index must be from {earliest} to {latest}, not {index}"
        )
    return position


def may_change(block: tir.BlockOp, buffer: SSAValue, statements: Sequence[Operation]) -> bool:
    """Whether `statements`, of one body, may write an element of `buffer` that `block` reads.

    They cannot if they keep to other rows, as one step of a recurrence does.
    """
    if not within(statements, writers(buffer)):
        return False
    ranges = ranges_at(statements[0])
    touched = [each for op in statements for each in accesses(op, ranges, buffer)]
    reads = [each for each in touched if block.is_ancestor(each.op)]
    writes = [each for each in touched if each.is_write]
    for dim in range(len(tir.shape_of(buffer))):
        read, written = (enclosing_bounds(each, dim, ranges) for each in (reads, writes))
        if read and written and ranges.proves_less(read[1], written[0]):
            return False
    return True


def require_recomputable(block: tir.BlockOp, reader: Operation, action: str) -> None:
    """Refuse unless the block can be run again at any point of its domain."""
    loops = loops_within(block, common_body(block, reader), action)
    if not is_harmless(block):
        require_whole_domain(block, loops, action)
    elif block.reduce_axes:
        visited_box(block, loops, action)


def require_nothing_carried(block: tir.BlockOp, allocs: Sequence[tir.AllocOp], action: str) -> None:
    """Refuse if a result may be read in a later iteration, by when the inputs are different."""
    for alloc in allocs:
        loops = (op for op in ancestors(block) if isinstance(op, tir.ForOp | scf.WhileOp))
        carrier = next((loop for loop in loops if not loop.is_ancestor(alloc)), None)
        if carrier is None or not _inputs_change_in(carrier, block):
            continue
        loads = within([carrier], outside(block, users(alloc.buffer)))
        is_rewritten = always_writes(block, alloc.buffer)
        if not all(is_rewritten and _is_fresh(load, block) for load in loads):
            raise refusal(
                block,
                f"cannot {action}: {describe(alloc.buffer)} may be read as an earlier iteration "
                "left it, and its inputs change in between",
            )


def _inputs_change_in(loop: Operation, block: tir.BlockOp) -> bool:
    scalars = (value for value in captured(block) if not tir.is_buffer(value.type))
    is_written = any(within([loop], writers(buffer)) for buffer in inputs_of(block))
    return is_written or any(loop.is_ancestor(value.owner) for value in scalars)


def _first_reader(
    block: tir.BlockOp, loop: tir.ForOp, readers: Sequence[tir.AccessOp], action: str
) -> Operation:
    """The first statement of `loop` that reads the block's results."""
    if any(isinstance(op, tir.StoreOp) for op in readers):
        raise refusal(block, f"cannot {action}: another statement also writes its result")
    if not readers or outside(loop, readers):
        raise refusal(loop, f"cannot {action}: not all of its consumers are in the loop")
    if not all(runs_before(block, op) for op in readers):
        raise refusal(block, f"cannot {action}: its result is read before it runs")
    return min((statement_in(loop.body, op) for op in readers), key=loop.body.get_operation_index)


def _require_made_for_inits(readers: Sequence[tir.AccessOp], loop: tir.ForOp, action: str) -> None:
    """Refuse if an init is to read the result, and may run when the body of `loop` does not."""
    for reader in readers:
        owner = block_of(reader)
        if owner is None or owner.init is None or not owner.init.is_ancestor(reader):
            continue
        for each in reduction_loops(owner):
            if each.is_ancestor(loop) and not ranges_at(each).proves(each.extent - 1):
                why = f"the init of {describe(owner)} reads it even if {describe(each)} is empty"
                raise refusal(loop, f"cannot {action}: {why}")


def _require_same_scope(block: tir.BlockOp, loop: tir.ForOp, action: str) -> None:
    if block_of(block) is not block_of(loop):
        raise refusal(block, f"cannot {action}: they are not within the same block")
    for op in [*ancestors(loop), loop]:
        if isinstance(op, tir.ForOp) and op.kind == "vectorized":
            raise refusal(op, f"cannot {action}: {describe(op)} is vectorized")


def _by_every_thread(reads: Sequence[Access], loop: tir.ForOp) -> list[Access]:
    """`reads`, as if the loops over threads from `loop` outwards stood inside it."""
    threads = loops_on([*tir.THREAD_AXES, *tir.VIRTUAL_AXES], [*ancestors(loop), loop])
    extents = {each.var: each.extent for each in threads}
    return [
        replace(read, path=replace(read.path, loops={**extents, **read.path.loops}))
        for read in reads
    ]


def _required_span(
    axis: tir.Axis, reads: Sequence[Access], tiles: dict[SSAValue, list[Side]], ranges: Ranges
) -> Span:
    """The values of one of a producer's axes that `reads` need."""
    spans: set[Span] = set()
    for buffer, sides in tiles.items():
        own = [each for each in reads if each.buffer is buffer]
        for dim, side in enumerate(sides):
            if own and side.axis == axis.name:
                if (ends := enclosing_bounds(own, dim, ranges)) is None:
                    return Span(ZERO, axis.extent)
                first, last = (end // side.length for end in ends)
                spans.add(Span(first, ranges.simplify(last - first + 1)))
    return spans.pop() if len(spans) == 1 else Span(ZERO, axis.extent)


def _written_box(
    writer: tir.BlockOp, buffer: SSAValue, loops: list[tir.ForOp], action: str
) -> list[Span]:
    """The elements of `buffer` that `writer` writes under `loops`, with its reductions whole."""
    stores = [op for op in find_all(writer, tir.StoreOp) if op.buffer is buffer]
    if writes_tiles(writer, buffer):
        sides = tiles_of(writer, action)[buffer]
    elif any(op.dynamic or op.symbolic.data != stores[0].symbolic.data for op in stores):
        raise refusal(
            writer, f"cannot {action}: {describe(writer)} writes several elements at each point"
        )
    else:
        sides = list(map(Side, axis_of_dims(writer, stores[0].symbolic.data, action)))
    box = visited_box(writer, loops, action)
    spans = {axis.name: span for axis, span in zip(writer.axes, box, strict=True)}
    extents = {axis.name: axis.extent for axis in writer.axes}
    ranges = ranges_at(loops[0] if loops else writer)
    for (name, length, _), extent in zip(sides, tir.shape_of(buffer), strict=True):
        if name is not None and not ranges.proves(extents[name] * length - extent):
            raise refusal(
                writer, f"cannot {action}: axis '{name}' spans only part of {describe(buffer)}"
            )
    return [side.over(spans) for side in sides]


def _consumer_tiles(
    block: tir.BlockOp, buffer: SSAValue, loop: tir.ForOp, own: Sequence[Span], action: str
) -> list[list[Span]]:
    """For each read and writer of `buffer`, the points that one iteration enables."""
    body = common_body(loop, block)
    ranges, shape = ranges_at(statement_in(body, loop)), tir.shape_of(buffer)
    inside = ranges_in(loop)
    reads = [each for part in bodies(block) for each in accesses(part, ranges_in(block), buffer)]
    spatial = {axis.name: at for at, axis in enumerate(block.axes) if axis.kind == "spatial"}
    reading = f"it reads of {describe(buffer)}"
    tiles: list[list[Span]] = []
    for writer in dict.fromkeys(_writer(op, loop) for op in within([loop], writers(buffer))):
        if writer is None or not loop.is_ancestor(writer):
            raise refusal(loop, f"cannot {action}: {describe(buffer)} is written outside any block")
        each_time = _written_box(writer, buffer, loops_within(writer, loop.body, action), action)
        in_all = _written_box(writer, buffer, loops_within(writer, body, action), action)
        for read in reads:
            tile, constrained = list(own), set[int]()
            for index, extent, span, total in zip(
                read.indices, shape, each_time, in_all, strict=True
            ):
                if span.covers(extent, inside):
                    continue
                # A tiled dimension must be read at `axis + constant`, by an axis of its own.
                name = None if index is None else (index - index.offset).name
                if index is None or name not in spatial or spatial[name] in constrained:
                    why = f"the element {reading} does not follow one axis"
                    raise refusal(block, f"cannot {action}: {why}")
                position = spatial[name]
                length = block.axes[position].extent
                if not _tiles_cover(own[position], index.offset, total, extent, length, ranges):
                    why = f"the loop does not make all that {reading}"
                    raise refusal(block, f"cannot {action}: {why}")
                tile[position] = Span(span.start - index.offset, span.length)
                constrained.add(position)
            tiles.append(tile)
    return tiles


def _writer(store: tir.AccessOp, loop: tir.ForOp) -> tir.BlockOp | None:
    """The block whose points say what `store` writes: that of its tile, if it is in one."""
    outer = outermost_block(store, loop)
    return outer if outer is not None and writes_tiles(outer, store.buffer) else block_of(store)


def _tiles_cover(
    own: Span, shift: int, total: Span, size: Expr, extent: Expr, ranges: Ranges
) -> bool:
    """Whether the producer's tiles together reach exactly the consumer's points on an axis.

    The consumer visits `own` of an axis of `extent`, and reads at `axis + shift` in a dimension of
    `size`, of which the producer writes `total`.
    """
    in_bounds = shift >= 0 and ranges.proves(size - extent - shift)
    if own.covers(extent, ranges):
        return in_bounds and total.covers(extent + shift, ranges)
    return in_bounds and total == Span(own.start + shift, own.length)


def privatise(buffer: SSAValue, loop: tir.ForOp) -> None:
    """Move an allocation into `loop` if each iteration writes all that it goes on to read."""
    alloc = buffer.owner
    if not isinstance(alloc, tir.AllocOp) or outside(loop, users(buffer)):
        return
    touched = [op for op in find_all(loop, tir.AccessOp) if op.buffer is buffer]
    for writer in dict.fromkeys([block_of(touched[0]), _writer(touched[0], loop)]):
        if writer is None or not loop.is_ancestor(writer):
            continue
        loads = [op for op in outside(writer, touched) if not isinstance(op, tir.StoreOp)]
        # That a tile is written afresh is part of what makes a load of it fresh.
        is_set = always_writes(writer, buffer) or (loads and writes_tiles(writer, buffer))
        if is_set and all(_is_fresh(op, writer) for op in loads):
            alloc.detach()
            Rewriter.insert_op(alloc, InsertPoint.before(statement_in(loop.body, writer)))
            return


def _is_fresh(load: tir.AccessOp, writer: tir.BlockOp) -> bool:
    """Whether `load` reads what `writer` wrote earlier in this iteration of their loop."""
    body = common_body(writer, load)
    try:
        box = _written_box(writer, load.buffer, loops_within(writer, body, "move"), "move")
    except ScheduleError:
        return False
    ranges = ranges_at(statement_in(body, writer))
    (read,) = (each for each in accesses(body, ranges, load.buffer) if each.op is load)
    return all(
        index is not None and read.path.ranges.proves_within(index - span.start, span.length)
        for index, span in zip(read.indices, box, strict=True)
    )
