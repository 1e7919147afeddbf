"""Matrix products."""

from __future__ import annotations

import numpy as np
from xdsl.ir import SSAValue

from ...dtypes import compute_dtype
from ...symbolic import Expr
from ..attributes import DType
from ..operator import Fusion, Operator
from ..types import Shape, Tensor
from . import numerics
from .broadcasting import broadcast_shapes
from .validation import Elements, check_rank


def contraction_dtype(out_dtype: str | None, *operands: Tensor) -> str:
    """The dtype of a sum of products. The operands may differ only if it is stated."""
    for operand in operands:
        Elements.NUMBERS.check(operand)
    if out_dtype is None:
        return Elements.NUMBERS.check(*operands)
    return Elements.NUMBERS.check(Tensor((), out_dtype), role="result")


def as_factor(array: np.ndarray, dtype: str) -> np.ndarray:
    """An operand in the dtype in which a contraction that gives `dtype` multiplies and adds."""
    return numerics.convert(array, compute_dtype(dtype))


def swapped_if(is_transposed: bool, matrix: Shape) -> Shape:
    """The sizes of a matrix or an index into it, before or after the transposition."""
    return matrix[::-1] if is_transposed else matrix


class ProductOp(Operator):
    """NumPy's `matmul` of operands whose last two axes may be swapped first."""

    fusion = Fusion.CONTRACTION

    @property
    def lhs(self) -> SSAValue:
        return self.operands[0]

    @property
    def rhs(self) -> SSAValue:
        return self.operands[1]

    @property
    def transposes(self) -> tuple[bool, bool]:
        """Whether each operand is transposed. A vector never is."""
        attrs = self.attrs
        return attrs["transpose_a"], attrs["transpose_b"]

    def product_type(
        self, lhs: Tensor, rhs: Tensor, out_dtype: str | None, units: Expr | None = None
    ) -> Tensor:
        """The type of the product, which has `units` columns if that is given."""
        check_rank(lhs, 1, "first operand", or_more=True)
        check_rank(rhs, 1, "second operand", or_more=True)
        *rows, left_depth = swapped_if(self.transposes[0], lhs.shape[-2:])
        right_depth, *columns = swapped_if(self.transposes[1], rhs.shape[-2:])
        self.require(left_depth, "==", right_depth, "the reduction axes differ")
        if units is not None and columns:
            self.require(columns[0], "==", units, "the second operand does not have 'units' units")
        batch = broadcast_shapes(self, lhs.shape[:-2], rhs.shape[:-2])
        return Tensor([*batch, *rows, *columns], contraction_dtype(out_dtype, lhs, rhs))

    def compute(self, lhs: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        a, b = (
            as_factor(operand.mT if swapped and operand.ndim > 1 else operand, self.output.dtype)
            for operand, swapped in zip((lhs, rhs), self.transposes, strict=True)
        )
        return a @ b


class MatmulOp(ProductOp):
    """NumPy's `matmul`: leading axes broadcast, and either operand may be a vector."""

    name = "relay.matmul"
    out_dtype: DType | None = None
    transpose_a: bool = False
    transpose_b: bool = False

    def infer(self, a: Tensor, b: Tensor) -> Tensor:
        return self.product_type(a, b, self.out_dtype)


class DenseOp(ProductOp):
    """`data @ weight.T`, for a weight of shape `(units, depth)`."""

    name = "relay.nn.dense"
    units: Expr | None = None
    out_dtype: DType | None = None

    @property
    def transposes(self) -> tuple[bool, bool]:
        return False, True

    def infer(self, data: Tensor, weight: Tensor) -> Tensor:
        check_rank(weight, 2, "weight")
        return self.product_type(data, weight, self.out_dtype, self.units)


class NnMatmulOp(ProductOp):
    """`matmul` under Relay's name and with Relay's attributes."""

    name = "relay.nn.matmul"
    units: Expr | None = None
    out_dtype: DType | None = None
    transpose_a: bool = False
    transpose_b: bool = False

    def infer(self, tensor_a: Tensor, tensor_b: Tensor) -> Tensor:
        return self.product_type(tensor_a, tensor_b, self.out_dtype, self.units)


class BatchMatmulOp(ProductOp):
    """The products of two stacks of matrices. By default the second is transposed."""

    name = "relay.nn.batch_matmul"
    out_dtype: DType | None = None
    transpose_a: bool = False
    transpose_b: bool = True

    def infer(self, tensor_a: Tensor, tensor_b: Tensor) -> Tensor:
        check_rank(tensor_a, 3, "first operand")
        check_rank(tensor_b, 3, "second operand")
        return self.product_type(tensor_a, tensor_b, self.out_dtype)
