"""The base class of Relay's expressions, which are handles on SSA values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import TupleType
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.relay import UNKNOWN, Operator
from ...dialects.relay.detached import VarOp
from ...dialects.text import locate_at_caller
from ...runtime.errors import TenloomError
from ..handles.expression import Expression
from ..printers.relay import expression_text
from .construction import call_op, item_op, operator_named, operator_op
from .ty import Type, wrap_type


class Expr(Expression["Expr"]):
    """An expression. Two handles are equal if they stand for the same node."""

    _classes: ClassVar = {}
    span: ClassVar = None

    def __init__(self, ssa: SSAValue) -> None:
        self.ssa = ssa

    def _apply(self, operator: str, *operands: object, **attrs: object) -> Expr:
        return _built(operator_op(operator_named(operator), operands, attrs))

    @property
    def checked_type(self) -> Type:
        """The inferred type."""
        if self.ssa.type == UNKNOWN:
            note = "take the expression from the module that relay.transform.InferType() returns"
            raise TenloomError("the type of this expression has not been inferred", notes=[note])
        return wrap_type(self.ssa.type)

    def astext(self, show_meta_data: bool = True) -> str:
        """The Relay text. With `show_meta_data` it holds the weights too."""
        return expression_text(self.ssa, weights=show_meta_data)

    def __str__(self) -> str:
        return expression_text(self.ssa)

    def __repr__(self) -> str:
        return str(self)

    def __call__(self, *args: Operand) -> Expr:
        return _built(call_op(self, args))

    def __getitem__(self, index: int) -> Expr:
        return _built(item_op(self, index))

    def __iter__(self) -> Iterator[Expr]:
        return (self[index] for index in range(len(self)))

    def __len__(self) -> int:
        """The number of fields of a tuple. An operator knows it even before it has a type."""
        if isinstance(self.ssa.type, TupleType):
            return len(self.ssa.type.types)
        if isinstance(op := self.ssa.owner, Operator) and op.field_count is not None:
            return op.field_count
        raise TypeError(f"an expression of type {wrap_type(self.ssa.type)} is not a known tuple")

    def astuple(self) -> Expr:
        """This expression. TVM wraps an operator's several results, and this unwraps them."""
        return self


Operand = Expr | int | float | np.ndarray | np.generic


def wrap(ssa: SSAValue) -> Expr:
    """The handle on a value, of the class that suits the op which defines it."""
    owner = ssa.owner
    op_type = VarOp if isinstance(owner, Block) else type(owner)
    return Expr._classes.get(Operator if isinstance(owner, Operator) else op_type, Expr).of(ssa)


def _built(op: Operation) -> Expr:
    return wrap(locate_at_caller(op).results[0])
