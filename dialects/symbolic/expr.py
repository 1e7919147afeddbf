"""Symbolic integers: interned polynomials over symbols, floordiv, mod, min and max.

Only rewrites that hold for every value of the symbols are made here. Those that need to know a
symbol's range are in `ranges`. Division rounds down, as in Python, and every identity is meant
for divisors other than zero.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import ClassVar, Literal, SupportsIndex, TypeAlias
from weakref import WeakValueDictionary

from ...runtime.errors import TenloomError
from ...runtime.forking import new_lock
from .names import fresh_name, is_legal_name

AtomKind: TypeAlias = Literal["symbol", "floordiv", "mod", "min", "max"]
Monomial: TypeAlias = "tuple[Atom, ...]"
Term: TypeAlias = "tuple[Monomial, int]"
ExprLike: TypeAlias = "Expr | SupportsIndex"

MAX_WEIGHT = 100_000
"""Expressions share their parts, so one that took a moment to build could take years to walk."""
_LARGE_COEFFICIENT = 1 << 31

_INTERNING = new_lock()
_remembered = functools.lru_cache(maxsize=4096)


class Atom:
    """A factor that is no polynomial: a symbol, or an operation on two expressions."""

    __slots__ = ("__weakref__", "args", "kind", "name", "order", "symbols", "weight")
    _interned: ClassVar[WeakValueDictionary[object, Atom]] = WeakValueDictionary()

    kind: AtomKind
    name: str
    args: tuple[Expr, ...]
    symbols: frozenset[str]
    weight: int
    order: tuple[object, ...]
    """A sort key that is the same in every process."""

    def __new__(cls, kind: AtomKind, name: str = "", args: tuple[Expr, ...] = ()) -> Atom:
        key = (kind, name, args)
        if (atom := cls._interned.get(key)) is not None:
            return atom
        atom = super().__new__(cls)
        atom.kind, atom.name, atom.args = kind, name, args
        atom.symbols = args[0].symbols | args[1].symbols if args else frozenset({name})
        atom.weight = 1 + args[0].weight + args[1].weight if args else 1
        atom.order = (1, kind, args[0].order, args[1].order) if args else (0, name)
        with _INTERNING:
            return cls._interned.setdefault(key, atom)

    @property
    def expr(self) -> Expr:
        return Expr((((self,), 1),))

    def rebuild(self, lhs: Expr, rhs: Expr) -> Expr:
        """The same operation on other arguments."""
        return _BUILDERS[self.kind](lhs, rhs)


class Expr:
    """A polynomial in normal form. Equal expressions are one object, so `n + m is m + n`."""

    __slots__ = ("__weakref__", "_hash", "constant", "symbols", "terms", "weight")
    _interned: ClassVar[WeakValueDictionary[object, Expr]] = WeakValueDictionary()

    terms: tuple[Term, ...]
    """Monomials with their coefficients, which are never zero. The constant term is last."""
    constant: int | None
    symbols: frozenset[str]
    weight: int
    """How many symbols and operations on two expressions it has, when written out."""
    _hash: int

    def __new__(cls, terms: tuple[Term, ...]) -> Expr:
        if (expr := cls._interned.get(terms)) is not None:
            return expr
        expr = super().__new__(cls)
        expr.terms = terms
        expr.weight = sum(atom.weight for atoms, _ in terms for atom in atoms)
        if expr.weight > MAX_WEIGHT:
            raise TenloomError(
                f"a symbolic size or index has grown past the limit of {MAX_WEIGHT} factors",
                notes=["fix the shapes of the inputs, or name a size on the way with match_cast"],
            )
        expr.symbols = frozenset().union(*(atom.symbols for atoms, _ in terms for atom in atoms))
        expr.constant = None if expr.symbols else expr.offset
        expr._hash = hash(terms if expr.symbols else expr.constant)
        with _INTERNING:
            return cls._interned.setdefault(terms, expr)

    @staticmethod
    def of(terms: Iterable[Term]) -> Expr:
        """The sum of `terms`, in any order. The atoms of each monomial must be sorted."""
        total: dict[Monomial, int] = {}
        for atoms, coefficient in terms:
            total[atoms] = total.get(atoms, 0) + coefficient
        kept = [term for term in total.items() if term[1]]
        if len(kept) > 1:
            kept.sort(key=_term_order)
        return Expr(tuple(kept))

    @property
    def order(self) -> tuple[object, ...]:
        return tuple(_term_order(term) for term in self.terms)

    @property
    def offset(self) -> int:
        """The constant term."""
        return self.terms[-1][1] if self.terms and not self.terms[-1][0] else 0

    @property
    def atom(self) -> Atom | None:
        """The atom, if the expression is exactly one."""
        if len(self.terms) == 1 and self.terms[0][1] == 1 and len(self.terms[0][0]) == 1:
            return self.terms[0][0][0]
        return None

    @property
    def name(self) -> str | None:
        """The symbol's name, if the expression is exactly one symbol."""
        atom = self.atom
        return atom.name if atom is not None and atom.kind == "symbol" else None

    def atoms(self) -> Iterator[Atom]:
        """The factors of every term, without looking inside them."""
        return (atom for atoms, _ in self.terms for atom in atoms)

    def map_atoms(self, replace: Callable[[Atom], Expr | None]) -> Expr:
        """Replace each factor for which `replace` gives an expression."""
        terms: list[Term] = []
        changed = False
        for atoms, coefficient in self.terms:
            replacements = [replace(atom) for atom in atoms]
            if all(new is None for new in replacements):
                terms.append((atoms, coefficient))
                continue
            changed = True
            product = as_expr(coefficient)
            for atom, new in zip(atoms, replacements, strict=True):
                product *= atom.expr if new is None else new
            terms += product.terms
        return Expr.of(terms) if changed else self

    def substitute(self, values: Mapping[str, ExprLike]) -> Expr:
        """Replace the named symbols, all at once."""
        if self.symbols.isdisjoint(values):
            return self
        if (name := self.name) is not None:
            return as_expr(values[name])

        def replace(atom: Atom) -> Expr | None:
            if atom.symbols.isdisjoint(values):
                return None
            if atom.kind == "symbol":
                return as_expr(values[atom.name])
            return atom.rebuild(*(arg.substitute(values) for arg in atom.args))

        return self.map_atoms(replace)

    def evaluate(self, values: Mapping[str, int]) -> int:
        """The value when every symbol has one. A divisor of zero counts as one, as when run."""
        total = 0
        for atoms, product in self.terms:
            for atom in atoms:
                if atom.args:
                    product *= _MEANINGS[atom.kind](*(arg.evaluate(values) for arg in atom.args))
                elif atom.name in values:
                    product *= values[atom.name]
                else:
                    raise TenloomError(f"symbol '{atom.name}' has no value")
            total += product
        return total

    def partition(self, names: Iterable[str]) -> tuple[Expr, Expr]:
        """The terms that depend on any of the named symbols, and the rest."""
        used = self.symbols.intersection(names)
        if not used:
            return ZERO, self
        varying = Expr(tuple(term for term in self.terms if any(a.symbols & used for a in term[0])))
        return varying, self - varying

    def coefficient(self, name: str) -> Expr | None:
        """The step when the named symbol grows by one, or None if that step varies with it."""
        terms: list[Term] = []
        for atoms, coefficient in self.terms:
            varying = [atom for atom in atoms if name in atom.symbols]
            if len(varying) > 1 or (varying and varying[0].args):
                return None
            if varying:
                terms.append((tuple(a for a in atoms if a is not varying[0]), coefficient))
        return Expr.of(terms)

    def __add__(self, other: ExprLike) -> Expr:
        if (rhs := _operand(other)) is None:
            return NotImplemented
        return _add(self, rhs, 1) if rhs.terms else self

    def __mul__(self, other: ExprLike) -> Expr:
        if (rhs := _operand(other)) is None:
            return NotImplemented
        return _multiply(self, rhs)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expr:
        return _add(ZERO, self, -1)

    def __sub__(self, other: ExprLike) -> Expr:
        return NotImplemented if (rhs := _operand(other)) is None else _add(self, rhs, -1)

    def __rsub__(self, other: ExprLike) -> Expr:
        return NotImplemented if (lhs := _operand(other)) is None else _add(lhs, self, -1)

    def __floordiv__(self, other: ExprLike) -> Expr:
        return NotImplemented if (rhs := _operand(other)) is None else _floordiv(self, rhs)

    def __rfloordiv__(self, other: ExprLike) -> Expr:
        return NotImplemented if (lhs := _operand(other)) is None else _floordiv(lhs, self)

    def __mod__(self, other: ExprLike) -> Expr:
        return NotImplemented if (rhs := _operand(other)) is None else _mod(self, rhs)

    def __rmod__(self, other: ExprLike) -> Expr:
        return NotImplemented if (lhs := _operand(other)) is None else _mod(lhs, self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, type(self)):
            return self is other
        return self.constant == other if isinstance(other, (int, Integral)) else NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __int__(self) -> int:
        if self.constant is None:
            raise TenloomError(f"expected a fixed integer, but '{self}' is symbolic")
        return self.constant

    def __reduce__(self) -> tuple[object, ...]:
        terms = [([(a.kind, a.name, a.args) for a in atoms], c) for atoms, c in self.terms]
        return _restore, (terms,)

    def __repr__(self) -> str:
        return self.format("//", "%")

    def format(self, floordiv: str, mod: str) -> str:
        """Infix text, with the given spellings of division and remainder."""
        text = ""
        for atoms, scale in sorted(self.terms, key=_display_order):
            sign = " - " if scale < 0 else " + "
            if not text:
                sign = "-" if scale < 0 else ""
            factors = [
                _format_factor(atom, floordiv, mod, is_first=position == 0 and sign != "-")
                for position, atom in enumerate(atoms)
            ]
            if abs(scale) != 1 or not atoms:
                factors.append(str(abs(scale)))
            text += sign + " * ".join(factors)
        return text or "0"


