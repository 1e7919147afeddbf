"""The pass that leaves only vectors of one dimension, and only the ops that back ends take.

%t = vector.transpose %v, [1, 0]           %t = vector.shuffle %v, %v [0, 3, 1, 4, 2, 5]
  : vector<2x3xf32> to vector<3x2xf32>       : vector<6xf32>, vector<6xf32>
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ...dialects.text import error_at
from ...dialects.upstream.arith import SelectOp
from ...dialects.upstream.vector import GatherOp
from ...dialects.upstream.vector_reductions import MaskOp
from ..loops.editing import replace
from ..to_llvm.types import MAX_LANES
from . import vector_moves, vector_sums, vector_transfers
from .lanes import VectorSite
from .retyping import retype

_OF_ANY_RANK = vector_moves.OF_ANY_RANK | vector_transfers.OF_ANY_RANK
_REWRITES = vector_moves.REWRITES | vector_sums.REWRITES | vector_transfers.REWRITES


class FlattenVectors(ModulePass):
    """Give vectors one dimension, and make transfers and contractions of loads and shuffles."""

    name = "flatten-vectors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in [it for it in op.ops if isinstance(it, func.FuncOp)]:
            sites = {it: VectorSite(it) for it in function.walk() if _is_rewritten(it)}
            for value in retype(function, _flat):
                if isinstance(constant := value.owner, arith.ConstantOp):
                    _flatten_constant(constant)
            for inner in [it for it in sites if not isinstance(it.parent_op(), MaskOp)]:
                _rewrite(sites[inner], sites)


def _flat(type_: Attribute) -> Attribute:
    if not isinstance(type_, VectorType) or type_.get_num_scalable_dims():
        return type_
    return VectorType(type_.element_type, [type_.element_count()])


def _is_rewritten(op: Operation) -> bool:
    if op.dialect_name() != "vector" or op.name == "vector.yield":
        return False
    types = [it for it in (*op.operand_types, *op.result_types) if isinstance(it, VectorType)]
    for type_ in types:
        if type_.get_num_scalable_dims() or type_.element_count() > MAX_LANES:
            note = f"a vector has a fixed shape, and at most {MAX_LANES} lanes"
            raise error_at(op, f"cannot compile {op.name} on {type_}", note)
        if op.name in ("vector.expandload", "vector.compressstore") and len(type_.shape) > 1:
            raise error_at(op, f"cannot compile {op.name} on {type_}", "it takes one dimension")
    if op.name in _OF_ANY_RANK:
        return any(len(type_.shape) != 1 for type_ in types)
    return op.name in _REWRITES or isinstance(op, MaskOp) or isinstance(op.parent_op(), MaskOp)


def _flatten_constant(op: arith.ConstantOp) -> None:
    if isinstance(op.value, DenseIntOrFPElementsAttr):
        type_: Any = op.result.type
        op.value = DenseIntOrFPElementsAttr(type_, op.value.data)


def _rewrite(site: VectorSite, sites: dict[Operation, VectorSite]) -> None:
    op = site.op
    try:
        if isinstance(op, MaskOp):
            results = _masked(op, sites)
        else:
            results = (_REWRITES | _OF_ANY_RANK)[op.name](site, op)
    except (IndexError, ValueError) as error:  # NumPy finds the shapes that do not agree.
        raise error_at(op, f"cannot compile this {op.name}", str(error)) from None
    if tuple(value.type for value in results) != op.result_types:
        raise error_at(op, f"the result of {op.name} has the wrong shape")
    replace(op, results)


def _masked(op: MaskOp, sites: dict[Operation, VectorSite]) -> Sequence[SSAValue]:
    """The one op of the body, moved out of it, on the lanes that the mask selects."""
    *body, last = op.body.block.ops
    results: Sequence[SSAValue] = list(last.operands)
    for inner in body:
        if inner.name not in (*vector_sums.MASKABLE, GatherOp.name):
            raise error_at(inner, f"cannot compile {inner.name} in a vector.mask")
        inner.detach()
        sites[op].add(inner)
        if isinstance(inner, GatherOp):
            inner.operands[-2] = sites[inner].add(arith.AndIOp(inner.mask, op.mask))
        else:
            results = vector_sums.MASKABLE[inner.name](sites[inner], inner, op.mask)
            replace(inner, results)
    if op.passthru is not None:
        return [sites[op].add(SelectOp(op.mask, results[0], op.passthru))]
    return results
