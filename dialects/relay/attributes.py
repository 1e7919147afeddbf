"""Operator attributes: plain Python values on the op, builtin attributes in its properties."""

from __future__ import annotations

import functools
import math
import numbers
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from xdsl.dialects.builtin import (
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...runtime.errors import TenloomError
from ..dtypes import canonical_dtype
from ..symbolic import Expr, ExprAttr, as_expr, parse_expr, print_expr

DType = Annotated[str, "dtype"]
"""The annotation of an attribute that names a dtype."""

REQUIRED = object()
"""The default of an attribute that has none."""

_KEYWORDS: dict[str, bool | float | None] = {
    "true": True,
    "false": False,
    "none": None,
    "inf": math.inf,
    "nan": math.nan,
}


@dataclass(frozen=True)
class AttributeDef:
    """One attribute of an operator. As a descriptor, it reads the attribute's value off an op."""

    name: str
    annotation: Any
    default: Any

    def __get__(self, op: Operation | None, owner: type | None = None) -> Any:
        if op is None:
            return self
        stored = op.properties.get(self.name)
        if stored is None:
            return self.default
        # Shape rules read an attribute many times, and a pass may replace the property in between.
        decoded = vars(op).setdefault("_decoded", {})
        if self.name not in decoded or decoded[self.name][0] is not stored:
            decoded[self.name] = stored, self.convert(decode(stored))
        return decoded[self.name][1]

    def convert(self, value: object) -> Any:
        """`value` as the type that this attribute is annotated with."""
        try:
            return _convert(value, self.annotation)
        except (TypeError, ValueError, OverflowError):
            wanted = _describe(self.annotation)
            raise TenloomError(f"'{self.name}' must be {wanted}, not {value!r}") from None

    def encode(self, value: object) -> Attribute | None:
        """The property that holds `value`. Defaults are not stored, so equal ops look equal."""
        value = self.convert(value)
        return None if repr(value) == repr(self.default) else encode(value)

    @property
    def is_symbolic(self) -> bool:
        return _mentions_expr(self.annotation)


def _mentions_expr(annotation: Any) -> bool:
    return annotation is Expr or any(map(_mentions_expr, typing.get_args(annotation)))


def _convert(value: Any, annotation: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(annotation) is type:
        return _convert_scalar(value, annotation)
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return _convert_to_first(value, args)
    if origin is tuple:
        items = value if isinstance(value, list | tuple | range) else [value]
        kinds = [args[0]] * len(items) if args[-1] is Ellipsis else args
        return tuple(_convert(item, kind) for item, kind in zip(items, kinds, strict=True))
    if origin is Literal and value in args:
        return value
    if annotation == DType and value not in (None, ""):
        return canonical_dtype(value)
    return _convert_scalar(value, annotation)


def _convert_to_first(value: Any, choices: tuple[Any, ...]) -> Any:
    if value is None and types.NoneType in choices:
        return None
    if isinstance(value, str) and not value and types.NoneType in choices and DType in choices:
        return None  # Relay's way to leave a dtype open.
    for choice in choices:
        try:
            return _convert(value, choice)
        except (TypeError, ValueError):
            continue
    raise TypeError


def _convert_scalar(value: Any, annotation: Any) -> Any:
    if annotation is Expr and not isinstance(value, float | str | bool | list | tuple | None):
        return as_expr(value)
    if isinstance(value, Expr):
        value = value.constant
    if annotation is bool and isinstance(value, int) and value in (0, 1):
        return bool(value)
    if annotation is int and isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    if annotation is float and isinstance(value, numbers.Real):
        return float(value)
    if annotation is str and isinstance(value, str):
        return value
    raise TypeError


def _describe(annotation: Any) -> str:
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_describe, args))
    if origin is Literal:
        return " or ".join(map(repr, args))
    if origin is tuple:
        return f"({', '.join('...' if arg is Ellipsis else _describe(arg) for arg in args)})"
    names = {Expr: "size", DType: "dtype", types.NoneType: "None"}
    return names.get(annotation) or annotation.__name__


@functools.lru_cache(maxsize=1024)
def _integer(value: int) -> Attribute:
    if not -(2**63) <= value < 2**64:
        raise TenloomError(f"{value} does not fit in 64 bits")
    return IntegerAttr(value, i64)


def encode(value: object) -> Attribute:
    """The builtin attribute for None, a bool, number, string or size, or a sequence of those."""
    match value:
        case None:
            return UnitAttr()
        case bool():
            return IntegerAttr.from_bool(value)
        case int():
            return _integer(value)
        case float():
            return FloatAttr(value, f64)
        case str():
            return StringAttr(value)
        case Expr():
            return ExprAttr(value) if value.constant is None else encode(value.constant)
        case tuple() | list():
            return ArrayAttr([encode(item) for item in value])
    raise TenloomError(f"an attribute cannot hold {value!r}")


def decode(attr: Attribute) -> Any:
    """The inverse of `encode`. Any other attribute is returned as it is."""
    match attr:
        case IntegerAttr():
            return bool(attr.value.data) if attr.type == i1 else attr.value.data
        case ArrayAttr():
            return tuple(map(decode, attr.data))
        case FloatAttr():
            return attr.value.data
        case StringAttr() | ExprAttr():
            return attr.data
        case UnitAttr():
            return None
    return attr


def substitute_sizes(attr: Attribute, sizes: Mapping[str, Expr]) -> Attribute:
    """`attr` with the symbols in its sizes replaced."""
    if isinstance(attr, ExprAttr):
        return encode(attr.data.substitute(sizes))
    if isinstance(attr, ArrayAttr):
        return ArrayAttr([substitute_sizes(item, sizes) for item in attr.data])
    return attr


def symbols_in(attr: Attribute) -> set[str]:
    """The symbols that the sizes in `attr` use."""
    if isinstance(attr, ArrayAttr):
        return {name for item in attr.data for name in symbols_in(item)}
    return set(attr.data.symbols) if isinstance(attr, ExprAttr) else set()


def parse_value(parser: AttrParser, symbolic: bool = False) -> Any:
    """Parse `[1, 2]`, `1.5`, `"NCHW"`, `true` or `none`. With `symbolic`, numbers are sizes."""
    items = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_value(parser, symbolic)
    )
    if items is not None:
        return tuple(items)
    if (text := parser.parse_optional_str_literal()) is not None:
        return text
    if (keyword := parser.parse_optional_keyword_in(_KEYWORDS)) is not None:
        return _KEYWORDS[keyword]
    if symbolic:
        return parse_expr(parser)
    if parser.parse_optional_punctuation("-"):
        return -(math.inf if parser.parse_optional_keyword("inf") else parser.parse_number())
    return parser.parse_number()


def print_value(printer: Printer, value: object) -> None:
    match value:
        case tuple():
            with printer.in_square_brackets():
                printer.print_list(value, lambda item: print_value(printer, item))
        case str():
            printer.print_string_literal(value)
        case Expr():
            print_expr(printer, value)
        case float() if "e" in repr(value) and "." not in repr(value):
            printer.print_string(repr(value).replace("e", ".0e"))  # MLIR's lexer needs the point.
        case _:
            printer.print_string(repr(value).lower())
