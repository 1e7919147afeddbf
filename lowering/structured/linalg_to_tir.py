"""The pass that runs each `linalg` op on memrefs as a kernel.

linalg.matmul ins(%a, %b) outs(%c)         tir.func private @matmul(%a, %b, %c) { ... }
                                           dataflow.launch @matmul(%a, %b, %c)
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects import affine, arith, memref, scf
from xdsl.dialects import math as math_dialect
from xdsl.dialects.builtin import AffineMapAttr, FloatAttr, MemRefType, ModuleOp, i1
from xdsl.dialects.linalg.ops import IndexOp, YieldOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.passes import ModulePass

from ...dialects.text import remark_at
from ...dialects.upstream import linalg
from ...dialects.upstream.arith import CmpiOp
from ..idioms.site import Index, Site
from ..loops.editing import defined_functions, move_body, replace, viewed
from .launching import Kernels, check
from .linalg_kernels import kernel_of
from .structure import SIZES_DIFFER, Structured, Unsupported

# Fewer steps take about a microsecond however they run, so nobody needs to hear of them.
_MIN_REMARKED_STEPS = 1024


class LinalgToTir(ModulePass):
    """Make a kernel of each linalg op on memrefs, or else plain loops, with a remark."""

    name = "linalg-to-tir"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = Kernels(op)
        for function in defined_functions(op):
            for softmax in [it for it in function.walk() if isinstance(it, linalg.SoftmaxOp)]:
                if not softmax.results:
                    _expand_softmax(Site(softmax), softmax)
            for inner in list(function.walk()):
                if isinstance(inner, linalg.STRUCTURED) and not inner.results:
                    _lower(Structured.of(inner), kernels)


def _lower(structured: Structured, kernels: Kernels) -> None:
    op = structured.op
    try:
        kernel = kernel_of(structured)
        if any(value.type == i1 for value in kernel.arguments):
            raise Unsupported(op, "it uses an i1 from outside")
        for output in op.operands[structured.input_count :]:
            if any(it is not output and viewed(it) is viewed(output) for it in kernel.arguments):
                raise Unsupported(op, "its output may overlap another view of the same memref")
        kernels.launch(kernel, op)
    except Unsupported as reason:
        _write_loops(structured, str(reason))
    replace(op)


def _checked_extent(site: Site, structured: Structured, loop: int) -> Index:
    operands = structured.op.operands
    extent, *others = (site.size(operands[at], axis) for at, axis in structured.axes_along(loop))
    for size in others:
        if size != extent:
            check(site, site.op, CmpiOp(site.index(extent), site.index(size), "eq"), SIZES_DIFFER)
    return extent


def _write_loops(structured: Structured, why: str) -> None:
    op, site = structured.op, Site(structured.op)
    extents = [_checked_extent(site, structured, loop) for loop in range(structured.loop_count)]
    if math.prod(it if isinstance(it, int) else math.inf for it in extents) >= _MIN_REMARKED_STEPS:
        remark_at(op, f"{op.name} runs as plain loops: {why}")
    counters: list[SSAValue] = []
    for extent in extents:
        start, stop, step = site.indices([0, extent, 1])
        body = Block([last := scf.YieldOp()], arg_types=[start.type])
        site.add(scf.ForOp(start, stop, step, [], body))
        counters.append(body.args[0])
        site = Site(last)

    def element(position: int) -> tuple[SSAValue, list[SSAValue]]:
        operand, indices = op.operands[position], list[SSAValue]()
        for axis, expr in enumerate(structured.maps[position].results):
            map = AffineMapAttr(AffineMap(len(counters), 0, (expr,)))
            indices.append(site.add(affine.ApplyOp(counters, map)))
            if not isinstance(expr, AffineDimExpr):
                size = site.index(site.size(operand, axis))
                check(site, op, CmpiOp(indices[-1], size, "ult"), "an index is out of bounds")
        return operand, indices

    for index in [it for it in structured.body.walk() if isinstance(it, IndexOp)]:
        replace(index, [counters[index.dim.value.data]])
    elements = [
        site.add(memref.LoadOp.get(*element(at))) if isinstance(it.type, MemRefType) else it
        for at, it in enumerate(op.operands)
    ]
    yielded = move_body(structured.body, elements, site.op)
    for position, value in zip(structured.outputs, yielded, strict=True):
        site.add(memref.StoreOp.get(value, *element(position)))


def _expand_softmax(site: Site, op: linalg.SoftmaxOp) -> None:
    type_: Any = op.output.type
    element, axis, sizes = type_.element_type, op.dimension.value.data, site.sizes(op.output)
    whole = AffineMap.identity(len(sizes))
    rest = tuple(AffineDimExpr(it) for it in range(len(sizes)) if it != axis)
    row = site.allocate(element, [*sizes[:axis], *sizes[axis + 1 :]])

    def step(operands: Sequence[SSAValue], make: Callable[..., Sequence[Operation]]) -> None:
        body = Block(arg_types=[element] * len(operands))
        ops = make(*body.args)
        body.add_ops([*ops, YieldOp(ops[-1])])
        maps = [AffineMap(len(sizes), 0, rest) if it is row else whole for it in operands]
        maps = [AffineMap.identity(len(rest))] if len(operands) == 1 else maps
        site.add(linalg.generic(operands[:-1], operands[-1:], maps, Region(body)))

    def shifted_exp(x: SSAValue, peak: SSAValue, _: SSAValue) -> list[Operation]:
        return [shifted := arith.SubfOp(x, peak), math_dialect.ExpOp(shifted)]

    step([row], lambda _: [arith.ConstantOp(FloatAttr(-math.inf, element))])
    step([op.input, row], lambda x, peak: [arith.MaximumfOp(peak, x)])
    step([op.input, row, op.output], shifted_exp)
    step([row], lambda _: [arith.ConstantOp(FloatAttr(0, element))])
    step([op.output, row], lambda x, total: [arith.AddfOp(total, x)])
    step([row, op.output], lambda total, x: [arith.DivfOp(x, total)])
    site.add(memref.DeallocOp.get(row))
    replace(op)
