"""The pass that gives memory to the tensors of a `func.func`.

%t = tensor.insert %x into %old[%i]        %t = memref.alloc()      Both are left out if nothing
                                           memref.copy %old, %t     needs %old afterwards.
                                           memref.store %x, %t[%i]
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.traits import IsTerminator

from ...dialects.symbol_table import symbol_table
from ...dialects.text import error_at, tensor_array
from ...dialects.upstream import linalg
from ...dialects.upstream.memref import GlobalOp
from ...dialects.upstream.scf_forall import ForallOp
from ...runtime.names import Names
from ..graph.relay_to_dataflow import reject_graph_ops
from ..idioms.expand_ops import forall_as_parallel
from ..idioms.retyping import retype
from ..loops.editing import insert_before, replace, terminator
from . import tensor_ops
from .ownership import Ownership
from .tensor_ops import TensorSite

_READERS = ("vector.transfer_read", "vector.gather")
"""These take a memref as they take a tensor."""
_CONTROL_FLOW = (
    *("scf.for", "scf.while", "scf.if", "scf.index_switch", "scf.execute_region"),
    *("affine.for", "affine.if"),
)
"""These hand a buffer, with the duty to free it, from an operand or a terminator to a result."""


class TensorBufferize(ModulePass):
    """Turn the tensors of each func.func into memrefs, in place where a value is not used again."""

    name = "tensor-bufferize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        names = Names(symbol_table(op))
        for function in [it for it in op.ops if isinstance(it, func.FuncOp)]:
            if tensors := retype(function, _as_memref):
                reject_graph_ops(function)
                _Function(function, tensors, names).rewrite()


def _as_memref(type_: Attribute) -> Attribute:
    if isinstance(type_, TensorType):
        return MemRefType(type_.element_type, type_.shape)
    if isinstance(type_, UnrankedTensorType):
        return UnrankedMemRefType.from_type(type_.element_type)
    return type_


class _Function:
    def __init__(self, function: func.FuncOp, tensors: set[SSAValue], names: Names) -> None:
        self.function, self.tensors, self.names = function, tensors, names
        self.buffers = Ownership(function)

    def rewrite(self) -> None:
        for op in list(self.function.body.walk()):
            if op.parent is None or self.tensors.isdisjoint((*op.operands, *op.results)):
                continue
            if op.parent.prev_block or op.parent.next_block:
                raise error_at(op, "cannot compile tensors among branches", "use scf, not cf")
            if (results := self._rewrite(TensorSite(op, self.buffers), op)) is not None:
                self.tensors.update(
                    new for old, new in zip(op.results, results, strict=True) if old in self.tensors
                )
                replace(op, results)
        self.buffers.free_all()

    def _rewrite(self, site: TensorSite, op: Operation) -> Sequence[SSAValue] | None:
        """What takes the place of `op`, or None if it stays."""
        if op.name in tensor_ops.REWRITES:
            return tensor_ops.REWRITES[op.name](site, op)
        if isinstance(op, linalg.STRUCTURED):
            return tensor_ops.structured(site, op)
        if isinstance(op, arith.ConstantOp):
            return [self._constant(site, op.value)]
        if op.dialect_name() in ("arith", "math"):
            return tensor_ops.elementwise(site, op)
        if isinstance(op, ForallOp):
            return self._forall(site, op)
        if op.name in _CONTROL_FLOW or op.has_trait(IsTerminator):
            for position, operand in enumerate(op.operands):
                if operand in self.tensors:
                    op.operands[position] = self.buffers.take(site, operand)
        elif not isinstance(op, func.CallOp) and op.name not in _READERS:
            raise error_at(op, f"cannot compile '{op.name}' on tensors")
        arguments = (it for region in op.regions for block in region.blocks for it in block.args)
        for value in (*op.results, *arguments):
            if value in self.tensors:
                self.buffers.own(value)
        return None

    def _constant(self, site: TensorSite, value: Any) -> SSAValue:
        if not isinstance(value, DenseIntOrFPElementsAttr):
            data = BytesAttr(tensor_array(value, site.op).tobytes())
            value = DenseIntOrFPElementsAttr(value.type, data)
        name = StringAttr(self.names.fresh("constant"))
        table = GlobalOp.build(
            properties={"sym_name": name, "sym_visibility": StringAttr("private")}
            | {"type": site.type, "initial_value": value, "constant": UnitAttr()}
        )
        insert_before(self.function, table)
        return site.add(memref.GetGlobalOp(name.data, site.type))

    def _forall(self, site: TensorSite, op: ForallOp) -> Sequence[SSAValue] | None:
        """All iterations insert into one buffer, which none owns and so none changes otherwise."""
        body = op.body.block
        results = [site.writable(output) for output in op.outputs]
        for shared, result in zip(body.args[len(op.staticStep) :], results, strict=True):
            shared.replace_all_uses_with(result)
            body.erase_arg(shared)
        end = terminator(body)
        for insertion in list(end.regions[0].ops):
            insertion.detach()
            insert_before(end, insertion)
        forall_as_parallel(site, op)
        return results
