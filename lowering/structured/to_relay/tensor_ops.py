"""The ops on whole tensors, as operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import tensor
from xdsl.ir import SSAValue

from ....dialects.relay import Requirement, tensor_of
from ....dialects.symbolic import ONE, ZERO, Expr, product
from ....dialects.upstream import linalg
from ..kernel_writer import dtype_for
from ..structure import Unsupported
from .graph import Spread
from .values import Meaning, Values


def _empty(values: Values, op: Any) -> Spread:
    type_ = op.tensor.type
    zero = values.graph.constant(0, dtype_for(type_, op))
    return Spread(zero, tuple(values.sizes(type_.get_shape(), op.dynamic_sizes)))


def _splat(values: Values, op: tensor.SplatOp) -> Spread:
    shape = values.sizes(op.result.type.get_shape(), op.dynamicSizes)
    return Spread(values.tensor(op.input).value, tuple(shape))


def _dim(values: Values, op: tensor.DimOp) -> Expr:
    shape, axis = values.tensor(op.source).shape, values.size(op.index)
    if axis.constant not in range(len(shape)):
        raise Unsupported(op, "the axis of a tensor.dim is not known")
    return shape[int(axis)]


def _reshaped(values: Values, source: SSAValue, shape: Sequence[Expr]) -> Spread:
    data = values.tensor(source)
    if not tensor_of(data.value).ndim:
        return Spread(data.value, tuple(shape))
    return Spread.of(values.graph.reshape(values.graph.whole(data), shape))


def _collapse_shape(values: Values, op: Any) -> Spread:
    sizes = values.tensor(op.src).shape
    shape = [product(sizes[axis.value.data] for axis in group) for group in op.reassociation]
    return _reshaped(values, op.src, shape)


def _expand_shape(values: Values, op: tensor.ExpandShapeOp) -> Spread:
    shape = values.sizes(op.static_output_shape.get_values(), op.dynamic_output_shape)
    return _reshaped(values, op.src, shape)


def _slice_of(values: Values, op: Any) -> tuple[list[Expr], list[Expr], Sequence[int]]:
    steps = op.static_strides.get_values()
    if min(steps, default=1) < 1:
        raise Unsupported(op, "the stride of a slice is not known")
    starts = values.sizes(op.static_offsets.get_values(), op.offsets)
    return starts, values.sizes(op.static_sizes.get_values(), op.sizes), steps


def _extract_slice(values: Values, op: Any) -> Spread:
    starts, sizes, steps = _slice_of(values, op)
    part = values.graph.slice(values.whole(op.source), starts, sizes, steps=steps)
    shape = values.sizes(op.result.type.get_shape(), op.sizes)
    return Spread.of(values.graph.reshape(part, shape))


def _extract(values: Values, op: tensor.ExtractOp) -> Spread:
    starts = [values.size(index) for index in op.indices]
    element = values.graph.slice(values.whole(op.tensor), starts, [ONE] * len(starts))
    return Spread.of(values.graph.reshape(element, []))


def _insert_slice(values: Values, op: tensor.InsertSliceOp) -> Spread:
    """The padded slice where a padded mask holds, which fuses with what is around it."""
    graph, target = values.graph, values.tensor(op.dest)
    starts, sizes, steps = _slice_of(values, op)
    if any(step != 1 for step in steps):
        raise Unsupported(op, "it inserts a slice with strides")
    widths: list[tuple[Expr, Expr]] = []
    for start, size, full in zip(starts, sizes, target.shape, strict=True):
        widths.append((start, full - start - size))
        for width in widths[-1]:
            graph.require(Requirement(width, ">=", ZERO, "the slice is out of bounds"))
    part = graph.op("nn.pad", graph.reshape(values.whole(op.source), sizes), pad_width=widths)
    mask = graph.op("nn.pad", graph.op("ones", shape=sizes, dtype="bool"), pad_width=widths)
    return Spread(graph.op("where", mask, part, target.value), target.shape)


def _pad(values: Values, op: tensor.PadOp) -> Spread:
    *body, last = op.region.block.ops
    if last.operands[0] in op.region.block.args or any(it.name != "arith.constant" for it in body):
        raise Unsupported(op, "its padding depends on the position")
    lows = values.sizes(op.static_low.get_values(), op.low)
    highs = values.sizes(op.static_high.get_values(), op.high)
    widths, filler = list(zip(lows, highs, strict=True)), values.tensor(last.operands[0]).value
    return Spread.of(values.graph.op("nn.pad", values.whole(op.source), filler, pad_width=widths))


def _concat(values: Values, op: tensor.ConcatOp) -> Spread:
    parts = map(values.whole, op.inputs)
    return Spread.of(values.graph.op("concatenate", *parts, axis=op.dim.value.data))


def _from_elements(values: Values, op: tensor.FromElementsOp) -> Spread:
    if not op.elements:
        raise Unsupported(op)
    row = values.graph.op("stack", *map(values.whole, op.elements), axis=0)
    return Spread.of(values.graph.reshape(row, op.result.type.get_shape()))


def _softmax(values: Values, op: linalg.SoftmaxOp) -> Spread:
    axis = op.dimension.value.data
    return Spread.of(values.graph.op("nn.softmax", values.whole(op.input), axis=axis))


READERS: dict[str, Callable[[Values, Any], Meaning]] = {
    "arith.constant": Values.constant,
    "linalg.softmax": _softmax,
    "tensor.empty": _empty,
    "tensor.splat": _splat,
    "tensor.dim": _dim,
    "tensor.cast": lambda values, op: values.tensor(op.source),
    "tensor.collapse_shape": _collapse_shape,
    "tensor.expand_shape": _expand_shape,
    "tensor.extract": _extract,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.from_elements": _from_elements,
}
