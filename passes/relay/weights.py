"""The types that a layer's data and attributes imply for weights that have none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import Attribute, BlockArgument

from ...dialects.relay import FunctionOp, Operator, Tensor, known_tensor, tensor_parts
from ...dialects.relay.operators.activations import BiasAddOp, PreluOp
from ...dialects.relay.operators.convolution import ConvolutionOp
from ...dialects.relay.operators.normalization import AffineNormOp
from ...dialects.relay.operators.products import DenseOp, NnMatmulOp, swapped_if
from ...dialects.relay.operators.validation import resolve_axes
from ...dialects.relay.operators.windows import per_axis, rearrange
from ...dialects.symbolic import Expr, as_expr

Sizes = Sequence[Expr | int]


def implied_types(op: Operator) -> Iterator[tuple[BlockArgument, Attribute]]:
    """Each weight of `op` that is a function's parameter without a shape, and its type."""
    weights = [
        each
        for each in op.operands[1:]
        if isinstance(each, BlockArgument)
        and tensor_parts(each.type)[0] is None
        and isinstance(each.block.parent_op(), FunctionOp)
    ]
    if not weights or (data := known_tensor(op.operands[0])) is None or not data.ndim:
        return
    shape = _weight_shape(op, data)
    if shape is not None and not any(as_expr(size).symbols for size in shape):
        for weight in weights:
            yield weight, Tensor(shape, tensor_parts(weight.type)[1] or data.dtype).type


def _weight_shape(op: Operator, data: Tensor) -> Sizes | None:
    if isinstance(op, DenseOp | NnMatmulOp) and op.units is not None:
        depth = swapped_if(op.transposes[0], data.shape[-2:])[-1]
        return swapped_if(op.transposes[1], (depth, op.units))
    if isinstance(op, ConvolutionOp) and op.channels is not None and op.kernel_size:
        depth, groups = rearrange(data.shape, op.data_layout, "NC" + op.spatial)[1], op.groups or 1
        is_transposed = op.short_name.endswith("_transpose")
        sizes = (op.channels // groups, depth) if is_transposed else (op.channels, depth // groups)
        taps = per_axis(op.kernel_size, len(op.spatial), "kernel_size")
        return rearrange([*sizes, *taps], "OI" + op.spatial, op.kernel_layout)
    if isinstance(op, BiasAddOp | PreluOp | AffineNormOp):
        return [data.shape[axis] for axis in sorted(resolve_axes(op.attrs["axis"], data.ndim))]
    return None
