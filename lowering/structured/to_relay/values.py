"""What each value of the function being read is in the graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import SSAValue

from ....dialects import relay
from ....dialects.dtypes import element_type
from ....dialects.symbolic import Expr, as_expr
from ....dialects.text import tensor_array
from ..kernel_writer import dtype_for
from ..structure import Unsupported
from .graph import Graph, Spread

Meaning = Spread | Expr
"""A scalar is a tensor of rank 0, unless it is a size."""


class Values:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.meanings: dict[SSAValue, Meaning] = {}

    def known_size(self, value: SSAValue) -> Expr | None:
        meaning = self.meanings.get(value)
        return meaning if isinstance(meaning, Expr) else None

    def size(self, value: SSAValue | int) -> Expr:
        size = as_expr(value) if isinstance(value, int) else self.known_size(value)
        if size is None:
            raise Unsupported(self.graph.source, "a size or an offset depends on data")
        return size

    def sizes(self, static: Sequence[int], dynamic: Sequence[SSAValue]) -> list[Expr]:
        """`static`, with the next of `dynamic` for each that it leaves open."""
        return [self.size(it) for it in get_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)]

    def tensor(self, value: SSAValue) -> Spread:
        if value not in self.meanings and isinstance(value.owner, arith.ConstantOp):
            return self.constant(value.owner)  # It is in the body of a structured op.
        meaning = self.meanings[value]
        if isinstance(meaning, Spread):
            return meaning
        if meaning.constant is not None:
            return Spread.of(self.graph.constant(meaning.constant, "int64"))
        row = self.graph.op("sizes", values=[meaning], dtype="int64")
        return Spread.of(self.graph.reshape(row, []))

    def whole(self, value: SSAValue) -> SSAValue:
        return self.graph.whole(self.tensor(value))

    def constant(self, op: arith.ConstantOp) -> Spread:
        type_, data = op.result.type, op.value
        dtype = dtype_for(type_, op)
        if isinstance(data, IntegerAttr | FloatAttr):
            return Spread.of(self.graph.constant(data.value.data, dtype))
        if not isinstance(type_, TensorType):
            raise Unsupported(op, f"it uses {type_}")
        if isinstance(data, DenseIntOrFPElementsAttr):  # It may hold indices.
            held = TensorType[Any](element_type(dtype), type_.shape)
            data = DenseIntOrFPElementsAttr(held, data.data)
        array = tensor_array(data, op)
        if array.size and array.tobytes() == array.flat[0].tobytes() * array.size:
            shape = tuple(map(as_expr, array.shape))
            return Spread(self.graph.constant(array.flat[0], dtype), shape)
        return Spread.of(self.graph.add(relay.ConstantOp(array, op.result.name_hint or "weight")))
