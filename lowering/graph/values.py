"""What a graph value is once it is in memory, and who owns that memory."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.builtin import FunctionType, MemRefType, TupleType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.relay import ANY, Shape, ShapeType, Tensor, describe, known_tensor
from ...runtime.errors import TenloomError
from ..kernel.memory import memref_type


@dataclass(eq=False)
class Storage:
    """Memory that a scope uses but does not own: a parameter, a destination or a weight."""

    depth: int = -1
    """That of the scope which must release it."""
    last_use: int = 0


@dataclass(eq=False, kw_only=True)
class Owned(Storage):
    """Heap memory that came from elsewhere. With a `flag`, it is owned only if that holds."""

    memref: SSAValue
    flag: SSAValue | None = None


@dataclass(eq=False, kw_only=True)
class Allocation(Storage):
    """Memory for a result. Where it comes from is decided when its scope is complete."""

    tensor: Tensor
    placeholder: Operation
    first_use: int
    destination: Buffer | None = None
    """Memory of an outer scope or of the caller, to be used in its place."""
    escapes: bool = False
    """It outlives its scope on some path, so it cannot be part of an arena."""


@dataclass(frozen=True)
class Buffer:
    """A tensor in row-major memory. A closure is a buffer of bytes."""

    memref: SSAValue
    tensor: Tensor
    storage: Storage
    is_whole: bool = True
    """Whether it covers all of its storage, and so can be released in its stead."""


@dataclass(frozen=True)
class Sizes:
    """A shape value. It takes memory only to cross the boundary of a function or a branch."""

    dims: Shape


Leaf: TypeAlias = Buffer | Sizes
Value: TypeAlias = "Leaf | tuple[Value, ...]"


def flatten(value: Value) -> list[Leaf]:
    if isinstance(value, tuple):
        return [leaf for field in value for leaf in flatten(field)]
    return [value]


def nest(type_: Attribute, leaves: Iterator[Leaf]) -> Value:
    """The value of `type_` that is made of the next `leaves`."""
    if isinstance(type_, TupleType):
        return tuple(nest(field, leaves) for field in type_.types)
    return next(leaves)


def leaf_types(type_: Attribute) -> list[Attribute]:
    if isinstance(type_, TupleType):
        return [leaf for field in type_.types for leaf in leaf_types(field)]
    return [type_]


def stored_as(leaf: Attribute) -> Tensor:
    """The tensor that holds a tensor, a shape or a closure."""
    if isinstance(leaf, FunctionType):
        return Tensor([ANY], "uint8")
    if isinstance(leaf, ShapeType) and leaf.data is not None:
        return Tensor([len(leaf.data)], "int64")
    if (tensor := known_tensor(leaf)) is None:
        message = f"cannot compile a value of type {describe(leaf)}"
        raise TenloomError(message, notes=["state its rank and dtype, or match_cast it"])
    return tensor


@functools.lru_cache(maxsize=4096)
def memref_of(tensor: Tensor) -> MemRefType[Attribute]:
    return memref_type(tensor.shape, tensor.dtype)
