"""The table of converters, and how one is called.

A converter's signature mirrors its operator's schema, whose defaults fill what is absent:

    @converter(aten.index_select.default)
    def index_select(x: Value, dim: int, index: Value) -> Value: ...

A keyword parameter `out` receives the type that PyTorch gives the (first) result, `node` the node,
and `sizes` the meanings of PyTorch's symbols. The result is cast to PyTorch's dtype afterwards, so
a converter may compute in a wider one.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import torch
from torch._ops import OpOverload
from torch.fx import Node

from ....dialects.plugins import note_extension
from ....dialects.symbolic import Expr
from ....runtime.errors import TenloomError
from ...importing.arrays import flatten
from ...importing.values import Operand, Value, as_value
from ..sizes import Sizes

aten, prims = torch.ops.aten, torch.ops.prims

Subgraph: TypeAlias = "Callable[[Sequence[Datum]], list[Datum]]"
"""Converts a branch or the body of a loop, given its inputs."""
Datum: TypeAlias = "Value | Expr | float | str | Sequence[Datum] | Subgraph | None"
"""What a node gives. A symbolic integer is an `Expr`, and a symbolic float or bool a scalar."""

Ints = Sequence[int]
F = TypeVar("F", bound=Callable[..., Datum])

_SHOWN_BY_THE_RESULT = frozenset(
    {"device", "dtype", "implicit", "layout", "memory_format", "non_blocking", "pin_memory"}
    | {"keepdim", "out_int32", "requires_grad", "sparse_grad"}
)
"""Keyword arguments that say no more than the result's type does, or only how it is stored."""


@dataclass(frozen=True)
class Converter:
    """Turns a node into Relay operators. It gives a value, or a sequence for several results."""

    function: Callable[..., Datum]
    keywords: frozenset[str]

    def __call__(
        self, node: Node, args: Sequence[object], kwargs: Mapping[str, object], sizes: Sizes
    ) -> Datum:
        positional, named = list(args), {"node": node, "sizes": sizes}
        schema = node.target._schema.arguments if isinstance(node.target, OpOverload) else []
        for argument in schema[len(args) :]:
            name, default = argument.name, argument.default_value
            value = kwargs.get(name, default)
            if not argument.kwarg_only:
                positional.append(value)
            elif name in self.keywords:
                named[name] = value
            elif value != default and name not in _SHOWN_BY_THE_RESULT:
                raise TenloomError(f"the argument '{name}' is not supported")
        if "out" in self.keywords:
            example = node.meta["val"]
            named["out"] = sizes.tensor(example[0] if isinstance(example, Sequence) else example)
        return self.function(*positional, **{it: named[it] for it in self.keywords if it in named})


_CONVERTERS: dict[object, Converter] = {}


def converter(*operators: object) -> Callable[[F], F]:
    """Register a converter for an overload, or for every functional overload of an operator."""

    def register(function: F) -> F:
        parameters = inspect.signature(function).parameters.values()
        keywords = frozenset(it.name for it in parameters if it.kind is it.KEYWORD_ONLY)
        if not function.__module__.startswith(f"{__package__}."):
            note_extension()
        _CONVERTERS.update(dict.fromkeys(operators, Converter(function, keywords)))
        return function

    return register


def converter_of(target: object) -> Converter | None:
    """The converter for what a node calls, if there is one."""
    if target not in _CONVERTERS and isinstance(target, OpOverload):
        return None if target._schema.is_mutable else _CONVERTERS.get(target.overloadpacket)
    return _CONVERTERS.get(target)


def name_of(node: Node) -> str:
    """The name of a node's operator, without its namespace or overload."""
    return getattr(node.target, "__name__", "").partition(".")[0]


def typed(operand: Operand, dtype: str) -> Value:
    """A tensor, a number or a size, in `dtype`."""
    return as_value(operand, dtype).astype(dtype)


def with_an_axis(x: Value) -> Value:
    """PyTorch lets a scalar be taken for a vector, where an axis is named."""
    return x if x.ndim else flatten(x)
