"""Scalar expressions: Python operators over symbolic integers and detached `arith` ops."""

from __future__ import annotations

import sys
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue

from ...dialects import symbolic, tir
from ...dialects.dtypes import (
    bit_width,
    canonical_dtype,
    integer_limits,
    is_float,
    is_unsigned,
    scalar_type,
)
from ...dialects.symbolic import Expr
from ...dialects.text import locate_at_caller
from ...runtime.errors import TenloomError
from .arithmetic import NEED_WHOLE_OPERANDS, OPERATORS, exact_result

Operand: TypeAlias = "PrimExpr | Expr | int | float | bool | np.generic"
_Method: TypeAlias = "Callable[[PrimExpr, Operand], PrimExpr]"


def _operator_methods(name: str) -> tuple[_Method, _Method]:
    """The method for a binary operator, and its reflection."""

    def method(lhs: PrimExpr, rhs: Operand) -> PrimExpr:
        is_tensor = hasattr(type(rhs), "value_index")  # Its own reflection broadcasts `lhs`.
        return NotImplemented if is_tensor else binary(name, lhs, rhs)

    return method, lambda rhs, lhs: binary(name, lhs, rhs)


class PrimExpr:
    """A handle on one scalar: a symbolic integer, or an SSA value with a dtype.

    A symbolic integer is exact, and takes the dtype of whatever it is combined with, as a Python
    number does. Other arithmetic follows NumPy: integers wrap and `//` rounds down.
    """

    __array_ufunc__ = None

    def __init__(self, content: Expr | SSAValue, dtype: str = "int64", literal: Any = None) -> None:
        self.content = content
        self.dtype = dtype
        self.literal = literal
        """The Python number, if this is a constant."""

    @property
    def value(self) -> SSAValue:
        if isinstance(self.content, Expr):
            return cast(self, self.dtype).value
        return self.content

    @property
    def symbolic(self) -> Expr | None:
        """The symbolic integer that this is, if it does not depend on data."""
        if isinstance(self.content, Expr):
            return self.content
        is_index = self.literal is not None and self.dtype in ("int32", "int64")
        return symbolic.as_expr(self.literal) if is_index else None

    @property
    def conditions(self) -> tuple[Expr, ...] | None:
        """The symbolic inequalities whose conjunction this is, if it is one."""
        if isinstance(self.content, SSAValue) and isinstance(self.content.owner, tir.TestOp):
            return self.content.owner.conditions.data
        return None

    def as_symbolic(self) -> Expr:
        if (expr := self.symbolic) is None:
            raise TenloomError(f"expected a size, but this {self.dtype} value is not symbolic")
        return expr

    def astype(self, dtype: DTypeLike) -> PrimExpr:
        return cast(self, dtype)

    __add__, __radd__ = _operator_methods("+")
    __sub__, __rsub__ = _operator_methods("-")
    __mul__, __rmul__ = _operator_methods("*")
    __truediv__, __rtruediv__ = _operator_methods("/")
    __floordiv__, __rfloordiv__ = _operator_methods("//")
    __mod__, __rmod__ = _operator_methods("%")
    __and__, __rand__ = _operator_methods("&")
    __or__, __ror__ = _operator_methods("|")
    __xor__, __rxor__ = _operator_methods("^")
    __lshift__, __rlshift__ = _operator_methods("<<")
    __rshift__, __rrshift__ = _operator_methods(">>")

    def __neg__(self) -> PrimExpr:
        return apply(arith.NegfOp(self.value), self.dtype) if is_float(self.dtype) else 0 - self

    def __invert__(self) -> PrimExpr:
        if self.conditions is not None and len(self.conditions) == 1:
            return holds(-self.conditions[0] - 1)
        if is_float(self.dtype):
            raise TenloomError(f"'~' does not apply to {self.dtype}")
        return self ^ const(~np.zeros((), self.dtype), self.dtype)

    def __lt__(self, other: Operand) -> PrimExpr:
        return _compare("lt", self, other)

    def __le__(self, other: Operand) -> PrimExpr:
        return _compare("le", self, other)

    def __gt__(self, other: Operand) -> PrimExpr:
        return _compare("gt", self, other)

    def __ge__(self, other: Operand) -> PrimExpr:
        return _compare("ge", self, other)

    def __eq__(self, other: Any) -> Any:
        return _compare("eq", self, other) if _is_operand(other) else NotImplemented

    def equal(self, other: Operand) -> PrimExpr:
        """`self == other`, as TVM spells it."""
        return self == other

    def __ne__(self, other: Any) -> Any:
        return _compare("ne", self, other) if _is_operand(other) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.content)

    def __bool__(self) -> bool:
        if self.literal is None:
            raise TenloomError(
                "Python cannot branch on a value that is known only when the kernel runs",
                notes=["use if_then_else to choose, and &, | and ~ to combine conditions"],
            )
        return bool(self.literal)

    def __int__(self) -> int:
        return int(self.as_symbolic())

    def __repr__(self) -> str:
        if isinstance(self.content, Expr):
            return str(self.content)
        return f"{self.dtype}({'...' if self.literal is None else self.literal})"


