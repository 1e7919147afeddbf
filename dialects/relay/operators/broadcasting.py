"""NumPy's broadcasting, on symbolic shapes."""

from __future__ import annotations

import functools
import itertools

from ...symbolic import Expr, as_expr, maximum
from ..operator import Operator
from ..types import Shape, is_anonymous

_WHY = "the shapes do not broadcast"


def broadcast_shapes(op: Operator, *shapes: Shape) -> Shape:
    """The shape that `shapes` broadcast to.

    A named size stands for a whole axis, so it must equal the size it meets. A size that was a
    `?` may also turn out to be 1. An operand axis of size `d` is read at `min(i, d - 1)`.
    """
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=as_expr(1))
    dims = [functools.reduce(lambda a, b: _broadcast_dims(op, a, b), dims) for dims in columns]
    return tuple(reversed(dims))


def _broadcast_dims(op: Operator, left: Expr, right: Expr) -> Expr:
    if left == right or right.constant == 1:
        return left
    if left.constant == 1:
        return right
    if is_anonymous(left) and is_anonymous(right):
        result = maximum(left, right)
    else:
        result = right if is_anonymous(left) or right.constant is not None else left
    if not is_anonymous(left) and not is_anonymous(right):
        op.require(left, "==", right, _WHY)
    for dim in filter(is_anonymous, (left, right)):
        op.require((dim - 1) * (dim - result), "==", 0, _WHY)
    return result
