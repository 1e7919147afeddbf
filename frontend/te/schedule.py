"""TE's stage-by-stage schedules, as requests that `tir.Schedule` carries out.

TE lets requests come in any order, so they are kept, and replayed on a new kernel in the order that
the primitives need: new stages, inlining, each stage's loops and their threads from the consumers
back, loop kinds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from xdsl.ir import SSAValue

from ...dialects import tir
from ...dialects.symbolic import as_expr, ceildiv, product
from ...dialects.text import verify
from ...lowering import te
from ...passes import schedule
from ...passes.autoschedule.stages import in_storage_order
from ...passes.schedule import ScheduleError
from ...passes.schedule.stages import block_of, inputs_of
from ...passes.tir.access import buffers_written
from ...passes.tir.structure import find_all
from .intrinsics import StageIntrin
from .threads import ThreadAxis, picks_one_thread

T = TypeVar("T")
Request = Callable[["_Replay"], object]
Computed = te.Tensor | te.Stage
Factor = int | te.PrimExpr


def _tensors(args: Iterable[te.Tensor | te.PrimExpr]) -> list[te.Tensor]:
    return [arg for arg in args if isinstance(arg, te.Tensor)]


class _Replay:
    """One kernel, and the block and loops that each stage has in it."""

    def __init__(
        self, stages: Sequence[Stage], args: Sequence[te.Tensor | te.PrimExpr], name: str
    ) -> None:
        # A stage that has moved computes just what its consumers read, so the caller gets a twin.
        moved = {it.origin for it in stages if it.placements[-1] != "root"}
        given = {arg.op for arg in args if isinstance(arg, te.Tensor) and arg.op.statements}
        read = {it.op for op in te.stages_of(_tensors(args)) for it in op.input_tensors}
        twins = {op: op.duplicate() for op in moved & given & read}
        args = [
            twins[arg.op].outputs[arg.value_index]
            if isinstance(arg, te.Tensor) and arg.op in twins
            else arg
            for arg in args
        ]
        self.func = te.create_func(args, name)
        verify(self.func)
        self.sch = schedule.Schedule(self.func)
        pairs = zip(args, self.func.body.args, strict=True)
        self.params = {arg: param for arg, param in pairs if isinstance(arg, te.Tensor)}
        computed = [op for op in te.stages_of(self.params) if op.statements is not None]
        parts = [part for op in computed for part in op.parts or [op]]
        blocks = [op for op in find_all(self.func, tir.BlockOp) if block_of(op) is None]
        found = dict(zip(parts, blocks, strict=True))
        self.blocks = {stage: found[stage.origin] for stage in stages if stage.origin in found}
        self.loops: dict[tuple[Stage, str], tir.ForOp] = {}

    def block(self, stage: Stage) -> tir.BlockOp:
        if stage not in self.blocks:
            raise ScheduleError(
                f"stage '{stage.op.name}' is an input, or the kernel's arguments do not need it"
            )
        return self.blocks[stage]

    def bind(self, stage: Stage, axes: Sequence[te.IterVar], loops: Sequence[tir.ForOp]) -> None:
        """The innermost of `loops` stand for `axes` from now on."""
        for axis, loop in zip(reversed(axes), reversed(loops), strict=False):
            self.loops[stage, axis.symbol_name] = loop

    def bind_roots(self, stage: Stage, op: te.Stage) -> None:
        self.bind(stage, [*op.axis, *op.reduce_axis], self.sch.get_loops(self.block(stage)))

    def loop(self, stage: Stage, axis: te.IterVar) -> tir.ForOp:
        key = (stage, getattr(axis, "symbol_name", ""))
        if key not in self.loops or not self.func.is_ancestor(self.loops[key]):
            raise ScheduleError(
                f"'{getattr(axis, 'name', axis)}' is not a loop of stage '{stage.op.name}'",
                notes=["it was split or fused, or it belongs to another stage"],
            )
        return self.loops[key]


class Stage:
    """The loops that compute one tensor. `op.axis` and `op.reduce_axis` name the first ones."""

    def __init__(self, owner: Schedule, op: te.Stage) -> None:
        self.op = self.origin = op
        self._owner = owner
        self.reshapes: list[Request] = []
        self.storage: list[Request] = []
        self.threads: list[Request] = []
        self.kinds: list[Request] = []
        self.intrinsics: list[tuple[te.IterVar, StageIntrin]] = []
        """The last one counts. Later requests may change its loops, so it waits for the end."""
        self._reducing_threads: list[ThreadAxis] = []
        self.placements: list[tuple[Stage, te.IterVar] | str] = ["root"]
        """Where the stage has been asked to run. The last request counts."""

    def __repr__(self) -> str:
        return f"stage({self.op.name})"

    def _reshape(
        self, new_axes: Sequence[te.IterVar], step: Callable[..., Any], *axes: te.IterVar
    ) -> None:
        def request(replay: _Replay) -> None:
            loops = step(replay.sch, *(replay.loop(self, axis) for axis in axes))
            replay.bind(self, new_axes, loops if isinstance(loops, list) else [loops])

        self._owner.attempt(self.reshapes, request)

    def split(
        self, parent: te.IterVar, factor: Factor | None = None, nparts: Factor | None = None
    ) -> tuple[te.IterVar, te.IterVar]:
        """An outer and an inner axis: the inner has extent `factor`, or the outer `nparts`."""
        if (factor is None) == (nparts is None) or not isinstance(parent, te.IterVar):
            raise ScheduleError("split takes an axis, and either factor or nparts")
        given = as_expr(nparts if factor is None else factor)
        rest = ceildiv(parent.extent, given) if given != 0 else given
        extents = (given, rest) if factor is None else (rest, given)
        outer, inner = (
            te.IterVar(f"{parent.name}.{part}", parent.kind, n)
            for part, n in zip(("outer", "inner"), extents, strict=True)
        )
        self._reshape([outer, inner], lambda sch, loop: sch.split(loop, [nparts, factor]), parent)
        return outer, inner

    def tile(
        self, x_parent: te.IterVar, y_parent: te.IterVar, x_factor: Factor, y_factor: Factor
    ) -> tuple[te.IterVar, ...]:
        """Split two axes, and put both outer parts first: `x_outer, y_outer, x_inner, y_inner`."""
        count = len(self.reshapes)
        try:
            (xo, xi), (yo, yi) = self.split(x_parent, x_factor), self.split(y_parent, y_factor)
            self.reorder(xo, yo, xi, yi)
        except ScheduleError:
            del self.reshapes[count:]
            raise
        return xo, yo, xi, yi

    def fuse(self, *args: te.IterVar) -> te.IterVar:
        """One axis in place of several consecutive ones."""
        if not args or not all(isinstance(axis, te.IterVar) for axis in args):
            raise ScheduleError("fuse takes one or more axes")
        name = ".".join(axis.name for axis in args) + ".fused"
        fused = te.IterVar(name, args[0].kind, product(axis.extent for axis in args))
        self._reshape([fused], schedule.Schedule.fuse, *args)
        return fused

    def reorder(self, *args: te.IterVar) -> None:
        self._reshape([], schedule.Schedule.reorder, *args)

    def _mark(self, step: Callable[..., None], axis: te.IterVar) -> None:
        self._owner.attempt(self.kinds, lambda replay: step(replay.sch, replay.loop(self, axis)))

    def parallel(self, var: te.IterVar) -> None:
        self._mark(schedule.Schedule.parallel, var)

    def vectorize(self, var: te.IterVar) -> None:
        self._mark(schedule.Schedule.vectorize, var)

    def unroll(self, var: te.IterVar) -> None:
        self._mark(schedule.Schedule.unroll, var)

    def tensorize(self, var: te.IterVar, tensor_intrin: StageIntrin) -> None:
        """Replace the loops from `var` inwards by an intrinsic that does the same."""
        if not isinstance(tensor_intrin, StageIntrin):
            raise ScheduleError("tensorize takes an axis, and the result of te.decl_tensor_intrin")
        self._owner.attempt(self.intrinsics, (var, tensor_intrin))

    def pragma(self, var: te.IterVar, pragma_type: str, pragma_value: object = 1) -> None:
        """Annotate the loop of an axis with `pragma_` and the type."""
        key = f"pragma_{pragma_type}"
        self._mark(lambda sch, loop: sch.annotate(loop, key, pragma_value), var)

    def bind(self, ivar: te.IterVar, thread_ivar: ThreadAxis) -> None:
        """Run an axis along one of a GPU's, which `te.thread_axis` names."""
        if not isinstance(thread_ivar, ThreadAxis):
            raise ScheduleError("bind takes an axis, and the result of te.thread_axis")
        self._owner.attempt(
            self.threads, lambda replay: replay.sch.bind(replay.loop(self, ivar), thread_ivar.tag)
        )
        if ivar.kind == "reduce":
            self._reducing_threads.append(thread_ivar)

    def set_store_predicate(self, predicate: te.PrimExpr) -> None:
        """Have one thread store a reduction across threads, as it does without being asked."""
        if not picks_one_thread(predicate, self._reducing_threads):
            raise ScheduleError(
                f"the store predicate of stage '{self.op.name}' must pick one of the threads "
                "that share its reduction, as `tx.var.equal(0)` does",
                notes=["bind the reduction axis to `tx` first"],
            )

    def set_scope(self, scope: str) -> None:
        """Keep the stage's result in a GPU's "shared" or "local" memory."""
        self._owner.attempt(
            self.storage, lambda replay: replay.sch.set_scope(replay.block(self), 0, scope)
        )

    def storage_align(self, axis: te.IterVar, factor: int, offset: int) -> None:
        """Pad the stage's result until the stride of `axis` is `offset` modulo `factor`."""
        if (dim := next((at for at, it in enumerate(self.op.axis) if it is axis), None)) is None:
            raise ScheduleError(f"storage_align takes one of `op.axis` of stage '{self.op.name}'")
        self._owner.attempt(
            self.storage,
            lambda replay: replay.sch.storage_align(replay.block(self), 0, dim, factor, offset),
        )

    def compute_at(self, parent: Stage, scope: te.IterVar) -> None:
        """Compute, in each iteration of a consumer's loop, just the elements that it reads."""
        if not isinstance(parent, Stage):
            raise ScheduleError("compute_at takes a stage, such as s[C], and one of its axes")
        self._owner.attempt(self.placements, (parent, scope))

    def compute_inline(self) -> None:
        """Compute each element wherever it is read."""
        self._owner.attempt(self.placements, "inline")

    def compute_root(self) -> None:
        """Compute the whole tensor in a loop nest of its own, as at first."""
        self._owner.attempt(self.placements, "root")