def _format_factor(atom: Atom, floordiv: str, mod: str, is_first: bool) -> str:
    if atom.kind == "symbol":
        return atom.name
    lhs, rhs = atom.args
    left, right = lhs.format(floordiv, mod), rhs.format(floordiv, mod)
    if atom.kind in ("min", "max"):
        return f"{atom.kind}({left}, {right})"
    if lhs.atom is None and _needs_parentheses(lhs):
        left = f"({left})"
    if _needs_parentheses(rhs):
        right = f"({right})"
    text = f"{left} {floordiv if atom.kind == 'floordiv' else mod} {right}"
    return text if is_first else f"({text})"


def _needs_parentheses(operand: Expr) -> bool:
    if operand.atom is not None:
        return operand.atom.kind in ("floordiv", "mod")
    return operand.constant is None or operand.constant < 0


def _display_order(term: Term) -> tuple[bool, bool, int, int]:
    """Positive terms first, and among them the largest strides, as people write an index."""
    atoms, coefficient = term
    return coefficient < 0, not atoms, -len(atoms), -abs(coefficient)


_ATOM_ORDER = operator.attrgetter("order")


def _term_order(term: Term) -> tuple[object, ...]:
    return -len(term[0]), [atom.order for atom in term[0]], term[1]


def _restore(terms: list[tuple[list[tuple[AtomKind, str, tuple[Expr, ...]]], int]]) -> Expr:
    return Expr.of((tuple(Atom(*fields) for fields in atoms), c) for atoms, c in terms)


