"""Recognising the stages of attention, whatever they are called.

products[i, j] += Q[i, d] * K[j, d]       total[i] += powers[i, j]
scores[i, j] = f(products[i, j])          share[i] = 1 / total[i]
peak[i] = max(peak[i], scores[i, j])      weights[i, j] = powers[i, j] * share[i]
powers[i, j] = exp(scores - peak[i])      Y[i, e] += weights[i, j] * V[j, e]

Any axes may come before `i`, and one more stage may turn weights that are NaN into zeros.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr
from xdsl.ir import Operation, SSAValue

from ....dialects import tir
from ....dialects.symbolic import Expr, symbol
from ....dialects.tir import scope
from ....dialects.tir.accumulation import accumulation
from ...tir.access import buffers_read, users
from ..region import has_trivial_bindings
from ..stages import block_of, own_loops, runs_before, writers
from .statements import Scalar, Statements

QUERY, KEY, FEATURE = "__query", "__key", "__feature"
"""The symbols of a `Formula` besides the batch's axes: `i`, `j`, and either `d` or `e`."""


class _MismatchError(Exception):
    """The stages are not attention."""


def _require(condition: object) -> None:
    if not condition:
        raise _MismatchError


@dataclass(frozen=True)
class Formula:
    """A value in the body of a stage, with the stage's axes at a point."""

    value: SSAValue
    point: Mapping[str, Expr]

    def ops(self) -> list[Operation]:
        """The ops of the body that the value takes."""
        found = [self.value.owner] if isinstance(self.value.owner, Operation) else []
        for op in found:
            owners = (each.owner for each in op.operands if isinstance(each.owner, Operation))
            found += [each for each in owners if each.parent is op.parent and each not in found]
        return found

    def symbols(self) -> set[str]:
        exprs = (expr for op in self.ops() for expr in scope.expressions(op))
        return {name for expr in exprs for name in expr.substitute(self.point).symbols}

    def operands(self, name: str) -> list[Formula]:
        op = self.value.owner
        if not isinstance(op, Operation) or op.name != name:
            raise _MismatchError
        return [Formula(each, self.point) for each in op.operands]

    def element(self) -> tuple[SSAValue, list[Expr]]:
        """The buffer and the indices that the value is loaded from."""
        if not isinstance(load := self.value.owner, tir.LoadOp):
            raise _MismatchError
        return load.buffer, [index.substitute(self.point) for index in load.symbolic.data]


@dataclass(frozen=True)
class Attention:
    """`result[*batch, i, e]` is the sum over `j` of `softmax(score(query @ key.T)) * value`."""

    stages: Sequence[tir.BlockOp]
    result: SSAValue
    batch: Sequence[tir.Axis]
    queries: Expr
    keys: Expr
    depth: int
    """How many features a query or a key has."""
    width: int
    """How many features a value has."""
    query: Formula
    key: Formula
    value: Formula
    score: Formula
    product: SSAValue
    """Where `score` reads the product of a query and a key."""
    zero_nan_weights: bool

    def shares_keys(self, axis: tir.Axis) -> bool:
        """Whether keys and values stay the same along a batch axis, as within a group of heads."""
        return axis.name not in self.key.symbols() | self.value.symbols()

    def is_masked(self) -> bool:
        """Whether the score has masks, and is linear in the product or does not depend on it."""
        names: set[str] = set()
        value = self.product
        while value is not self.score.value:
            if (user := value.get_user_of_unique_use()) is None:
                return False
            names.add(user.name)
            value = user.results[0]
        masks = names - {"arith.mulf"}
        return bool(masks) and masks <= {"arith.addf", "arith.select"}


@dataclass(frozen=True)
class Head:
    """Writes the formulas of an `Attention` at one index of its batch."""

    code: Statements
    attention: Attention
    index: Sequence[Expr]

    def query(self, i: Expr, d: Expr) -> Scalar:
        return self._copy(self.attention.query, {QUERY: i, FEATURE: d}, {})

    def key(self, j: Expr, d: Expr) -> Scalar:
        return self._copy(self.attention.key, {KEY: j, FEATURE: d}, {})

    def value(self, j: Expr, e: Expr) -> Scalar:
        return self._copy(self.attention.value, {KEY: j, FEATURE: e}, {})

    def score(self, i: Expr, j: Expr, product: Scalar | float) -> Scalar:
        known = {self.attention.product: self.code.value(product)}
        return self._copy(self.attention.score, {QUERY: i, KEY: j}, known)

    def _copy(
        self, formula: Formula, at: dict[str, Expr], known: dict[SSAValue, SSAValue]
    ) -> Scalar:
        at |= {axis.name: it for axis, it in zip(self.attention.batch, self.index, strict=True)}
        point = {name: expr.substitute(at) for name, expr in formula.point.items()}
        return self.code.copy(formula.value, point, known)


def match_attention(block: tir.BlockOp) -> Attention | None:
    """The attention whose last product is `block`, if its numbers of features are fixed."""
    try:
        return _Matcher(block).match()
    except _MismatchError:
        return None


