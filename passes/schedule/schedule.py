"""The primitives as methods on a kernel, with a record of the steps taken."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TypeVar

from xdsl.dialects.builtin import UnitAttr

from ...dialects import tir
from ...runtime.errors import TenloomError
from ..micro_kernels import MicroKernel
from ..tir.structure import find_all, function_of
from . import (
    attention,
    blockize,
    caching,
    inlining,
    layout,
    loops,
    marks,
    padding,
    placement,
    queries,
    reductions,
    sequences,
    storage,
    widening,
)
from .arguments import checked_arguments
from .errors import ScheduleError, describe
from .index_map import IndexFunction, IndexMap
from .sampling import Choices, Sampling
from .tensorize import TensorIntrin
from .tensorize import tensorize as tensorize_nest
from .trace import Handle, Step, Trace, handles_in

R = TypeVar("R")

_ORDER_KEEPING = {"split", "fuse", "loop_partition", "add_unit_loop", "unroll"}
_ORDER_KEEPING |= {"annotate", "unannotate", "storage_align", "set_scope"}
"""The edits that leave every access in its order, and so hold even if parameters overlap."""


def _method(primitive: Callable[..., R]) -> Callable[..., R]:
    """A method that checks its arguments and records itself. It supplies a `func` parameter."""
    parameters = inspect.signature(primitive).parameters
    takes_kernel = "func" in parameters
    signature = inspect.Signature([each for each in parameters.values() if each.name != "func"])

    @functools.wraps(primitive)
    def method(self: Schedule, *args: object, **kwargs: object) -> R:
        args, kwargs = checked_arguments(primitive.__name__, signature, args, kwargs, self._block)
        return self._take_step(primitive, args, kwargs, takes_kernel)

    return method


class Schedule(Sampling):
    """Edits kernels in place. A step that is refused leaves no mark on them or on the record."""

    def __init__(self, *funcs: tir.FuncOp) -> None:
        self.kernels = {func.sym_name.data: func for func in funcs}
        self.steps: list[Step] = []
        self.choices = Choices()
        self._current = funcs[0] if len(funcs) == 1 else self.kernels.get("main")
        self._recorded: set[Handle] = set()
        """The loops and blocks that a recorded step has given."""

    @property
    def func(self) -> tir.FuncOp:
        """The kernel in which blocks are looked up."""
        if self._current is None:
            note = f"choose among {', '.join(self.kernels) or 'none'} with work_on(name)"
            raise ScheduleError("it is not clear which kernel to schedule", notes=[note])
        return self._current

    @property
    def trace(self) -> Trace:
        return Trace.of(self.steps)

    def work_on(self, func_name: str) -> None:
        """Look blocks up in another kernel from now on."""
        if func_name not in self.kernels:
            note = f"the kernels are {', '.join(self.kernels) or 'none'}"
            raise ScheduleError(f"there is no kernel '{func_name}'", notes=[note])
        self._current = self.kernels[func_name]

    def get_block(self, name: str, func_name: str | None = None) -> tir.BlockOp:
        """The block called `name`, in the current kernel or in `func_name`."""
        current = self._current
        try:
            if func_name is not None:
                self.work_on(func_name)
            return self._get_block(name)
        finally:
            self._current = current

    def _take_step(
        self,
        primitive: Callable[..., R],
        args: tuple[object, ...],
        kwargs: dict[str, object],
        takes_kernel: bool,
    ) -> R:
        """Call a primitive on this schedule's own loops and blocks, and record it."""
        handles = handles_in([*args, *kwargs.values()])
        func = self._owner(handles)
        lookups = self._lookups(func, handles)
        arguments = (func, *args) if takes_kernel else args
        try:
            result = primitive(*arguments, **kwargs)
        except ScheduleError:
            raise
        except TenloomError as error:
            raise ScheduleError(error.message, error.location, error.notes) from None
        if primitive.__name__ not in _ORDER_KEEPING and not primitive.__name__.startswith("get_"):
            # The step was proved for buffers that are apart, so callers must keep them so.
            func.restrict = UnitAttr()
        own = Step(func.sym_name.data, primitive.__name__, args, kwargs, handles_in(result))
        for step in [*lookups, own]:
            self.steps.append(step)
            self._recorded.update(step.result)
        return result

    def _block(self, block: tir.BlockOp | str) -> tir.BlockOp:
        return queries.get_block(self.func, block) if isinstance(block, str) else block

    def _owner(self, handles: list[Handle]) -> tir.FuncOp:
        for handle in handles:
            if not any(func.is_ancestor(handle) for func in self.kernels.values()):
                raise ScheduleError(
                    f"{describe(handle)} is not in this schedule",
                    notes=["an earlier step replaced it, or it belongs to another schedule"],
                )
        if len(owners := set(map(function_of, handles))) > 1:
            raise ScheduleError("a step cannot take loops or blocks of different kernels")
        return owners.pop() if owners else self.func

    def _lookups(self, func: tir.FuncOp, handles: list[Handle]) -> list[Step]:
        """Steps that would give those of `handles` that were found without asking the schedule."""
        name, lookups = func.sym_name.data, list[Step]()
        for handle in (each for each in handles if each not in self._recorded):
            if isinstance(handle, tir.ForOp):
                lookups.append(Step(name, "get_all_loops", (), {}, find_all(func, tir.ForOp)))
                continue
            blocks = queries.get_blocks(func)
            if sum(each.label == handle.label for each in blocks) == 1:
                lookups.append(Step(name, "get_block", (handle.label,), {}, [handle]))
            else:
                lookups.append(Step(name, "get_blocks", (), {}, blocks))
        return lookups

    def transform_layout(
        self,
        block: tir.BlockOp | str,
        buffer: caching.BufferRef,
        index_map: IndexMap | IndexFunction,
        pad_value: object = None,
        **options: object,
    ) -> None:
        """Move each element of a buffer to the place that `index_map` gives it."""
        if isinstance(found := self._block(block), tir.BlockOp):
            rank = len(tir.shape_of(caching.find_buffer(found, buffer)))
            index_map = IndexMap.of(index_map, rank)
        self._transform_layout(block, buffer, index_map, pad_value=pad_value, **options)

    def transform_block_layout(
        self, block: tir.BlockOp | str, index_map: IndexMap | IndexFunction
    ) -> None:
        """Give a block new axes, which `index_map` computes from the old, and new loops."""
        self._transform_block_layout(block, self._map_of_axes(block, index_map))

    def reindex_cache_read(
        self,
        block: tir.BlockOp | str,
        read_buffer_index: int | str,
        storage_scope: str,
        index_map: IndexMap | IndexFunction,
    ) -> tir.BlockOp:
        """`cache_read`, into scratch that a map of the block's axes indexes."""
        mapping = self._map_of_axes(block, index_map)
        return self._reindex_cache_read(block, read_buffer_index, storage_scope, mapping)

    def reindex_cache_write(
        self,
        block: tir.BlockOp | str,
        write_buffer_index: int | str,
        storage_scope: str,
        index_map: IndexMap | IndexFunction,
    ) -> tir.BlockOp:
        """`cache_write`, through scratch that a map of the block's axes indexes."""
        mapping = self._map_of_axes(block, index_map)
        return self._reindex_cache_write(block, write_buffer_index, storage_scope, mapping)

    def _map_of_axes(self, block: tir.BlockOp | str, index_map: IndexMap | IndexFunction) -> object:
        """The map as a trace records it. What is no block is left for the step to refuse."""
        found = self._block(block)
        is_block = isinstance(found, tir.BlockOp)
        return IndexMap.of(index_map, len(found.axes)) if is_block else index_map

    def tensorize(
        self,
        block_or_loop: tir.ForOp | tir.BlockOp | str,
        tensor_intrin: TensorIntrin | MicroKernel | str,
        preserve_unit_iters: bool = True,
    ) -> None:
        """Replace a loop nest by a registered kernel that does the same."""
        self._tensorize(block_or_loop, TensorIntrin.get(tensor_intrin))

    _get_block = _method(queries.get_block)
    get_blocks = _method(queries.get_blocks)
    get_all_loops = _method(queries.get_all_loops)
    get_loops = _method(queries.get_loops)
    get_child_blocks = _method(queries.get_child_blocks)
    get_producers = _method(queries.get_producers)
    get_consumers = _method(queries.get_consumers)

    split = _method(loops.split)
    fuse = _method(loops.fuse)
    reorder = _method(loops.reorder)
    merge = _method(sequences.merge)
    loop_partition = _method(sequences.loop_partition)
    add_unit_loop = _method(sequences.add_unit_loop)
    parallel = _method(marks.parallel)
    vectorize = _method(marks.vectorize)
    unroll = _method(marks.unroll)
    bind = _method(marks.bind)
    annotate = _method(marks.annotate)
    unannotate = _method(marks.unannotate)

    cache_read = _method(caching.cache_read)
    cache_write = _method(caching.cache_write)
    cache_widened = _method(widening.cache_widened)
    reindex = _method(caching.reindex)
    _reindex_cache_read = _method(caching.reindex_cache_read)
    _reindex_cache_write = _method(caching.reindex_cache_write)
    compute_at = _method(placement.compute_at)
    reverse_compute_at = _method(placement.reverse_compute_at)
    compute_inline = _method(inlining.compute_inline)
    reverse_compute_inline = _method(inlining.reverse_compute_inline)

    decompose_reduction = _method(reductions.decompose_reduction)
    rfactor = _method(reductions.rfactor)
    _transform_layout = _method(layout.transform_layout)
    _transform_block_layout = _method(layout.transform_block_layout)
    round_up = _method(layout.round_up)
    pad_einsum = _method(padding.pad_einsum)
    decompose_padding = _method(padding.decompose_padding)
    storage_align = _method(storage.storage_align)
    set_scope = _method(storage.set_scope)
    tile_attention = _method(attention.tile_attention)
    bind_attention = _method(attention.bind_attention)
    blockize = _method(blockize.blockize)
    _tensorize = _method(tensorize_nest)
