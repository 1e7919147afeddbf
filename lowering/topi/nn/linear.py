"""Loop forms of fully connected layers, on numbers and on packed bits."""

from __future__ import annotations

from ....dialects.relay.operators.validation import Elements, check_rank, replaced, resolve_axis
from ....runtime.errors import TenloomError
from ... import te
from .. import products
from ..elementwise import cast
from ..stages import Index, map_elements, reduce_over
from .activations import bias_add

_WORD = 32


def matmul(
    tensor_a: te.Tensor,
    tensor_b: te.Tensor,
    bias: te.Tensor | None = None,
    out_dtype: str | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> te.Tensor:
    """`tensor_a @ tensor_b`, plus a bias for each column."""
    product = products.matmul(tensor_a, tensor_b, transpose_a, transpose_b, out_dtype)
    return _biased(product, bias)


def dense(
    data: te.Tensor, weight: te.Tensor, bias: te.Tensor | None = None, out_dtype: str | None = None
) -> te.Tensor:
    """`data @ weight.T`, plus a bias for each unit."""
    check_rank(weight, 2, "weight")
    return _biased(products.matmul(data, weight, False, True, out_dtype, "dense"), bias)


def _biased(product: te.Tensor, bias: te.Tensor | None) -> te.Tensor:
    if bias is None:
        return product
    return bias_add(product, bias if bias.dtype == product.dtype else cast(bias, product.dtype), -1)


def batch_matmul(
    tensor_a: te.Tensor,
    tensor_b: te.Tensor,
    *,
    out_dtype: str | None = None,
    transpose_a: bool = False,
    transpose_b: bool = True,
) -> te.Tensor:
    """The products of two stacks of matrices. By default the second is transposed."""
    return products.matmul(tensor_a, tensor_b, transpose_a, transpose_b, out_dtype, "batch_matmul")


def binarize_pack(data: te.Tensor, axis: int | None = None, name: str = "PackedInput") -> te.Tensor:
    """The signs along `axis`, 32 to a uint32 with the first in its top bit. 1 means `>= 0`."""
    along = resolve_axis(-1 if axis is None else axis, data.ndim)
    length = data.extents[along]
    if length % _WORD != 0:
        raise TenloomError(f"binarize_pack needs a multiple of {_WORD} elements, not {length}")

    def bit(index: Index, position: Index) -> te.PrimExpr:
        value = data[replaced(index, along, index[along] * _WORD + position[0])]
        return te.cast(value >= 0, "uint32") << te.cast(_WORD - 1 - position[0], "uint32")

    return reduce_over(replaced(data.extents, along, length // _WORD), [_WORD], bit, name)


def binary_dense(data: te.Tensor, weight: te.Tensor) -> te.Tensor:
    """`dense`, in float32, of matrices of 1 and -1 that `binarize_pack` has packed."""
    check_rank(data, 2, "data")
    check_rank(weight, 2, "weight")
    (batch, words), (units, other_words) = data.extents, weight.extents
    if Elements.ANYTHING.check(data, weight) != "uint32" or (words - other_words).constant:
        raise TenloomError("binary_dense needs two uint32 matrices with rows of one length")

    def differences(index: Index, k: Index) -> te.PrimExpr:
        return te.popcount(data[index[0], k[0]] ^ weight[index[1], k[0]])

    counts = reduce_over([batch, units], [words], differences, "differences")
    bits = te.cast(words * _WORD, "float32")
    return map_elements(counts, lambda count: bits - 2 * te.cast(count, "float32"), "binary_dense")
