"""The limits on the shape of any tensor or buffer, and on arithmetic with its sizes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...runtime.errors import TenloomError
from ...runtime.signature import MAX_RANK
from .expr import Expr

_MODEST_SIZE = 64


def check_shape(shape: Sequence[Expr]) -> None:
    if len(shape) > MAX_RANK:
        raise TenloomError(f"a shape has {len(shape)} axes, over NumPy's limit of {MAX_RANK}")
    sizes = [size.constant for size in shape if size.constant is not None]
    for size in sizes:
        if not 0 <= size < 2**63:
            raise TenloomError(f"{size} is not the size of a dimension")
    # An empty axis does not keep the strides of the others from overflowing.
    if math.prod(filter(None, sizes)) >= 2**63:
        raise TenloomError(f"the shape {list(shape)} has more elements than int64 can count")


def soon_overflows(size: Expr, bits: int) -> bool:
    """Whether modest sizes overflow it. Data would wrap there, but an expression is exact."""
    value = size.evaluate(dict.fromkeys(size.symbols, _MODEST_SIZE))
    return not -(2 ** (bits - 1)) <= value < 2 ** (bits - 1)
