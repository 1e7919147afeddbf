"""Structured ops as operators, so that the graph passes see products, convolutions and sums.

A body runs on whole tensors: each operand gets an axis for each loop, of size 1 where it has none.
"""

from __future__ import annotations

import string
from collections.abc import Sequence

import numpy as np
from xdsl.dialects.arith import ConstantOp
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap

from ....dialects.dtypes import integer_limits, is_float
from ....dialects.relay import Shape, tensor_of
from ....dialects.symbolic import ONE, Expr
from ....dialects.upstream.linalg import Named
from ..structure import Structured, loops_of
from . import scalars
from .graph import Spread
from .values import Values
from .windows import over_windows

_REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}


def _identity(combiner: str, dtype: str) -> float:
    lowest, highest = (-np.inf, np.inf) if is_float(dtype) else integer_limits(dtype)
    return {"add": 0, "multiply": 1, "maximum": lowest, "minimum": highest}[combiner]


class Raising:
    """One structured op."""

    def __init__(self, outside: Values, structured: Structured) -> None:
        self.graph, self.structured, self.outside = outside.graph, structured, outside
        operands = [outside.tensor(value) for value in structured.op.operands]

        def extent(loop: int) -> Expr:
            sizes = [operands[at].shape[axis] for at, axis in structured.axes_along(loop)]
            return next((size for size in sizes if size.constant is not None), sizes[0])

        self.loops = range(structured.loop_count)
        self.extents: Shape = tuple(map(extent, self.loops))
        self.operands = [self._fitted(position, it) for position, it in enumerate(operands)]
        self.values: dict[SSAValue, SSAValue] = {}

    def _fitted(self, position: int, operand: Spread) -> Spread:
        pairs = zip(self.structured.maps[position].results, operand.shape, strict=True)
        shape = [
            self.extents[it.position] if isinstance(it, AffineDimExpr) else n for it, n in pairs
        ]
        return self.graph.fit(operand, shape)

    def results(self) -> list[Spread] | None:
        """None if no operators say the same, which leaves a kernel of its own."""
        structured, op = self.structured, self.structured.op
        if isinstance(op, Named) and op.definition(op.properties).windows:
            windows = over_windows(self.graph, op, self.operands)
            return None if windows is None else [self._combined(*windows)]
        *body, _ = structured.body.ops
        if not all(map(_has_operator, body)) or not all(map(_is_aligned, structured.maps)):
            return None
        written: list[list[int]] = []
        for position in structured.outputs:
            if (loops := loops_of(structured.maps[position])) is None:
                return None
            written.append(loops)
        if all(len(loops) == len(self.loops) for loops in written):
            outputs = zip(structured.outputs, structured.yielded, written, strict=True)
            return [self._elementwise(*output) for output in outputs]
        return self._reduction(written[0]) if len(written) == 1 else None

    # The body

    def _elementwise(self, position: int, yielded: SSAValue, loops: Sequence[int]) -> Spread:
        value = self._value(yielded)
        if tensor_of(value).ndim:
            value = self.graph.transpose(value, loops)
        return Spread(value, self.operands[position].shape)

    def _aligned(self, position: int) -> SSAValue:
        """An operand, with an axis for each loop."""
        graph, operand = self.graph, self.operands[position]
        value, exprs = operand.value, self.structured.maps[position].results
        if not tensor_of(value).ndim:
            return value
        fixed = {at: it.value for at, it in enumerate(exprs) if isinstance(it, AffineConstantExpr)}
        if fixed:
            sizes = [ONE if axis in fixed else size for axis, size in enumerate(operand.shape)]
            starts = [fixed.get(axis, 0) for axis in range(len(exprs))]
            value = graph.slice(graph.whole(operand), starts, sizes)
        held = zip(exprs, tensor_of(value).shape, strict=True)
        along = {it.position: size for it, size in held if isinstance(it, AffineDimExpr)}
        value = graph.reshape(value, list(along.values()))
        value = graph.transpose(value, [list(along).index(loop) for loop in sorted(along)])
        return graph.reshape(value, [along.get(loop, ONE) for loop in self.loops])

    def _value(self, value: SSAValue) -> SSAValue:
        if value not in self.values:
            self.values[value] = self._compute(value)
        return self.values[value]

    def _compute(self, value: SSAValue) -> SSAValue:
        op = value.owner
        if op is self.structured.body and isinstance(value, BlockArgument):
            return self._aligned(value.index)
        is_inside = isinstance(op, Operation) and op.parent is self.structured.body
        if not is_inside or isinstance(op, ConstantOp):
            return self.outside.tensor(value).value
        assert isinstance(op, Operation)
        if isinstance(op, IndexOp):
            along, extent = op.dim.value.data, self.extents[op.dim.value.data]
            counter = self.graph.op("arange", start=0, stop=extent, step=1, dtype="int64")
            return self.graph.reshape(counter, [extent if it == along else 1 for it in self.loops])
        return scalars.apply(self.graph, op, [self._value(operand) for operand in op.operands])

    # Reductions

    def _reduction(self, kept: Sequence[int]) -> list[Spread] | None:
        total, step = self.structured.body.args[-1], self.structured.yielded[0].owner
        if not isinstance(step, Operation) or total.get_user_of_unique_use() is not step:
            return None
        if (combiner := scalars.operator_for(step)) not in _REDUCTIONS:
            return None
        (term,) = (operand for operand in step.operands if operand is not total)
        if combiner == "add" and (product := self._product(term, kept)) is not None:
            return [self._combined(combiner, product)]
        # The terms are to be no more than some operand has elements, in case they are not fused.
        if not any(all(map.used_dims_bit_vector()) for map in self.structured.maps):
            return None
        axes = [loop for loop in self.loops if loop not in kept]
        may_be_empty = any(self.extents[loop].constant in (None, 0) for loop in axes)
        if may_be_empty and combiner in ("maximum", "minimum"):
            return None  # The operators refuse an empty axis.
        terms = self.graph.whole(Spread(self._value(term), self.extents))
        reduced = self.graph.op(_REDUCTIONS[combiner], terms, axis=axes)
        reduced = self.graph.transpose(reduced, [sorted(kept).index(loop) for loop in kept])
        return [self._combined(combiner, reduced)]

    def _combined(self, combiner: str, value: SSAValue) -> Spread:
        """`value` together with what the output held."""
        start = self.operands[-1]
        if start.number != _identity(combiner, start.dtype):
            value = self.graph.op(combiner, value, start.value)
        return Spread(value, start.shape)

    def _factor(self, value: SSAValue) -> int | None:
        """The position of the operand that `value` is an element of, perhaps made wider."""
        op = value.owner
        if isinstance(op, Operation) and op.name in scalars.WIDENING and scalars.operator_for(op):
            value = op.operands[0]
        if isinstance(value, BlockArgument) and value.owner is self.structured.body:
            return value.index
        return None

    def _product(self, term: SSAValue, kept: Sequence[int]) -> SSAValue | None:
        op = term.owner
        if not isinstance(op, Operation) or scalars.operator_for(op) != "multiply":
            return None
        positions = [at for value in op.operands if (at := self._factor(value)) is not None]
        axes = [loops for at in positions if (loops := loops_of(self.structured.maps[at]))]
        if len(axes) != 2 or {*axes[0], *axes[1]} != set(self.loops):
            return None
        graph, dtype = self.graph, self.operands[-1].dtype
        factors = [graph.whole(self.operands[at]) for at in positions]
        is_uniform = all(tensor_of(it).dtype == dtype for it in factors)
        depth = [loop for loop in self.loops if loop not in kept]
        if len(kept) > 1 and len(depth) == 1:
            *batch, row, column = kept
            lhs, rhs = [*batch, row, *depth], [*batch, *depth, column]
            if axes[0] in (lhs, _swapped(lhs)) and axes[1] in (rhs, _swapped(rhs)):
                swaps = {"transpose_a": axes[0] != lhs, "transpose_b": axes[1] != rhs}
                out_dtype = None if is_uniform else dtype
                return graph.op("matmul", *factors, out_dtype=out_dtype, **swaps)
        if not is_uniform:
            factors = [graph.op("cast", it, dtype=dtype) for it in factors]
        a, b, c = ("".join(string.ascii_letters[loop] for loop in it) for it in (*axes, kept))
        return graph.op("einsum", *factors, equation=f"{a},{b}->{c}")


def _has_operator(op: Operation) -> bool:
    return isinstance(op, IndexOp | ConstantOp) or scalars.operator_for(op) is not None


def _is_aligned(map: AffineMap) -> bool:
    """Whether each index of an operand is a constant, or a loop of its own."""
    moving = [it for it in map.results if not isinstance(it, AffineConstantExpr)]
    return all(isinstance(it, AffineDimExpr) for it in moving) and len(set(moving)) == len(moving)


def _swapped(axes: Sequence[int]) -> list[int]:
    return [*axes[:-2], axes[-1], axes[-2]]