class Schedule:
    """A schedule for each stage that some outputs need: `s[tensor]`."""

    def __init__(self, outputs: Sequence[te.Stage]) -> None:
        results = [tensor for op in outputs for tensor in op.outputs]
        ops = [each for op in te.stages_of(results) for each in (*op.parts, op)]
        self.outputs = list(outputs)
        self._stages = {op: Stage(self, op) for op in ops}
        inputs = [op.outputs[0] for op in self._stages if op.statements is None]
        tensors = list(dict.fromkeys([*inputs, *results]))
        sizes = map(te.var, te.unbound_symbols(tensors))
        self._trial_args = [*tensors, *sizes, *te.scalar_inputs(tensors)]
        self._additions: list[Request] = []

    @property
    def stages(self) -> list[Stage]:
        return list(self._stages.values())

    def normalize(self) -> Schedule:
        """The schedule itself: its loops always count from zero."""
        return self

    def __getitem__(self, key: Computed) -> Stage:
        op = key.op if isinstance(key, te.Tensor) else key
        for stage in self._stages.values():
            if op is stage.origin or op is stage.op:
                return stage
        raise ScheduleError(f"'{getattr(key, 'name', key)}' is not a stage of this schedule")

    def attempt(self, requests: list[T], request: T) -> _Replay:
        """Add a request if the schedule still works with it."""
        requests.append(request)
        try:
            return self._replay(self._trial_args, "main", is_final=False)
        except ScheduleError:
            requests.pop()
            raise

    def to_func(self, args: Sequence[te.Tensor | te.PrimExpr], name: str) -> tir.FuncOp:
        """The scheduled kernel whose parameters are `args`."""
        return self._replay(list(args), name, is_final=True).func

    def trace(self, args: Sequence[te.Tensor | te.PrimExpr]) -> schedule.Trace:
        """The steps that schedule `te.create_prim_func(args)` in this way."""
        return self._replay(list(args), "main", is_final=True).sch.trace

    def _replay(
        self, args: Sequence[te.Tensor | te.PrimExpr], name: str, is_final: bool
    ) -> _Replay:
        replay = _Replay(self.stages, args, name)
        for request in self._additions:
            request(replay)
        for stage in self.stages:
            if stage.placements[-1] == "inline":
                replay.sch.compute_inline(replay.block(stage))
        blocks = replay.sch.get_blocks()
        live = [stage for stage in self.stages if replay.blocks.get(stage) in blocks]
        for stage in sorted(live, key=lambda stage: -blocks.index(replay.blocks[stage])):
            for request in stage.storage:
                request(replay)
            if isinstance(place := stage.placements[-1], tuple):
                self._attach(replay, stage, *place, is_final)
            replay.bind_roots(stage, stage.op)
            for request in [*stage.reshapes, *stage.threads]:
                request(replay)
        for request in (each for stage in live for each in stage.kinds):
            request(replay)
        for stage in live if is_final else ():
            for axis, intrinsic in stage.intrinsics[-1:]:
                intrinsic.apply(replay.sch, replay.block(stage), replay.loop(stage, axis))
        return replay

    def _attach(
        self, replay: _Replay, stage: Stage, parent: Stage, axis: te.IterVar, is_final: bool
    ) -> None:
        block, loop = replay.block(stage), replay.loop(parent, axis)
        strays = [each for each in replay.sch.get_consumers(block) if not loop.is_ancestor(each)]
        # A later request may still move or inline a consumer that writes only scratch.
        may_follow = all(
            isinstance(buffer.owner, tir.AllocOp)
            for each in strays
            for buffer in buffers_written(each)
        )
        if is_final or not strays or not may_follow:
            replay.sch.compute_at(block, loop, preserve_unit_loops=True)

    def _buffer(self, replay: _Replay, tensor: te.Tensor) -> SSAValue:
        if tensor in replay.params:
            return replay.params[tensor]
        return buffers_written(replay.block(self[tensor]))[tensor.op.outputs.index(tensor)]

    def _add_stage(
        self, name: str, dtype: str, request: Callable[[_Replay, Stage], None]
    ) -> tuple[Stage, _Replay]:
        """A stage that `request` makes. Its axes are read off its block."""
        op = te.Stage(name)
        stage = self._stages[op] = Stage(self, op)
        try:
            replay = self.attempt(self._additions, lambda replay: request(replay, stage))
        except ScheduleError:
            del self._stages[op]
            raise
        op.axis, op.reduce_axis = _axes_of(replay.blocks[stage])
        op.body = _body_of(replay.blocks[stage])
        te.Tensor(op, tir.buffer_type([axis.extent for axis in op.axis], dtype), name)
        return stage, replay

    def cache_read(
        self, tensor: te.Tensor, scope: str, readers: Computed | Sequence[Computed]
    ) -> te.Tensor:
        """A copy of `tensor` that `readers` read instead."""
        if not isinstance(tensor, te.Tensor):
            raise ScheduleError(f"cache_read takes a tensor, not {type(tensor).__name__}")
        stages = [self[each] for each in (readers if isinstance(readers, Sequence) else [readers])]

        def request(replay: _Replay, cache: Stage) -> None:
            buffer, blocks = self._buffer(replay, tensor), list(map(replay.block, stages))
            if not blocks or any(buffer not in inputs_of(block) for block in blocks):
                raise ScheduleError(f"each of the readers must read '{tensor.name}'")
            replay.blocks[cache] = replay.sch.cache_read(
                blocks[0], inputs_of(blocks[0]).index(buffer), scope, blocks[1:]
            )

        return self._add_stage(f"{tensor.name}.{scope}", tensor.dtype, request)[0].op.outputs[0]

    def cache_write(self, tensor: te.Tensor, scope: str) -> te.Tensor:
        """A tensor that is computed in place of `tensor`, whose own stage becomes a copy."""
        stage = self[tensor]
        if len(stage.origin.outputs) > 1:
            raise ScheduleError(f"cannot cache '{tensor.name}': its stage has several outputs")

        def request(replay: _Replay, cache: Stage) -> None:
            block = replay.blocks[cache] = replay.block(stage)
            copy = replay.blocks[stage] = replay.sch.cache_write(block, 0, scope)
            block.block_name, copy.block_name = copy.block_name, block.block_name

        old, stage.op = stage.op, te.Stage(stage.op.name, axis=stage.op.axis)
        try:
            cache, replay = self._add_stage(f"{tensor.name}.{scope}", tensor.dtype, request)
        except ScheduleError:
            stage.op = old
            raise
        cache.op.reduce_axis, stage.op.body = old.reduce_axis, _body_of(replay.blocks[stage])
        return cache.op.outputs[0]

    def rfactor(self, tensor: te.Tensor, axis: te.IterVar, factor_axis: int = 0) -> te.Tensor:
        """A tensor of partial results, one for each value of `axis`, that `tensor` then reduces."""
        stage = self[tensor]
        old, reshapes = stage.op, stage.reshapes

        def request(replay: _Replay, partial: Stage) -> None:
            replay.bind_roots(stage, old)
            for reshape in reshapes:
                reshape(replay)
            loop, block = replay.loop(stage, axis), replay.block(stage)
            replay.blocks[partial] = replay.sch.rfactor(loop, factor_axis)
            for each in (replay.blocks[partial], block):
                replay.sch.transform_block_layout(each, in_storage_order(each))

        stage.op, stage.reshapes = te.Stage(old.name, axis=old.axis), []
        try:
            partial, replay = self._add_stage(f"{tensor.name}.rf", tensor.dtype, request)
        except ScheduleError:
            stage.op, stage.reshapes = old, reshapes
            raise
        stage.op.reduce_axis = _axes_of(replay.blocks[stage])[1]
        stage.op.body = _body_of(replay.blocks[stage])
        return partial.op.outputs[0]


