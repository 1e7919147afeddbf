"""The types that annotate a kernel's parameters."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import DTypeLike
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute

from ....dialects import tir
from ....dialects.dtypes import canonical_dtype, element_type, is_float
from ....dialects.symbolic import Expr, as_expr, symbol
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


@dataclass(frozen=True, init=False)
class Buffer:
    """A buffer's type: `T.Buffer((4, n), "int32")`, or the same in square brackets."""

    type: Attribute

    def __init__(
        self,
        shape: Shape,
        dtype: DTypeLike = "float32",
        *,
        scope: str = "global",
        align: int = 0,
        offset_factor: int = 0,
    ) -> None:
        """The scope and the alignment are hints that a CPU kernel has no use for."""
        sizes = shape if isinstance(shape, tuple | list) else [shape]
        extents = [symbol(size) if isinstance(size, str) else as_expr(size) for size in sizes]
        object.__setattr__(self, "type", tir.buffer_type(extents, canonical_dtype(dtype)))

    def __class_getitem__(cls, key: Any) -> Buffer:
        has_dtype = isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], str)
        return cls(*key) if has_dtype else cls(key)
