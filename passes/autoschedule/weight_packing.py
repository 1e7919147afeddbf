"""Running, when compiling, the stages that only rearrange a constant."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay, tir
from ...dialects.symbolic import Expr
from ...dialects.text import inherit_location
from ...dialects.tir import scope
from ...runtime.buffers import aligned_empty
from ..schedule.region import visited, whole
from ..schedule.stages import detach_stage, is_harmless, own_loops, writers
from ..tir.structure import find_all, kernels
from .access_pattern import is_copy

Packing: TypeAlias = Callable[[np.ndarray], np.ndarray]

_ARRAY_MEANINGS = {"floordiv": np.floor_divide, "mod": np.mod, "min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class FoldWeightPacking(ModulePass):
    """Pack constant operands once, now, and pass kernels the packed form."""

    name = "fold-weight-packing"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        calls = calls_by_kernel(op)
        for func in kernels(op):
            own = calls[func.sym_name.data]
            for position, pack in take_packing_out(func, constant_parameters(func, own)).items():
                _pass_packed(own, position, pack)


def calls_by_kernel(module: ModuleOp) -> defaultdict[str, list[dataflow.CallTirOp]]:
    calls: defaultdict[str, list[dataflow.CallTirOp]] = defaultdict(list)
    for func in module.ops:
        for call in () if isinstance(func, tir.FuncOp) else find_all(func, dataflow.CallTirOp):
            calls[call.callee_name].append(call)
    return calls


def constant_parameters(
    func: tir.FuncOp, calls: Sequence[dataflow.CallTirOp]
) -> list[BlockArgument]:
    """The parameters for which every caller passes a constant."""
    if not func.is_private or not calls:
        return []
    columns = zip(func.body.args, *(call.args for call in calls), strict=False)
    return [
        param
        for param, *args in columns
        if all(isinstance(a.owner, relay.ConstantOp) for a in args)
    ]


def packed_constant(block: tir.BlockOp, constants: Container[SSAValue]) -> BlockArgument | None:
    """The constant parameter whose only use is that `block` copies it to fill scratch."""
    load, store = block.body.first_op, block.body.last_op
    if not is_copy(block) or not isinstance(load, tir.LoadOp) or not isinstance(store, tir.StoreOp):
        return None
    source, loops = load.buffer, own_loops(block)
    if source not in constants or not source.has_one_use() or not isinstance(source, BlockArgument):
        return None
    shape = tir.shape_of(store.buffer)
    fills = tuple(axis.extent for axis in block.axes) == shape and all(
        index.name == axis.name or (index == 0 and axis.extent == 1)
        for index, axis in zip(store.symbolic.data, block.axes, strict=True)
    )
    is_fixed = not any(extent.symbols for extent in (*shape, *tir.shape_of(source)))
    is_scratch = isinstance(store.buffer.owner, tir.AllocOp) and writers(store.buffer) == [store]
    if not (fills and is_fixed and is_scratch and loops and loops[0].parent is source.owner):
        return None
    if scope.used_symbols(load) - {axis.name for axis in block.axes}:
        return None
    return source if visited(block, loops) == whole(shape) and is_harmless(block) else None


def take_packing_out(func: tir.FuncOp, constants: Container[SSAValue]) -> dict[int, Packing]:
    """Make a kernel take its constant operands packed. Gives, by position, what packs each."""
    packings: dict[int, Packing] = {}
    for block in find_all(func, tir.BlockOp):
        if (param := packed_constant(block, constants)) is None:
            continue
        load, store = block.body.ops
        assert isinstance(load, tir.LoadOp) and isinstance(store, tir.StoreOp)
        packings[param.index] = partial(_gather, indices=load.symbolic.data, axes=block.axes)
        scratch = store.buffer
        detach_stage(block)
        block.erase()
        scratch.replace_all_uses_with(Rewriter.replace_value_with_new_type(param, scratch.type))
        assert isinstance(scratch.owner, tir.AllocOp)
        Rewriter.erase_op(scratch.owner)
    func.sync_signature()
    return packings


def _pass_packed(calls: Sequence[dataflow.CallTirOp], position: int, pack: Packing) -> None:
    packed: dict[relay.ConstantOp, relay.ConstantOp] = {}
    for call in calls:
        plain = call.args[position].owner
        assert isinstance(plain, relay.ConstantOp)
        if plain not in packed:
            packed[plain] = relay.ConstantOp(pack(plain.array), "packed")
            inherit_location(plain, packed[plain])
            Rewriter.insert_op(packed[plain], InsertPoint.after(plain))
        call.operands[position] = packed[plain].result
        if plain.result.first_use is None:
            Rewriter.erase_op(plain)
            # An erased op waits for the cycle collector, and must not hold a weight until then.
            plain.properties.clear()


def _gather(array: np.ndarray, indices: Sequence[Expr], axes: Sequence[tir.Axis]) -> np.ndarray:
    """The elements of `array` at `indices`, for each point of `axes`, aligned for vector loads."""
    shape = tuple(int(axis.extent) for axis in axes)
    packed = aligned_empty(shape, array.dtype)
    steps = [[index.coefficient(axis.name) for index in indices] for axis in axes]
    if all(step is not None for row in steps for step in row):
        origin = array[(*(slice(index.offset, None) for index in indices), ...)]
        strides = [
            sum(int(n or 0) * size for n, size in zip(row, array.strides, strict=True))
            for row in steps
        ]
        packed[...] = np.lib.stride_tricks.as_strided(origin, shape, strides)
        return packed
    grids = np.ogrid[tuple(slice(extent) for extent in shape)]
    point: dict[str, Any] = {axis.name: grid for axis, grid in zip(axes, grids, strict=True)}
    packed[...] = array[tuple(_evaluate(index, point) for index in indices)]
    return packed


def _evaluate(expr: Expr, point: dict[str, Any]) -> Any:
    total: Any = 0
    for atoms, term in expr.terms:
        for atom in atoms:
            args = [_evaluate(arg, point) for arg in atom.args]
            term = term * (_ARRAY_MEANINGS[atom.kind](*args) if args else point[atom.name])
        total = total + term
    return total
