"""The names of `R` that exist only in scripts: annotations, and statements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.dialects.builtin import DenseResourceAttr, StringAttr, TensorType

from ....dialects import dataflow, relay
from ....dialects.relay.requirements import RELATIONS, Relation
from ....runtime.errors import TenloomError
from ...relax import expr
from ...relax.expr import Call, Constant, Expr, ExprLike, ShapeLike, TypeLike, as_value, type_attr
from ...relax.sizes import Size, as_size


class Tensor(expr.TensorStructInfo):
    """A tensor's type: `R.Tensor((4, "n"), "float32")`, `R.Tensor("float32", ndim=2)`."""

    def __init__(
        self, shape: ShapeLike | str | None = None, dtype: DTypeLike | None = None, ndim: int = -1
    ) -> None:
        if isinstance(shape, str) and dtype is None:
            shape, dtype = None, shape
        super().__init__(shape, dtype, ndim)


class Prim(expr.TensorStructInfo):
    """The type of a number, which is a tensor without axes here: `R.Prim("bool")`."""

    def __init__(self, dtype: DTypeLike = "int64", value: object = None) -> None:
        if value is not None:
            note = 'pass a size as a shape: R.Shape(["n"])'
            raise TenloomError("R.Prim cannot state or bind a value", notes=[note])
        super().__init__((), dtype)


class Tuple(expr.TupleStructInfo):
    """A tuple's type: `R.Tuple(first, second)`."""

    def __init__(self, *fields: TypeLike) -> None:
        only = fields[0] if len(fields) == 1 else None
        super().__init__(only if isinstance(only, list | tuple) else fields)


class Dataflow:
    """`with R.dataflow():` holds pure bindings, and ends in `R.output`."""


@dataclass(frozen=True)
class Output:
    values: Sequence[ExprLike]


@dataclass(frozen=True)
class FunctionAttributes:
    values: Mapping[str, object]


@dataclass(frozen=True)
class TeCall:
    args: Sequence[Any]
    kwargs: Mapping[str, Any]


def emit_te(*args: object, **kwargs: object) -> TeCall:
    """Call the kernel that a function of TE tensors describes: `R.emit_te(topi.add, x, y)`."""
    return TeCall(args, kwargs)


def output(*values: ExprLike) -> Output:
    """List the variables that are visible after the dataflow block."""
    return Output(values)


def func_attr(values: Mapping[str, object]) -> FunctionAttributes:
    """Annotate the function."""
    return FunctionAttributes(dict(values))


def match_cast(value: Expr, struct_info: TypeLike) -> Call:
    """Check when the function runs that `value` has a type, and bind the new sizes in it."""
    return Call.of(dataflow.MatchCastOp(as_value(value), type_attr(struct_info)).result)


def assert_size(left: Size, relation: Relation, right: Size, why: str) -> dataflow.AssertOp:
    """Stop with a message unless two sizes are related: `R.assert_size(n, "<=", m, why)`."""
    if relation not in RELATIONS or not isinstance(why, str):
        raise TenloomError(
            f"expected one of {' '.join(RELATIONS)} between the sizes, and a message"
        )
    return dataflow.AssertOp(relay.Requirement(as_size(left), relation, as_size(right), why))


def make_tuple(*fields: ExprLike) -> expr.Tuple:
    """A tuple of expressions."""
    return expr.Tuple(fields)


def const(
    value: ArrayLike, dtype: DTypeLike | None = None, shape: Sequence[int] | None = None
) -> Constant:
    """A constant. Only an empty one needs its `shape` stated."""
    return expr.const(value if shape is None else np.reshape(value, shape), dtype)


def weight(name: str, struct_info: TypeLike) -> Constant:
    """A large constant whose data was not printed. A function with one cannot be compiled."""
    type_ = type_attr(struct_info)
    if not isinstance(type_, TensorType) or not type_.has_static_shape():
        raise TenloomError("a weight is a tensor of static shape")
    return Constant.of(relay.ConstantOp(DenseResourceAttr(StringAttr(name), type_)).result)
