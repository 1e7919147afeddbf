"""`te.scan`: a recurrence, as one loop over time around the stages of its cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import tir
from ...dialects.symbolic import Expr, fresh_name, symbol
from ...dialects.tir import scope
from ...lowering import te
from ...passes.tir.structure import bodies, find_all
from ...runtime.callers import misuse

Tensors = te.Tensor | Sequence[te.Tensor]


def scan(
    init: Tensors,
    update: Tensors,
    state_placeholder: Tensors,
    inputs: Tensors | None = None,
    name: str = "scan",
    tag: str = "",
    attrs: object = None,
) -> Any:
    """Tensors whose first rows are `init`, and each later row `t` of which is row `t` of `update`.

    `update` reads the earlier rows through `state_placeholder`. Stages that read those or
    `inputs` run step by step.

        for i: S[0, i] = init[0, i]
        for t from 1: for i: S[t, i] = update[t, i]      where state[t - 1, i] is S[t - 1, i]
    """
    inits, updates, states = map(_as_list, (init, update, state_placeholder))
    _check_shapes(inits, updates, states)
    cell = _cell(updates, states, [inputs] if isinstance(inputs, te.Tensor) else inputs or ())
    for each in cell:
        _check_times(each, states)
    starts = list(dict.fromkeys(each.op for each in inits))
    stage = te.Stage(name, statements := Block(), parts=(*starts, *cell))
    buffers: dict[SSAValue, SSAValue] = {}
    for position, alike in enumerate(zip(inits, updates, states, strict=True)):
        label = f"{name}_v{position}" if len(states) > 1 else name
        result = te.Tensor(stage, alike[-1].value.type, label)
        buffers |= {each.value: result.value for each in alike}
    statements.add_ops(_copies(starts, buffers))
    first = inits[0].extents[0]
    statements.add_op(_over_time(_copies(cell, buffers), first, states[0].extents[0] - first))
    return stage.outputs[0] if len(stage.outputs) == 1 else stage.outputs


def _as_list(tensors: Tensors) -> list[te.Tensor]:
    listed = list(tensors) if isinstance(tensors, Sequence) else [tensors]
    if not listed or not all(isinstance(each, te.Tensor) and each.ndim for each in listed):
        raise misuse("scan takes tensors whose first axis is time, or lists of them")
    return listed


def _check_shapes(
    inits: list[te.Tensor], updates: list[te.Tensor], states: list[te.Tensor]
) -> None:
    if not len(inits) == len(updates) == len(states):
        raise misuse("scan takes one init and one update for each state")
    if len({*inits, *updates, *states}) != 3 * len(states):
        raise misuse("each state of a scan needs an init and an update of its own")
    for init, update, state in zip(inits, updates, states, strict=True):
        if state.op.statements is not None:
            raise misuse(f"the state '{state.name}' must be a placeholder")
        whole = (states[0].extents[0], *state.extents[1:])
        start = (inits[0].extents[0], *state.extents[1:])
        fits = (state.extents, update.extents, init.extents) == (whole, whole, start)
        if not fits or not init.dtype == update.dtype == state.dtype:
            raise misuse(f"{init} and {update} do not fit the state {state}")


def _cell(
    updates: list[te.Tensor], states: list[te.Tensor], inputs: Sequence[te.Tensor]
) -> list[te.Stage]:
    """The stages that run at each step: the updates, and those on the way to them."""
    cell: list[te.Stage] = []
    for stage in te.stages_of(updates):
        is_update = any(each.op is stage for each in updates)
        has_time = bool(stage.axis) and stage.axis[0].extent == states[0].extents[0]
        if is_update or any(each in states or each.op in cell for each in stage.input_tensors):
            if not has_time:
                raise misuse(f"the first axis of '{stage.name}' must be the time of the scan")
            cell.append(stage)
        elif has_time and any(each in inputs for each in stage.input_tensors):
            cell.append(stage)
    return cell


def _check_times(stage: te.Stage, states: Sequence[te.Tensor]) -> None:
    """Report a read of a row of a state that is sure not to be complete yet."""
    buffers = {state.value for state in states}
    for block in find_all(stage.statements or Block(), tir.BlockOp):
        now = symbol(block.axes[0].name)
        rows = [op.indices[0] for op in find_all(block, tir.LoadOp) if op.buffer in buffers]
        leads = [(row - now).constant for row in rows if isinstance(row, Expr)]
        if any(lead is not None and lead >= 0 for lead in leads):
            message = f"'{block.label}' reads a row of the state that is not made yet"
            raise misuse(message, "step t reads only the rows before t")


def _copies(stages: Sequence[te.Stage], buffers: dict[SSAValue, SSAValue]) -> list[Operation]:
    """The nests of `stages`, each after the scratch for those of its outputs that are no state."""
    ops: list[Operation] = []
    for stage in stages:
        if stage.statements is None or not stage.body:
            raise misuse(f"'{stage.name}' must be made by te.compute to be part of a scan")
        for tensor in stage.outputs:
            if tensor.value not in buffers:
                ops.append(alloc := tir.AllocOp(tensor.value.type, name=tensor.name))
                buffers[tensor.value] = alloc.buffer
        ops += [op.clone(buffers) for op in stage.statements.ops]
    return ops


def _over_time(ops: Sequence[Operation], first: Expr, steps: Expr) -> tir.ForOp:
    """One loop in place of the outermost of each nest. Time axes and scratch count its steps."""
    taken = {name for op in ops for name in scope.used_symbols(op) | scope.defined_symbols(op)}
    time = tir.ForOp(fresh_name("step", taken | steps.symbols), steps)
    scratch = {op.buffer for op in ops if isinstance(op, tir.AllocOp)}
    for op in ops:
        if not isinstance(op, tir.ForOp):
            time.body.add_op(op)
            continue
        (block,) = find_all(op, tir.BlockOp)
        axis, *others = block.axes
        now = symbol(axis.name)
        block.axes = [replace(axis, extent=steps, binding=symbol(time.var)), *others]
        for body in bodies(block):
            scope.substitute(body, {axis.name: now + first})
        for access in find_all(block, tir.AccessOp):
            if access.buffer in scratch:
                if access.indices[0] is not now + first:
                    note = "to compute a stage ahead of the scan, leave what it reads out of inputs"
                    raise misuse("a step reads the stages of its cell only at its own time", note)
                access.redirect(access.buffer, [now, *access.indices[1:]])
        Rewriter.inline_block(op.region.detach_block(0), InsertPoint.at_end(time.body))
    return time
