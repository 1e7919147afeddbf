"""Operators on tensors whose elements are symbolic integers, which is how shape arithmetic folds.

Such a tensor is a NumPy array of `Expr`s. A truth value is an expression that is 0 or 1.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ...dialects.dtypes import bit_width, integer_limits, is_float
from ...dialects.relay import Operator, tensor_of
from ...dialects.symbolic import Expr, as_expr, maximum, minimum, soon_overflows, symbol
from ...runtime.errors import TenloomError
from .builder import SIZES, require

SYMBOLIC_DTYPES = ("int64", "int32", "bool")


def smaller(lhs: Expr | int, rhs: Expr | int) -> Expr:
    """The minimum, which is just one of the two if that can be proved."""
    lhs, rhs = as_expr(lhs), as_expr(rhs)
    if SIZES.proves(rhs - lhs):
        return lhs
    return rhs if SIZES.proves(lhs - rhs) else minimum(lhs, rhs)


def larger(lhs: Expr | int, rhs: Expr | int) -> Expr:
    """The maximum, which is just one of the two if that can be proved."""
    lhs, rhs = as_expr(lhs), as_expr(rhs)
    if SIZES.proves(lhs - rhs):
        return lhs
    return rhs if SIZES.proves(rhs - lhs) else maximum(lhs, rhs)


def less(lhs: Expr | int, rhs: Expr | int) -> Expr:
    """1 if `lhs < rhs`, and otherwise 0."""
    return smaller(larger(as_expr(rhs) - lhs, 0), 1)


def simplified(size: Expr) -> Expr:
    """A slice is clamped in case its axis is empty. This drops the clamps that change nothing."""
    for name in sorted(size.symbols):
        candidate = SIZES.assuming([symbol(name) - 1]).simplify(size)
        with suppress(TenloomError):  # It divides by the symbol.
            if SIZES.proves_equal(candidate.substitute({name: 0}), size.substitute({name: 0})):
                size = candidate
    return size


def _differs(lhs: Expr, rhs: Expr | int) -> Expr:
    return less(lhs, rhs) + less(rhs, lhs)


def _is_divisor(size: Expr) -> bool:
    return size != 0 and SIZES.proves(size)


def _truncated_quotient(lhs: Expr, rhs: Expr) -> Expr | None:
    return larger(lhs, 0) // rhs - larger(-lhs, 0) // rhs if _is_divisor(rhs) else None


def _remainder(lhs: Expr, rhs: Expr) -> Expr | None:
    return lhs % rhs if _is_divisor(rhs) else None


_ELEMENTWISE: dict[str, Callable[..., Expr | None]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": lambda x: -x,
    "abs": lambda x: larger(x, -x),
    "divide": _truncated_quotient,
    "floor_mod": _remainder,
    "minimum": smaller,
    "maximum": larger,
    "less": less,
    "greater": lambda lhs, rhs: less(rhs, lhs),
    "less_equal": lambda lhs, rhs: less(lhs, rhs + 1),
    "greater_equal": lambda lhs, rhs: less(rhs, lhs + 1),
    "equal": lambda lhs, rhs: 1 - _differs(lhs, rhs),
    "not_equal": _differs,
    "logical_not": lambda x: 1 - x,
    "logical_and": operator.mul,
    "logical_or": larger,
    "where": lambda condition, x, y: condition * x + (1 - condition) * y,
}

_WRAPPING = {"add", "subtract", "multiply", "negative", "abs", "sum", "prod", "cast"}
# A comparison or a quotient repeats its operands, so a chain of them doubles at each step.
_MAX_WEIGHT = 1000

_REDUCTIONS = {"sum": operator.add, "prod": operator.mul, "min": smaller, "max": larger}

# These only move the elements of their operands, but for the indices of `take`.
_MOVES = {"reshape", "transpose", "concatenate", "slice", "reverse", "tile", "broadcast_to", "take"}


def as_exprs(array: np.ndarray) -> np.ndarray:
    """An array of integers or truth values as one of expressions."""
    return _array([it if isinstance(it, Expr) else as_expr(int(it)) for it in array.flat], array)


def _array(elements: Sequence[Expr | None], like: np.ndarray) -> np.ndarray:
    array = np.empty(len(elements), object)
    array[:] = elements
    return array.reshape(like.shape)


def fold_symbolic(op: Operator, arrays: Sequence[np.ndarray]) -> np.ndarray | None:
    """The expressions that `op` gives for `arrays`, or None if they cannot express its result."""
    name, dtype = op.short_name, op.output.dtype
    if dtype not in SYMBOLIC_DTYPES or any(is_float(tensor_of(it).dtype) for it in op.operands):
        return None
    if name in _MOVES:
        return _move(op, arrays)
    operands = [as_exprs(array) for array in arrays]
    result = None
    if name == "cast":
        result = _map(lambda x: _differs(x, 0), operands) if dtype == "bool" else operands[0]
    elif name in _ELEMENTWISE:
        result = _map(_ELEMENTWISE[name], operands)
    elif name in _REDUCTIONS and op.output.size == 1:
        total = functools.reduce(_REDUCTIONS[name], operands[0].flat)
        result = _array([total], np.empty(op.output.static_shape or ()))
    if result is None or any(it.weight > _MAX_WEIGHT for it in result.flat):
        return None
    return result if name not in _WRAPPING or _never_wraps(list(result.flat), dtype) else None


def _never_wraps(elements: Sequence[Expr], dtype: str) -> bool:
    """In int32, what only large sizes would overflow is checked when the model runs."""
    symbolic = [it for it in elements if it.symbols and dtype != "bool"]
    if any(soon_overflows(it, bit_width(dtype)) for it in symbolic):
        return False
    if dtype == "int32":
        low, high = integer_limits(dtype)
        for element in symbolic:
            require(high, ">=", element, "arithmetic on sizes overflows int32")
            require(element, ">=", low, "arithmetic on sizes overflows int32")
    return True


def _map(function: Callable[..., Expr | None], operands: Sequence[np.ndarray]) -> np.ndarray | None:
    operands = np.broadcast_arrays(*operands)
    results = list(map(function, *(operand.flat for operand in operands)))
    return None if any(it is None for it in results) else _array(results, operands[0])


def _move(op: Operator, arrays: Sequence[np.ndarray]) -> np.ndarray | None:
    """Number the elements, and let the operator's own meaning move the numbers."""
    moved, indices = (arrays[:1], arrays[1:]) if op.short_name == "take" else (arrays, [])
    if any(array.dtype == object for array in indices):
        return None
    elements: list[Expr] = []
    numbers = []
    for array in moved:
        numbers.append(len(elements) + np.arange(array.size).reshape(array.shape))
        elements.extend(as_exprs(array).flat)
    places = op.evaluate([*numbers, *indices])
    return _array([elements[place] for place in places.flat], places)
