"""Sums of products in Einstein's notation."""

from __future__ import annotations

import collections
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....runtime.errors import TenloomError
from ...symbolic import Expr
from ..operator import Fusion, Operator
from ..types import Shape, Tensor
from .broadcasting import check_broadcast, common_shape
from .numerics import widen
from .validation import Elements

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")

Labels = tuple[str, ...]


class Equation(NamedTuple):
    """A label for each axis of each operand and of the result, and the size of each label."""

    operands: list[Labels]
    result: Labels
    sizes: dict[str, Expr]


def parse_equation(text: str, shapes: Sequence[Shape]) -> Equation:
    """Read an equation such as `ij,jk->ik`. The axes under a `...` are numbered from the right."""
    left, arrow, right = text.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise TenloomError(f"'{text}' has {len(terms)} operands, but is given {len(shapes)}")
    operands = [_labels(term, len(shape)) for term, shape in zip(terms, shapes, strict=True)]
    sizes: dict[str, Expr] = {}
    for labels, shape in zip(operands, shapes, strict=True):
        for label, size in zip(labels, shape, strict=True):
            sizes[label] = common_shape((sizes.get(label, size),), (size,))[0]
    if not arrow:
        uses = collections.Counter(filter(str.isalpha, left))
        right = "..." + "".join(sorted(label for label, count in uses.items() if count == 1))
    unnamed = sum(label.isdigit() for label in sizes)
    result = _labels(right, len(right.replace(".", "")) + unnamed)
    if len(set(result)) < len(result) or not sizes.keys() >= set(result):
        raise TenloomError(f"the result of '{text}' must name axes of the operands, each once")
    return Equation(operands, result, sizes)


def _labels(term: str, rank: int) -> Labels:
    match = _TERM.fullmatch(term)
    unnamed = rank - len(term.replace(".", ""))
    if match is None or unnamed < 0 or (unnamed and not match[2]):
        raise TenloomError(f"'{term}' does not describe a tensor of rank {rank}")
    return (*match[1], *map(str, reversed(range(unnamed))), *match[3])


class EinsumOp(Operator):
    """NumPy's `einsum`, as one loop nest. Contract more than two large operands in pairs."""

    name = "relay.einsum"
    fusion = Fusion.CONTRACTION
    equation: str

    def infer(self, *data: Tensor) -> Tensor:
        operands, result, sizes = parse_equation(self.equation, [each.shape for each in data])
        for labels, operand in zip(operands, data, strict=True):
            check_broadcast(self, operand.shape, tuple(sizes[label] for label in labels))
            own = dict(zip(labels, operand.shape, strict=True))
            for label, size in zip(labels, operand.shape, strict=True):
                self.require(size, "==", own[label], "a diagonal needs axes of one size")
        return Tensor([sizes[label] for label in result], Elements.NUMBERS.check(*data))

    def compute(self, *data: np.ndarray) -> np.ndarray:
        return np.einsum(self.equation, *map(widen, data))
