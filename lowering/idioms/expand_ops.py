"""The pass that spells out ops which are short for others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf, vector
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ...dialects.text import error_at
from ...dialects.upstream import affine_digits, index, scf_forall, vector_reductions
from ...dialects.upstream import arith as upstream_arith
from ...dialects.upstream import scf as upstream_scf
from ..loops.editing import defined_functions, insert_before, replace, terminator
from .site import Index, Site

Values = Sequence[SSAValue]


class ExpandOps(ModulePass):
    """Rewrite the index dialect, scf.forall and other shorthand ops as arith and scf."""

    name = "expand-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in defined_functions(op):
            for inner in list(function.walk()):
                expand = _EXPANSIONS.get(inner.name)
                if expand is not None and (results := expand(Site(inner), inner)) is not None:
                    replace(inner, results)


_ARITH: dict[str, Any] = {op.name: op for op in upstream_arith.DIALECT.operations}


def _index_binary(site: Site, op: index.Binary) -> Values:
    kind = _ARITH["arith." + index.ARITH_NAMES[op.name.removeprefix("index.")]]
    return [site.add(kind(op.lhs, op.rhs))]


def _index_cast(site: Site, op: index.Cast) -> Values:
    kind = _ARITH["arith.index_cast" if op.name == "index.casts" else "arith.index_castui"]
    return [site.add(kind(op.input, op.output.type))]


def _linearize(site: Site, op: affine_digits.LinearizeIndexOp) -> Values:
    position: Index = op.digits[0]
    sizes = op.basis[len(op.basis) - len(op.digits) + 1 :]
    for digit, size in zip(op.digits[1:], sizes, strict=True):
        position = site.plus(site.times(position, size), digit)
    return [site.index(position)]


def _delinearize(site: Site, op: affine_digits.DelinearizeIndexOp) -> Values:
    digits, rest = list[SSAValue](), op.linear_index
    for size in reversed(site.indices(op.basis[len(op.basis) - len(op.digits) + 1 :])):
        quotient = site.add(arith.FloorDivSIOp(rest, size))
        digits.insert(0, site.add(arith.SubiOp(rest, site.add(arith.MuliOp(quotient, size)))))
        rest = quotient
    return [rest, *digits]


def forall_as_parallel(site: Site, op: scf_forall.ForallOp) -> Values | None:
    """A loop with tensors as its results waits for `tensor-bufferize`."""
    if len(op.body.block.args) > len(op.staticStep):
        return None
    lower, upper, steps = map(site.indices, op.bounds)
    last = terminator(op.body.block)
    insert_before(last, scf.ReduceOp())
    replace(last)
    site.add(upstream_scf.ParallelOp(lower, upper, steps, op.detach_region(0)))
    return []


def _alloca_scope(site: Site, op: memref.AllocaScopeOp) -> Values:
    """An alloca takes one slot however often it runs, so it needs no scope."""
    last = terminator(op.scope.block)
    insert_before(last, scf.YieldOp(*last.operands))
    replace(last)
    region = scf.ExecuteRegionOp.create(result_types=op.result_types, regions=[op.detach_region(0)])
    site.add(region)
    return region.results


def _masked_transfer(site: Site, op: vector_reductions.MaskOp) -> Values | None:
    """A transfer can hold its own mask. Other masked ops are for `flatten-vectors`."""
    inner = op.body.block.first_op
    if not isinstance(inner, vector.TransferReadOp | vector.TransferWriteOp):
        return None
    if inner.mask is not None or op.passthru is not None:
        raise error_at(op, "a masked transfer takes no second mask, and no value to pass through")
    if isinstance(inner, vector.TransferReadOp):
        operands = [inner.source, inner.indices, inner.padding, op.mask]
    else:
        operands = [inner.vector, inner.source, inner.indices, op.mask]
    properties = {"in_bounds": inner.in_bounds, "permutation_map": inner.permutation_map}
    types = [inner.result_types[0] if inner.results else None]
    masked: Operation = inner.build(operands=operands, result_types=types, properties=properties)
    site.add(masked)
    return masked.results


_EXPANSIONS: dict[str, Callable[[Site, Any], Values | None]] = {
    **{f"index.{name}": _index_binary for name in index.ARITH_NAMES},
    "index.casts": _index_cast,
    "index.castu": _index_cast,
    "index.cmp": lambda site, op: [site.add(upstream_arith.CmpiOp(op.lhs, op.rhs, op.pred.data))],
    "index.constant": lambda site, op: [site.add(arith.ConstantOp(op.value))],
    "index.bool.constant": lambda site, op: [site.add(arith.ConstantOp(op.value))],
    "index.sizeof": lambda site, _: [site.index(64)],
    "affine.linearize_index": _linearize,
    "affine.delinearize_index": _delinearize,
    "scf.forall": forall_as_parallel,
    "memref.alloca_scope": _alloca_scope,
    "vector.mask": _masked_transfer,
}
