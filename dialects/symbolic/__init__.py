"""Symbolic integers, which serve as shapes, loop extents, block bindings and indices."""

from .emit import ArithEmitter, emit
from .expr import (
    ONE,
    ZERO,
    Atom,
    Expr,
    ExprLike,
    as_expr,
    ceildiv,
    divide,
    maximum,
    minimum,
    product,
    symbol,
)
from .inverse import invert
from .names import fresh_name
from .ranges import Bounds, Ranges
from .syntax import (
    ExprAttr,
    ExprListAttr,
    Sym,
    as_comparison,
    parse_conditions,
    parse_expr,
    parse_exprs,
    parse_symbol_name,
    print_conditions,
    print_expr,
    print_exprs,
)

__all__ = [
    "ONE",
    "ZERO",
    "ArithEmitter",
    "Atom",
    "Bounds",
    "Expr",
    "ExprAttr",
    "ExprLike",
    "ExprListAttr",
    "Ranges",
    "Sym",
    "as_comparison",
    "as_expr",
    "ceildiv",
    "divide",
    "emit",
    "fresh_name",
    "invert",
    "maximum",
    "minimum",
    "parse_conditions",
    "parse_expr",
    "parse_exprs",
    "parse_symbol_name",
    "print_conditions",
    "print_expr",
    "print_exprs",
    "product",
    "symbol",
]
