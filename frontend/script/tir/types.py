"""The types that annotate a kernel's parameters."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import DTypeLike
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block

from ....dialects import tir
from ....dialects.dtypes import canonical_dtype, element_type, is_float
from ....dialects.symbolic import Expr, as_expr, dense_strides, symbol
from ....lowering import te
from ....runtime.errors import TenloomError

Shape: TypeAlias = "te.Operand | str | Sequence[te.Operand | str]"


@dataclass(frozen=True)
class Declaration:
    """A symbolic size, which takes the name that it is assigned to."""

    dtype: str
    _serial: int = field(default_factory=itertools.count().__next__, repr=False)

    def as_symbolic(self) -> Expr:
        """Outside a script no name is known, so it has one of its own."""
        return symbol(f"dim{self._serial}")


@dataclass(frozen=True)
class ScalarType:
    """A dtype. Called with a number it gives a constant, and with nothing a new symbolic size."""

    dtype: str

    @property
    def type(self) -> Attribute:
        return IndexType() if self.dtype == "index" else element_type(self.dtype)

    def __call__(self, value: te.Operand | str | None = None, *, is_size_var: bool = False) -> Any:
        if value is None:
            if not tir.values.is_integer(self.type):
                raise TenloomError(f"a symbolic size is a signed integer, not {self.dtype}")
            return Declaration(self.dtype)
        if self.dtype == "index":
            return te.PrimExpr(as_expr(value))
        if isinstance(value, te.PrimExpr):
            return te.cast(value, self.dtype)
        if isinstance(value, str) and is_float(self.dtype):
            value = float(value)
        return te.const(value, self.dtype)


def var(dtype: DTypeLike = "int32") -> Declaration:
    """A new symbolic size, like `T.int32()`."""
    return ScalarType(canonical_dtype(dtype))()


class handle:
    """A parameter whose shape and dtype `T.match_buffer` gives."""


@dataclass(frozen=True, init=False, eq=False)
class Buffer:
    """A buffer's type: `T.Buffer((4, n), "int32")`, or the same in square brackets."""

    type: Attribute
    data: te.Buffer | None
    strides: tuple[te.Operand, ...]
    offset: te.Operand

    def __init__(
        self,
        shape: Shape,
        dtype: DTypeLike = "float32",
        *,
        scope: str = "global",
        align: int = 0,
        offset_factor: int = 0,
        data: te.Buffer | None = None,
        strides: Sequence[te.Operand] | None = None,
        elem_offset: te.Operand | None = None,
        axis_separators: Sequence[int] | None = None,
    ) -> None:
        """With `data` it is a view of that. The scope, alignment and separators are hints."""
        sizes = shape if isinstance(shape, tuple | list) else [shape]
        extents = [symbol(size) if isinstance(size, str) else as_expr(size) for size in sizes]
        object.__setattr__(self, "type", tir.buffer_type(extents, canonical_dtype(dtype)))
        object.__setattr__(self, "data", data)
        object.__setattr__(self, "strides", tuple(strides or ()))
        object.__setattr__(self, "offset", 0 if elem_offset is None else elem_offset)
        if strides and len(strides) != len(extents):
            raise TenloomError(f"a buffer of {len(extents)} dimensions has {len(strides)} strides")

    def stand_in(self, name: str) -> te.Buffer:
        """A buffer of this type that is in no kernel."""
        return te.Buffer(Block(arg_types=[self.type]).args[0], name)

    def require_plain(self) -> Attribute:
        """The type, for a buffer with memory of its own, which is dense."""
        shape = self.stand_in("").extents
        given = [as_expr(each) for each in (self.offset, *self.strides)]
        if self.data is not None or given != [0, *dense_strides(shape)][: len(given)]:
            raise TenloomError(
                "a parameter or an allocation is dense, and starts at its first element",
                notes=["view it otherwise with T.decl_buffer(shape, data=A.data, strides=...)"],
            )
        return self.type

    def __class_getitem__(cls, key: Any) -> Buffer:
        has_dtype = isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], str)
        return cls(*key) if has_dtype else cls(key)
