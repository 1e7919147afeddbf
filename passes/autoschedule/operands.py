"""Recognising a contraction, and the part that each of its axes plays."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from ...dialects import tir
from ...dialects.symbolic import Expr, product, symbol
from ...dialects.tir.accumulation import COMBINERS, accumulation
from ..schedule.stages import domain_ranges
from .access_pattern import estimate, strides

_CASTS = ("arith.extf", "arith.extsi", "arith.extui", "arith.sitofp", "arith.uitofp")


@dataclass(frozen=True)
class Digit:
    """An axis, or the quotient or remainder of one, as the groups of a convolution need."""

    index: Expr
    extent: Expr


@dataclass(frozen=True)
class Contraction:
    """`out[batch, rows, columns] += scalars[batch, rows, depth] * panel[batch, columns, depth]`."""

    scalars: tir.LoadOp
    """The operand that is broadcast, one element for each row of a tile."""
    panel: tir.LoadOp
    """The operand that is loaded as vectors."""
    batch: tuple[Digit, ...]
    rows: tuple[Digit, ...]
    columns: tuple[Digit, ...]
    depth: tuple[Digit, ...]


def extent_of(digits: tuple[Digit, ...]) -> Expr:
    return product(digit.extent for digit in digits)


def flatten(digits: tuple[Digit, ...]) -> Expr:
    return sum(
        (digit.index * extent_of(digits[n + 1 :]) for n, digit in enumerate(digits)), Expr(())
    )


def multiplied_loads(block: tir.BlockOp) -> tuple[tir.LoadOp, tir.LoadOp] | None:
    """The two elements whose product the block sums, if that is all it does."""
    store = block.body.last_op
    if (
        block.init is None
        or not isinstance(store, tir.StoreOp)
        or (parts := accumulation(store)) is None
    ):
        return None
    multiply = parts.term.owner
    if COMBINERS[parts.combiner.name] != "add" or not isinstance(multiply, Operation):
        return None
    if (
        COMBINERS.get(multiply.name) != "mul"
        or sum(isinstance(op, tir.AccessOp) for op in block.body.walk()) != 4
    ):
        return None
    lhs, rhs = map(_load_behind, multiply.operands)
    return None if lhs is None or rhs is None or lhs is rhs else (lhs, rhs)


def _load_behind(value: SSAValue) -> tir.LoadOp | None:
    op = value.owner
    while isinstance(op, Operation) and op.name in _CASTS:
        op = op.operands[0].owner
    return op if isinstance(op, tir.LoadOp) and not op.dynamic else None


def readings(block: tir.BlockOp) -> list[Contraction]:
    """The block as a contraction, once with each operand as the panel. Empty if it is none."""
    if (loads := multiplied_loads(block)) is None:
        return []
    return [_classify(block, *loads), _classify(block, *reversed(loads))]


def _classify(block: tir.BlockOp, scalars: tir.LoadOp, panel: tir.LoadOp) -> Contraction:
    roles: dict[tuple[bool, bool], list[Digit]] = {}
    for axis in (axis for axis in block.spatial_axes if axis.extent != 1):
        for digit, uses in _digits(block, axis, scalars, panel):
            roles.setdefault(uses, []).append(digit)
    steps = strides(scalars, block)
    depth = sorted(
        (axis for axis in block.reduce_axes if axis.extent != 1),
        key=lambda axis: -estimate(step) if (step := steps[axis.name]) is not None else 0,
    )
    return Contraction(
        scalars,
        panel,
        batch=tuple(roles.get((True, True), [])),
        rows=(*roles.get((True, False), []), *roles.get((False, False), [])),
        columns=tuple(roles.get((False, True), [])),
        depth=tuple(Digit(symbol(axis.name), axis.extent) for axis in depth),
    )


def _digits(
    block: tir.BlockOp, axis: tir.Axis, *loads: tir.LoadOp
) -> list[tuple[Digit, tuple[bool, bool]]]:
    """The axis, in two parts if an operand sees only its quotient, each with its users."""
    index = symbol(axis.name)
    indices = [list(map(domain_ranges(block).simplify, load.symbolic.data)) for load in loads]
    atoms = [{a for i in each for a in i.atoms() if axis.name in a.symbols} for each in indices]
    for position, own in enumerate(atoms):
        (atom, *others) = own or [None]
        if atom is None or others or atom.kind != "floordiv" or atom.args[0] is not index:
            continue
        if (size := atom.args[1]).constant and axis.extent % size == 0 and atoms[1 - position]:
            inner = (position != 0, position != 1)
            return [
                (Digit(index // size, axis.extent // size), (True, True)),
                (Digit(index % size, size), inner),
            ]
    return [(Digit(index, axis.extent), (bool(atoms[0]), bool(atoms[1])))]
