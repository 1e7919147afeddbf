"""Keeping hand-written loop kinds from changing a result."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import tir
from .dependence import shared_buffer
from .structure import find_all, kernels


@dataclass(frozen=True)
class CheckLoops(ModulePass):
    """Make a parallel or vectorized loop serial unless its iterations are provably independent.

    A schedule cannot make such a loop, but a kernel's author can write one.
    """

    name = "tir-check-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for func in kernels(op):
            for loop in find_all(func, tir.ForOp):
                if loop.kind not in ("parallel", "vectorized"):
                    continue
                if shared_buffer(loop, allow_accumulation=loop.kind == "vectorized") is not None:
                    loop.kind = "serial"
