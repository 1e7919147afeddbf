"""Putting a number back together from its quotients and remainders."""

from __future__ import annotations

from collections.abc import Iterator

from .expr import Expr


def rejoin(expr: Expr) -> Expr:
    """Undo a split into digits: `x // d * d + x % d` is `x`."""
    present = set(expr.terms)
    for atoms, coefficient in expr.terms:
        for position, atom in enumerate(atoms):
            if atom.kind != "mod":
                continue
            scale = Expr.of([(atoms[:position] + atoms[position + 1 :], coefficient)])
            dividend, divisor = atom.args
            for upper, whole in _upper_digits(expr, dividend, divisor):
                wanted = upper * divisor * scale
                if present.issuperset(term for term in wanted.terms if term[0]):
                    return rejoin(expr - wanted + (whole - atom.expr) * scale)
    return expr


def _upper_digits(expr: Expr, dividend: Expr, divisor: Expr) -> Iterator[tuple[Expr, Expr]]:
    """What may stand above the digit `dividend % divisor`, each with the number they make."""
    quotient = dividend // divisor
    yield quotient, dividend
    if divisor.constant is not None:
        for atom in expr.atoms():
            if atom.kind == "mod" and atom.args[0] is quotient and atom.args[1].constant:
                yield atom.expr, dividend % (divisor * atom.args[1])