@_remembered
def _constant(value: int) -> Expr:
    return Expr((((), value),) if value else ())


ZERO, ONE = _constant(0), _constant(1)


def _operand(value: object) -> Expr | None:
    if isinstance(value, Expr):
        return value
    return _constant(int(value)) if isinstance(value, (int, Integral)) else None


def as_expr(value: object) -> Expr:
    """An expression from an integer, or from a handle that has an `as_symbolic` method."""
    if (expr := _operand(value)) is not None:
        return expr
    if (convert := getattr(value, "as_symbolic", None)) is not None:
        return convert()
    raise TenloomError(f"expected an integer or a symbolic size, not {value!r}")


@_remembered
def symbol(name: str) -> Expr:
    """The symbol called `name`. Symbols of one name are one symbol."""
    if not is_legal_name(name):
        raise TenloomError(f"'{name}' cannot name a symbol", notes=[f"use '{fresh_name(name)}'"])
    return Atom("symbol", name).expr


def product(factors: Iterable[ExprLike]) -> Expr:
    return functools.reduce(operator.mul, map(as_expr, factors), ONE)


def dense_strides(shape: Sequence[Expr]) -> list[Expr]:
    """How many elements apart the rows of each dimension lie, in row-major order."""
    return [product(shape[dim + 1 :]) for dim in range(len(shape))]


def ceildiv(lhs: ExprLike, rhs: ExprLike) -> Expr:
    """Division that rounds up, for a positive divisor."""
    return (as_expr(lhs) + rhs - 1) // rhs


def minimum(lhs: ExprLike, rhs: ExprLike) -> Expr:
    return _extreme("min", as_expr(lhs), as_expr(rhs))


def maximum(lhs: ExprLike, rhs: ExprLike) -> Expr:
    return _extreme("max", as_expr(lhs), as_expr(rhs))


def _extreme(kind: Literal["min", "max"], lhs: Expr, rhs: Expr) -> Expr:
    if (gap := (lhs - rhs).constant) is not None:
        return lhs if (gap < 0) == (kind == "min") else rhs
    for outer, other in ((lhs, rhs), (rhs, lhs)):
        if outer.atom is not None and outer.atom.kind == kind and other in outer.atom.args:
            return outer
    return Atom(kind, args=tuple(sorted((lhs, rhs), key=_ATOM_ORDER))).expr


@_remembered
def _add(lhs: Expr, rhs: Expr, scale: int) -> Expr:
    return Expr.of([*lhs.terms, *((atoms, scale * c) for atoms, c in rhs.terms)])


