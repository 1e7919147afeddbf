"""Telling from a kernel's accesses how it combines with its neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...dialects import tir
from ...dialects.relay import Fusion
from ...dialects.relay.attributes import encode
from ...dialects.symbolic import Expr
from ..tir.structure import kernels

OP_PATTERN = "op_pattern"
"""The attribute of a kernel that holds its kind of `Fusion`."""


@dataclass(frozen=True)
class AnnotateKernels(ModulePass):
    """Give each kernel that has no `op_pattern` the kind of fusion that its accesses allow.

    The numbers are TVM's: 0 elementwise, 1 broadcast, 2 injective, 3 reduction, 4 contraction and
    8 opaque. A kernel that has been scheduled, or that stores outside a block, is opaque.
    """

    name = "annotate-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels(op):
            if OP_PATTERN not in kernel.attributes:
                kernel.attributes[OP_PATTERN] = encode(int(_kind_of_kernel(kernel)))


def _kind_of_kernel(kernel: tir.FuncOp) -> Fusion:
    ops = list(kernel.walk())
    if any(isinstance(op, tir.ForOp) and op.kind != "serial" for op in ops):
        return Fusion.OPAQUE
    kinds = [_kind_of_store(op) for op in ops if isinstance(op, tir.StoreOp)]
    if not kinds or Fusion.OPAQUE in kinds:
        return Fusion.OPAQUE
    # Stages after a reduction, as in softmax, can take an epilogue as a product can.
    has_later_stages = Fusion.REDUCTION in kinds and kinds[-1] != Fusion.REDUCTION
    return Fusion.CONTRACTION if has_later_stages else max(kinds)


def _kind_of_store(store: tir.StoreOp) -> Fusion:
    block: Operation | None = store
    while block is not None and not isinstance(block, tir.BlockOp):
        block = block.parent_op()
    written = _axes(store.indices)
    if block is None or written is None:
        return Fusion.OPAQUE
    loads = (op for op in block.walk() if isinstance(op, tir.LoadOp))
    reads = list(
        {(op.buffer, op.indices): op for op in loads if op.buffer is not store.buffer}.values()
    )
    if block.reduce_axes:
        is_plain = len(reads) == 1 and _axes(reads[0].indices) is not None
        return Fusion.REDUCTION if is_plain else Fusion.CONTRACTION
    kinds = [_kind_of_read(_axes(read.indices), written) for read in reads]
    if Fusion.ELEMENTWISE in kinds and Fusion.INJECTIVE not in kinds:
        return Fusion.ELEMENTWISE
    return max(kinds, default=Fusion.ELEMENTWISE)


def _kind_of_read(read: list[str] | None, written: list[str]) -> Fusion:
    if read == written:
        return Fusion.ELEMENTWISE
    is_in_order = read is not None and read == [axis for axis in written if axis in read]
    return Fusion.BROADCAST if is_in_order else Fusion.INJECTIVE


def _axes(indices: Sequence[tir.Index]) -> list[str] | None:
    """The axes that index an element, if each index is an axis of its own or a number."""
    varying = [it for it in indices if not isinstance(it, Expr) or it.constant is None]
    names = [it.name for it in varying if isinstance(it, Expr) and it.name is not None]
    return names if len(set(names)) == len(varying) else None
