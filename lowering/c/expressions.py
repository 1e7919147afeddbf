"""C expressions as text that knows where it needs parentheses, and C's literals."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Binding(IntEnum):
    """How tightly an expression holds together."""

    LOOSE = 0
    CONJUNCTION = 1
    COMPARISON = 2
    SUM = 3
    PRODUCT = 4
    PREFIX = 5
    ATOM = 6


class Range(IntEnum):
    """What is known of an integer. Sizes and indices never overflow, so C's operators serve."""

    DATA = 0
    INDEX = 1
    NATURAL = 2


class Polynomial(NamedTuple):
    """An index as terms, so that it can read `n - i` where the IR has `n + i * -1`."""

    added: tuple[Expr, ...] = ()
    taken: tuple[Expr, ...] = ()
    offset: int = 0


class Expr(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM
    range: Range = Range.DATA
    constant: int | None = None
    polynomial: Polynomial | None = None
    is_cheap: bool = False
    """Whether it may be repeated, as a variable may."""

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        """The text, in parentheses if it binds less tightly than `binding`."""
        return self.text if self.binding >= binding else f"({self.text})"


_BINDINGS = {
    **dict.fromkeys(("*", "/", "%"), Binding.PRODUCT),
    **dict.fromkeys(("+", "-"), Binding.SUM),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), Binding.COMPARISON),
    "&&": Binding.CONJUNCTION,
}


def infix(lhs: Expr, operator: str, rhs: Expr) -> Expr:
    """Where readers and compilers doubt the order of operators, it is spelt out."""
    binding = _BINDINGS.get(operator, Binding.LOOSE)
    if binding == Binding.LOOSE:
        left = right = Binding.COMPARISON if operator == "||" else Binding.PREFIX
    else:
        left, right = binding + (binding == Binding.COMPARISON), binding + 1
    return Expr(f"{lhs.within(left)} {operator} {rhs.within(right)}", binding)


def prefix(operator: str, operand: Expr) -> Expr:
    return Expr(operator + operand.within(Binding.ATOM), Binding.PREFIX)


def cast(type_: str, operand: Expr) -> Expr:
    return Expr(f"({type_}){operand.within(Binding.PREFIX)}", Binding.PREFIX)


def call(function: str, *arguments: Expr) -> Expr:
    return Expr(f"{function}({', '.join(map(str, arguments))})")


def conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    test, a, b = (each.within(Binding.CONJUNCTION) for each in (condition, then, otherwise))
    return Expr(f"{test} ? {a} : {b}", Binding.LOOSE, min(then.range, otherwise.range))


def integer(value: int) -> Expr:
    if value == -(2**63):
        return Expr("INT64_MIN", constant=value)
    if value < 0:
        return Expr(str(value), Binding.PREFIX, Range.INDEX, value)
    return Expr(str(value), Binding.ATOM, Range.NATURAL, value)


def floating(value: float, is_double: bool) -> Expr:
    """The shortest digits that give the value back."""
    if not math.isfinite(value):
        magnitude = Expr("NAN" if math.isnan(value) else "INFINITY")
        magnitude = cast("double", magnitude) if is_double else magnitude
    else:
        magnitude = Expr(repr(abs(value)) if is_double else f"{np.float32(abs(value))!s}f")
    signed = prefix("-", magnitude) if math.copysign(1, value) < 0 else magnitude
    return signed._replace(is_cheap=True)


def string(text: str) -> str:
    """A literal of plain ASCII, in which nothing can start a trigraph or end a line."""
    plain = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(plain)}"'


def index_sum(lhs: Expr, rhs: Expr) -> Expr:
    a, b = _terms(lhs), _terms(rhs)
    total = Polynomial(a.added + b.added, a.taken + b.taken, wrapped(a.offset + b.offset))
    return _written(total, min(lhs.range, rhs.range))


def index_difference(lhs: Expr, rhs: Expr) -> Expr:
    added, taken, offset = _terms(rhs)
    return index_sum(lhs, _written(Polynomial(taken, added, wrapped(-offset)), Range.INDEX))


def index_product(lhs: Expr, rhs: Expr) -> Expr:
    if lhs.constant is not None:
        if rhs.constant is not None:
            return integer(wrapped(lhs.constant * rhs.constant))
        lhs, rhs = rhs, lhs
    if rhs.constant in (0, 1):
        return lhs if rhs.constant else rhs
    if rhs.constant is not None and -(2**63) < rhs.constant < 0:
        return index_difference(integer(0), index_product(lhs, integer(-rhs.constant)))
    return infix(lhs, "*", rhs)._replace(range=min(lhs.range, rhs.range))


def is_natural(index: Expr) -> Expr:
    """`index >= 0`, as a reader would put it: `i < n` for `n - i - 1`."""
    added, taken, offset = _terms(index)
    if not taken:
        return infix(_written(Polynomial(added)), ">=", integer(wrapped(-offset)))
    if not added:
        return infix(_written(Polynomial(taken)), "<=", integer(offset))
    lower = Polynomial(taken, offset=max(-offset - 1, 0))
    upper = Polynomial(added, offset=max(offset + 1, 0))
    return infix(_written(lower), "<", _written(upper))


def _terms(index: Expr) -> Polynomial:
    if index.constant is not None:
        return Polynomial(offset=index.constant)
    return index.polynomial or Polynomial((index,))


def _written(terms: Polynomial, known: Range = Range.INDEX) -> Expr:
    added, taken, offset = terms
    if not added and not taken:
        return integer(offset)
    rest = [*(("+", term) for term in added[1:]), *(("-", term) for term in taken)]
    if added and offset:
        rest.append(("+", integer(offset)) if offset > 0 else ("-", integer(wrapped(-offset))))
    if added:
        total = added[0]
    elif offset:
        total = integer(offset)
    else:
        total = prefix("-", rest.pop(0)[1])
    for operator, term in rest:
        total = infix(total, operator, term)
    return total._replace(range=known, polynomial=terms)


def wrapped(value: int, bits: int = 64) -> int:
    """`value` as a signed integer of that many bits."""
    half = 2 ** (bits - 1)
    return (value + half) % (2 * half) - half
