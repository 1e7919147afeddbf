"""Structured ops as operators, so that the graph passes see products, convolutions and sums.

A body runs on whole tensors: each operand gets an axis for each loop, of size 1 where it has none.
"""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence

import numpy as np
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr

from ....dialects.dtypes import bit_width, integer_limits, is_float
from ....dialects.relay import Shape, tensor_of
from ....dialects.symbolic import ONE, Expr
from ....dialects.upstream.linalg import Named
from ..structure import Structured, loops_of
from . import scalars
from .graph import Graph, Spread

_REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}


def _identity(combiner: str, dtype: str) -> float:
    lowest, highest = (-np.inf, np.inf) if is_float(dtype) else integer_limits(dtype)
    return {"add": 0, "multiply": 1, "maximum": lowest, "minimum": highest}[combiner]


class Raising:
    """One structured op. `outside` gives the tensor for a scalar that its body captures."""

    def __init__(
        self,
        graph: Graph,
        structured: Structured,
        operands: Sequence[Spread],
        outside: Callable[[SSAValue], SSAValue],
    ) -> None:
        self.graph, self.structured, self.outside = graph, structured, outside
        self.loops = range(structured.loop_count)
        choices = [
            [operands[at].shape[axis] for at, axis in structured.axes_along(it)]
            for it in self.loops
        ]
        self.extents: Shape = tuple(
            min(sizes, key=lambda it: it.constant is None) for sizes in choices
        )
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
        structured = self.structured
        if (
            isinstance(structured.op, Named)
            and structured.op.definition(structured.op.properties).windows
        ):
            return self._windows(structured.op)
        *body, _ = structured.body.ops
        is_plain = all(
            isinstance(op, IndexOp) or op.name == "arith.constant" or scalars.operator_for(op)
            for op in body
        )
        written = [loops_of(structured.maps[position]) for position in structured.outputs]
        if (
            not is_plain
            or None in written
            or not all(map(self._is_aligned, range(len(self.operands))))
        ):
            return None
        kept = [loops for loops in written if loops is not None]
        if all(len(loops) == len(self.loops) for loops in kept):
            values = [self._value(value) for value in structured.yielded]
            shapes = [self.operands[position].shape for position in structured.outputs]
            return [
                Spread(
                    self.graph.transpose(value, loops) if tensor_of(value).ndim else value, shape
                )
                for value, loops, shape in zip(values, kept, shapes, strict=True)
            ]
        return self._reduction(kept[0]) if len(kept) == 1 else None

    # The body

    def _is_aligned(self, position: int) -> bool:
        """Whether each index of an operand is a constant, or a loop of its own."""
        moving = [
            it
            for it in self.structured.maps[position].results
            if not isinstance(it, AffineConstantExpr)
        ]
        return all(isinstance(it, AffineDimExpr) for it in moving) and len(set(moving)) == len(
            moving
        )

    def _aligned(self, position: int) -> SSAValue:
        graph, operand = self.graph, self.operands[position]
        if not tensor_of(operand.value).ndim:
            return operand.value
        value, exprs = operand.value, self.structured.maps[position].results
        if fixed := {
            axis: it.value for axis, it in enumerate(exprs) if isinstance(it, AffineConstantExpr)
        }:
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
        if (
            not isinstance(op, Operation)
            or op.parent is not self.structured.body
            or op.name == "arith.constant"
        ):
            return self.outside(value)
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
        if combiner in ("maximum", "minimum") and any(
            it.constant in (None, 0) for loop, it in enumerate(self.extents) if loop not in kept
        ):
            return None  # The operators refuse an empty axis.
        terms = self.graph.whole(Spread(self._value(term), self.extents))
        axes = [loop for loop in self.loops if loop not in kept]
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
        if isinstance(op := value.owner, Operation) and op.name in scalars.WIDENING:
            value = op.operands[0] if scalars.operator_for(op) else value
        is_element = value.owner is self.structured.body and isinstance(value, BlockArgument)
        return value.index if is_element and isinstance(value, BlockArgument) else None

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
        *batch, row, column = kept if len(kept) > 1 else (None, None)
        depth = [loop for loop in self.loops if loop not in kept]
        lhs, rhs = [*batch, row, *depth], [*batch, *depth, column]
        if len(depth) == 1 and axes[0] in (lhs, _swapped(lhs)) and axes[1] in (rhs, _swapped(rhs)):
            swaps = {"transpose_a": axes[0] != lhs, "transpose_b": axes[1] != rhs}
            return graph.op("matmul", *factors, out_dtype=None if is_uniform else dtype, **swaps)
        a, b, c = ("".join(string.ascii_letters[loop] for loop in it) for it in (*axes, kept))
        factors = factors if is_uniform else [graph.op("cast", it, dtype=dtype) for it in factors]
        return graph.op("einsum", *factors, equation=f"{a},{b}->{c}")

    # Convolutions and pools

    def _windows(self, op: Named) -> list[Spread] | None:
        definition, output = op.definition({}), self.operands[-1]
        data_letters, filter_letters = definition.subscripts[:2]
        dtypes = {operand.dtype for operand in self.operands}
        is_widening = (
            len(set(map(is_float, dtypes))) == 1 and max(dtypes, key=bit_width) == output.dtype
        )
        if (
            definition.inputs != 2
            or {"n", "g"} & set(data_letters) != {"n"}
            or "bool" in dtypes
            or not is_widening
        ):
            return None
        data, kernel = self.graph.whole(self.operands[0]), self.operands[1]
        window = {"strides": op.steps("strides"), "dilation": op.steps("dilations")}
        layout, rank = data_letters.upper(), len(definition.windows)
        if (
            op.name.endswith("_max")
            and len(dtypes) == 1
            and not any(it.symbols for it in kernel.shape)
        ):
            combiner = "maximum"
            result = self.graph.op(
                f"nn.max_pool{rank}d", data, pool_size=kernel.shape, layout=layout, **window
            )
        elif "conv" in op.name and (weight := self._weight(kernel, filter_letters)) is not None:
            combiner, out_dtype = "add", output.dtype if len(dtypes) > 1 else None
            result = self.graph.op(
                f"nn.conv{rank}d",
                data,
                weight[0],
                data_layout=layout,
                kernel_layout=weight[1],
                groups=weight[2],
                out_dtype=out_dtype,
                **window,
            )
        else:
            return None
        # The output says how many windows there are, and the data may have room for more.
        sizes = _without_multiplier(output.shape, definition.subscripts[-1])
        result = self.graph.slice(result, [0] * len(sizes), sizes)
        return [self._combined(combiner, self.graph.reshape(result, output.shape))]

    def _weight(self, kernel: Spread, letters: str) -> tuple[SSAValue, str, int] | None:
        """A filter, with its layout and its number of groups."""
        if "f" in letters:
            return self.graph.whole(kernel), letters.replace("f", "O").replace("c", "I"), 1
        if (groups := kernel.shape[letters.index("c")].constant) is None:
            return None
        weight = self.graph.reshape(
            self.graph.whole(kernel), [*_without_multiplier(kernel.shape, letters), 1]
        )
        return weight, letters.replace("m", "").replace("c", "O") + "I", groups


def _swapped(axes: Sequence[int | None]) -> list[int | None]:
    return [*axes[:-2], axes[-1], axes[-2]]


def _without_multiplier(shape: Shape, letters: str) -> Sequence[Expr]:
    """A depthwise convolution's last axis, `m`, is part of the channels that come before it."""
    return [*shape[:-2], shape[-2] * shape[-1]] if letters.endswith("m") else shape
