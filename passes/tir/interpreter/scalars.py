"""What each scalar op computes.

A float is a NumPy scalar of its width. An integer is a Python int that holds the signed reading
of its bits, so true is -1.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation

from ....dialects.dtypes import dtype_of
from ....dialects.text import error_at
from ....dialects.upstream.arith_flags import require_default_rounding

Scalar: TypeAlias = int | np.floating


def bit_width(type_: Attribute) -> int:
    return type_.bitwidth if isinstance(type_, IntegerType | AnyFloat) else 64


def normalise(number: Any, type_: Attribute) -> Scalar:
    """`number` as a value of `type_`: rounded if that is a float, and wrapped if an integer."""
    if isinstance(type_, AnyFloat):
        return np.dtype(dtype_of(type_)).type(number)
    half = 1 << (bit_width(type_) - 1)
    return (int(number) + half) % (2 * half) - half


def evaluate(op: Operation, operands: Sequence[Any]) -> Scalar:
    """The result of an `arith` or `math` op."""
    require_default_rounding(op)
    if op.name in _PLAIN:
        result = _PLAIN[op.name](*operands)
    elif op.name in _UNSIGNED:
        result = _UNSIGNED[op.name](*_unsigned(op, operands))
    elif op.name in _SPECIAL:
        result = _SPECIAL[op.name](op, *operands)
    else:
        raise error_at(op, f"the interpreter does not know '{op.name}'")
    return normalise(result, op.results[0].type)


def _unsigned(op: Operation, operands: Sequence[int]) -> list[int]:
    return [value % (1 << bit_width(op.operands[0].type)) for value in operands]


def _quotient(lhs: int, rhs: int) -> int:
    """Division that rounds towards zero."""
    return abs(lhs) // abs(rhs) * (-1 if (lhs < 0) != (rhs < 0) else 1) if rhs else 0


def _extreme(pick: Callable[..., float]) -> Callable[[float, float], float]:
    """IEEE's minimum or maximum: NaN wins, and -0.0 is less than 0.0."""

    def choose(lhs: float, rhs: float) -> float:
        if lhs != lhs or rhs != rhs:
            return math.nan
        return pick(lhs, rhs, key=lambda value: (value, math.copysign(1, value)))

    return choose


def _round_away(value: float) -> float:
    whole = np.trunc(value)
    return whole + np.sign(value) if abs(value - whole) >= 0.5 else whole


def _saturate(value: float, low: int, high: int) -> int:
    return 0 if value != value else int(min(max(float(value), low), high))


def _to_signed(op: Operation, value: float) -> int:
    half = 1 << (bit_width(op.results[0].type) - 1)
    return _saturate(value, -half, half - 1)


def _to_unsigned(op: Operation, value: float) -> int:
    return _saturate(value, 0, (1 << bit_width(op.results[0].type)) - 1)


def _bitcast(op: Operation, value: Scalar) -> object:
    source, target = (dtype_of(each.type) for each in (op.operands[0], op.results[0]))
    return np.array(value, source).view(target)[()]


def predicate_of(op: Operation) -> str:
    """The name of a comparison's predicate, such as `slt`."""
    is_integer = op.name == "arith.cmpi"
    names = arith.CMPI_COMPARISON_OPERATIONS if is_integer else arith.CMPF_COMPARISON_OPERATIONS
    return names[cast(IntegerAttr, op.properties["predicate"]).value.data]


def _compare_integers(op: Operation, *operands: int) -> bool:
    predicate = predicate_of(op)
    lhs, rhs = _unsigned(op, operands) if predicate.startswith("u") else operands
    return getattr(operator, predicate[-2:])(lhs, rhs)


def _compare_floats(op: Operation, lhs: float, rhs: float) -> bool:
    predicate = predicate_of(op)
    if lhs != lhs or rhs != rhs:
        return predicate.startswith("u") or predicate == "true"
    if predicate in ("true", "false", "ord", "uno"):
        return predicate in ("true", "ord")
    return getattr(operator, predicate[1:])(lhs, rhs)


_PLAIN: dict[str, Callable[..., object]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.divsi": _quotient,
    "arith.remsi": lambda lhs, rhs: lhs - _quotient(lhs, rhs) * rhs if rhs else 0,
    "arith.floordivsi": lambda lhs, rhs: lhs // rhs if rhs else 0,
    "arith.ceildivsi": lambda lhs, rhs: -(-lhs // rhs) if rhs else 0,
    "arith.shrsi": lambda value, count: value >> (count if 0 <= count < 64 else 64),
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "arith.remf": np.fmod,
    "arith.minimumf": _extreme(min),
    "arith.maximumf": _extreme(max),
    "arith.minnumf": np.fmin,
    "arith.maxnumf": np.fmax,
    "arith.select": lambda condition, if_true, if_false: if_true if condition else if_false,
    "arith.extsi": int,
    "arith.trunci": int,
    "arith.index_cast": int,
    "arith.sitofp": np.int64,
    "arith.extf": float,
    "arith.truncf": float,
    "math.absf": abs,
    "math.absi": abs,
    "math.acos": np.arccos,
    "math.acosh": np.arccosh,
    "math.asin": np.arcsin,
    "math.asinh": np.arcsinh,
    "math.atan": np.arctan,
    "math.atan2": np.arctan2,
    "math.atanh": np.arctanh,
    "math.cbrt": np.cbrt,
    "math.ceil": np.ceil,
    "math.copysign": np.copysign,
    "math.cos": np.cos,
    "math.cosh": np.cosh,
    "math.erf": math.erf,
    "math.exp": np.exp,
    "math.exp2": np.exp2,
    "math.expm1": np.expm1,
    "math.floor": np.floor,
    "math.fma": lambda a, b, c: float(a) * float(b) + float(c),
    "math.log": np.log,
    "math.log10": np.log10,
    "math.log1p": np.log1p,
    "math.log2": np.log2,
    "math.powf": np.power,
    "math.round": _round_away,
    "math.roundeven": np.rint,
    "math.rsqrt": lambda value: 1 / np.sqrt(value),
    "math.sin": np.sin,
    "math.sinh": np.sinh,
    "math.sqrt": np.sqrt,
    "math.tan": np.tan,
    "math.tanh": np.tanh,
    "math.trunc": np.trunc,
}

_UNSIGNED: dict[str, Callable[..., object]] = {
    "arith.minui": min,
    "arith.maxui": max,
    "arith.divui": lambda lhs, rhs: lhs // rhs if rhs else 0,
    "arith.remui": lambda lhs, rhs: lhs % rhs if rhs else 0,
    "arith.ceildivui": lambda lhs, rhs: -(-lhs // rhs) if rhs else 0,
    "arith.shli": lambda value, count: value << min(count, 64),
    "arith.shrui": lambda value, count: value >> min(count, 64),
    "arith.extui": int,
    "arith.index_castui": int,
    "arith.uitofp": np.uint64,
    "math.ctpop": int.bit_count,
}

_SPECIAL: dict[str, Callable[..., object]] = {
    "arith.constant": lambda op: op.properties["value"].value.data,
    "arith.cmpi": _compare_integers,
    "arith.cmpf": _compare_floats,
    "arith.fptosi": _to_signed,
    "arith.fptoui": _to_unsigned,
    "arith.bitcast": _bitcast,
}
