"""The checks of dtypes, ranks and axes that shape rules and loop forms have in common."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from ....runtime.errors import TenloomError
from ...dtypes import DTYPES, is_sub_byte
from ...symbolic import Expr
from ..operator import Operator

T = TypeVar("T")


class Typed(Protocol):
    """A tensor of the graph, or one of a tensor expression."""

    @property
    def dtype(self) -> str: ...

    @property
    def ndim(self) -> int: ...


class Elements(enum.Enum):
    """A class of dtypes, by their kinds."""

    BOOLS = ("bool",)
    INTEGERS = ("int", "uint")
    STORED_INTEGERS = (*INTEGERS, "sub-byte")
    FLOATS = ("float",)
    NUMBERS = ("int", "uint", "float")
    INTEGERS_OR_BOOLS = ("int", "uint", "bool")
    NUMBERS_OR_BOOLS = ("int", "uint", "float", "bool")
    ANYTHING = (*NUMBERS_OR_BOOLS, "sub-byte")

    def check(self, *tensors: Typed, role: str = "operands") -> str:
        """The dtype of `tensors`, which must be one and the same, and of this class."""
        dtype = tensors[0].dtype
        if any(tensor.dtype != dtype for tensor in tensors):
            notes = ["cast one of the operands"]
            if narrow := _narrower_twin({tensor.dtype for tensor in tensors}):
                notes.append(f'a constant keeps its array\'s dtype: write const(array, "{narrow}")')
            raise TenloomError("the dtypes differ", notes=notes)
        if DTYPES[dtype].kind not in self.value:
            subject = "operand" if role == "operands" and len(tensors) == 1 else role
            raise TenloomError(f"the {subject} must hold {self._words}")
        if is_sub_byte(dtype) and "sub-byte" not in self.value:
            raise TenloomError(
                f"{dtype} is only for storage", notes=["cast or dequantize it first"]
            )
        return dtype

    @property
    def _words(self) -> str:
        return self.name.lower().removeprefix("stored_").replace("_", " ")


def check_rank(tensor: Typed, rank: int, role: str, *, or_more: bool = False) -> None:
    """Refuse a tensor that does not have `rank` axes."""
    if tensor.ndim < rank or (tensor.ndim > rank and not or_more):
        wanted = f"rank {rank}{' or more' if or_more else ''}"
        raise TenloomError(f"the {role} must have {wanted}, not {tensor.ndim}")


def check_shape(op: Operator, found: Sequence[Expr], wanted: Sequence[Expr], role: str) -> None:
    """Require an operand to have the shape `wanted`."""
    why = f"the {role} must have the shape ({', '.join(map(str, wanted))})"
    if len(found) != len(wanted):
        raise TenloomError(why)
    for left, right in zip(found, wanted, strict=True):
        op.require(left, "==", right, why)


def resolve_axis(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise TenloomError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def resolve_axes(axes: int | Iterable[int] | None, rank: int) -> tuple[int, ...]:
    """Distinct axes counted from the front, in the order given. None stands for all."""
    if axes is None:
        return tuple(range(rank))
    given = tuple(axes) if isinstance(axes, Iterable) else (axes,)
    resolved = tuple(resolve_axis(axis, rank) for axis in given)
    if len(set(resolved)) < len(resolved):
        raise TenloomError(f"the axes {list(given)} name one axis twice")
    return resolved


def replaced(items: Sequence[T], axis: int, *new: T) -> tuple[T, ...]:
    """A shape or an index with `new`, which may be nothing, in the place of one axis."""
    return (*items[:axis], *new, *items[axis + 1 :])


def _narrower_twin(dtypes: set[str]) -> str | None:
    """The narrow one of two dtypes, if the other is what NumPy gives such numbers by default."""
    pairs = {"float32": "float64", "int32": "int64"}
    return next((narrow for narrow, wide in pairs.items() if dtypes == {narrow, wide}), None)
