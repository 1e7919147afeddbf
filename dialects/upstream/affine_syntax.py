"""Affine expressions written over SSA values: `%i * 4 + symbol(%n)`.

xDSL reads every value as a symbol, and prints a symbol as the dimension of the same number. In a
map it refuses a symbol as a factor or a divisor, which MLIR allows.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.ir.affine import AffineBinaryOpKind as Kind
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.parser.base_parser import BaseParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRToken

_PRODUCTS = {"*": Kind.Mul, "floordiv": Kind.FloorDiv, "ceildiv": Kind.CeilDiv, "mod": Kind.Mod}


def _product(parser: BaseParser, token: str, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    """As in MLIR, a divisor, and one of two factors, must be free of dimensions."""
    if rhs.used_dims() and (token != "*" or lhs.used_dims()):
        subject = "one operand" if token == "*" else "the right operand"
        parser.raise_error(f"not affine: {subject} of '{token}' must be a constant or symbolic")
    return AffineBinaryOpExpr(_PRODUCTS[token], lhs, rhs)


class SemiAffineParser(AffineParser):
    """Parses the inside of `affine_map<...>` and `affine_set<...>`."""

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            return _product(self, binop.text, lhs, rhs)


class MapReader:
    """Parses expressions, numbering the values in them as the dimensions and symbols of a map."""

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.dims: dict[SSAValue, int] = {}
        self.symbols: dict[SSAValue, int] = {}

    @property
    def operands(self) -> list[SSAValue]:
        return [*self.dims, *self.symbols]

    def map_of(self, results: Sequence[AffineExpr]) -> AffineMap:
        return AffineMap(len(self.dims), len(self.symbols), tuple(results))

    def expression(self) -> AffineExpr:
        total = self._product()
        while True:
            if self.parser.parse_optional_punctuation("+"):
                total = AffineBinaryOpExpr(Kind.Add, total, self._product())
            elif self.parser.parse_optional_punctuation("-"):
                total = AffineBinaryOpExpr(Kind.Add, total, _negated(self._product()))
            else:
                return total

    def _product(self) -> AffineExpr:
        product = self._atom()
        while token := next(filter(self.parser.parse_optional_characters, _PRODUCTS), None):
            product = _product(self.parser, token, product, self._atom())
        return product

    def _atom(self) -> AffineExpr:
        parser = self.parser
        if parser.parse_optional_punctuation("-"):
            return _negated(self._atom())
        if parser.parse_optional_punctuation("("):
            inner = self.expression()
            parser.parse_punctuation(")")
            return inner
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                symbol = parser.parse_operand(IndexType())
            return AffineSymExpr(self.symbols.setdefault(symbol, len(self.symbols)))
        if (dim := parser.parse_optional_operand(IndexType())) is not None:
            return AffineDimExpr(self.dims.setdefault(dim, len(self.dims)))
        return AffineConstantExpr(parser.parse_integer(allow_boolean=False))


def _negated(expr: AffineExpr) -> AffineExpr:
    if isinstance(expr, AffineConstantExpr):
        return AffineConstantExpr(-expr.value)
    return AffineBinaryOpExpr(Kind.Mul, expr, AffineConstantExpr(-1))


def print_map(printer: Printer, map: AffineMap) -> None:
    """As MLIR does, without the parentheses that xDSL puts around every sum and product."""
    heading = str(AffineMap(map.num_dims, map.num_symbols, ())).removesuffix(")")
    with printer.delimited(f"affine_map<{heading}", ")>"):
        print_expressions(printer, map.results, (), map.num_dims)


def print_expressions(
    printer: Printer, exprs: Sequence[AffineExpr], operands: Sequence[SSAValue], dims: int
) -> None:
    """Print expressions over `operands`, of which the first `dims` are dimensions.

    Without operands, those are `d0` and `s0` and so on.
    """

    def show(expr: AffineExpr, context: int = 0) -> None:
        match expr:
            case AffineDimExpr(position=position) if operands:
                printer.print_ssa_value(operands[position])
            case AffineSymExpr(position=position) if operands:
                with printer.delimited("symbol(", ")"):
                    printer.print_ssa_value(operands[dims + position])
            case AffineBinaryOpExpr(kind=kind, lhs=lhs, rhs=rhs):
                strength = 1 if kind == Kind.Add else 2
                with printer.delimited(*("()" if strength < context else ("", ""))):
                    show(lhs, strength)
                    if kind == Kind.Add and isinstance(rhs, AffineConstantExpr) and rhs.value < 0:
                        printer.print_string(f" - {-rhs.value}")
                    else:
                        printer.print_string(f" {kind.get_token()} ")
                        show(rhs, strength + 1)
            case _:
                printer.print_string(str(expr))

    printer.print_list(exprs, show)