def apply(op: Operation, dtype: str) -> PrimExpr:
    """The result of a detached op, located at the user's line."""
    return PrimExpr(locate_at_caller(op).results[0], dtype)


def holds(*conditions: Expr) -> PrimExpr:
    """Whether each of `conditions` is at least zero."""
    if any(each.constant is not None and each.constant < 0 for each in conditions):
        return const(False)
    unknown = dict.fromkeys(each for each in conditions if each.constant is None)
    return apply(tir.TestOp(unknown), "bool") if unknown else const(True)


def const(value: object, dtype: DTypeLike | None = None) -> PrimExpr:
    """A constant. Without a dtype, a Python float is float32 and a Python int is int32."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        dtype, value = dtype or value.dtype, value.item()
    if not isinstance(value, Real):
        raise TenloomError(f"expected a number or a scalar expression, not {value!r}")
    dtype = canonical_dtype(dtype or _natural_dtype(value))
    type_ = scalar_type(dtype)
    if isinstance(type_, AnyFloat):
        if isinstance(value, int) and abs(int(value)) > sys.float_info.max:
            raise TenloomError(f"this integer is too large for {dtype}")
        with np.errstate(over="ignore"):
            number = float(np.dtype(dtype).type(float(value)))
        return PrimExpr(arith.ConstantOp(FloatAttr(number, type_)).result, dtype, number)
    limits = integer_limits(dtype)
    whole: Any = value
    if not limits[0] <= whole <= limits[1] or whole != int(whole):
        raise TenloomError(f"{value} is not a value of {dtype}")
    assert isinstance(type_, IntegerType)
    op = arith.ConstantOp(IntegerAttr(int(whole), type_, truncate_bits=True))
    return PrimExpr(op.result, dtype, int(whole))


def _natural_dtype(number: object) -> str:
    if isinstance(number, bool):
        return "bool"
    if isinstance(number, Integral):
        return "int32" if -(2**31) <= int(number) < 2**31 else "int64"
    return "float32"


def _is_operand(value: object) -> bool:
    return isinstance(value, PrimExpr | Expr | Real | np.generic)


def as_prim(operand: Operand) -> PrimExpr:
    if isinstance(operand, PrimExpr):
        return operand
    return PrimExpr(operand) if isinstance(operand, Expr) else const(operand)


def _dtype_of(operand: Operand) -> str:
    """The dtype of `as_prim(operand)`, without the cost of an op for a Python number."""
    return _natural_dtype(operand) if type(operand) in (int, float) else as_prim(operand).dtype


def adapts(operand: Operand) -> bool:
    """Whether `operand` takes its dtype from its context: a Python number or a symbolic integer."""
    if isinstance(operand, PrimExpr):
        return isinstance(operand.content, Expr)
    return not isinstance(operand, np.generic)


def coerce(operand: Operand, dtype: str) -> PrimExpr:
    """`operand` as `dtype`. Unlike a cast, this refuses a Python number that would change."""
    return (
        cast(operand, dtype)
        if isinstance(operand, PrimExpr | Expr | np.generic)
        else const(operand, dtype)
    )


def unify(lhs: Operand, rhs: Operand) -> tuple[PrimExpr, PrimExpr]:
    """Both operands in one dtype: a float's over an integer's, and then the wider."""

    def rank(operand: Operand) -> tuple[bool, bool, bool, int, bool]:
        dtype = _dtype_of(operand)
        return (
            is_float(dtype),
            dtype != "bool",
            not adapts(operand),
            bit_width(dtype),
            is_unsigned(dtype),
        )

    dtype = _dtype_of(max(lhs, rhs, key=rank))
    if {_dtype_of(lhs), _dtype_of(rhs)} == {"float16", "bfloat16"}:
        dtype = "float32"  # Neither holds the other.
    return coerce(lhs, dtype), coerce(rhs, dtype)


def cast(operand: Operand, dtype: DTypeLike) -> PrimExpr:
    """Convert to `dtype`. A float loses its fraction, and saturates if it is out of range."""
    source, dtype = as_prim(operand), canonical_dtype(dtype)
    type_: Any = scalar_type(dtype)
    if not isinstance(operand, PrimExpr | Expr | np.generic) and is_float(dtype):
        return const(operand, dtype)
    if isinstance(operand, float):
        source = const(operand, "float64")
    if dtype == "bool" and source.dtype != "bool":
        return source != 0
    if isinstance(source.content, Expr):
        if is_float(dtype) and source.content.constant is not None:
            return const(source.content.constant, dtype)
        if is_float(dtype):
            return cast(cast(source, "int64"), dtype)
        if bit_width(dtype) < 8:
            return cast(cast(source, "int8"), dtype)
        return apply(tir.ValueOp(source.content, type_), dtype)
    if source.dtype == dtype:
        return source
    if source.value.type == type_:
        return PrimExpr(source.value, dtype)
    widens = bit_width(dtype) > bit_width(source.dtype)
    if is_float(source.dtype) and is_float(dtype):
        if bit_width(dtype) == bit_width(source.dtype):
            return cast(cast(source, "float32"), dtype)
        convert = arith.ExtFOp if widens else arith.TruncFOp
    elif is_float(source.dtype):
        convert = arith.FPToUIOp if is_unsigned(dtype) else arith.FPToSIOp
    elif is_float(dtype):
        convert = arith.UIToFPOp if is_unsigned(source.dtype) else arith.SIToFPOp
    elif widens:
        convert = arith.ExtUIOp if is_unsigned(source.dtype) else arith.ExtSIOp
    else:
        convert = arith.TruncIOp
    return apply(convert(source.value, type_), dtype)


def symbolic_pair(lhs: Operand, rhs: Operand) -> tuple[Expr, Expr] | None:
    """Both operands as symbolic integers, if one is symbolic and the other is not data."""
    if not any(isinstance(getattr(each, "content", each), Expr) for each in (lhs, rhs)):
        return None
    a, b = _as_index(lhs), _as_index(rhs)
    return None if a is None or b is None else (a, b)


def _as_index(operand: Operand) -> Expr | None:
    if type(operand) is int and -(2**63) <= operand < 2**63:
        return symbolic.as_expr(operand)
    return as_prim(operand).symbolic


def cuts_symbolic(lhs: Operand, rhs: Operand) -> bool:
    """Whether `unify` would give a symbolic integer a narrow or unsigned dtype, and so wrap it."""
    fixed = [each.dtype for each in map(as_prim, (lhs, rhs)) if not adapts(each)]
    return len(fixed) == 1 and not is_float(fixed[0]) and fixed[0] not in ("bool", "int32", "int64")


def _compare_symbolic(relation: str, gap: Expr) -> PrimExpr:
    """Whether zero stands in `relation` to `gap`."""
    if relation == "eq":
        return holds(gap, -gap)
    if relation == "ne":
        return ~holds(gap, -gap) if gap.constant is None else const(gap != 0)
    return holds({"lt": gap - 1, "le": gap, "gt": -gap - 1, "ge": -gap}[relation])


def _compare(relation: str, lhs: Operand, rhs: Operand) -> PrimExpr:
    if (pair := symbolic_pair(lhs, rhs)) is not None:
        return _compare_symbolic(relation, pair[1] - pair[0])
    if cuts_symbolic(lhs, rhs):
        lhs, rhs = (cast(each, "int64") if adapts(each) else each for each in (lhs, rhs))
    a, b = unify(lhs, rhs)
    if is_float(a.dtype):
        predicate = "une" if relation == "ne" else "o" + relation
        return apply(arith.CmpfOp(a.value, b.value, predicate), "bool")
    sign = "" if relation in ("eq", "ne") else "u" if is_unsigned(a.dtype) else "s"
    result = apply(arith.CmpiOp(a.value, b.value, sign + relation), "bool")
    # A negative operand has just wrapped, but it is less than anything unsigned.
    for operand, relations in ((lhs, ("lt", "le", "ne")), (rhs, ("gt", "ge", "ne"))):
        if is_unsigned(a.dtype) and not adapts(operand) and not is_unsigned(as_prim(operand).dtype):
            negative = as_prim(operand) < 0
            return result | negative if relation in relations else result & ~negative
    return result


def binary(name: str, lhs: Operand, rhs: Operand) -> PrimExpr:
    """Apply the operator called `name`. An integer divided by zero is zero, as in NumPy."""
    forms = OPERATORS[name]
    pair = symbolic_pair(lhs, rhs)
    if pair is not None and (exact := exact_result(name, *pair)) is not None:
        return PrimExpr(exact)
    a, b = unify(lhs, rhs)
    if name in NEED_WHOLE_OPERANDS and cuts_symbolic(lhs, rhs) and a.dtype != "uint64":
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
