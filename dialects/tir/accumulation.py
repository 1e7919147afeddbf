"""Recognising `total = total + term`, and its kin whose terms may come in any order."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue

from .buffers import LoadOp, StoreOp

COMBINERS = {
    "arith.addi": "add",
    "arith.addf": "add",
    "arith.muli": "mul",
    "arith.mulf": "mul",
    "arith.minsi": "minsi",
    "arith.minui": "minui",
    "arith.maxsi": "maxsi",
    "arith.maxui": "maxui",
    "arith.minimumf": "minimumf",
    "arith.maximumf": "maximumf",
    "arith.andi": "and",
    "arith.ori": "or",
    "arith.xori": "xor",
}
"""The associative and commutative ops, each with its name in `vector.reduction`."""


class Accumulation(NamedTuple):
    total: LoadOp
    combiner: Operation
    term: SSAValue


def accumulation(store: StoreOp) -> Accumulation | None:
    """The parts of a store that combines one term into an element, and nothing else reads it."""
    combiner = store.value.owner
    if not isinstance(combiner, Operation) or combiner.name not in COMBINERS:
        return None
    if not store.value.has_one_use():
        return None
    for total, term in (combiner.operands, reversed(combiner.operands)):
        load = total.owner
        if not isinstance(load, LoadOp) or load.buffer is not store.buffer:
            continue
        if load.indices == store.indices and total.has_one_use() and load.parent is store.parent:
            return Accumulation(load, combiner, term)
    return None


def identity(combiner: Operation) -> arith.ConstantOp:
    """The constant that `combiner` leaves any value unchanged with, even a negative zero."""
    kind, type_ = COMBINERS[combiner.name], combiner.results[0].type
    if isinstance(type_, AnyFloat):
        floats = {"add": -0.0, "mul": 1.0, "minimumf": float("inf"), "maximumf": -float("inf")}
        return arith.ConstantOp(FloatAttr(floats[kind], type_))
    assert isinstance(type_, IntegerType | IndexType)
    half = 2 ** (type_.bitwidth - 1 if isinstance(type_, IntegerType) else 63)
    integers = {"mul": 1, "and": -1, "minui": -1, "minsi": half - 1, "maxsi": -half}
    return arith.ConstantOp(IntegerAttr(integers.get(kind, 0), type_))
