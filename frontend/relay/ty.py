"""Relay's type classes, as handles on the dialect's types."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import DTypeLike
from xdsl.dialects import builtin
from xdsl.ir import Attribute

from ...dialects.dtypes import canonical_dtype
from ...dialects.relay import ANY, UNKNOWN, describe, tensor_parts, tensor_type
from ...dialects.relay.relations import parts
from ...dialects.relay.types import as_shape, function_type, is_tensor, tuple_type
from ...dialects.symbolic import Expr
from ...runtime.callers import as_list
from ...runtime.errors import TenloomError
from ..printers.relay import anonymised


@dataclass(frozen=True, repr=False)
class Any:
    """A dimension whose size is known only at run time, and is tied to no other."""

    def __repr__(self) -> str:
        return "?"


Dimension = int | str | Expr | Any


class Type:
    """The type of an expression. Types are equal if they are spelled alike."""

    def __init__(self, attr: Attribute) -> None:
        self.attr = attr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and anonymised(self.attr) == anonymised(other.attr)

    def __hash__(self) -> int:
        return hash(anonymised(self.attr))

    def __str__(self) -> str:
        return describe(anonymised(self.attr))

    __repr__ = __str__


class TensorType(Type):
    """A tensor. A dimension is a number, a symbol or its name, or `Any()`."""

    def __init__(self, shape: Iterable[Dimension], dtype: DTypeLike = "float32") -> None:
        if isinstance(shape, str) or not isinstance(shape, Iterable):
            raise TenloomError(f"a shape is a sequence of dimensions, not {shape!r}")
        dims = as_shape(ANY if isinstance(dim, Any) else dim for dim in shape)
        super().__init__(tensor_type(dims, canonical_dtype(dtype)))

    @property
    def shape(self) -> tuple[int | Expr | Any, ...]:
        dims = tensor_parts(anonymised(self.attr))[0] or ()
        return tuple(
            Any() if it == ANY else it if it.constant is None else it.constant for it in dims
        )

    @property
    def dtype(self) -> str:
        return tensor_parts(self.attr)[1] or ""

    @property
    def concrete_shape(self) -> tuple[int, ...]:
        """The shape, which must be static."""
        sizes = tuple(dim for dim in self.shape if isinstance(dim, int))
        if len(sizes) < len(self.shape):
            raise TenloomError(f"{self} has no static shape")
        return sizes

    def __repr__(self) -> str:
        return f"TensorType([{', '.join(map(str, self.shape))}], {self.dtype})"


class TupleType(Type):
    """A tuple of values."""

    def __init__(self, fields: Iterable[Type]) -> None:
        super().__init__(tuple_type(map(type_attr, as_list(fields, "types"))))

    @property
    def fields(self) -> list[Type]:
        return [wrap_type(field) for field in parts(self.attr)]


class FuncType(Type):
    """A function."""

    def __init__(
        self,
        arg_types: Iterable[Type],
        ret_type: Type,
        type_params: Iterable[object] = (),
        type_constraints: Iterable[object] = (),
    ) -> None:
        if type_params or type_constraints:
            raise TenloomError("a function cannot have type parameters")
        params = map(type_attr, as_list(arg_types, "types"))
        super().__init__(function_type(params, type_attr(ret_type)))

    @property
    def arg_types(self) -> list[Type]:
        return [wrap_type(param) for param in parts(self.attr)[:-1]]

    @property
    def ret_type(self) -> Type:
        return wrap_type(parts(self.attr)[-1])


def scalar_type(dtype: DTypeLike) -> TensorType:
    """The type of a tensor without dimensions."""
    return TensorType((), dtype)


def type_attr(type_: Type | Attribute | str | None) -> Attribute:
    """The dialect's type for a handle, for a dtype's name (a scalar), or for None (unknown)."""
    if isinstance(type_, str):
        type_ = scalar_type(type_)
    if not isinstance(type_, Type | Attribute | None):
        raise TenloomError(f"expected a Relay type, but found {type_!r}")
    return UNKNOWN if type_ is None else type_.attr if isinstance(type_, Type) else type_


def wrap_type(attr: Attribute) -> Type:
    """The handle on one of the dialect's types."""
    compounds = {builtin.TupleType: TupleType, builtin.FunctionType: FuncType}
    kind = TensorType if is_tensor(attr) else compounds.get(type(attr), Type)
    handle = object.__new__(kind)
    handle.attr = attr
    return handle