def _axes_of(block: tir.BlockOp) -> tuple[tuple[te.IterVar, ...], ...]:
    groups = (block.spatial_axes, block.reduce_axes)
    return tuple(
        tuple(te.IterVar(a.name.removeprefix("v"), a.kind, a.extent) for a in axes)
        for axes in groups
    )


def _body_of(block: tir.BlockOp) -> list[te.PrimExpr]:
    stores = find_all(block.body, tir.StoreOp)
    return [te.PrimExpr(store.value, tir.buffer_dtype(store.buffer)) for store in stores]


class FinishedSchedule(Schedule):
    """A schedule whose `steps` are taken on the whole kernel: the default ones, or a tuner's."""

    def __init__(
        self, ops: Computed | Sequence[Computed], steps: Callable[[schedule.Schedule], object]
    ) -> None:
        super().__init__(_stages_in(ops))
        self._steps = steps

    def attempt(self, requests: list[T], request: T) -> _Replay:
        note = "start from te.create_schedule to write your own"
        raise ScheduleError("this schedule was made automatically, and is final", notes=[note])

    def to_func(self, args: Sequence[te.Tensor | te.PrimExpr], name: str) -> tir.FuncOp:
        self._steps(schedule.Schedule(func := super().to_func(args, name)))
        return func


def create_schedule(ops: Computed | Sequence[Computed]) -> Schedule:
    """A schedule for the stages that `ops` need, in which each has a plain loop nest."""
    return Schedule(_stages_in(ops))


def _stages_in(ops: Computed | Sequence[Computed]) -> list[te.Stage]:
    given = ops if isinstance(ops, Sequence) else [ops]
    stages = [each.op if isinstance(each, te.Tensor) else each for each in given]
    if not stages or not all(isinstance(each, te.Stage) for each in stages):
        raise ScheduleError("create_schedule takes a tensor's op, or a list of them")
    return stages
