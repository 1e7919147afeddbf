"""Symbolic integers in MLIR text, and the attributes that hold them."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Data, Dialect
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...runtime.errors import TenloomError
from .expr import Expr, ExprLike, as_expr, maximum, minimum, symbol


def parse_expr(parser: AttrParser) -> Expr:
    """Parse an expression such as `n * 2 + min(i floordiv 4, j mod 4)`."""
    total = _parse_product(parser)
    while True:
        if parser.parse_optional_punctuation("+"):
            total += _parse_product(parser)
        elif parser.parse_optional_punctuation("-"):
            total -= _parse_product(parser)
        else:
            return total


def _parse_product(parser: AttrParser) -> Expr:
    result = _parse_factor(parser)
    while True:
        position = parser.pos
        if parser.parse_optional_punctuation("*"):
            result *= _parse_factor(parser)
        elif kind := parser.parse_optional_keyword_in(("floordiv", "mod")):
            if (divisor := _parse_factor(parser)) == 0:
                parser.raise_error("division by zero", position)
            result = result // divisor if kind == "floordiv" else result % divisor
        else:
            return result


def _parse_factor(parser: AttrParser) -> Expr:
    position = parser.pos
    if parser.parse_optional_punctuation("-"):
        return -_parse_factor(parser)
    if parser.parse_optional_punctuation("("):
        inner = parse_expr(parser)
        parser.parse_punctuation(")")
        return inner
    if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
        if number > 2**63:
            parser.raise_error("this integer does not fit in 64 bits", position)
        return as_expr(number)
    if kind := parser.parse_optional_keyword_in(("min", "max")):
        with parser.in_parens():
            lhs = parse_expr(parser)
            parser.parse_punctuation(",")
            rhs = parse_expr(parser)
        return minimum(lhs, rhs) if kind == "min" else maximum(lhs, rhs)
    return symbol(parse_symbol_name(parser))


def parse_symbol_name(parser: AttrParser) -> str:
    position = parser.pos
    name = parser.expect(parser.parse_optional_identifier, "expected an integer or a symbol")
    try:
        symbol(name)
    except TenloomError as error:
        parser.raise_error(error.message, position)
    return name


def print_expr(printer: Printer, expr: Expr) -> None:
    printer.print_string(expr.format("floordiv", "mod"))


def parse_exprs(parser: AttrParser) -> tuple[Expr, ...]:
    """Parse expressions between square brackets."""
    square = parser.Delimiter.SQUARE
    return tuple(parser.parse_comma_separated_list(square, lambda: parse_expr(parser)))


def print_exprs(printer: Printer, exprs: Iterable[Expr]) -> None:
    with printer.in_square_brackets():
        printer.print_list(exprs, lambda expr: print_expr(printer, expr))


def as_comparison(condition: Expr) -> tuple[Expr, str, Expr]:
    """The way to write `condition >= 0` that has no negative term: `a < b` or `a <= b`."""
    smaller = Expr.of((atoms, -c) for atoms, c in condition.terms if atoms and c < 0)
    relation = "<" if smaller.terms else "<="
    larger = condition + smaller + int(relation == "<")
    shift = max(0, -larger.offset)
    return smaller + shift, relation, larger + shift


def parse_conditions(parser: AttrParser) -> tuple[Expr, ...]:
    """Parse `a < b, c <= d` as expressions that must each be at least zero."""

    def parse_condition() -> Expr:
        smaller = parse_expr(parser)
        parser.parse_punctuation("<", " or '<='")
        strict = not parser.parse_optional_punctuation("=")
        return parse_expr(parser) - smaller - int(strict)

    return tuple(parser.parse_comma_separated_list(parser.Delimiter.NONE, parse_condition))


def print_conditions(printer: Printer, conditions: Iterable[Expr]) -> None:
    def print_condition(condition: Expr) -> None:
        smaller, relation, larger = as_comparison(condition)
        print_expr(printer, smaller)
        printer.print_string(f" {relation} ")
        print_expr(printer, larger)

    printer.print_list(conditions, print_condition)


@irdl_attr_definition
class ExprAttr(Data[Expr]):
    """One symbolic integer: `#sym.expr<n * 2>`."""

    name = "sym.expr"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Expr:
        with parser.in_angle_brackets():
            return parse_expr(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_expr(printer, self.data)


@irdl_attr_definition
class ExprListAttr(Data[tuple[Expr, ...]]):
    """Several symbolic integers, such as a shape: `#sym.exprs<[n, 4]>`."""

    name = "sym.exprs"

    @staticmethod
    def of(exprs: Iterable[ExprLike]) -> ExprListAttr:
        return ExprListAttr(tuple(map(as_expr, exprs)))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Expr, ...]:
        with parser.in_angle_brackets():
            return parse_exprs(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_exprs(printer, self.data)


Sym = Dialect("sym", [], [ExprAttr, ExprListAttr])
