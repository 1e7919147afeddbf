"""The check that a block's axes mean what it says they do."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from xdsl.ir import Block

from ..locations import error_at
from ..symbolic import Expr
from .accumulation import accumulation
from .buffers import StoreOp
from .calls import CallOp
from .loops import BlockOp, ForOp
from .scope import defined_symbols

_SAMPLED_POINTS = 256


def verify_axes(block: BlockOp) -> None:
    """Reject writes that contradict the kinds of the axes, and reductions that would race."""
    axes = [axis for axis in block.axes if axis.extent.constant not in (0, 1)]
    for store, indices in _writes(block, block.body, {}):
        used = frozenset().union(*(index.symbols for index in indices))
        for axis in axes:
            if axis.kind == "reduce" and axis.name in used:
                raise error_at(
                    store,
                    f"block '{block.label}' declares '{axis.name}' a reduction axis, "
                    "but the element it writes depends on it",
                    f"declare '{axis.name}' spatial",
                )
            if (
                axis.kind == "spatial"
                and axis.name not in used
                and not _is_tested(block, axis.name)
            ):
                raise _shared_element(block, store, axis.name)
        if block.init is not None and (name := _colliding_axis(block, indices)) is not None:
            raise _shared_element(block, store, name)
    _verify_reduction_loops(block)


def _is_tested(block: BlockOp, axis: str) -> bool:
    """Whether a predicate may leave only one value of the axis.

    It may be an inner block's, or the block's own where an inner axis has room for only one value.
    """
    inner = [op for op in block.body.walk() if isinstance(op, BlockOp)]
    limits = [condition for op in inner for condition in op.predicate]
    if block.predicate:
        limits += [it.binding for op in inner for it in op.axes if it.extent == 1]
    return any(axis in limit.symbols for limit in limits)


def _shared_element(block: BlockOp, store: StoreOp, axis: str) -> Exception:
    return error_at(
        store,
        f"block '{block.label}' declares '{axis}' spatial, "
        "but different values of it write the same element",
        f"declare '{axis}' a reduction axis",
    )


def _writes(
    block: BlockOp, body: Block, bindings: dict[str, Expr]
) -> Iterator[tuple[StoreOp, list[Expr]]]:
    """The stores that are seen outside `block`, other than those whose place depends on data."""
    for op in body.ops:
        if isinstance(op, StoreOp) and not op.dynamic and not block.is_ancestor(op.buffer.owner):
            indices = [index.substitute(bindings) for index in op.symbolic.data]
            if not _depends_on_data(block, indices):
                yield op, indices
        inner = bindings
        if isinstance(op, BlockOp):
            inner = bindings | {axis.name: axis.binding.substitute(bindings) for axis in op.axes}
        for region in () if isinstance(op, CallOp) else op.regions:  # It only may write those.
            for nested in region.blocks:
                yield from _writes(block, nested, inner)


def _depends_on_data(block: BlockOp, indices: list[Expr]) -> bool:
    loops = {op.var for op in block.body.walk() if isinstance(op, ForOp)}
    bound = defined_symbols(block.body) - loops
    return any(index.symbols & bound for index in indices)


def _colliding_axis(block: BlockOp, indices: list[Expr]) -> str | None:
    """An axis in which two points near the origin differ although they write one element."""
    if all(index.name is not None or index.constant is not None for index in indices):
        return None
    axes = block.spatial_axes
    names = [axis.name for axis in axes]
    fixed = all(axis.extent.constant is not None for axis in axes)
    if block.predicate or not fixed or any(index.symbols - set(names) for index in indices):
        return None
    points = itertools.product(*(range(min(int(axis.extent), 3)) for axis in axes))
    writers: dict[tuple[int, ...], tuple[int, ...]] = {}
    for point in itertools.islice(points, _SAMPLED_POINTS):
        values = dict(zip(names, point, strict=True))
        first = writers.setdefault(tuple(index.evaluate(values) for index in indices), point)
        for name, earlier, later in zip(names, first, point, strict=True):
            if earlier != later:
                return name
    return None


def _verify_reduction_loops(block: BlockOp) -> None:
    reduced = frozenset().union(*(axis.binding.symbols for axis in block.reduce_axes))
    loop = block.parent_op()
    while loop is not None:
        if isinstance(loop, ForOp) and loop.var in reduced and _races(loop, block):
            how = "in parallel" if loop.kind == "parallel" else "as a vector"
            raise error_at(
                loop,
                f"cannot run loop '{loop.var}' {how}: "
                f"it is a reduction axis of block '{block.label}'",
                "use rfactor to give each thread or lane its own partial result",
            )
        loop = loop.parent_op()


def _races(loop: ForOp, block: BlockOp) -> bool:
    """Lanes can be combined after a plain accumulation. Threads never are."""
    if loop.kind == "vectorized":
        stores = [op for op in block.body.walk() if isinstance(op, StoreOp)]
        return loop.extent != 1 and not all(map(accumulation, stores))
    return loop.kind == "parallel" and loop.extent != 1
