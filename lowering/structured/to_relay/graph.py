"""The graph that is being built, and its tensors, which are broadcast only when they must be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import dataflow, relay
from ....dialects.relay import OPERATORS, Requirement, Shape, tensor_of
from ....dialects.symbolic import Expr, Ranges, as_expr
from ....dialects.text import error_at, inherit_location, located
from ..structure import SIZES_DIFFER

_SIZES = Ranges(sizes=True)


class Spread(NamedTuple):
    """`value` as it would be if it were broadcast to `shape`. It has that rank, or is a scalar."""

    value: SSAValue
    shape: Shape

    @staticmethod
    def of(value: SSAValue) -> Spread:
        return Spread(value, tensor_of(value).shape)

    @property
    def dtype(self) -> str:
        return tensor_of(self.value).dtype

    @property
    def number(self) -> np.ndarray | None:
        """What every element is, if that is known."""
        op = self.value.owner
        return op.array if isinstance(op, relay.ConstantOp) and not op.array.ndim else None


class Graph:
    """Appends operators to `block`, each with the location of `source`."""

    def __init__(self, source: Operation) -> None:
        self.block, self.source = Block(), source

    def add(self, op: Operation) -> SSAValue:
        self._append(op)
        return op.results[0]

    def _append(self, op: Operation) -> None:
        inherit_location(self.source, op)
        self.block.add_op(op)

    def op(self, name: str, *operands: SSAValue, **attrs: object) -> SSAValue:
        with located(self.source):
            return self.add(OPERATORS[name].make(*operands, **attrs))

    def constant(self, number: object, dtype: str) -> SSAValue:
        return self.add(relay.ConstantOp(np.array(number, dtype)))

    def require(self, requirement: Requirement) -> None:
        if requirement.decide() is False:
            raise error_at(self.source, f"{self.source.name}: {requirement.failure()}")
        if not requirement.is_proved(_SIZES):
            why = f"{self.source.name}: {requirement.why}"
            named = Requirement(requirement.left, requirement.relation, requirement.right, why)
            self._append(dataflow.AssertOp(named))

    def reshape(self, value: SSAValue, shape: Sequence[Expr | int]) -> SSAValue:
        if tensor_of(value).shape == tuple(map(as_expr, shape)):
            return value
        return self.op("reshape", value, newshape=shape, allowzero=0 in shape)

    def transpose(self, value: SSAValue, axes: Sequence[int]) -> SSAValue:
        return value if [*axes] == sorted(axes) else self.op("transpose", value, axes=axes)

    def whole(self, tensor: Spread) -> SSAValue:
        if tensor_of(tensor.value).shape == tensor.shape:
            return tensor.value
        return self.op("broadcast_to", tensor.value, shape=tensor.shape)

    def fit(self, tensor: Spread, shape: Sequence[Expr]) -> Spread:
        """`tensor` under other names for its sizes, which are checked."""
        for size, wanted in zip(tensor.shape, shape, strict=True):
            self.require(Requirement(size, "==", wanted, SIZES_DIFFER))
        held = zip(tensor_of(tensor.value).shape, tensor.shape, shape, strict=False)
        sizes = [wanted if size == full else size for size, full, wanted in held]
        return Spread(self.reshape(tensor.value, sizes), tuple(shape))

    def slice(
        self, value: SSAValue, starts: Sequence[Expr | int], sizes: Sequence[Expr], **attrs: object
    ) -> SSAValue:
        if tensor_of(value).shape == tuple(sizes) and all(start == 0 for start in starts):
            return value
        return self.op("slice", value, starts=starts, sizes=sizes, **attrs)
