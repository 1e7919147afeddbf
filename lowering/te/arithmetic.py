"""Which op each binary operator becomes, by the kind of its operands."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType

from ...dialects import symbolic
from ...dialects.dtypes import is_float, is_unsigned
from ...dialects.upstream.arith import RemfOp
from ...runtime.errors import TenloomError
from .expr import (
    Binary,
    Operand,
    PrimExpr,
    apply,
    cast,
    const,
    cuts_symbolic,
    holds,
    symbolic_pair,
    unify,
)


class _Forms(NamedTuple):
    symbolic: Callable[[Any, Any], symbolic.Expr] | None
    signed: Binary | None
    unsigned: Binary | None
    floating: Binary | None
    boolean: Binary | None = None


_OPERATORS = {
    "+": _Forms(operator.add, arith.AddiOp, arith.AddiOp, arith.AddfOp, arith.OrIOp),
    "-": _Forms(operator.sub, arith.SubiOp, arith.SubiOp, arith.SubfOp),
    "*": _Forms(operator.mul, arith.MuliOp, arith.MuliOp, arith.MulfOp, arith.AndIOp),
    "/": _Forms(None, None, None, arith.DivfOp),
    "//": _Forms(operator.floordiv, arith.FloorDivSIOp, arith.DivUIOp, None),
    "%": _Forms(operator.mod, None, arith.RemUIOp, None),
    "truncdiv": _Forms(None, arith.DivSIOp, arith.DivUIOp, None),
    "truncmod": _Forms(None, arith.RemSIOp, arith.RemUIOp, RemfOp),
    "min": _Forms(symbolic.minimum, arith.MinSIOp, arith.MinUIOp, arith.MinimumfOp, arith.AndIOp),
    "max": _Forms(symbolic.maximum, arith.MaxSIOp, arith.MaxUIOp, arith.MaximumfOp, arith.OrIOp),
    "&": _Forms(None, arith.AndIOp, arith.AndIOp, None, arith.AndIOp),
    "|": _Forms(None, arith.OrIOp, arith.OrIOp, None, arith.OrIOp),
    "^": _Forms(None, arith.XOrIOp, arith.XOrIOp, None, arith.XOrIOp),
    "<<": _Forms(None, arith.ShLIOp, arith.ShLIOp, None),
    ">>": _Forms(None, arith.ShRSIOp, arith.ShRUIOp, None),
}
_NEED_WHOLE_OPERANDS = ("//", "%", "truncdiv", "truncmod", "min", "max", "<<", ">>")
"""For these, wrapping an operand does not come to the same as wrapping the result."""
_LARGEST_STRIDE = 2**40
"""A larger factor is a hash's, not an index's. It overflows, which symbolic integers must not."""


def binary(name: str, lhs: Operand, rhs: Operand) -> PrimExpr:
    """Apply the operator called `name`. An integer divided by zero is zero, as in NumPy."""
    forms = _OPERATORS[name]
    if (pair := symbolic_pair(lhs, rhs)) is not None:
        exact = _bit_operation(name, *pair) if forms.symbolic is None else forms.symbolic(*pair)
        if exact is not None and not _may_overflow(exact):
            return PrimExpr(exact)
    a, b = unify(lhs, rhs)
    if name in _NEED_WHOLE_OPERANDS and cuts_symbolic(lhs, rhs) and a.dtype != "uint64":
        return cast(binary(name, cast(lhs, "int64"), cast(rhs, "int64")), a.dtype)
    if a.dtype == "bool":
        if name == "&" and (both := _conjunction(a, b)) is not None:
            return both
        build = forms.boolean
    elif is_float(a.dtype):
        build = forms.floating
    else:
        build = forms.unsigned if is_unsigned(a.dtype) else forms.signed
    if build is not None:
        return apply(build(a.value, b.value), a.dtype)
    if name == "%" and a.dtype != "bool":
        return _floormod(a, b)
    if name == "//" and is_float(a.dtype):
        return apply(math.FloorOp((a / b).value), a.dtype)
    ambiguous = name == "/" and isinstance(a.value.type, IntegerType)
    notes = ["use // to round down, truncdiv to round to zero, or cast to a float"]
    raise TenloomError(f"'{name}' does not apply to {a.dtype}", notes=notes if ambiguous else [])


def _may_overflow(expr: symbolic.Expr) -> bool:
    strides = (abs(scale) for atoms, scale in expr.terms if atoms)
    return max(strides, default=0) > _LARGEST_STRIDE or not -(2**63) <= expr.offset < 2**63


def _bit_operation(name: str, lhs: symbolic.Expr, rhs: symbolic.Expr) -> symbolic.Expr | None:
    """A shift or a mask by a constant, as the arithmetic that it stands for."""
    if (bits := rhs.constant) is None or bits < 0:
        return None
    if name in ("<<", ">>") and bits < 63:
        return lhs * 2**bits if name == "<<" else lhs // 2**bits
    return lhs % (bits + 1) if name == "&" and bits & (bits + 1) == 0 else None


def _conjunction(lhs: PrimExpr, rhs: PrimExpr) -> PrimExpr | None:
    """Keep `a & b` symbolic where both are, so that analyses can see through it."""
    for fixed, other in ((lhs, rhs), (rhs, lhs)):
        if fixed.literal is not None:
            return other if fixed.literal else const(False)
    if lhs.conditions is None or rhs.conditions is None:
        return None
    return holds(*lhs.conditions, *rhs.conditions)


def _floormod(dividend: PrimExpr, divisor: PrimExpr) -> PrimExpr:
    rest = binary("truncmod", dividend, divisor)
    wrong_sign = (rest != 0) & ((rest < 0) ^ (divisor < 0))
    rest = apply(arith.SelectOp(wrong_sign.value, (rest + divisor).value, rest.value), rest.dtype)
    if is_float(rest.dtype):
        return apply(math.CopySignOp(rest.value, divisor.value), rest.dtype)
    return rest
