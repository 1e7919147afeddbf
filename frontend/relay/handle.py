"""The base class of Relay's expressions, which are handles on SSA values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.relay import UNKNOWN, Operator
from ...dialects.relay.detached import VarOp
from ...dialects.text import locate_at_caller
from ...runtime.errors import TenloomError
from .construction import (
    call_op,
    item_op,
    operator_named,
    operator_op,
    refuse_condition,
)
from .printer import expression_text
from .ty import Type, wrap_type

OpT = TypeVar("OpT", bound=Operation)

_HANDLES: dict[type[Operation], type[Expr]] = {}


class Expr:
    """An expression. Two handles are equal if they stand for the same node."""

    __array_ufunc__ = None  # So that `array + expr` is left to `__radd__`.
    _op_types: ClassVar[tuple[type[Operation], ...]] = ()

    def __init__(self, ssa: SSAValue) -> None:
        self.ssa = ssa

    def __init_subclass__(cls) -> None:
        _HANDLES.update(dict.fromkeys(vars(cls).get("_op_types", ()), cls))

    def _build(self, op: Operation) -> None:
        self.ssa = locate_at_caller(op).results[0]

    def _owner(self, kind: type[OpT]) -> OpT:
        assert isinstance(self.ssa.owner, kind)
        return self.ssa.owner

    @property
    def checked_type(self) -> Type:
        """The inferred type."""
        if self.ssa.type == UNKNOWN:
            note = "take the expression from the module that relay.transform.InferType() returns"
            raise TenloomError("the type of this expression has not been inferred", notes=[note])
        return wrap_type(self.ssa.type)

    def same_as(self, other: object) -> bool:
        return self == other

    def astext(self, show_meta_data: bool = True) -> str:
        """The Relay text. With `show_meta_data` it holds the weights too."""
        return expression_text(self.ssa, weights=show_meta_data)

    def astype(self, dtype: Any) -> Expr:
        return _apply("cast", self, dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.ssa is other.ssa

    def __hash__(self) -> int:
        return hash(self.ssa)

    def __bool__(self) -> bool:
        refuse_condition(self.ssa)
        return True

    def __str__(self) -> str:
        return expression_text(self.ssa)

    def __repr__(self) -> str:
        return str(self)

    def __call__(self, *args: Operand) -> Expr:
        return _built(call_op(self, args))

    def __getitem__(self, index: int) -> Expr:
        return _built(item_op(self, index))

    def __iter__(self) -> Iterator[Expr]:
        type_ = wrap_type(self.ssa.type)
        fields = getattr(type_, "fields", None)
        if fields is None:
            raise TypeError(f"cannot unpack an expression of type {type_}; take its items by index")
        return (self[index] for index in range(len(fields)))

    def __neg__(self) -> Expr:
        return _apply("negative", self)

    def __add__(self, other: Operand) -> Expr:
        return _apply("add", self, other)

    def __radd__(self, other: Operand) -> Expr:
        return _apply("add", other, self)

    def __sub__(self, other: Operand) -> Expr:
        return _apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> Expr:
        return _apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Expr:
        return _apply("multiply", self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return _apply("multiply", other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return _apply("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return _apply("divide", other, self)

    def __lt__(self, other: Operand) -> Expr:
        return _apply("less", self, other)

    def __le__(self, other: Operand) -> Expr:
        return _apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return _apply("greater", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return _apply("greater_equal", self, other)


Operand = Expr | int | float | np.ndarray | np.generic


def wrap(ssa: SSAValue) -> Expr:
    """The handle on a value, of the class that suits the op which defines it."""
    owner = ssa.owner
    op_type = VarOp if isinstance(owner, Block) else type(owner)
    kind = _HANDLES.get(Operator if isinstance(owner, Operator) else op_type, Expr)
    handle = object.__new__(kind)
    handle.ssa = ssa
    return handle


def _built(op: Operation) -> Expr:
    return wrap(locate_at_caller(op).results[0])


def _apply(name: str, *operands: Operand, **attrs: Any) -> Expr:
    return _built(operator_op(operator_named(name), operands, attrs))
