"""The patterns and builders that several sets of rules have in common."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import relay
from ...dialects.dtypes import compute_dtype, is_float
from ...dialects.relay import Operator, tensor_of
from ...dialects.relay.operators.movement import TransposeOp, permutation
from ...dialects.relay.operators.slicing import Run
from ...dialects.relay.operators.views import reshape_to as reshape_to
from ...dialects.relay.types import are_sized as are_sized
from ...dialects.relay.types import sized as sized
from ..patterns import DFPattern, is_op, ops
from ..patterns.subjects import inside_block
from .queries import constant_op

Axes = tuple[int, ...]


def any_of(*families: type[Operator]) -> DFPattern:
    """Any operator of these families, as a callee: `any_of(ViewOp)(x)`."""
    names = [name for name, kind in relay.OPERATORS.items() if issubclass(kind, families)]
    return functools.reduce(operator.or_, map(is_op, names))


def operator_of(value: SSAValue) -> Any:
    """The op that computes `value`, even if a dataflow block has passed it on."""
    return inside_block(value).owner


def remade(op: Operator, *operands: SSAValue, **changes: object) -> SSAValue:
    """The result of an op like `op`, with these operands and with some attributes changed."""
    stated = {name: getattr(op, name) for name in op.properties}
    return type(op).make(*operands, **stated | changes).result


def cast_to(value: SSAValue, dtype: str) -> SSAValue:
    """`value` as `dtype`, with no op if it is that already."""
    return value if tensor_of(value).dtype == dtype else ops.cast(value, dtype=dtype)


def slice_of(value: SSAValue, runs: Mapping[int, Run]) -> SSAValue:
    """The slice that takes these runs on some axes."""
    starts, sizes, steps = zip(*runs.values(), strict=True)
    strides = None if set(steps) == {1} else steps
    return ops.slice(value, starts=starts, sizes=sizes, steps=strides, axes=tuple(runs))


def axes_of(op: TransposeOp) -> Axes:
    """The permutation of a transpose, written out."""
    return permutation(op.axes, op.output.ndim)


def permute(value: SSAValue, axes: Sequence[int]) -> SSAValue:
    """A transpose of `value`, merged with the transpose that `value` may be."""
    if isinstance(op := operator_of(value), TransposeOp):
        inner = axes_of(op)
        value, axes = op.operands[0], [inner[axis] for axis in axes]
    return value if list(axes) == sorted(axes) else ops.transpose(value, axes=tuple(axes))


def swap_last_axes(matrices: SSAValue) -> SSAValue:
    """The transpose of each matrix in a stack."""
    rank = tensor_of(matrices).ndim
    return permute(matrices, (*range(rank - 2), rank - 1, rank - 2))


def inverse(axes: Sequence[int]) -> Axes:
    """The permutation that undoes `axes`."""
    return tuple(np.argsort(axes).tolist())


def number_of(value: SSAValue) -> float | None:
    """The element of a constant that has just one."""
    constant = constant_op(value)
    return constant.array.item() if constant and tensor_of(value).size == 1 else None


def has_wide_floats(root: SSAValue) -> bool:
    """Whether regrouping the arithmetic of `root` changes its rounding at most.

    In a narrow float it would also change which results overflow.
    """
    tensor = sized(root)
    return tensor is not None and is_float(dtype := tensor.dtype) and compute_dtype(dtype) == dtype
