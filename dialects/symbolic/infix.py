"""Symbolic integers as infix text, in Python's spelling or MLIR's."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .expr import Atom, Expr, Term


def infix(expr: Expr, floordiv: str, mod: str) -> str:
    """The text of `expr`, with the given spellings of division and remainder."""

    def operand(arg: Expr) -> str:
        text = infix(arg, floordiv, mod)
        is_plain = arg.name or (arg.constant is not None and arg.constant >= 0)
        is_call = arg.atom is not None and arg.atom.kind in ("min", "max")
        return text if is_plain or is_call else f"({text})"

    def factor(atom: Atom, leading: bool) -> str:
        if atom.kind == "symbol":
            return atom.name
        lhs, rhs = atom.args
        if atom.kind in ("min", "max"):
            return f"{atom.kind}({infix(lhs, floordiv, mod)}, {infix(rhs, floordiv, mod)})"
        left = infix(lhs, floordiv, mod) if lhs.atom is not None else operand(lhs)
        text = f"{left} {floordiv if atom.kind == 'floordiv' else mod} {operand(rhs)}"
        return text if leading else f"({text})"

    text = ""
    for atoms, scale in sorted(expr.terms, key=_display_order):
        negated_first = not text and scale < 0
        factors = [factor(atom, n == 0 and not negated_first) for n, atom in enumerate(atoms)]
        if abs(scale) != 1 or not atoms:
            factors.append(str(abs(scale)))
        sign = (" - " if scale < 0 else " + ") if text else "-" * negated_first
        text += sign + " * ".join(factors)
    return text or "0"


def _display_order(term: Term) -> tuple[bool, bool, int, int]:
    """Positive terms first, and among them the largest strides, as people write an index."""
    atoms, coefficient = term
    return coefficient < 0, not atoms, -len(atoms), -abs(coefficient)
