"""The last step from graphs to upstream ops, which must wait until the kernels are lowered."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ...dialects.dataflow import LaunchOp
from ...passes.tir.structure import find_all


@dataclass(frozen=True)
class LinkKernels(ModulePass):
    """Turn each `dataflow.launch` of a kernel that has become a `func.func` into a `func.call`."""

    name = "link-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = {it.sym_name.data: it for it in op.ops if isinstance(it, func.FuncOp)}
        for launch in find_all(op, LaunchOp):
            if launch.callee.root_reference.data in functions:
                call = func.CallOp(launch.callee, launch.args, [])
                call.location = launch.location
                Rewriter.replace_op(launch, call)
