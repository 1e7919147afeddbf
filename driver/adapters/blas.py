"""`contrib.cblas`: a product that the BLAS behind NumPy computes."""

from __future__ import annotations

import numpy as np

from ...frontend.te.tensors import extern
from ...frontend.tir.calls import call_packed
from ...lowering import te
from ...runtime.callers import misuse
from ...runtime.packed import register_func

_MATMUL = "tvm.contrib.cblas.matmul"


@register_func(_MATMUL, override=True)
def _multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray, transa: bool, transb: bool) -> None:
    np.matmul(a.T if transa else a, b.T if transb else b, out=out)


def matmul(lhs: te.Tensor, rhs: te.Tensor, transa: bool = False, transb: bool = False) -> te.Tensor:
    """The product of two matrices, either of which may be transposed first."""
    if not all(isinstance(each, te.Tensor) and each.ndim == 2 for each in (lhs, rhs)):
        raise misuse("cblas.matmul takes two matrices")
    shape = lhs.extents[int(transa)], rhs.extents[1 - int(transb)]
    return extern(
        shape, [lhs, rhs], lambda ins, outs: call_packed(_MATMUL, *ins, *outs, transa, transb), "C"
    )
