"""Setting the elements of a buffer that a change of its layout has left unused."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerAttr, IntegerType
from xdsl.ir import Block, Region, SSAValue

from ...dialects import tir
from ...dialects.dtypes import integer_limits, scalar_type
from ...dialects.symbolic import ZERO, Expr, fresh_name, invert, symbol
from ...dialects.text import inherit_location
from ..tir.simplify import simplify_conditions
from ..tir.structure import function_of, ranges_in
from .caching import fresh_label
from .errors import refusal
from .index_map import IndexMap
from .region import nest_over, whole
from .stages import writers


def constant_for(
    block: tir.BlockOp, buffer: SSAValue, value: object, action: str
) -> arith.ConstantOp:
    """A detached constant of the buffer's dtype."""
    type_ = scalar_type(dtype := tir.buffer_dtype(buffer))
    if isinstance(type_, AnyFloat) and isinstance(value, int | float):
        return arith.ConstantOp(FloatAttr(float(value), type_))
    if isinstance(type_, IntegerType) and isinstance(value, int):
        low, high = integer_limits(dtype)
        if low <= value <= high:
            return arith.ConstantOp(IntegerAttr(int(value), type_, truncate_bits=True))
    raise refusal(block, f"cannot {action}: pad_value must be a number of {dtype}, not {value!r}")


def fill_gaps(
    near: tir.BlockOp,
    output: SSAValue,
    mapping: IndexMap,
    extents: Mapping[str, Expr],
    filler: arith.ConstantOp,
) -> None:
    """End the kernel by storing `filler` wherever `mapping` sends no point of `extents`."""
    func, shape = function_of(near), tir.shape_of(output)
    outer = ranges_in(func)
    names = [fresh_name(f"vax{dim}", func.symbols) for dim in range(len(shape))]
    place = list(map(symbol, names))
    inverse = invert(zip(mapping.results, place, strict=True), extents, outer.with_extents(extents))
    # An element is in use if the inverse leads to an old element, and that back to it.
    misses = [it.substitute(inverse) - at for it, at in zip(mapping.results, place, strict=True)]
    bounds = [(inverse[name], size - 1 - inverse[name]) for name, size in extents.items()]
    conditions = (*(it for pair in bounds for it in pair), *misses, *(-it for it in misses))
    ranges = outer.with_extents(dict(zip(names, shape, strict=True)))
    is_used = simplify_conditions(conditions, ranges)
    if is_used == () or not writers(output):
        return
    test = tir.TestOp([ZERO - 1] if is_used is None else is_used)
    padding = Block([filler, tir.StoreOp(filler.result, output, place), scf.YieldOp()])
    branch = scf.IfOp(test, [], Region(Block([scf.YieldOp()])), Region(padding))
    axes = [tir.Axis(name, "spatial", n, ZERO) for name, n in zip(names, shape, strict=True)]
    block = tir.BlockOp(fresh_label(near, f"{output.name_hint}_padding"), axes, [test, branch])
    inherit_location(near, block)
    func.body.add_op(nest_over(block, whole(shape), outer, set(func.symbols)))
