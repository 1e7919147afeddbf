"""The tensors that converters compute with, and Relay's operators on them.

An operator on known elements is evaluated at once, so shape arithmetic leaves no ops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import TupleType
from xdsl.ir import Block, SSAValue

from ...dialects.dataflow import MatchCastOp, ToShapeOp
from ...dialects.relay import (
    ANY,
    OPERATORS,
    ConstantOp,
    ItemOp,
    Operator,
    ShapeType,
    Tensor,
    tensor_of,
)
from ...dialects.relay.types import ANONYMOUS_PREFIX
from ...dialects.symbolic import Expr, symbol
from ...runtime.errors import TenloomError
from .builder import Origin, builder, require
from .folding import as_exprs, fold_symbolic

MAX_FOLDED_ELEMENTS = 1 << 16
"""Larger constants, which are weights, are left for the `fold-constant` pass."""
MAX_SYMBOLIC_ELEMENTS = 64
"""Enough for any shape. Each element is an expression of its own, which is slow to fold."""
ENDLESS = 2**48
"""No axis is this long, so a bound beyond it means "to the end"."""


class UndecidedError(TenloomError):
    """Something that must be known when compiling is computed from `origins`."""

    def __init__(self, origins: frozenset[Origin], what: str = "a shape or an axis") -> None:
        super().__init__(f"{what} must be known when compiling, but is computed at run time")
        self.origins = origins


def _binary(name: str) -> Callable[[Value, Operand], Value]:
    return lambda self, other: combine(name, self, other)


def _reflected(name: str) -> Callable[[Value, Operand], Value]:
    return lambda self, other: combine(name, other, self)


class Value:
    """A tensor of the graph being imported, with NumPy's operators.

    Either an op computes it, or `data` holds its elements, as numbers or as symbolic integers.
    """

    __array_ufunc__ = None

    def __init__(
        self,
        tensor: Tensor,
        source: SSAValue | np.ndarray,
        origins: Iterable[Origin] = (),
        name: str = "weight",
    ) -> None:
        self.tensor, self.shape, self.dtype = tensor, tensor.shape, tensor.dtype
        self.ndim = tensor.ndim
        self._ssa = source if isinstance(source, SSAValue) else None
        self.data = source if isinstance(source, np.ndarray) else None
        self.origins = frozenset(origins) | _symbols(tensor.shape)
        self.name = name

    def ssa(self) -> SSAValue:
        """The SSA value. Known elements become an op where they are first needed."""
        placed = builder().placed
        if self.data is not None and self not in placed:
            placed[self] = self._materialize(self.data)
        return self._ssa or placed[self]

    def _materialize(self, data: np.ndarray) -> SSAValue:
        if self.is_constant:
            return builder().add(ConstantOp(np.asarray(data, order="C"), self.name))
        sizes = apply("sizes", values=list(data.flat))
        if sizes.shape != self.shape:
            sizes = apply("reshape", sizes, newshape=self.shape)
        return sizes.astype(self.dtype).ssa()

    def array(self) -> np.ndarray:
        """The elements, which must be known when compiling."""
        if self.data is None or not self.is_constant:
            raise UndecidedError(self.origins)
        return self.data

    @property
    def is_constant(self) -> bool:
        return self.data is not None and self.data.dtype != object

    def ints(self) -> list[int]:
        """The elements, which must be known when compiling, as a flat list."""
        return [int(element) for element in self.array().flat]

    def item(self) -> Any:
        """The only element, which must be known when compiling."""
        return self.array().item()

    def sizes(self, signed: bool = False) -> list[Expr]:
        """The elements as symbolic integers. Unless `signed`, run-time ones must not be below 0."""
        if self.data is not None:
            return list(as_exprs(self.data).flat)
        self.prefer_known()
        if not signed:
            return self.bound_sizes()
        near = apply("maximum", apply("minimum", self.astype("int64"), ENDLESS), -ENDLESS)
        above, below = (apply("maximum", it, 0).bound_sizes() for it in (near, -near))
        return [plus - minus for plus, minus in zip(above, below, strict=True)]

    def bound_sizes(self) -> list[Expr]:
        """The elements as sizes, each a new symbol unless it is known already."""
        if self.data is not None:
            return self.sizes()
        flat = apply("reshape", self, newshape=[-1]).astype("int64")
        sizes = [builder().fresh_size() for _ in range(static(flat.tensor.size))]
        shape = builder().add(ToShapeOp(flat.ssa()))
        builder().insert(MatchCastOp(shape, ShapeType(tuple(sizes))))
        return sizes

    def prefer_known(self) -> None:
        """Have the model specialised on the inputs behind this value, if they are all small."""
        has_input = any(isinstance(origin, str) for origin in self.origins)
        if has_input and self.origins <= builder().specializable:
            raise UndecidedError(self.origins)

    def astype(self, dtype: str) -> Value:
        return self if dtype == self.dtype else apply("cast", self, dtype=dtype)

    def __neg__(self) -> Value:
        return apply("negative", self)

    def __abs__(self) -> Value:
        return apply("abs", self)

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("multiply")
    __sub__, __rsub__ = _binary("subtract"), _reflected("subtract")
    # Integers are divided with rounding towards zero.
    __truediv__, __rtruediv__ = _binary("divide"), _reflected("divide")
    __mod__ = _binary("floor_mod")
    __and__ = _binary("logical_and")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")


Operand = Value | Expr | float
"""A number or a size takes the dtype of the tensor that it is combined with."""


def constant(data: object, dtype: str | None = None, name: str = "weight") -> Value:
    """A tensor of known elements. Those of an array of objects are integers or `Expr`s."""
    array = np.asarray(data)
    if array.dtype != object:
        with np.errstate(all="ignore"):
            array = array.astype(dtype or array.dtype, copy=False)
        return Value(Tensor(array.shape, array.dtype.name), array, name=name)
    array, dtype = as_exprs(array), dtype or "int64"
    if symbols := _symbols(array.flat):
        return Value(Tensor(array.shape, dtype), array, symbols)
    # Sums and products of known elements wrap, as they do when they are run.
    wrapped = [np.uint64(int(it) % 2**64) for it in array.flat]
    return constant(np.reshape(wrapped, array.shape), dtype)


def joined_value(ssa: SSAValue) -> Value:
    """The value that control flow gave, with a new symbol for each `?` in its shape."""
    tensor = tensor_of(ssa)
    sizes = [builder().fresh_size() if size == ANY else size for size in tensor.shape]
    named = Tensor(sizes, tensor.dtype)
    if named != tensor:
        ssa = builder().add(MatchCastOp(ssa, named.type))
    return Value(named, ssa, [None])


def static(size: Expr) -> int:
    """A size that must be known when compiling."""
    if size.constant is None:
        raise UndecidedError(_symbols([size]))
    return size.constant


def _symbols(sizes: Iterable[Expr]) -> frozenset[Origin]:
    return frozenset(symbol(name) for size in sizes for name in size.symbols)


def combine(name: str, *operands: Operand) -> Value:
    """Apply an operator that broadcasts. Sizes that must be equal become the simpler of the two."""
    values = _adapted(operands)
    for axis in range(-max(value.ndim for value in values), 0):
        sizes = {value.shape[axis] for value in values if value.ndim >= -axis}
        named = {size for size in sizes if size.name and not size.name.startswith(ANONYMOUS_PREFIX)}
        if len(named) == 1 and len(sizes) > 1:
            values = [_with_size(value, axis, *named) for value in values]
    return apply(name, *values)


def _with_size(value: Value, axis: int, size: Expr) -> Value:
    """A slice such as `positions[:n]` has the size `min(n, 512)`, which should not spread."""
    atom = value.shape[axis].atom if value.ndim >= -axis else None
    if atom is None or atom.kind != "min" or size not in atom.args or 1 in atom.args:
        return value
    require(value.shape[axis], "==", size, "the shapes do not broadcast")
    shape = [*value.shape]
    shape[axis] = size
    return apply("reshape", value, newshape=shape, allowzero=0 in shape)


def _adapted(operands: Sequence[Operand]) -> list[Value]:
    """Numbers take the dtype of the last tensor, as the first may be a condition."""
    dtype = next((it.dtype for it in reversed(operands) if isinstance(it, Value)), "int64")
    return [as_value(operand, dtype) for operand in operands]


def as_value(operand: Operand, dtype: str) -> Value:
    """A tensor as it is, or a number or size as a scalar of `dtype`."""
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, Expr):
        return constant(operand).astype(dtype)
    return constant(operand, dtype)


def apply(name: str, *operands: Operand, **attrs: object) -> Value:
    """The result of the Relay operator `name`, or its first if it has several."""
    return apply_all(name, *operands, **attrs)[0]


def apply_all(name: str, *operands: Operand, **attrs: object) -> list[Value]:
    """The results of the Relay operator `name`."""
    values = _adapted(operands)
    sizes = _symbols(_exprs_in([*attrs.values()]))
    if not sizes and (folded := _fold(OPERATORS[name], values, attrs)) is not None:
        return folded
    result = builder().add(OPERATORS[name].make(*map(Value.ssa, values), **attrs))
    results = [result]
    if isinstance(result.type, TupleType):
        results = [builder().add(ItemOp(result, i)) for i in range(len(result.type.types))]
    origins = sizes.union(*(value.origins for value in values))
    return [_computed(ssa, origins) for ssa in results]


def _computed(ssa: SSAValue, origins: frozenset[Origin]) -> Value:
    tensor = tensor_of(ssa)
    if tensor.size == 0 and tensor.static_shape is not None:
        return constant(np.empty(tensor.static_shape, tensor.dtype))
    return Value(tensor, ssa, origins)


def _exprs_in(attr: object) -> list[Expr]:
    if isinstance(attr, list | tuple):
        return [size for element in attr for size in _exprs_in(element)]
    return [attr] if isinstance(attr, Expr) else []


def _fold(
    kind: type[Operator], values: list[Value], attrs: dict[str, object]
) -> list[Value] | None:
    arrays = [value.data for value in values if value.data is not None]
    if len(arrays) < len(values):
        return None
    op = kind.make(*Block(arg_types=[value.tensor.type for value in values]).args, **attrs)
    if not op.is_foldable:
        return None
    is_numeric = all(value.is_constant for value in values)
    if isinstance(op.result.type, TupleType):
        return list(map(constant, op.evaluate(arrays))) if is_numeric else None
    if int(op.output.size) > (MAX_FOLDED_ELEMENTS if is_numeric else MAX_SYMBOLIC_ELEMENTS):
        return None
    data = op.evaluate(arrays) if is_numeric else fold_symbolic(op, arrays)
    name = values[0].name if values else "weight"
    return None if data is None else [constant(data, op.output.dtype, name)]
