"""The primitives as methods on one kernel, with a record of the steps taken."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from xdsl.ir import Operation

from ...dialects import tir
from . import caching, inlining, layout, loops, marks, placement, queries, reductions
from .errors import ScheduleError, describe

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Step:
    """One call of a primitive. Loops and blocks appear as the ops themselves."""

    primitive: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any


def _on_ops(primitive: Callable[P, R]) -> Callable[Concatenate[Schedule, P], R]:
    @functools.wraps(primitive)
    def method(self: Schedule, *args: P.args, **kwargs: P.kwargs) -> R:
        self.require_own([*args, *kwargs.values()])
        result = primitive(*args, **kwargs)
        self.steps.append(Step(primitive.__name__, args, kwargs, result))
        return result

    return method


def _on_func(
    query: Callable[Concatenate[tir.FuncOp, P], R],
) -> Callable[Concatenate[Schedule, P], R]:
    @functools.wraps(query)
    def method(self: Schedule, *args: P.args, **kwargs: P.kwargs) -> R:
        result = query(self.func, *args, **kwargs)
        self.steps.append(Step(query.__name__, args, kwargs, result))
        return result

    return method


class Schedule:
    """Edits a kernel in place. A refused step leaves no mark on the kernel or the record."""

    def __init__(self, func: tir.FuncOp) -> None:
        self.func = func
        self.steps: list[Step] = []

    def require_own(self, arguments: list[Any]) -> None:
        for argument in arguments:
            if isinstance(argument, Operation) and not self.func.is_ancestor(argument):
                raise ScheduleError(
                    f"{describe(argument)} is not in this schedule",
                    notes=["an earlier step replaced it, or it belongs to another schedule"],
                )

    get_block = _on_func(queries.get_block)
    get_blocks = _on_func(queries.get_blocks)
    get_loops = _on_ops(queries.get_loops)
    get_producers = _on_ops(queries.get_producers)
    get_consumers = _on_ops(queries.get_consumers)

    split = _on_ops(loops.split)
    fuse = _on_ops(loops.fuse)
    reorder = _on_ops(loops.reorder)
    parallel = _on_ops(marks.parallel)
    vectorize = _on_ops(marks.vectorize)
    unroll = _on_ops(marks.unroll)
    annotate = _on_ops(marks.annotate)

    cache_read = _on_ops(caching.cache_read)
    cache_write = _on_ops(caching.cache_write)
    reindex = _on_ops(caching.reindex)
    compute_at = _on_ops(placement.compute_at)
    reverse_compute_at = _on_ops(placement.reverse_compute_at)
    compute_inline = _on_ops(inlining.compute_inline)
    reverse_compute_inline = _on_ops(inlining.reverse_compute_inline)

    decompose_reduction = _on_ops(reductions.decompose_reduction)
    rfactor = _on_ops(reductions.rfactor)
    transform_layout = _on_ops(layout.transform_layout)
    transform_block_layout = _on_ops(layout.transform_block_layout)
    round_up = _on_ops(layout.round_up)
