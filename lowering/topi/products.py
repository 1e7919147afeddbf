"""Loop forms of matrix products."""

from __future__ import annotations

from ...dialects.relay.operators.broadcasting import common_shape
from ...dialects.relay.operators.numerics import working_dtype
from ...runtime.errors import TenloomError
from .. import te
from .broadcast import broadcast_index
from .stages import Index, narrow, reduce_over


def multiply_as(dtype: str, lhs: te.PrimExpr, rhs: te.PrimExpr) -> te.PrimExpr:
    """One term of a sum of products that gives `dtype`."""
    return te.cast(lhs, working_dtype(dtype)) * te.cast(rhs, working_dtype(dtype))


def matmul(
    a: te.Tensor,
    b: te.Tensor,
    transp_a: bool = False,
    transp_b: bool = False,
    out_dtype: str | None = None,
    name: str = "matmul",
) -> te.Tensor:
    """NumPy's `matmul`, of operands whose last two axes may be swapped first."""
    order_a, order_b = -1 if transp_a else 1, -1 if transp_b else 1
    *rows, depth = a.extents[-2:][::order_a]
    other_depth, *columns = b.extents[-2:][::order_b]
    if (depth - other_depth).constant:
        raise TenloomError(f"the reduction axes of {name} differ: {depth} and {other_depth}")
    batch, dtype = common_shape(a.extents[:-2], b.extents[:-2]), out_dtype or a.dtype

    def term(index: Index, k: Index) -> te.PrimExpr:
        outer, inner = index[: len(batch)], index[len(batch) :]
        row, column = inner[: len(rows)], inner[len(rows) :]
        left = a[broadcast_index(a.extents[:-2], outer, batch) + (row + k)[::order_a]]
        right = b[broadcast_index(b.extents[:-2], outer, batch) + (k + column)[::order_b]]
        return multiply_as(dtype, left, right)

    return narrow(reduce_over([*batch, *rows, *columns], [depth], term, name), dtype)
