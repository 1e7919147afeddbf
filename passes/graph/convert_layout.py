"""Layout conversion: convolutions and pools go channels-last.

Each is wrapped in a pair of transposes. One sweep in program order then moves the second of the
pair past every op that can work in either layout, until it meets the first of the next pair.
Weights stay as they are unless asked, since kernels repack them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ...dialects.relay import Operator, find_operator, tensor_of
from ...dialects.relay.operators.activations import DistributionOp, PreluOp
from ...dialects.relay.operators.arithmetic import BinaryOp
from ...dialects.relay.operators.casts import CastOp
from ...dialects.relay.operators.convolution import ConvolutionOp
from ...dialects.relay.operators.elementwise import UnaryOp
from ...dialects.relay.operators.logic import WhereOp
from ...dialects.relay.operators.movement import RepeatOp, ReverseOp, TransposeOp
from ...dialects.relay.operators.normalization import GroupNormOp, InstanceNormOp, LrnOp
from ...dialects.relay.operators.pooling import AvgPoolOp, MaxPoolOp, RegionPoolOp
from ...dialects.relay.operators.quantization import QuantizationOp
from ...dialects.relay.operators.reductions import PositionOp, ReductionOp
from ...dialects.relay.operators.resizing import ResizingOp
from ...dialects.relay.operators.windows import rearrange
from ...runtime.errors import TenloomError
from ..patterns import Rule, RuleSet, captures, is_op, ops, rule
from .queries import constant_op, optimisable_functions
from .vocabulary import (
    Axes,
    any_of,
    are_sized,
    axes_of,
    inverse,
    operator_of,
    permute,
    remade,
    reshape_to,
    slice_of,
)

POOLS = (MaxPoolOp, AvgPoolOp, RegionPoolOp)

x, weight, indices = captures("x weight indices")
restored = ops.transpose(x).named("restored")


def _is_restored(restored: SSAValue) -> bool:
    """Whether a value is a channels-last tensor that has been transposed to channels-first."""
    op = operator_of(restored)
    if not isinstance(op, TransposeOp) or not are_sized(restored) or op.output.ndim < 3:
        return False
    return axes_of(op) == inverse(_channels_last(op.output.ndim))


def _channels_last(rank: int) -> Axes:
    return (0, *range(2, rank), 1)


def _enter(value: SSAValue, rank: int) -> SSAValue:
    """`value`, broadcast to `rank` axes, with its channels last."""
    tensor = tensor_of(value)
    if tensor.size == 1:
        return value
    padded = reshape_to(value, [*[1] * (rank - tensor.ndim), *tensor.shape])
    return permute(padded, _channels_last(rank))


def _leave(value: SSAValue) -> SSAValue:
    """A channels-last `value`, with its channels first again."""
    return ops.transpose(value, axes=inverse(_channels_last(tensor_of(value).ndim)))


def _moved(axis: int, rank: int) -> int:
    """Where a channels-first axis is when the channels are last."""
    return _channels_last(rank).index(axis % rank)


def _relaid(
    op: Operator, layout_attribute: str, data: SSAValue, *others: SSAValue
) -> SSAValue | None:
    """`op` with its data and result channels-last, between the transposes that make up for it."""
    attrs = op.attrs
    source = attrs[layout_attribute]
    target = attrs.get("out_layout") or source
    layout = "N" + "".join(letter for letter in "DHW" if letter in source) + "C"
    if source == layout or not are_sized(data, *others):
        return None
    changes = {layout_attribute: layout} | ({"out_layout": ""} if "out_layout" in attrs else {})
    axes = range(len(layout))
    result = remade(op, permute(data, rearrange(axes, source, layout)), *others, **changes)
    return permute(result, rearrange(axes, layout, target))


@rule(any_of(ConvolutionOp)(x, weight))
def convolution(root: SSAValue, x: SSAValue, weight: SSAValue) -> SSAValue | None:
    return _relaid(operator_of(root), "data_layout", x, weight)


@rule(any_of(*POOLS, ResizingOp)(x))
def pool_or_resize(root: SSAValue, x: SSAValue) -> SSAValue | None:
    return _relaid(operator_of(root), "layout", x)


def _follows_operands(root: SSAValue) -> bool:
    """Whether an elementwise op can change layout without a new transpose of more data."""
    operands: Sequence[SSAValue] = operator_of(root).operands
    if not any(map(_is_restored, operands)) or not are_sized(root, *operands):
        return False
    shape = tensor_of(root).shape
    leaders = [tensor_of(it) for it in operands if _is_restored(it)]
    if any(leader.shape == shape for leader in leaders):
        return True
    is_free = all(_is_restored(it) or constant_op(it) for it in operands)
    return is_free and any(leader.ndim == len(shape) for leader in leaders)


@rule(
    any_of(UnaryOp, BinaryOp, CastOp, WhereOp)(None)
    | any_of(QuantizationOp)(None).has_attr({"block_size": None}),
    when=_follows_operands,
)
def elementwise(root: SSAValue) -> SSAValue:
    op = operator_of(root)
    return _leave(remade(op, *(_enter(it, op.output.ndim) for it in op.operands)))


@rule(is_op("concatenate")(None))
def concatenation(root: SSAValue) -> SSAValue | None:
    op = operator_of(root)
    if not any(map(_is_restored, op.operands)) or not are_sized(*op.operands):
        return None
    rank = op.output.ndim
    return _leave(remade(op, *(_enter(it, rank) for it in op.operands), axis=_moved(op.axis, rank)))


_ALONG_AN_AXIS = (DistributionOp, GroupNormOp, InstanceNormOp, LrnOp, PreluOp, RepeatOp, ReverseOp)


@rule(
    any_of(*_ALONG_AN_AXIS)(restored, varg_default_wildcard=True),
    when=_is_restored,
)
def along_an_axis(root: SSAValue, x: SSAValue) -> SSAValue:
    op = operator_of(root)
    return _leave(remade(op, x, *op.operands[1:], axis=_moved(op.axis, tensor_of(x).ndim)))


@rule(ops.slice(restored), when=_is_restored)
def slicing(root: SSAValue, restored: SSAValue, x: SSAValue) -> SSAValue | None:
    shape = tensor_of(restored).shape
    runs = {_moved(axis, len(shape)): run for axis, run in operator_of(root).runs(shape).items()}
    return _leave(slice_of(x, runs)) if runs else None


@rule(ops.take(restored, indices), when=_is_restored)
def selection(root: SSAValue, x: SSAValue, indices: SSAValue) -> SSAValue | None:
    op = operator_of(root)
    if op.axis is None or op.batch_dims or not are_sized(indices) or tensor_of(indices).ndim != 1:
        return None
    return _leave(remade(op, x, indices, axis=_moved(op.axis, tensor_of(x).ndim)))


@rule(is_op("nn.pad")(restored, varg_default_wildcard=True), when=_is_restored)
def padding(root: SSAValue, x: SSAValue) -> SSAValue:
    op = operator_of(root)
    widths = [op.pad_width[axis] for axis in _channels_last(op.output.ndim)]
    return _leave(remade(op, x, *op.operands[1:], pad_width=widths))


@rule(ops.broadcast_to(restored), when=_is_restored)
def broadcast(root: SSAValue, x: SSAValue) -> SSAValue | None:
    shape, rank = tensor_of(root).shape, tensor_of(x).ndim
    if len(shape) > rank:
        return None
    return _leave(ops.broadcast_to(x, shape=[shape[axis] for axis in _channels_last(rank)]))


@rule(any_of(ReductionOp)(restored), when=_is_restored)
def reduction(root: SSAValue, x: SSAValue) -> SSAValue | None:
    op, rank = operator_of(root), tensor_of(x).ndim
    reduced = op.reduced_axes(rank)
    if not reduced or (isinstance(op, PositionOp) and len(reduced) > 1):
        return None  # A position along several axes depends on their order.
    result = remade(op, x, axis=sorted(_moved(axis, rank) for axis in reduced), exclude=False)
    if op.keepdims:
        return _leave(result)
    return permute(result, inverse([axis for axis in _channels_last(rank) if axis not in reduced]))


@rule(
    ops.reshape(ops.transpose(ops.reshape(restored).named("split"), axes=(0, 2, 1, 3, 4))),
    when=lambda root, restored: root.type == restored.type and _is_restored(restored),
)
def channel_shuffle(root: SSAValue, x: SSAValue, split: SSAValue) -> SSAValue | None:
    batch, groups, members, *sizes = tensor_of(split).shape
    if tensor_of(root).shape != (batch, groups * members, *sizes):
        return None
    shuffled = ops.transpose(reshape_to(x, [batch, *sizes, groups, members]), axes=(0, 1, 2, 4, 3))
    return _leave(reshape_to(shuffled, tensor_of(x).shape))


@rule(ops.transpose(restored), when=_is_restored)
def transposition(root: SSAValue, restored: SSAValue) -> SSAValue:
    return permute(restored, axes_of(operator_of(root)))


LAYOUT = RuleSet(
    convolution,
    pool_or_resize,
    elementwise,
    concatenation,
    along_an_axis,
    slicing,
    selection,
    padding,
    broadcast,
    reduction,
    channel_shuffle,
    transposition,
)


def _weight_rule(request: str) -> Rule:
    """Transposes the weights of one operator to a layout, for a request like `nn.conv2d:HWIO`."""
    name, _, layout = request.partition(":")
    kind = find_operator(name)
    if kind is None or not issubclass(kind, ConvolutionOp):
        raise TenloomError(f"'{name}' is not a convolution, so it has no layout of weights")
    if sorted(layout) != sorted(letters := "OI" + kind.spatial):
        raise TenloomError(f"a layout of the weights of {name} orders {letters}, unlike '{layout}'")

    @rule(any_of(kind)(x, weight))
    def weight_layout(root: SSAValue, x: SSAValue, weight: SSAValue) -> SSAValue | None:
        op = operator_of(root)
        if op.kernel_layout == layout or not are_sized(x, weight):
            return None
        axes = rearrange(range(len(layout)), op.kernel_layout, layout)
        return remade(op, x, permute(weight, axes), kernel_layout=layout)

    return weight_layout


@dataclass(frozen=True)
class ConvertLayout(ModulePass):
    """Put the channels of convolutions and pools last, and of the ops between them.

    `weights` gives layouts for the weights of convolutions, such as "nn.conv2d:HWIO".
    """

    name = "convert-layout"

    weights: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rules = RuleSet(*map(_weight_rule, self.weights))
        for function in optimisable_functions(op):
            if any(isinstance(inner, (ConvolutionOp, *POOLS)) for inner in function.walk()):
                LAYOUT.apply(function, once=True)
            if self.weights:
                rules.apply(function, once=True)
