"""PyTorch's symbolic numbers, which are SymPy terms, as our sizes and scalars."""

from __future__ import annotations

import functools
import operator
from collections import ChainMap
from collections.abc import Callable
from fractions import Fraction

import sympy
import torch

from ...dialects.relay import Tensor
from ...dialects.symbolic import Expr, as_expr, ceildiv, maximum, minimum, product
from ...runtime.errors import TenloomError
from ..importing.arrays import reshape, where
from ..importing.builder import require
from ..importing.values import ENDLESS, Operand, Value, apply, as_value, combine, constant
from .tensors import dtype_name

SYMBOLIC_NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool)
OTHER_SIZES = "PyTorch traced the model for other sizes"

_ON_SIZES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Min": minimum,
    "Max": maximum,
}

_ON_SCALARS = {
    "Add": "add",
    "Mul": "multiply",
    "FloatTrueDiv": "divide",
    "IntTrueDiv": "divide",
    "Pow": "power",
    "FloatPow": "power",
    "PowByNatural": "power",
    "Min": "minimum",
    "Max": "maximum",
    "Equality": "equal",
    "Unequality": "not_equal",
    "StrictLessThan": "less",
    "LessThan": "less_equal",
    "StrictGreaterThan": "greater",
    "GreaterThan": "greater_equal",
    "And": "logical_and",
    "Or": "logical_or",
}

_ON_ONE_SCALAR = {
    "Abs": "abs",
    "Not": "logical_not",
    "TruncToInt": "trunc",
    "TruncToFloat": "trunc",
    "FloorToInt": "floor",
    "CeilToInt": "ceil",
    "RoundToInt": "round",
    "OpaqueUnaryFn_sqrt": "sqrt",
    "OpaqueUnaryFn_exp": "exp",
    "OpaqueUnaryFn_log": "log",
    "OpaqueUnaryFn_log2": "log2",
}


def term_of(number: object) -> sympy.Basic:
    """The SymPy term of a number, symbolic or not."""
    return number.node.expr if isinstance(number, SYMBOLIC_NUMBERS) else sympy.sympify(number)


def size_term(size: int | torch.SymInt) -> sympy.Expr:
    """The SymPy term of an integer."""
    return size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)


