"""`tenloom.build` and `tenloom.lower`: kernels compiled as they are written or scheduled."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ..dialects.text import verify
from ..frontend import target as tvm_target
from ..frontend.handles.script_function import GLOBAL_SYMBOL
from ..frontend.ir.module import IRModule
from ..frontend.te import schedule as te_schedule
from ..frontend.tir.prim_func import PrimFunc
from ..frontend.transform.passes import Sequential
from ..frontend.transform.schedule import Schedule
from ..lowering import te
from ..passes.manager.context import PassContext
from ..passes.manager.runner import run_passes
from ..passes.schedule.apply import ApplySchedule
from ..passes.target import Target
from ..passes.tir.bounds.dynamic import AssertBounds
from ..passes.tir.bounds.static import CheckBounds
from ..passes.tir.compact_buffers import CompactBuffers
from ..passes.tir.lower_blocks import LowerBlocks
from ..passes.tir.simplify import Simplify
from ..passes.tir.structure import kernels
from ..runtime.errors import TenloomError
from ..runtime.model import Model
from .compiler import compile_module
from .sources import SourceFile, parse_text

Arguments = Sequence[te.Tensor | te.PrimExpr]
_DEFAULT_SCHEDULING = ("auto-schedule", "fold-weight-packing")


def build(
    inputs: Any,
    args: Arguments | str | None = None,
    target: str | Target | None = None,
    name: str = "default_function",
    *,
    check_bounds: bool = False,
    tuning_log: str | PathLike[str] | None = None,
) -> Model:
    """Compile kernels without rescheduling them. The caller passes their outputs in.

    `inputs` is a `PrimFunc`, an `IRModule`, a `tir.Schedule`, MLIR text or the path of a file; or a
    TE schedule, with the tensors and sizes `args` as the parameters of a kernel called `name`.
    With `check_bounds`, an access out of bounds raises an error when the kernel runs.
    Kernels that are in `tuning_log` get the schedules that it records.
    """
    if isinstance(args, str | Target):
        args, target = None, args
    module = lower(inputs, args, name).op if _added_passes() else _module_of(inputs, args, name)
    if check_bounds:
        run_passes([CheckBounds(), AssertBounds()], module)
    context = PassContext.current().with_tuning_log(tuning_log)
    # A module that holds a graph has kernels yet to be made, which do need their schedules.
    is_graph = any(op.dialect_name() in ("relay", "dataflow") for op in module.ops)
    disabled = [*context.disabled_pass, *(() if is_graph else _DEFAULT_SCHEDULING)]
    with PassContext(context.opt_level, context.required_pass, disabled, context.tuning_log):
        return compile_module(module, target or tvm_target.Target.current())


def lower(
    inp: Any, args: Arguments | None = None, name: str = "main", simple_mode: bool = False
) -> IRModule:
    """The kernels of `inp` as plain loops over compacted buffers, to read or to `build`.

    It takes what `build` takes. The result is the same with `simple_mode`.
    """
    module = _module_of(inp, args, name)
    run_passes([CheckBounds(), LowerBlocks(), Simplify(), CompactBuffers()], module)
    return Sequential(_added_passes())._run(IRModule(module))


def _added_passes() -> list[Any]:
    """The user's passes on lowered kernels, in the order of their phases."""
    added = PassContext.current().config.get("tir.add_lower_pass", ())
    if not all(isinstance(it, tuple | list) and len(it) == 2 for it in added):
        raise TenloomError("'tir.add_lower_pass' is a list of pairs: a phase, and a pass")
    return [step for _, step in sorted(added, key=lambda pair: pair[0])]


def _module_of(source: Any, args: Arguments | None, name: str) -> ModuleOp:
    """A verified module that may be changed, with each kernel under its exported name."""
    if isinstance(source, te_schedule.Schedule) != (args is not None):
        raise TenloomError("args lists the tensors of a TE schedule, and goes with nothing else")
    if isinstance(source, te_schedule.Schedule):
        module = ModuleOp([source.to_func(args or (), name)])
    elif isinstance(source, Schedule):
        module = source.mod.op
    elif isinstance(source, PrimFunc):
        module = ModuleOp([source.op.clone()])
    elif isinstance(source, IRModule | ModuleOp):
        module = (source.op if isinstance(source, IRModule) else source).clone()
    elif isinstance(source, str) and "{" in source:
        module = parse_text(source)
    elif isinstance(source, str | PathLike):
        module = SourceFile.read(source).module()
    else:
        raise TenloomError(
            f"cannot build a {type(source).__name__}",
            notes=["give a PrimFunc, an IRModule or a schedule; te.create_prim_func takes tensors"],
        )
    verify(module)
    run_passes([ApplySchedule()], module)
    _export_kernels(module)
    verify(module)
    return module


def _export_kernels(module: ModuleOp) -> None:
    """Give kernels their `global_symbol`s, unless a graph may call them by their own names."""
    if len(found := kernels(module)) == len(module.ops):
        has_entry = not all(each.is_private for each in found)
        for func in found:
            if isinstance(exported := func.attributes.pop(GLOBAL_SYMBOL, None), StringAttr):
                func.sym_name = exported
            if not has_entry:
                func.sym_visibility = None