class _Matcher:
    """Walks from the last stage back to the first."""

    def __init__(self, last: tir.BlockOp) -> None:
        self.last = last
        self.stages: list[tir.BlockOp] = []

    def match(self) -> Attention:
        _require(len(self.last.spatial_axes) >= 2)
        *batch, i, e = self.last.spatial_axes
        index = [*(symbol(axis.name) for axis in batch), symbol(QUERY), symbol(FEATURE)]
        term, keys = self._reduction(self.last, index, KEY, "arith.addf")
        weight, value = term.operands("arith.mulf")
        _require(FEATURE not in weight.symbols() and QUERY not in value.symbols())
        weight = self._map(weight)
        if is_guarded := isinstance(weight.value.owner, arith.SelectOp):
            weight = self._map(_guarded_against_nan(weight))

        power, share = weight.operands("arith.mulf")
        one, total = self._map(share).operands("arith.divf")
        _require(_number(one.value) == 1)
        self._require_over_keys(total, "arith.addf", power, keys)
        (shifted,) = self._map(power).operands("math.exp")
        score, peak = shifted.operands("arith.subf")
        self._require_over_keys(peak, "arith.maximumf", score, keys)

        score = self._map(score)
        product = _only_reduced_load(score)
        buffer, index = product.element()
        term, depth = self._reduction(_writer(buffer), index, FEATURE, "arith.addf")
        query, key = term.operands("arith.mulf")
        _require(KEY not in query.symbols() and QUERY not in key.symbols())
        _require(depth.constant and e.extent.constant)
        self._require_isolated([query, key, value, score], product)
        sizes = i.extent, keys, int(depth), int(e.extent)
        formulas = query, key, value, score, product.value
        return Attention(
            self.stages, _store(self.last).buffer, batch, *sizes, *formulas, is_guarded
        )

    def _visit(self, block: tir.BlockOp, index: Sequence[Expr]) -> dict[str, Expr]:
        """Take in a stage that fills its buffer. Returns its axes at one element."""
        store, axes, loops = _store(block), block.spatial_axes, own_loops(block)
        _require(loops and has_trivial_bindings(block, loops))
        _require(isinstance(loops[0].parent_op(), tir.FuncOp))
        _require(store.symbolic.data == tuple(symbol(axis.name) for axis in axes))
        _require(tir.shape_of(store.buffer) == tuple(axis.extent for axis in axes))
        _require(not scope.used_symbols(block.body) & {loop.var for loop in loops})
        self.stages.append(block)
        return {axis.name: at for axis, at in zip(axes, index, strict=True)}

    def _map(self, load: Formula) -> Formula:
        """What an elementwise stage stores in the element that is loaded."""
        buffer, index = load.element()
        block = _writer(buffer)
        _require(not block.reduce_axes and block.init is None)
        return Formula(_store(block).value, self._visit(block, index))

    def _reduction(
        self, block: tir.BlockOp, index: Sequence[Expr], along: str, combiner: str
    ) -> tuple[Formula, Expr]:
        """The term of a reduction with one axis, which is called `along`, and their number."""
        update = accumulation(_store(block))
        if update is None or block.init is None or len(block.reduce_axes) != 1:
            raise _MismatchError
        start, (axis,) = block.init.last_op, block.reduce_axes
        identity = 0 if combiner == "arith.addf" else -math.inf
        _require(update.combiner.name == combiner)
        _require(isinstance(start, tir.StoreOp) and _number(start.value) == identity)
        _require(len(block.init.ops) == 2)
        point = self._visit(block, index) | {axis.name: symbol(along)}
        return Formula(update.term, point), axis.extent

    def _require_over_keys(self, load: Formula, combiner: str, term: Formula, keys: Expr) -> None:
        buffer, index = load.element()
        _require(not any(KEY in each.symbols for each in index))
        found, count = self._reduction(_writer(buffer), index, KEY, combiner)
        _require(found.element() == term.element() and count == keys)

    def _require_isolated(self, formulas: Sequence[Formula], product: Formula) -> None:
        """Nothing else needs the earlier stages, and what they read stays as it is."""
        own = {_store(block).buffer: block for block in self.stages}
        for buffer, block in own.items():
            if block is not self.last:
                readers = [op for op in users(buffer) if not block.is_ancestor(op)]
                _require(all(block_of(op) in self.stages for op in readers))
                _require(all(runs_before(block, op) for op in readers))
            for other in set(buffers_read(block)) - own.keys():
                _require(all(runs_before(op, block) for op in writers(other)))
        loads = (op for each in formulas for op in each.ops() if isinstance(op, tir.LoadOp))
        _require(all(op.result is product.value or op.buffer not in own for op in loads))


def _store(block: tir.BlockOp) -> tir.StoreOp:
    """The last op of a body in which all else is arithmetic, or a load at a known index."""
    *others, store = list(block.body.ops) or [None]
    if not isinstance(store, tir.StoreOp) or store.dynamic:
        raise _MismatchError
    for op in others:
        _require(op and len(op.results) == 1 and not op.regions and not isinstance(op, tir.AllocOp))
        _require(not (isinstance(op, tir.LoadOp) and op.dynamic))
    return store


def _writer(buffer: SSAValue) -> tir.BlockOp:
    blocks = set(map(block_of, writers(buffer)))
    if not isinstance(buffer.owner, tir.AllocOp) or len(blocks) != 1 or not (block := blocks.pop()):
        raise _MismatchError
    return block


def _number(value: SSAValue) -> float | None:
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, FloatAttr):
        return op.value.value.data
    return None


def _guarded_against_nan(guarded: Formula) -> Formula:
    """The `x` of `select(x != x, 0, x)`."""
    test, zero, x = guarded.operands("arith.select")
    _require(all(each.element() == x.element() for each in test.operands("arith.cmpf")))
    compare = test.value.owner
    assert isinstance(compare, arith.CmpfOp)
    is_unequal = arith.CMPF_COMPARISON_OPERATIONS[compare.predicate.value.data] == "une"
    _require(is_unequal and _number(zero.value) == 0)
    return x


def _only_reduced_load(formula: Formula) -> Formula:
    """The one load in `formula` of what a reduction has computed."""
    loads = [
        op
        for op in formula.ops()
        if isinstance(op, tir.LoadOp)
        and any((block := block_of(it)) and block.reduce_axes for it in writers(op.buffer))
    ]
    _require(len(loads) == 1)
    return Formula(loads[0].result, formula.point)
