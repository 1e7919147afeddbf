"""Matrix products and Einstein sums."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ....dialects.symbolic import product
from ....runtime.errors import TenloomError
from ..arrays import arange, flatten, matmul, reduce, reshape, take, transpose
from ..values import Value, require
from .table import converter

Label = str | int
"""A letter, or the position of an axis that `...` stands for, counted from the last of them."""


@converter("MatMul")
def matmul_(a: Value, b: Value) -> Value:
    return matmul(a, b)


class _Term(NamedTuple):
    """An operand of an Einstein sum, with a label for each axis."""

    value: Value
    labels: Sequence[Label]

    def arranged(self, *groups: Sequence[Label]) -> Value:
        """The value with one axis for each group of labels, of size one if it has none of them."""
        sizes = dict(zip(self.labels, self.value.shape, strict=True))
        order = [self.labels.index(label) for group in groups for label in group if label in sizes]
        shape = [product(sizes.get(label, 1) for label in group) for group in groups]
        return reshape(transpose(self.value, order), shape)

    def summed(self, kept: Collection[Label]) -> _Term:
        """The sum over the labels that are not `kept`."""
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        return _Term(reduce("sum", self.value, axes), [it for it in self.labels if it in kept])

    def diagonal(self) -> _Term:
        """The term with one axis for each label that repeats."""
        for first, label in enumerate(self.labels):
            if label in self.labels[first + 1 :]:
                second = self.labels.index(label, first + 1)
                others = [axis for axis in range(self.value.ndim) if axis not in (first, second)]
                size = self.value.shape[first]
                require(size, "==", self.value.shape[second], f"the axes '{label}' differ")
                squares = flatten(transpose(self.value, [*others, first, second]), len(others))
                diagonal = take(squares, arange(size) * (size + 1), -1)
                return _Term(diagonal, [*(self.labels[axis] for axis in others), label]).diagonal()
        return self


@converter("Einsum")
def einsum(*inputs: Value, equation: str) -> Value:
    left, arrow, right = equation.replace(" ", "").partition("->")
    pairs = zip(inputs, left.split(","), strict=True)
    terms = [_Term(value, _labels(text, value.ndim)).diagonal() for value, text in pairs]
    spread = sorted({label for term in terms for label in term.labels if isinstance(label, int)})
    if not arrow:
        right = "..." + "".join(sorted(it for it in left if it.isalpha() and left.count(it) == 1))
    result = _labels(right, len(right.replace("...", "")) + len(spread) * ("..." in right))
    if not set(result) <= {label for term in terms for label in term.labels}:
        raise TenloomError(f"the result of '{equation}' has a label that no operand has")
    total, *rest = terms
    while rest:
        term, *rest = rest
        total = _contract(total, term, {*result, *(it for later in rest for it in later.labels)})
    return total.summed(result).arranged(*([label] for label in result))


def _labels(text: str, ndim: int) -> list[Label]:
    before, ellipsis, after = text.partition("...")
    hidden = ndim - len(before) - len(after)
    if not re.fullmatch("[A-Za-z]*", before + after) or hidden < 0 or (hidden and not ellipsis):
        raise TenloomError(f"'{text}' does not label a tensor of rank {ndim}")
    return [*before, *range(-hidden, 0), *after]


def _contract(lhs: _Term, rhs: _Term, kept: set[Label]) -> _Term:
    """Two terms as one batched matrix product, in which only the labels `kept` remain."""
    lhs, rhs = lhs.summed(kept | {*rhs.labels}), rhs.summed(kept | {*lhs.labels})
    shared = [label for label in lhs.labels if label in rhs.labels]
    batch = [label for label in shared if label in kept]
    inner = [label for label in shared if label not in kept]
    rows, columns = ([it for it in term.labels if it not in shared] for term in (lhs, rhs))
    groups = [[label] for label in batch]
    result = matmul(lhs.arranged(*groups, rows, inner), rhs.arranged(*groups, inner, columns))
    sizes = dict(zip([*lhs.labels, *rhs.labels], lhs.value.shape + rhs.value.shape, strict=True))
    shape = [*result.shape[:-2], *(sizes[label] for label in (*rows, *columns))]
    return _Term(reshape(result, shape), [*batch, *rows, *columns])