class Sizes:
    """What PyTorch's symbols stand for in the module being built."""

    def __init__(self, outer: Sizes | None = None) -> None:
        self.known: ChainMap[sympy.Basic, Expr | Value] = (
            ChainMap() if outer is None else outer.known.new_child()
        )

    def is_unbound(self, term: sympy.Basic) -> bool:
        return term.is_Symbol and term not in self.known

    def tensor(self, example: torch.Tensor) -> Tensor:
        """The type of a tensor that PyTorch traced with."""
        return Tensor([self.size(term_of(size)) for size in example.shape], dtype_name(example))

    def size(self, term: sympy.Basic) -> Expr:
        """An integer term. One that is no polynomial of sizes is worked out when the model runs."""
        if isinstance(term, sympy.Integer):
            return as_expr(int(term))
        known = self.known.get(term)
        if not isinstance(known, Expr):
            exact = self._exact_size(term)
            known = _run_time_size(self._computed(term), term) if exact is None else exact
            self.known[term] = known
        return known

    def _exact_size(self, term: sympy.Basic) -> Expr | None:
        kind, args = type(term).__name__, term.args
        if kind in _ON_SIZES and all(map(is_integer, args)):
            return functools.reduce(_ON_SIZES[kind], map(self.size, args))
        if kind in ("Pow", "PowByNatural") and isinstance(args[1], sympy.Integer):
            return product([self.size(args[0])] * int(args[1]))
        is_floor = kind == "FloorToInt" or (kind == "TruncToInt" and _is_nonnegative(args[0]))
        if (is_floor or kind == "CeilToInt") and (ratio := self._ratio(args[0])):
            return ratio[0] // ratio[1] if is_floor else ceildiv(*ratio)
        return None

    def _ratio(self, term: sympy.Basic) -> tuple[Expr, Expr] | None:
        """A float term as a fraction, if rounding the two to an integer gives the same."""
        kind, args = type(term).__name__, term.args
        if kind == "ToFloat" or is_integer(term):
            return self.size(args[0] if kind == "ToFloat" else term), as_expr(1)
        if kind == "IntTrueDiv" and _is_nonnegative(args[1]):
            return self.size(args[0]), self.size(args[1])
        if kind == "Mul" and len(args) == 2 and isinstance(args[0], sympy.Float):
            factor = Fraction(float(args[0]))
            # A size times so short a fraction is exact in float64, as it is in integers.
            is_short = max(abs(factor.numerator), factor.denominator) <= 1 << 16
            if is_short and (rest := self._ratio(args[1])) and rest[1] == 1:
                return rest[0] * factor.numerator, as_expr(factor.denominator)
        return None

    def scalar(self, term: sympy.Basic) -> Value:
        """Any term, as a scalar of int64, float64 or bool."""
        return constant(self.size(term)) if is_integer(term) else self._computed(term)

    def _computed(self, term: sympy.Basic) -> Value:
        kind = type(term).__name__
        if term in self.known:
            return as_value(self.known[term], "int64")
        if isinstance(term, sympy.Number):
            return constant(float(term))
        if kind in ("BooleanTrue", "BooleanFalse"):
            return constant(bool(term))
        if kind == "Piecewise":
            *cases, (result, _) = ([self.scalar(it) for it in case.args] for case in term.args)
            for choice, condition in reversed(cases):
                result = where(condition, choice, result)
            return result
        operands = [self.scalar(it) for it in term.args]
        if kind in ("ToFloat", "IntTrueDiv") or any(it.dtype == "float64" for it in operands):
            operands = [it.astype("float64") for it in operands]
        if kind in ("ToFloat", "Identity"):
            return operands[0]
        if kind in _ON_ONE_SCALAR:
            return apply(_ON_ONE_SCALAR[kind], *operands)
        if kind in _ON_SCALARS:
            return functools.reduce(functools.partial(combine, _ON_SCALARS[kind]), operands)
        raise TenloomError(f"cannot work out '{term}' from the model's inputs")

    def matched_tensor(self, value: Value, example: torch.Tensor) -> Value:
        """`value` with the type that PyTorch gives it, which may define some of its symbols."""
        for size, traced in zip(value.shape, example.shape, strict=True):
            if self.is_unbound(term_of(traced)):
                self.known[term_of(traced)] = size
        tensor = self.tensor(example)
        for size, traced in zip(value.shape, tensor.shape, strict=True):
            require(size, "==", traced, OTHER_SIZES)
        return reshape(value.astype(tensor.dtype), tensor.shape)

    def matched_number(self, number: Operand, example: object) -> Operand:
        """The same for a number. An integer becomes a size."""
        term = term_of(example)
        if not is_integer(term):
            dtype = "bool" if isinstance(example, bool | torch.SymBool) else "float64"
            value = reshape(as_value(number, dtype), ()).astype(dtype)
            if term.is_Symbol:
                self.known[term] = value
            elif isinstance(term, sympy.Eq) and self.is_unbound(term.args[0]):
                # A truth value that is read from a tensor is a new integer's equality with 1.
                self.known[term.args[0]] = value.astype("int64")
            return value
        size = _run_time_size(as_value(number, "int64"), term)
        if self.is_unbound(term):
            self.known[term] = size
        require(size, "==", self.size(term), "PyTorch traced the model for another number")
        return self.size(term)


def is_integer(term: sympy.Basic) -> bool:
    """Whether a term is known to be an integer."""
    return isinstance(term, sympy.Expr) and bool(term.is_integer)


def _is_nonnegative(term: sympy.Basic) -> bool:
    if type(term).__name__ in ("ToFloat", "IntTrueDiv", "Mul"):
        return all(map(_is_nonnegative, term.args))
    return isinstance(term, sympy.Expr) and bool(term.is_nonnegative)


def _run_time_size(value: Value, term: sympy.Basic) -> Expr:
    value = value.astype("int64")
    if value.data is not None or _is_nonnegative(term):
        return value.sizes()[0]
    (size,) = value.sizes(signed=True)
    require(size, "<", ENDLESS, "an integer that was read from a tensor is too large")
    require(size, ">", -ENDLESS, "an integer that was read from a tensor is too small")
    return size
