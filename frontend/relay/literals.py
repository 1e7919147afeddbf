"""Parses what is no expression in Relay's text format: types, sizes, attributes and numbers."""

from __future__ import annotations

import math
import re

import numpy as np
from xdsl.ir import Attribute

from ...dialects.dtypes import DTYPES, is_float
from ...dialects.relay import ANY, UNKNOWN, Shape, ShapeType, known_tensor, tensor_type
from ...dialects.relay.types import function_type, tuple_type
from ...dialects.symbolic import Expr, as_expr, maximum, minimum, symbol
from .lexer import Token, Tokens

_NUMBER = re.compile(r"(\d{1,400}(\.\d*)?([eE][+-]?\d+)?)([a-z]\w*)?")
_SUFFIXES = {"f": "float32", "i": "int32"} | {
    row.suffix: name for name, row in DTYPES.items() if row.suffix
}
_CONSTANTS: dict[str, float] = {"True": True, "False": False, "inf": math.inf, "nan": math.nan}


def parse_type(tokens: Tokens) -> Attribute:
    """`float32`, `Tensor[(n, ?, 4), int8]`, `Shape[(n)]`, `(a, b)`, `fn (a) -> b` or `?`."""
    start = tokens.next
    with tokens.nested(), tokens.at(start):
        if tokens.accept("?") or tokens.accept("_"):
            return UNKNOWN
        if start.text in DTYPES:
            return tensor_type((), tokens.take().text)
        if tokens.accept("("):
            return tuple_type(tokens.separated(lambda: parse_type(tokens), ")"))
        if tokens.accept("fn"):
            tokens.expect("(")
            params = tokens.separated(lambda: parse_type(tokens), ")")
            tokens.expect("->")
            return function_type(params, parse_type(tokens))
        if not (tokens.accept("Tensor") or tokens.accept("Shape")):
            raise tokens.expected("a type")
        tokens.expect("[")
        shape = _parse_shape(tokens)
        type_ = ShapeType(shape) if start.text == "Shape" else tensor_type(shape, _dtype(tokens))
        tokens.expect("]")
        return type_


def _dtype(tokens: Tokens) -> str | None:
    tokens.expect(",")
    if tokens.next.text not in (*DTYPES, "?"):
        raise tokens.expected("a dtype")
    return None if tokens.accept("?") else tokens.take().text


def _parse_shape(tokens: Tokens) -> Shape | None:
    if tokens.accept("?"):
        return None
    tokens.expect("(")
    return tuple(tokens.separated(lambda: ANY if tokens.accept("?") else parse_size(tokens), ")"))


def parse_size(tokens: Tokens) -> Expr:
    """An integer expression. As `//` opens a comment, `/` is the division that rounds down."""
    total = _size_product(tokens)
    while tokens.next.text in ("+", "-"):
        total += _size_product(tokens) if tokens.take().text == "+" else -_size_product(tokens)
    return total


def _size_product(tokens: Tokens) -> Expr:
    result = _size_factor(tokens)
    while tokens.next.text in ("*", "/", "%"):
        operator, factor = tokens.take(), _size_factor(tokens)
        with tokens.at(operator):
            if operator.text == "*":
                result *= factor
            else:
                result = result // factor if operator.text == "/" else result % factor
    return result


def _size_factor(tokens: Tokens) -> Expr:
    token = tokens.next
    with tokens.nested(), tokens.at(token):
        if tokens.accept("-"):
            return -_size_factor(tokens)
        if tokens.accept("("):
            inner = parse_size(tokens)
            tokens.expect(")")
            return inner
        if tokens.accept("min") or tokens.accept("max"):
            tokens.expect("(")
            left = parse_size(tokens)
            tokens.expect(",")
            right = parse_size(tokens)
            tokens.expect(")")
            return minimum(left, right) if token.text == "min" else maximum(left, right)
        if token.kind == "number" and token.text.isdigit() and len(token.text) < 20:
            return as_expr(int(tokens.take().text))
        return symbol(tokens.expect_kind("name", "a size").text)


def parse_attribute(tokens: Tokens) -> object:
    """A number, size, string, bool, `None` or list."""
    if tokens.accept("["):
        with tokens.nested():
            return tuple(tokens.separated(lambda: parse_attribute(tokens), "]"))
    if tokens.next.kind == "string" or tokens.next.text in DTYPES:
        return tokens.unquoted(tokens.take())
    if tokens.accept("None"):
        return None
    token = tokens.after_next() if tokens.next.text == "-" else tokens.next.text
    if token in _CONSTANTS or (token[:1].isdigit() and not token.isdigit()):
        return _parse_number(tokens)[0]
    size = parse_size(tokens)
    return size if size.constant is None else size.constant


def _parse_number(tokens: Tokens) -> tuple[bool | int | float, str]:
    """A number with its sign, and the dtype that its spelling implies."""
    is_negative = tokens.accept("-") is not None
    if tokens.next.text in _CONSTANTS:
        value = _CONSTANTS[tokens.take().text]
        return -value if is_negative else value, "bool" if isinstance(value, bool) else "float32"
    token = tokens.expect_kind("number", "a number")
    match = _NUMBER.fullmatch(token.text)
    if match is None or (match[4] and match[4] not in _SUFFIXES):
        raise tokens.error("malformed number", token, "write 7, 7i64, 7u8, 1.5f or 1.5f64")
    digits, fraction, exponent, suffix = match.groups()
    dtype = _SUFFIXES.get(suffix, "float32" if fraction or exponent else "int32")
    if not is_float(dtype) and (fraction or exponent):
        raise tokens.error("an integer cannot have a fraction or an exponent", token)
    number = float(digits) if is_float(dtype) else int(digits)
    number = -number if is_negative else number
    is_wide = not suffix and dtype == "int32" and not -(2**31) <= number < 2**31
    return number, "int64" if is_wide else dtype


def parse_scalar(tokens: Tokens) -> np.ndarray:
    """`7`, `-7i64`, `1f`, `0.5f64` or `True`."""
    start = tokens.next
    return _array(tokens, start, *_parse_number(tokens))


def parse_tensor(tokens: Tokens) -> np.ndarray:
    """`([1, 2, 3, 4], Tensor[(2, 2), int32])`, which follows `const`."""
    start = tokens.expect("(")
    tokens.expect("[")
    items = tokens.separated(lambda: _parse_number(tokens)[0], "]")
    tokens.expect(",")
    tensor = known_tensor(parse_type(tokens))
    tokens.expect(")")
    if tensor is None or tensor.static_shape is None or tensor.size != len(items):
        raise tokens.error(f"the type must be that of a tensor of {len(items)} elements", start)
    return _array(tokens, start, items, tensor.dtype, tensor.static_shape)


def _array(
    tokens: Tokens,
    start: Token,
    value: float | list[float],
    dtype: str,
    shape: tuple[int, ...] = (),
) -> np.ndarray:
    try:
        with np.errstate(over="raise"):
            array = np.array(value, dtype).reshape(shape)
        if is_float(dtype) or array.reshape(np.shape(value)).tolist() == value:
            return array
    except (OverflowError, ValueError, FloatingPointError):
        pass
    raise tokens.error(f"this constant does not fit in {dtype}", start)
