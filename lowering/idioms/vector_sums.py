"""Contractions and reductions of vectors, as one step over the whole result for each term."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import AnyFloat, FloatAttr, VectorType
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.type import get_element_type_or_self

from ...dialects.tir.accumulation import identity
from ...dialects.upstream import arith as upstream_arith
from ...dialects.upstream import vector_reductions as ops
from .lanes import VectorSite, arranged, numbered, shape_of

Values = Sequence[SSAValue]

_CONTRACT = arith.FastMathFlagsAttr([FastMathFlag.ALLOW_CONTRACT])
_ON_INTEGERS: dict[str, Any] = {
    **{"add": arith.AddiOp, "mul": arith.MuliOp},
    **{"and": arith.AndIOp, "or": arith.OrIOp, "xor": arith.XOrIOp},
    **{"minsi": arith.MinSIOp, "maxsi": arith.MaxSIOp},
    **{"minui": arith.MinUIOp, "maxui": arith.MaxUIOp},
}
_ON_FLOATS: dict[str, Any] = {
    **{"add": arith.AddfOp, "mul": arith.MulfOp},
    **{"minnumf": arith.MinnumfOp, "maxnumf": arith.MaxnumfOp},
    **{"minimumf": arith.MinimumfOp, "maximumf": arith.MaximumfOp},
}


class _Factor(NamedTuple):
    value: SSAValue
    lanes: np.ndarray
    """Which lane each point of the op's loops reads. An axis of size 1 is broadcast."""


def _combine(site: VectorSite, kind: str, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
    element = get_element_type_or_self(lhs.type)
    if kind not in (table := _ON_FLOATS if isinstance(element, AnyFloat) else _ON_INTEGERS):
        raise ValueError(f"'{kind}' does not apply to {element}")
    flags = [_CONTRACT] if table is _ON_FLOATS else []
    return site.add(table[kind](lhs, rhs, *flags))


def _neutral(site: VectorSite, kind: str, term: SSAValue) -> SSAValue:
    """A vector like `term` that changes no total."""
    element = get_element_type_or_self(term.type)
    if isinstance(element, AnyFloat) and kind in ("minnumf", "maxnumf"):
        constant = arith.ConstantOp(FloatAttr(math.nan, element))
    else:
        table = _ON_FLOATS if isinstance(element, AnyFloat) else _ON_INTEGERS
        constant = identity(table[kind].create(result_types=[element]))
    return site.splat(site.add(constant), *shape_of(term.type))


def _widened(site: VectorSite, value: SSAValue, element: Attribute) -> SSAValue:
    if get_element_type_or_self(value.type) == element:
        return value
    kind: Any = arith.ExtFOp if isinstance(element, AnyFloat) else upstream_arith.ExtSIOp
    return site.add(kind(value, VectorType(element, shape_of(value.type))))


def _accumulate(
    site: VectorSite,
    factors: Sequence[_Factor],
    kept: Sequence[int],
    total: SSAValue | None,
    mask: SSAValue | None,
) -> Values:
    """Combine the products of `factors` into `total`, whose axes are the loops `kept`."""
    op: Any = site.op
    kind, element = op.kind.data.value, get_element_type_or_self(op.results[0].type)
    domain = np.broadcast_shapes(*(factor.lanes.shape for factor in factors))
    if tuple(domain[loop] for loop in kept) != site.shape:
        raise ValueError("the result has the wrong shape")
    order = [*(loop for loop in range(len(domain)) if loop not in kept), *kept]
    is_scalar = not isinstance(op.results[0].type, VectorType)
    width = math.prod(domain if is_scalar else site.shape)

    def steps(value: SSAValue, lanes: np.ndarray) -> list[SSAValue]:
        rows = np.broadcast_to(lanes, domain).transpose(order).reshape(-1, width)
        return [site.pick(row, value) for row in rows]

    terms, *others = (steps(_widened(site, it.value, element), it.lanes) for it in factors)
    masks = None if mask is None else steps(mask, numbered(domain))
    for step, term in enumerate(terms):
        for other in others:
            term = _combine(site, "mul", term, other[step])
        if masks is not None:
            term = site.add(upstream_arith.SelectOp(masks[step], term, _neutral(site, kind, term)))
        if is_scalar:
            # xDSL's constructor gives the result the vector's type, not its element's.
            parts = {"operands": [term, total], "result_types": [element]}
            return [site.add(vector.ReductionOp.build(**parts, properties={"kind": op.kind}))]
        total = term if total is None else _combine(site, kind, total, term)
    assert total is not None
    return [total]


def _contract(site: VectorSite, op: ops.ContractOp, mask: SSAValue | None = None) -> Values:
    maps: list[Any] = [it.data.results for it in op.indexing_maps]
    lhs, rhs, kept = ([expr.position for expr in results] for results in maps)
    loops = range(len(op.iterator_types))
    factors = [
        _Factor(value, arranged(numbered(shape), axes, loops))
        for value, shape, axes in zip(op.operands, site.shapes, (lhs, rhs), strict=False)
    ]
    return _accumulate(site, factors, kept, op.acc, mask)


def _outer_product(
    site: VectorSite, op: ops.OuterProductOp, mask: SSAValue | None = None
) -> Values:
    rows, columns = numbered(site.shapes[0]), numbered(site.shapes[1])
    if isinstance(op.rhs.type, VectorType):
        factors = [_Factor(op.lhs, rows[:, None]), _Factor(op.rhs, columns)]
    else:
        factors = [_Factor(op.lhs, rows), _Factor(site.splat(op.rhs, 1), columns)]
    return _accumulate(site, factors, range(len(site.shape)), op.acc, mask)


def _multi_reduction(
    site: VectorSite, op: ops.MultiReductionOp, mask: SSAValue | None = None
) -> Values:
    lanes, reduced = numbered(site.shapes[0]), op.reduction_dims.get_values()
    kept = [axis for axis in range(lanes.ndim) if axis not in reduced]
    return _accumulate(site, [_Factor(op.source, lanes)], kept, op.acc, mask)


def _reduction(site: VectorSite, op: vector.ReductionOp, mask: SSAValue | None = None) -> Values:
    return _accumulate(site, [_Factor(op.vector, numbered(site.shapes[0]))], [], op.acc, mask)


REWRITES: dict[str, Callable[..., Values]] = {
    "vector.contract": _contract,
    "vector.outerproduct": _outer_product,
    "vector.multi_reduction": _multi_reduction,
}
MASKABLE: dict[str, Callable[..., Values]] = {**REWRITES, "vector.reduction": _reduction}
"""Each also takes the mask of the `vector.mask` around its op."""
