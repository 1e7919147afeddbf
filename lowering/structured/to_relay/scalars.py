"""The ops of `arith` and `math` that an operator computes exactly, element by element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from ..kernel_writer import dtype_for
from .graph import Graph

_SAME_NAME = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "rsqrt", "erf", "floor", "ceil"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "trunc"),
)
_ON_NUMBERS = {
    **{f"math.{name}": name for name in _SAME_NAME},
    **{"math.absf": "abs", "math.absi": "abs", "math.powf": "power", "arith.negf": "negative"},
    **dict.fromkeys(["arith.addf", "arith.addi"], "add"),
    **dict.fromkeys(["arith.subf", "arith.subi"], "subtract"),
    **dict.fromkeys(["arith.mulf", "arith.muli"], "multiply"),
    **dict.fromkeys(["arith.maximumf", "arith.maxsi"], "maximum"),
    **dict.fromkeys(["arith.minimumf", "arith.minsi"], "minimum"),
    **{"arith.divf": "divide", "arith.divsi": "trunc_divide", "arith.floordivsi": "floor_divide"},
    **{"arith.andi": "bitwise_and", "arith.ori": "bitwise_or", "arith.xori": "bitwise_xor"},
}
_ON_BITS = {"arith.andi": "logical_and", "arith.ori": "logical_or", "arith.xori": "logical_xor"}
_RELATIONS = {
    **{"eq": "equal", "ne": "not_equal", "oeq": "equal", "une": "not_equal"},
    **{f"{kind}lt": "less" for kind in "so"},
    **{f"{kind}le": "less_equal" for kind in "so"},
    **{f"{kind}gt": "greater" for kind in "so"},
    **{f"{kind}ge": "greater_equal" for kind in "so"},
}
_UNORDERED = {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt"}
"""Each holds of two floats unless the other does."""

WIDENING = ("arith.extf", "arith.extsi", "arith.sitofp")
_CASTS = (*WIDENING, "arith.truncf", "arith.trunci", "arith.fptosi", "arith.index_cast")


def _is_bit(value: SSAValue) -> bool:
    return get_element_type_or_self(value.type) == i1


def predicate(op: Any) -> str:
    """The name of the relation that an `arith.cmpf` or an `arith.cmpi` tests."""
    if op.name == "arith.cmpf":
        return arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    return arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]


def _is_unordered(op: Operation) -> bool:
    return op.name == "arith.cmpf" and predicate(op) in _UNORDERED


def operator_for(op: Operation) -> str | None:
    """The operator that does what `op` does. An `i1` is a bool there, and so has no sign."""
    if op.name == "arith.select":
        return "where"
    if "roundingmode" in op.properties or not op.operands:
        return None
    if _is_bit(op.operands[0]):
        return "cast" if op.name in ("arith.extui", "arith.uitofp") else _ON_BITS.get(op.name)
    if op.name in ("arith.cmpf", "arith.cmpi"):
        return _RELATIONS.get(_UNORDERED[predicate(op)] if _is_unordered(op) else predicate(op))
    if op.name in _CASTS:
        return None if _is_bit(op.results[0]) else "cast"
    return _ON_NUMBERS.get(op.name)


def apply(graph: Graph, op: Operation, operands: Sequence[SSAValue]) -> SSAValue:
    """`op`, for which there is an operator, on tensors that broadcast to one shape."""
    name = operator_for(op)
    assert name is not None
    attrs = {"dtype": dtype_for(op.results[0].type, op)} if name == "cast" else {}
    result = graph.op(name, *operands, **attrs)
    return graph.op("logical_not", result) if _is_unordered(op) else result