@_remembered
def _multiply(lhs: Expr, rhs: Expr) -> Expr:
    return Expr.of(
        (tuple(sorted(left + right, key=_ATOM_ORDER)), a * b)
        for left, a in lhs.terms
        for right, b in rhs.terms
    )


@_remembered
def divide(dividend: Expr, divisor: Expr) -> tuple[Expr, Expr]:
    """A quotient and a rest with `dividend == quotient * divisor + rest`, by whole terms."""
    if not divisor.terms:
        raise TenloomError(f"'{dividend}' is divided by zero")
    leading, scale = divisor.terms[0]
    quotient, rest = ZERO, dividend
    for _ in range(len(divisor.terms)):
        parts: list[Term] = []
        for atoms, coefficient in rest.terms:
            if coefficient % scale == 0 and (others := _without(atoms, leading)) is not None:
                parts.append((others, coefficient // scale))
        if not parts:
            break
        quotient += Expr.of(parts)
        rest = dividend - quotient * divisor
    grew = sum(bool(atoms) for atoms, _ in rest.terms) > len(dividend.terms)
    return (ZERO, dividend) if grew else (quotient, rest)


def _without(atoms: Monomial, removed: Monomial) -> Monomial | None:
    rest = list(atoms)
    for atom in removed:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def _common_factor(dividend: Expr, divisor: int) -> tuple[int, Expr]:
    """The largest factor of the divisor and all variable terms, and the dividend over it."""
    factor = math.gcd(divisor, *(c for atoms, c in dividend.terms if atoms))
    return factor, Expr.of((atoms, c // factor) for atoms, c in dividend.terms)


@_remembered
def _floordiv(lhs: Expr, rhs: Expr) -> Expr:
    divisor = rhs.constant
    if divisor is not None and divisor < 0:
        return _floordiv(-lhs, -rhs)
    if divisor and lhs.constant is not None:
        return as_expr(lhs.constant // divisor)
    quotient, rest = divide(lhs, rhs)
    if divisor is None:
        return quotient + Atom("floordiv", args=(rest, rhs)).expr if rest.terms else quotient
    carry = rest.offset // divisor
    quotient, rest = quotient + carry, rest - carry * divisor
    if rest.constant is not None:
        return quotient
    factor, reduced = _common_factor(rest, divisor)
    if factor > 1:
        return quotient + reduced // (divisor // factor)
    inner = (rest - rest.offset).atom
    if inner is not None and inner.kind == "floordiv" and (first := inner.args[1].constant):
        return quotient + (inner.args[0] + rest.offset * first) // (first * divisor)
    if rest.atom is not None and rest.atom.kind == "mod":
        number, period = rest.atom.args
        if period.constant is not None and period.constant % divisor == 0:
            return quotient + number // divisor % (period.constant // divisor)
    return quotient + Atom("floordiv", args=(rest, rhs)).expr


@_remembered
def _mod(lhs: Expr, rhs: Expr) -> Expr:
    divisor = rhs.constant
    if divisor is not None and divisor < 0:
        return -_mod(-lhs, -rhs)
    if divisor and lhs.constant is not None:
        return as_expr(lhs.constant % divisor)
    _, rest = divide(lhs, rhs)

    def unwrapped(atom: Atom) -> Expr | None:
        is_multiple = atom.kind == "mod" and divide(atom.args[1], rhs)[1] == 0
        return atom.args[0] if is_multiple else None

    if (plain := rest.map_atoms(unwrapped)) is not rest:
        return _mod(plain, rhs)
    if divisor is None:
        return Atom("mod", args=(rest, rhs)).expr if rest.terms else ZERO
    rest -= rest.offset // divisor * divisor
    # Unwrapping multiplies coefficients, and in a chain of reshapes they would overflow an index.
    if any(abs(c) >= max(divisor, _LARGE_COEFFICIENT) for _, c in rest.terms):
        rest = Expr.of((atoms, c % divisor) for atoms, c in rest.terms)
    if rest.constant is not None:
        return rest
    factor, reduced = _common_factor(rest, divisor)
    if factor > 1:
        return reduced % (divisor // factor) * factor + rest.offset % factor
    return Atom("mod", args=(rest, rhs)).expr


_BUILDERS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "floordiv": _floordiv,
    "mod": _mod,
    "min": minimum,
    "max": maximum,
}
_MEANINGS: dict[str, Callable[[int, int], int]] = {
    "floordiv": lambda lhs, rhs: lhs // (rhs or 1),
    "mod": lambda lhs, rhs: lhs % (rhs or 1),
    "min": min,
    "max": max,
}
