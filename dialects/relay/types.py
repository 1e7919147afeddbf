"""The types of both graph dialects, and `Tensor`, the view through which Python reads them.

MLIR's own types serve wherever they can: `tensor<4x?xf32>`, `tuple<...>` and `(...) -> ...`.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, FunctionType, TensorType, TupleType
from xdsl.ir import Attribute, Data, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...runtime.errors import TenloomError
from ..dtypes import canonical_dtype, dtype_of, element_type
from ..symbolic import Expr, as_expr, check_shape, parse_expr, print_expr, product, symbol

Shape = tuple[Expr, ...]

ANY = symbol("__any__")
"""The dimension `?`. It is no symbol: two of them need not be equal."""

ANONYMOUS_PREFIX = "any"
"""Type inference names each `?` that is computed with: `any0`, `any1` and so on."""


def is_anonymous(dim: Expr) -> bool:
    """Whether `dim` is a `?`, or is made of the symbols that stand for those."""
    names = dim.symbols
    return dim == ANY or (
        bool(names) and all(name.removeprefix(ANONYMOUS_PREFIX).isdigit() for name in names)
    )


@dataclass(frozen=True, init=False)
class Tensor:
    """The shape and dtype of a tensor, as shape rules take and give them."""

    shape: Shape
    dtype: str

    def __init__(self, shape: Iterable[Expr | int | str], dtype: str) -> None:
        object.__setattr__(self, "shape", as_shape(shape))
        object.__setattr__(self, "dtype", canonical_dtype(dtype))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Expr:
        """The number of elements."""
        return product(self.shape)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        """The shape as integers, or None if a dimension is symbolic."""
        sizes = tuple(dim.constant for dim in self.shape if dim.constant is not None)
        return sizes if len(sizes) == self.ndim else None

    @property
    def type(self) -> Attribute:
        return tensor_type(self.shape, self.dtype)

    def __str__(self) -> str:
        return describe(self.type)


def as_shape(dims: Iterable[Expr | int | str]) -> Shape:
    """`dims` as expressions. A string names a symbol."""
    return tuple(symbol(dim) if isinstance(dim, str) else as_expr(dim) for dim in dims)


def parse_shape(parser: AttrParser) -> Shape | None:
    """Parse `[n * 2, ?, 4]`, or the `*` of an unknown rank."""
    if parser.parse_optional_punctuation("*"):
        return None

    def parse_dim() -> Expr:
        return ANY if parser.parse_optional_punctuation("?") else parse_expr(parser)

    return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_dim))


def print_shape(printer: Printer, shape: Shape | None) -> None:
    def print_dim(dim: Expr) -> None:
        if dim == ANY:
            printer.print_string("?")
        else:
            print_expr(printer, dim)

    if shape is None:
        printer.print_string("*")
        return
    with printer.in_square_brackets():
        printer.print_list(shape, print_dim)


def _has_symbols(shape: Shape) -> bool:
    return any(dim.constant is None and dim != ANY for dim in shape)


@irdl_attr_definition
class SymbolicTensorType(Data[tuple[Shape | None, str | None]], TypeAttribute):
    """A tensor that `tensor<...>` cannot spell.

    `!relay.tensor<[n, 8], f32>` has a symbolic size, `!relay.tensor<*, f32>` an unknown rank, and
    `!relay.tensor<[4], ?>` an unknown dtype.
    """

    name = "relay.tensor"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Shape | None, str | None]:
        with parser.in_angle_brackets():
            shape = parse_shape(parser)
            parser.parse_punctuation(",")
            unknown = parser.parse_optional_punctuation("?")
            return shape, None if unknown else dtype_of(parser.parse_type())

    def print_parameter(self, printer: Printer) -> None:
        shape, dtype = self.data
        with printer.in_angle_brackets():
            print_shape(printer, shape)
            printer.print_string(f", {'?' if dtype is None else element_type(dtype)}")

    def verify(self) -> None:
        shape, dtype = self.data
        check_shape(shape or ())
        if shape is not None and dtype is not None and not _has_symbols(shape):
            raise VerifyException(f"this type is spelled {tensor_type(shape, dtype)}")


@irdl_attr_definition
class ShapeType(Data[Shape | None], TypeAttribute):
    """The type of a shape that is passed as a value: `!relay.shape<[n, 8]>`."""

    name = "relay.shape"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Shape | None:
        with parser.in_angle_brackets():
            return parse_shape(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_shape(printer, self.data)


@irdl_attr_definition
class UnknownType(ParametrizedAttribute, TypeAttribute):
    """The type of a value about which nothing is known yet."""

    name = "relay.unknown"


UNKNOWN = UnknownType()


@functools.lru_cache(maxsize=4096)
def tensor_type(shape: Shape | None, dtype: str | None) -> Attribute:
    """The one spelling of a tensor type. None stands for an unknown rank or dtype."""
    if shape is None or dtype is None or _has_symbols(shape):
        return SymbolicTensorType((shape, dtype))
    check_shape(shape)
    sizes = [DYNAMIC_INDEX if dim.constant is None else dim.constant for dim in shape]
    return TensorType(element_type(dtype), sizes)


def tuple_type(fields: Iterable[Attribute]) -> TupleType:
    return TupleType(tuple(fields))  # pyright: ignore[reportArgumentType]


def function_type(params: Iterable[Attribute], result: Attribute) -> FunctionType:
    return FunctionType.from_lists(list(params), [result])


def is_tensor(type_: Attribute) -> bool:
    return isinstance(type_, TensorType | SymbolicTensorType)


@functools.lru_cache(maxsize=4096)
def tensor_parts(type_: Attribute) -> tuple[Shape | None, str | None]:
    """The shape and dtype of a tensor type. Each is None if unknown, or if it is no tensor."""
    if isinstance(type_, SymbolicTensorType):
        return type_.data
    if isinstance(type_, TensorType):
        shape = tuple(ANY if size == DYNAMIC_INDEX else as_expr(size) for size in type_.get_shape())
        return shape, dtype_of(type_.element_type)
    return None, None


def shape_of(type_: Attribute) -> Shape | None:
    """The dimensions of a tensor or of a shape value, or None if there is no known rank."""
    return type_.data if isinstance(type_, ShapeType) else tensor_parts(type_)[0]


def known_tensor(typed: SSAValue | Attribute) -> Tensor | None:
    """The view of a value or type, or None unless it is a tensor of known rank and dtype."""
    return _view(typed.type if isinstance(typed, SSAValue) else typed)


@functools.lru_cache(maxsize=4096)
def _view(type_: Attribute) -> Tensor | None:
    shape, dtype = tensor_parts(type_)
    return None if shape is None or dtype is None else Tensor(shape, dtype)


def sized(value: SSAValue) -> Tensor | None:
    """The type of `value`, if it is a tensor whose every size is a number or has a name."""
    tensor = known_tensor(value)
    return tensor if tensor is not None and ANY not in tensor.shape else None


def are_sized(*values: SSAValue) -> bool:
    """Whether `sized` knows the type of each value."""
    return all(map(sized, values))


def tensor_of(typed: SSAValue | Attribute) -> Tensor:
    """The view of a value or type that must be a tensor of known rank and dtype."""
    tensor = known_tensor(typed)
    if tensor is None:
        found = describe(typed.type if isinstance(typed, SSAValue) else typed)
        raise TenloomError(f"expected a tensor of known rank and dtype, but found {found}")
    return tensor


def describe(type_: Attribute) -> str:
    """A type in Relay's notation, as messages and Relay text show it."""
    if isinstance(type_, TupleType):
        fields = [describe(field) for field in type_.types]
        return f"({', '.join(fields)}{',' if len(fields) == 1 else ''})"
    if isinstance(type_, FunctionType):
        params, results = (", ".join(map(describe, side)) for side in (type_.inputs, type_.outputs))
        return f"fn ({params}) -> {results}"
    if isinstance(type_, ShapeType):
        return f"Shape[{_describe_shape(type_.data)}]"
    if is_tensor(type_):
        shape, dtype = tensor_parts(type_)
        if shape == () and dtype is not None:
            return dtype
        return f"Tensor[{_describe_shape(shape)}, {dtype or '?'}]"
    return "?" if type_ == UNKNOWN else str(type_)


def _describe_shape(shape: Shape | None) -> str:
    if shape is None:
        return "?"
    return f"({', '.join('?' if dim == ANY else str(dim) for dim in shape)})"
