"""Changes of dtype."""

from __future__ import annotations

import numpy as np
from xdsl.ir import Operation, SSAValue

from ....runtime.errors import TenloomError
from ...dtypes import bit_width, compute_dtype, is_float
from ..attributes import DType
from ..operator import Fusion, Operator
from ..types import Tensor, are_sized, known_tensor, tensor_of
from . import numerics
from .indexing import TakeOp
from .movement import TransposeOp
from .products import ProductOp
from .quantization import is_matrix


class CastOp(Operator):
    """Converts to `dtype`. A float loses its fraction and saturates, and NaN gives 0."""

    name = "relay.cast"
    fusion = Fusion.ELEMENTWISE
    only_retypes = True
    dtype: DType

    @property
    def widens_matrix(self) -> bool:
        """Whether it makes float32 of a float16 or bfloat16 matrix."""
        data = known_tensor(self.operands[0])
        if data is None or data.ndim != 2 or 1 in data.shape or not is_float(data.dtype):
            return False
        return data.dtype != self.dtype == compute_dtype(data.dtype)

    @property
    def is_foldable(self) -> bool:
        """A weight stays narrow for products and lookups, which widen it as they read it."""
        if self.widens_matrix:
            return not _only_multiplied(self)
        # Bytes are widened to int32 only to be multiplied.
        is_bytes = tensor_of(self.operands[0]).dtype in ("int8", "uint8")
        return not is_bytes or self.dtype != "int32" or not is_matrix(self.output)

    def infer(self, data: Tensor) -> Tensor:
        return Tensor(data.shape, self.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return numerics.convert(data, self.dtype)

    def merged(self, producer: Operator) -> SSAValue | None:
        if isinstance(producer, CastOp) and _is_lossless(producer.operands[0], producer.result):
            return CastOp(producer.operands[0], dtype=self.dtype).result
        return None


def _is_lossless(narrow: SSAValue, wide: SSAValue) -> bool:
    """Whether a cast keeps every value, and the kind of number on which the next cast depends."""
    if not are_sized(narrow, wide):
        return False
    source, target = tensor_of(narrow).dtype, tensor_of(wide).dtype
    keeps_kind = source == "bool" or is_float(source) == is_float(target)
    return keeps_kind and np.can_cast(source, target)


def _only_multiplied(op: Operator) -> bool:
    def reads_narrow(user: Operation) -> bool:
        if isinstance(user, TransposeOp):
            return _only_multiplied(user)
        return isinstance(user, ProductOp | TakeOp)

    return all(reads_narrow(use.operation) for use in op.result.uses)


class CastLikeOp(Operator):
    """Converts to the dtype of another tensor, as `cast` does."""

    name = "relay.cast_like"
    fusion = Fusion.ELEMENTWISE

    def infer(self, data: Tensor, dtype_like: Tensor) -> Tensor:
        return Tensor(data.shape, dtype_like.dtype)

    def compute(self, data: np.ndarray, dtype_like: np.ndarray) -> np.ndarray:
        return numerics.convert(data, dtype_like.dtype.name)


class ReinterpretOp(Operator):
    """The same bits, read as another dtype of the same width."""

    name = "relay.reinterpret"
    fusion = Fusion.ELEMENTWISE
    dtype: DType

    def infer(self, data: Tensor) -> Tensor:
        if bit_width(self.dtype) != bit_width(data.dtype) or "bool" in (self.dtype, data.dtype):
            raise TenloomError(f"{data.dtype} and {self.dtype} are not numbers of one width")
        return Tensor(data.shape, self.dtype)

    def compute(self, data: np.ndarray) -> np.ndarray:
        return data.view(self.dtype)
