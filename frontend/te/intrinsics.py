"""`te.decl_tensor_intrin`: a small stage, and statements that compute it faster."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Block

from ...dialects import tir
from ...lowering import te
from ...passes import schedule
from ...passes.schedule import ScheduleError
from ...passes.tir.reduction import reduction_loops
from ...passes.tir.structure import find_all
from ...runtime.callers import misuse, require_function
from ..tir.ir_builder import Statements, decl_buffer


@dataclass(frozen=True)
class StageIntrin:
    """What `Stage.tensorize` takes."""

    intrinsic: schedule.TensorIntrin
    own_init: Block | None
    """The init that the statements may do again, so that they must do a whole reduction."""

    def apply(self, sch: schedule.Schedule, block: tir.BlockOp, loop: tir.ForOp) -> None:
        if self.own_init is not None:
            outer = [it for it in reduction_loops(block) if not loop.is_ancestor(it)]
            if any(it.extent != 1 for it in outer) or _start(block.init) != _start(self.own_init):
                raise ScheduleError(
                    f"'{self.intrinsic.name}' can only do a whole reduction, from its own init",
                    notes=["have its function return (body, reset, update)"],
                )
        sch.tensorize(loop, self.intrinsic)


def _start(init: Block | None) -> list[object]:
    ops = [] if init is None else [op for op in init.ops if not isinstance(op, tir.StoreOp)]
    return [(op.name, op.properties) for op in ops]


def decl_tensor_intrin(
    op: te.Stage,
    fcompute: Callable[[list[te.Tensor], list[te.Tensor]], Any],
    name: str = "tensor_intrin",
    binds: Mapping[te.Tensor, te.Tensor] | None = None,
    default_buffer_params: Mapping[str, Any] | None = None,
) -> StageIntrin:
    """`fcompute(inputs, outputs)` gives the statements that do `op` on the buffers of `binds`.

    For a reduction it may give `(body, reset, update)`, of which `update` follows the stage's init.
    """
    require_function(fcompute, "the body of an intrinsic")
    if not isinstance(op, te.Stage) or not op.body:
        raise misuse("an intrinsic is declared for the op of a te.compute")
    tensors, hints = [*op.input_tensors, *op.outputs], default_buffer_params or {}
    buffers = [
        (binds or {}).get(it) or decl_buffer(it.extents, it.dtype, it.name, **hints)
        for it in tensors
    ]
    given = fcompute(buffers[: -len(op.outputs)], buffers[-len(op.outputs) :])
    parts = given if isinstance(given, list | tuple) else (given, None, None)
    if len(parts) != 3:
        raise misuse("the function of an intrinsic gives a body, or (body, reset, update)")
    body, _, update = parts
    desc = te.create_func(tensors)
    (block,) = find_all(desc, tir.BlockOp)
    init = None if block.init is None else block.init_region.detach_block(0)
    own_init = init if update is None else None
    impl = Statements.of(body if init is None or update is None else update).to_func(buffers)
    options = {} if own_init is None else {"trials": 0}  # The description has no init to match.
    return StageIntrin(schedule.TensorIntrin(name, desc.clone(), impl, **options), own_init)
