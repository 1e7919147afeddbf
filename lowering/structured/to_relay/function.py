"""Reading a function's ops, in order, into a graph."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.dialects import arith, func, scf, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
)
from xdsl.dialects.utils import get_dynamic_index_list
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr

from ....dialects import dataflow, relay, tir
from ....dialects.dtypes import element_type
from ....dialects.relay import Requirement, Tensor, tensor_of
from ....dialects.relay.types import ANONYMOUS_PREFIX
from ....dialects.symbolic import ONE, ZERO, Expr, as_expr, product, symbol
from ....dialects.text import tensor_array
from ....dialects.upstream import linalg
from ...loops.editing import terminator
from ..kernel_writer import Kernel, dtype_for
from ..linalg_kernels import kernel_of
from ..sizes import UNSIGNED, symbolic_result
from ..structure import Structured, Unsupported
from . import scalars
from .graph import Graph, Spread
from .structured_ops import Raising

Meaning = Spread | Expr
"""What a value is in the graph. A scalar is a tensor of rank 0, unless it is a size."""


class FunctionReader:
    def __init__(self, function: func.FuncOp, callees: Mapping[str, func.FuncOp]) -> None:
        self.function, self.callees = function, callees
        self.graph = Graph(function)
        self.meanings: dict[SSAValue, Meaning] = {}
        self.kernels: dict[dataflow.CallTirOp, tir.FuncOp] = {}
        """Each call of a kernel that is not yet in the module."""
        self.inlined: list[func.FuncOp] = []
        self._calling = [function]

    def read(self) -> relay.FuncOp:
        """Raises `Unsupported` for a function that is no plain graph, and then changes nothing."""
        block, arguments = self.graph.block, self.function.args
        unnamed = (symbol(f"{ANONYMOUS_PREFIX}{number}") for number in itertools.count())
        for argument in arguments:
            shape = [next(unnamed) if it == DYNAMIC_INDEX else it for it in _shape(argument.type)]
            block.insert_arg(
                Tensor(shape, dtype_for(argument.type, self.function)).type, argument.index
            )
        self._read_body(self.function, [Spread.of(param) for param in block.args])
        results = [self.whole(value) for value in terminator(self.function.body.block).operands]
        returned = (
            results[0] if len(results) == 1 else self.graph.add(relay.TupleOp(results)).results[0]
        )
        block.add_op(relay.ReturnOp(returned))
        for op in reversed(list(block.ops)):
            if op.results and all(it.first_use is None for it in op.results):
                block.erase_op(op)
        names = [it.name_hint or f"arg{it.index}" for it in arguments]
        return relay.FuncOp(self.function.sym_name.data, Region(block), names, returned.type)

    def _read_body(self, function: func.FuncOp, arguments: Sequence[Meaning]) -> None:
        if len(function.body.blocks) != 1:
            raise Unsupported(function, f"@{function.sym_name.data} is not one block")
        self.meanings.update(zip(function.args, arguments, strict=True))
        self._read_ops(function.body.block)

    def _read_ops(self, block: Block) -> None:
        *ops, _ = block.ops
        for op in ops:
            self.graph.source = op
            meanings = self._read(op)
            for result, meaning in zip(op.results, meanings, strict=True):
                self.meanings[result] = self._as_declared(meaning, result.type)

    def _as_declared(self, meaning: Meaning, type_: Attribute) -> Meaning:
        if isinstance(meaning, Expr):
            return meaning
        pairs = zip(_shape(type_), meaning.shape, strict=True)
        return self.graph.fit(
            meaning, [size if it == DYNAMIC_INDEX else as_expr(it) for it, size in pairs]
        )

    def _read(self, op: Operation) -> Sequence[Meaning]:
        if any(it.name == "unranked_tensor" for it in op.result_types):
            raise Unsupported(op, "a tensor has no rank")
        if (size := symbolic_result(op, self.known_size)) is not None:
            return [size]
        if op.name in UNSIGNED and all(self.known_size(it) is not None for it in op.operands):
            for operand in self.sizes(op.operands):
                self.graph.require(Requirement(operand, ">=", ZERO, "a size is negative"))
            return [UNSIGNED[op.name](*self.sizes(op.operands))]
        if isinstance(op, linalg.STRUCTURED) and op.results:
            return self._structured(Structured.of(op))
        if isinstance(op, func.CallOp):
            return self._call(op)
        if op.name in _READERS:
            return [_READERS[op.name](self, op)]
        if scalars.operator_for(op) is None:
            raise Unsupported(op)
        operands = [self.tensor(value) for value in op.operands]
        shape = max((it.shape for it in operands), key=len)
        values = [self.graph.fit(it, shape).value if it.shape else it.value for it in operands]
        return [Spread(scalars.apply(self.graph, op, values), shape)]

    # Values

    def known_size(self, value: SSAValue) -> Expr | None:
        meaning = self.meanings.get(value)
        return meaning if isinstance(meaning, Expr) else None

    def sizes(self, values: Sequence[SSAValue | int]) -> list[Expr]:
        sizes = [as_expr(it) if isinstance(it, int) else self.known_size(it) for it in values]
        if any(size is None for size in sizes):
            raise Unsupported(self.graph.source, "a size or an offset depends on data")
        return [size for size in sizes if size is not None]

    def mixed(self, static: Sequence[int], dynamic: Sequence[SSAValue]) -> list[Expr]:
        return self.sizes(get_dynamic_index_list(static, dynamic, DYNAMIC_INDEX))

    def tensor(self, value: SSAValue) -> Spread:
        if value not in self.meanings and isinstance(value.owner, arith.ConstantOp):
            return _constant(self, value.owner)  # It is in the body of a structured op.
        if isinstance(meaning := self.meanings[value], Spread):
            return meaning
        if meaning.constant is not None:
            return Spread.of(self.graph.constant(meaning.constant, "int64"))
        return Spread.of(
            self.graph.reshape(self.graph.op("sizes", values=[meaning], dtype="int64"), [])
        )

    def whole(self, value: SSAValue) -> SSAValue:
        return self.graph.whole(self.tensor(value))

    # Ops with regions, and calls

    def _call(self, op: func.CallOp) -> list[Meaning]:
        callee = self.callees[op.callee.string_value()]
        if callee in self._calling:
            raise Unsupported(op, "it is recursive")
        self.inlined.append(callee)
        self._calling.append(callee)
        self._read_body(callee, [self.meanings[value] for value in op.operands])
        self._calling.pop()
        return [self.meanings[value] for value in terminator(callee.body.block).operands]

    def _structured(self, structured: Structured) -> Sequence[Spread]:
        operands = [self.tensor(value) for value in structured.op.operands]
        raising = Raising(self.graph, structured, operands, lambda it: self.tensor(it).value)
        if (results := raising.results()) is not None:
            return results
        outputs = [raising.operands[position] for position in structured.outputs]
        is_fresh = all(map(structured.overwrites, structured.outputs))
        return self._call_kernel(kernel_of(structured), outputs, is_fresh)

    def _call_kernel(
        self, kernel: Kernel, outputs: Sequence[Spread], is_fresh: bool
    ) -> list[Spread]:
        graph, count = self.graph, len(kernel.func.buffers)
        sizes = {
            name: self.sizes([value])[0] if axis is None else self.tensor(value).shape[axis]
            for name, (value, axis) in kernel.symbols.items()
        }
        for requirement in kernel.requirements:
            graph.require(requirement.substitute(sizes))
        inputs = [self.whole(value) for value in kernel.arguments[: count - len(outputs)]]
        starts = [] if is_fresh else [graph.whole(output) for output in outputs]
        types = [Tensor(output.shape, output.dtype).type for output in outputs]
        type_ = types[0] if len(types) == 1 else relay.tuple_type(types)
        call = dataflow.CallTirOp(
            "", [*inputs, *starts], type_, self.sizes(kernel.arguments[count:])
        )
        if starts:
            call.set_updated(range(len(inputs), count))
        self.kernels[call] = kernel.func
        result = graph.add(call).results[0]
        if len(types) == 1:
            return [Spread.of(result)]
        return [
            Spread.of(graph.add(relay.ItemOp(result, at)).results[0]) for at in range(len(types))
        ]

    def stretched_if_one(self, op: scf.IfOp) -> Spread:
        """`if size == 1: broadcast(x) else: x`, which is how TOSA broadcasts an unknown size."""
        test = op.cond.owner
        stretch = terminator(op.true_region.block).operands[0].owner
        if (
            len(op.results) != 1
            or not isinstance(test, arith.CmpiOp)
            or not isinstance(stretch, linalg.GenericOp)
        ):
            raise Unsupported(op)
        source, copy = terminator(op.false_region.block).operands[0], Structured.of(stretch)
        is_copy = (
            [*copy.yielded] == [copy.body.args[0]]
            and copy.input_count == 1
            and stretch.operands[0] is source
        )
        others = [
            it
            for it in (*op.true_region.ops, *op.false_region.ops)
            if it is not stretch and not isinstance(it, scf.YieldOp)
        ]
        if (
            not is_copy
            or source not in self.meanings
            or any(it.name not in ("tensor.empty", "tensor.dim", "arith.constant") for it in others)
        ):
            raise Unsupported(op)
        for inner in others:
            self.meanings[inner.results[0]] = self._read(inner)[0]
        data, shape = self.tensor(source), self.tensor(stretch.operands[1]).shape
        loops = [AffineExpr.dimension(axis) for axis in range(len(shape))]
        for axis, size in enumerate(data.shape):
            read = [*loops[:axis], AffineExpr.constant(0), *loops[axis + 1 :]]
            is_tested = test.predicate.value.data == 0 and [
                *map(self.known_size, test.operands)
            ] == [size, ONE]
            if is_tested and [[*it.results] for it in copy.maps] == [read, loops]:
                data = self.graph.fit(data, [*shape[:axis], size, *shape[axis + 1 :]])
                return (
                    data
                    if size == shape[axis]
                    else Spread.of(
                        self.graph.op("broadcast_to", self.graph.whole(data), shape=shape)
                    )
                )
        raise Unsupported(op)


def _shape(type_: Attribute) -> Sequence[int]:
    return type_.get_shape() if isinstance(type_, TensorType) else ()


def _constant(reader: FunctionReader, op: Any) -> Spread:
    dtype, data = dtype_for(op.result.type, op), op.value
    if isinstance(data, IntegerAttr | FloatAttr):
        return Spread.of(reader.graph.constant(data.value.data, dtype))
    if not isinstance(op.result.type, TensorType):
        raise Unsupported(op, f"it uses {op.result.type}")
    shape = tuple(map(as_expr, op.result.type.get_shape()))
    if isinstance(data, DenseIntOrFPElementsAttr):  # It may hold indices.
        data = DenseIntOrFPElementsAttr(
            TensorType[Any](element_type(dtype), op.result.type.shape), data.data
        )
    array = tensor_array(data, op)
    if array.size and array.tobytes() == array.flat[0].tobytes() * array.size:
        return Spread(reader.graph.constant(array.flat[0], dtype), shape)
    return Spread.of(
        reader.graph.add(relay.ConstantOp(array, op.result.name_hint or "weight")).results[0]
    )


def _empty(reader: FunctionReader, op: Any) -> Spread:
    type_ = op.results[0].type
    zero = reader.graph.constant(0, dtype_for(type_, op))
    return Spread(zero, tuple(reader.mixed(type_.get_shape(), op.dynamic_sizes)))


def _splat(reader: FunctionReader, op: tensor.SplatOp) -> Spread:
    shape = reader.mixed(op.result.type.get_shape(), op.dynamicSizes)
    return Spread(reader.tensor(op.input).value, tuple(shape))


def _dim(reader: FunctionReader, op: tensor.DimOp) -> Expr:
    shape, (axis,) = reader.tensor(op.source).shape, reader.sizes([op.index])
    if axis.constant not in range(len(shape)):
        raise Unsupported(op, "the axis of a tensor.dim is not known")
    return shape[int(axis)]


def _reshaped(reader: FunctionReader, source: SSAValue, shape: Sequence[Expr]) -> Spread:
    data = reader.tensor(source)
    if not tensor_of(data.value).ndim:
        return Spread(data.value, tuple(shape))
    return Spread.of(reader.graph.reshape(reader.graph.whole(data), shape))


def _collapse_shape(reader: FunctionReader, op: Any) -> Spread:
    sizes = reader.tensor(op.src).shape
    shape = [product(sizes[axis.value.data] for axis in group) for group in op.reassociation]
    return _reshaped(reader, op.src, shape)


def _expand_shape(reader: FunctionReader, op: tensor.ExpandShapeOp) -> Spread:
    shape = reader.mixed(op.static_output_shape.get_values(), op.dynamic_output_shape)
    return _reshaped(reader, op.src, shape)


def _slice_of(reader: FunctionReader, op: Any) -> tuple[list[Expr], list[Expr], Sequence[int]]:
    steps = op.static_strides.get_values()
    if min(steps, default=1) < 1:
        raise Unsupported(op, "the stride of a slice is not known")
    starts = reader.mixed(op.static_offsets.get_values(), op.offsets)
    return starts, reader.mixed(op.static_sizes.get_values(), op.sizes), steps


def _extract_slice(reader: FunctionReader, op: tensor.ExtractSliceOp) -> Spread:
    starts, sizes, steps = _slice_of(reader, op)
    part = reader.graph.slice(reader.whole(op.source), starts, sizes, steps=steps)
    return Spread.of(reader.graph.reshape(part, reader.mixed(_shape(op.result.type), op.sizes)))


def _extract(reader: FunctionReader, op: tensor.ExtractOp) -> Spread:
    element = reader.graph.slice(
        reader.whole(op.tensor), reader.sizes(op.indices), [ONE] * len(op.indices)
    )
    return Spread.of(reader.graph.reshape(element, []))


def _insert_slice(reader: FunctionReader, op: tensor.InsertSliceOp) -> Spread:
    """The padded slice where a padded mask holds, which fuses with what is around it."""
    graph, target, (starts, sizes, steps) = (
        reader.graph,
        reader.tensor(op.dest),
        _slice_of(reader, op),
    )
    if set(steps) - {1}:
        raise Unsupported(op, "it inserts a slice with strides")
    widths = [
        (start, full - start - size)
        for start, size, full in zip(starts, sizes, target.shape, strict=True)
    ]
    for width in itertools.chain(*widths):
        graph.require(Requirement(width, ">=", ZERO, "the slice is out of bounds"))
    part = graph.op("nn.pad", graph.reshape(reader.whole(op.source), sizes), pad_width=widths)
    mask = graph.op("nn.pad", graph.op("ones", shape=sizes, dtype="bool"), pad_width=widths)
    return Spread(graph.op("where", mask, part, target.value), target.shape)


def _pad(reader: FunctionReader, op: tensor.PadOp) -> Spread:
    *body, last = op.region.block.ops
    if last.operands[0] in op.region.block.args or any(it.name != "arith.constant" for it in body):
        raise Unsupported(op, "its padding depends on the position")
    lows = reader.mixed(op.static_low.get_values(), op.low)
    widths = list(zip(lows, reader.mixed(op.static_high.get_values(), op.high), strict=True))
    filler = reader.tensor(last.operands[0]).value
    return Spread.of(reader.graph.op("nn.pad", reader.whole(op.source), filler, pad_width=widths))


def _concat(reader: FunctionReader, op: tensor.ConcatOp) -> Spread:
    parts = map(reader.whole, op.inputs)
    return Spread.of(reader.graph.op("concatenate", *parts, axis=op.dim.value.data))


def _from_elements(reader: FunctionReader, op: tensor.FromElementsOp) -> Spread:
    row = reader.graph.op("stack", *map(reader.whole, op.elements), axis=0)
    return Spread.of(reader.graph.reshape(row, op.result.type.get_shape()))


def _softmax(reader: FunctionReader, op: linalg.SoftmaxOp) -> Spread:
    axis = op.dimension.value.data
    return Spread.of(reader.graph.op("nn.softmax", reader.whole(op.input), axis=axis))


_READERS: dict[str, Callable[[FunctionReader, Any], Meaning]] = {
    "arith.constant": _constant,
    "scf.if": FunctionReader.stretched_if_one,
    "linalg.softmax": _softmax,
    "tensor.empty": _empty,
    "tensor.splat": _splat,
    "tensor.dim": _dim,
    "tensor.cast": lambda reader, op: reader.tensor(op.source),
    "tensor.collapse_shape": _collapse_shape,
    "tensor.expand_shape": _expand_shape,
    "tensor.extract": _extract,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.from_elements": _from_elements,
}
