"""Fixed sizes, as TVM's programs read and test them."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from ...lowering import te


class FixedSize(int):
    """An integer that also has the `value` and `dtype` of an `IntImm`."""

    dtype = "int64"

    @property
    def value(self) -> int:
        return int(self)


class _IsInteger(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance.literal if isinstance(instance, te.PrimExpr) else instance, int)


class IntImm(metaclass=_IsInteger):
    """Makes an integer constant. Each integer that is known now is an instance."""

    def __new__(cls, dtype: DTypeLike, value: int) -> Any:
        return te.const(value, dtype)
