"""Lowering `affine` to `scf`, `arith`, `memref` and `vector`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from xdsl.context import Context
from xdsl.dialects import affine, arith, memref, scf, vector
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind, AffineExpr
from xdsl.passes import ModulePass

from ...dialects.text import error_at
from ...dialects.upstream import affine as upstream_affine
from ...dialects.upstream import arith as upstream_arith
from ...dialects.upstream import scf as upstream_scf
from .editing import defined_functions, insert_before, replace, terminator
from .index_arithmetic import IndexBuilder

_PREDICATES = {AffineConstraintKind.ge: "sge", AffineConstraintKind.le: "sle"}


class AffineToScf(ModulePass):
    """Lower affine loops, conditions and accesses to scf, arith, memref and vector."""

    name = "affine-to-scf"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in defined_functions(op):
            _lower_region(IndexBuilder(function.body.blocks[0]), function.body)


def _lower_region(build: IndexBuilder, region: Region) -> None:
    for block in region.blocks:
        with build.scope():
            for op in block.ops:
                regions = op.regions
                if lower := _LOWERINGS.get(op.name):
                    build.anchor = op
                    regions = lower(build, op) or ()
                for nested in regions:
                    _lower_region(build, nested)


def _swap(op: Operation, new: Operation) -> Sequence[Region]:
    """Put `new` in the place of `op`, and give the regions that remain to be lowered."""
    new.attributes |= op.attributes
    for old, result in zip(op.results, new.results, strict=True):
        result.name_hint = old.name_hint
    replace(op, insert_before(op, new).results)
    return new.regions


def _extreme(
    build: IndexBuilder,
    kind: type[Operation],
    exprs: Sequence[AffineExpr],
    operands: Sequence[SSAValue],
    dims: int,
) -> SSAValue:
    if not exprs:
        raise error_at(build.anchor, "the affine map needs at least one result")
    values = [build.affine(expr, operands, dims) for expr in exprs]
    return build.value(reduce(partial(build.apply, kind), values))


def _extreme_of_map(
    build: IndexBuilder, kind: type[Operation], map: AffineMapAttr, operands: Sequence[SSAValue]
) -> SSAValue:
    return _extreme(build, kind, map.data.results, operands, map.data.num_dims)


def _lower_apply(kind: type[Operation], build: IndexBuilder, op: Any) -> None:
    replace(op, [_extreme_of_map(build, kind, op.map, op.operands)])


def _lower_access(kind: type[Operation], fixed: int, build: IndexBuilder, op: Any) -> None:
    """`fixed` operands, the stored value and the memref, come before those of the map."""
    map, operands = op.map.data, op.operands[fixed:]
    indices = [build.value(build.affine(expr, operands, map.num_dims)) for expr in map.results]
    _swap(op, kind.create(operands=[*op.operands[:fixed], *indices], result_types=op.result_types))


def _take_body(op: Operation, region: Region, make_terminator: Callable[..., Operation]) -> Region:
    op.detach_region(region)
    for block in region.blocks:
        last = terminator(block)
        _swap(last, make_terminator(*last.operands))
    return region


def _lower_for(build: IndexBuilder, op: affine.ForOp) -> Sequence[Region]:
    last = op.body.block.last_op
    if not isinstance(last, affine.YieldOp) or last.operand_types != op.result_types:
        raise error_at(op, "the body must end in an affine.yield of the result types")
    lower = _extreme_of_map(build, arith.MaxSIOp, op.lowerBoundMap, op.lowerBoundOperands)
    upper = _extreme_of_map(build, arith.MinSIOp, op.upperBoundMap, op.upperBoundOperands)
    step = build.value(op.step.value.data)
    return _swap(op, scf.ForOp(lower, upper, step, op.inits, _take_body(op, op.body, scf.YieldOp)))


def _lower_if(build: IndexBuilder, op: upstream_affine.IfOp) -> Sequence[Region]:
    conditions: list[Operation] = []
    for constraint in op.condition.data.constraints:
        lhs, rhs = (
            build.value(build.affine(expr, op.args, op.condition.data.num_dims))
            for expr in (constraint.lhs, constraint.rhs)
        )
        predicate = _PREDICATES.get(constraint.kind, "eq")
        conditions.append(insert_before(op, upstream_arith.CmpiOp(lhs, rhs, predicate)))
    if not conditions:
        conditions.append(insert_before(op, arith.ConstantOp(IntegerAttr.from_bool(True))))
    condition = reduce(lambda a, b: insert_before(op, arith.AndIOp(a, b)), conditions)
    then, otherwise = (_take_body(op, region, scf.YieldOp) for region in op.regions)
    return _swap(op, scf.IfOp(condition, op.result_types, then, otherwise))


def _lower_parallel(build: IndexBuilder, op: upstream_affine.ParallelOp) -> Sequence[Region]:
    def bounds(kind: type[Operation], upper: bool) -> list[SSAValue]:
        groups, operands, dims = op.bounds(upper)
        return [_extreme(build, kind, group, operands, dims) for group in groups]

    lower, upper = bounds(arith.MaxSIOp, upper=False), bounds(arith.MinSIOp, upper=True)
    steps = [build.value(step.value.data) for step in op.steps]
    reductions = [
        _reduction(op, upstream_affine.REDUCTIONS[kind.value.data], type_)
        for kind, type_ in zip(op.reductions, op.result_types, strict=True)
    ]
    combiners = [combiner for _, combiner in reductions]
    body = _take_body(op, op.body, lambda *values: scf.ReduceOp(values, combiners))
    initial = [identity for identity, _ in reductions]
    return _swap(op, upstream_scf.ParallelOp(lower, upper, steps, body, initial))


_FLOAT_REDUCTIONS = {
    "addf": (arith.AddfOp, 0.0),
    "mulf": (arith.MulfOp, 1.0),
    "maximumf": (arith.MaximumfOp, -math.inf),
    "minimumf": (arith.MinimumfOp, math.inf),
    "maxnumf": (arith.MaxnumfOp, math.nan),
    "minnumf": (arith.MinnumfOp, math.nan),
}
_INTEGER_REDUCTIONS: dict[str, tuple[Any, Callable[[int], int]]] = {
    "addi": (arith.AddiOp, lambda _: 0),
    "muli": (arith.MuliOp, lambda _: 1),
    "andi": (arith.AndIOp, lambda _: -1),
    "ori": (arith.OrIOp, lambda _: 0),
    "xori": (arith.XOrIOp, lambda _: 0),
    "maxu": (arith.MaxUIOp, lambda _: 0),
    "minu": (arith.MinUIOp, lambda _: -1),
    "maxs": (arith.MaxSIOp, lambda bits: -(1 << bits - 1)),
    "mins": (arith.MinSIOp, lambda bits: (1 << bits - 1) - 1),
}


def _reduction(op: Operation, kind: str, type_: Attribute) -> tuple[SSAValue, Region]:
    """The identity of a reduction, and the region that combines two values."""
    if kind in _FLOAT_REDUCTIONS and isinstance(type_, AnyFloat):
        combine, value = _FLOAT_REDUCTIONS[kind]
        identity = FloatAttr(value, type_)
    elif kind in _INTEGER_REDUCTIONS and isinstance(type_, IntegerType | IndexType):
        combine, of_width = _INTEGER_REDUCTIONS[kind]
        identity = IntegerAttr(of_width(getattr(type_, "bitwidth", 64)), type_)
    else:
        raise error_at(op, f"cannot reduce {type_} with '{kind}'")
    block = Block(arg_types=[type_, type_])
    combined = combine(block.args[0], block.args[1])
    block.add_ops([combined, scf.ReduceReturnOp(combined)])
    return insert_before(op, arith.ConstantOp(identity)).results[0], Region(block)


_LOWERINGS: dict[str, Callable[[IndexBuilder, Any], Sequence[Region] | None]] = {
    "affine.apply": partial(_lower_apply, arith.MinSIOp),  # The least of its one result.
    "affine.min": partial(_lower_apply, arith.MinSIOp),
    "affine.max": partial(_lower_apply, arith.MaxSIOp),
    "affine.load": partial(_lower_access, memref.LoadOp, 1),
    "affine.store": partial(_lower_access, memref.StoreOp, 2),
    "affine.vector_load": partial(_lower_access, vector.LoadOp, 1),
    "affine.vector_store": partial(_lower_access, vector.StoreOp, 2),
    "affine.for": _lower_for,
    "affine.if": _lower_if,
    "affine.parallel": _lower_parallel,
}
