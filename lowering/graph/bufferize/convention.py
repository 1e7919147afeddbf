"""The signature that a graph function has once it is lowered."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from xdsl.dialects.builtin import ArrayAttr, DenseResourceAttr, StringAttr, TupleType
from xdsl.ir import Attribute

from ....dialects.relay import ANY, GlobalFunctionOp, Tensor, shape_of, tensor_of
from ....dialects.relay.relations import bare_symbol, binders_of, dims_of, forget_symbols
from ....dialects.signature import RESULT_NAMES
from ....dialects.state import STATE, Kept, kept_by
from ....dialects.text import TensorData, error_at
from ....runtime.names import Names
from ....runtime.signature import KeptKind, Kind, Parameter, Signature, Tree
from .values import KeptStorage, Storage, leaf_types, memref_of, stored_as


@dataclass(frozen=True)
class Convention:
    """A function takes its inputs, its destinations and its weights, and returns other results."""

    function: GlobalFunctionOp
    inputs: Sequence[Attribute]
    """The leaves of the parameters' types."""
    results: Sequence[Tensor]
    """The leaves of the result, but for the next values of the kept inputs."""
    has_destination: Sequence[bool]
    """For each result, whether the inputs' shapes give its own, so the caller can allocate it."""
    weights: Sequence[TensorData]
    kept: Sequence[Kept]
    """How the last inputs are kept. Each is the destination of its own next value."""

    @staticmethod
    def of(function: GlobalFunctionOp, weights: Sequence[TensorData]) -> Convention:
        inputs = [leaf for param in function.params for leaf in leaf_types(param.type)]
        known = {bare_symbol(dim) for leaf in inputs for dim in stored_as(leaf).shape}
        results = [stored_as(leaf) for leaf in leaf_types(_visible_type(function))]
        is_known = [all(dim.symbols <= known for dim in result.shape) for result in results]
        kept = kept_by(function)
        initial = [it.initial for it in kept if it.initial is not None]
        return Convention(function, inputs, results, is_known, [*weights, *initial], kept)

    def storages(self) -> list[Storage]:
        """What the function may do with the memory of each input."""
        names = self.function.distinct_names
        backed_up = {it.twin for it in self.kept}
        kept = [
            KeptStorage(is_writable=it.kind in ("cache", "spare") or name in backed_up)
            for name, it in zip(names[len(names) - len(self.kept) :], self.kept, strict=True)
        ]
        return [*(Storage() for _ in range(len(self.inputs) - len(kept))), *kept]

    @property
    def destinations(self) -> list[Tensor]:
        return list(itertools.compress(self.results, self.has_destination))

    @property
    def returned(self) -> list[Tensor]:
        return [it for it, has in zip(self.results, self.has_destination, strict=True) if not has]

    @property
    def parameters(self) -> list[Tensor]:
        weights = (tensor_of(weight.type) for weight in self.weights)
        return [*map(stored_as, self.inputs), *self.destinations, *weights]

    def signature(self) -> tuple[Signature, Mapping[str, TensorData]]:
        """What the runtime needs to call the function as an entry, and its weights by name."""
        function, names = self.function, Names()
        input_names = map(names.fresh, function.distinct_names)
        hidden = self._hidden_symbols()
        inputs = [
            parameter(
                "input", name, stored_as(forget_symbols(leaf, lambda it: it not in hidden)), path
            )
            for name, param in zip(input_names, function.params, strict=True)
            for path, leaf in _paths(param.type, ())
        ]
        results = zip(_result_names(function, len(self.results)), self.results, strict=True)
        named = [
            parameter("output" if has else "result", names.fresh(name), tensor)
            for (name, tensor), has in zip(results, self.has_destination, strict=True)
        ]
        weights = {names.fresh(_weight_name(weight)): weight for weight in self.weights}
        listed = [*self._with_state(inputs, weights), *(it for it in named if it.kind == "output")]
        listed += [parameter("weight", name, tensor_of(it.type)) for name, it in weights.items()]
        listed += [it for it in named if it.kind == "result"]
        position_of = {it.name: position for position, it in enumerate(listed)}
        positions = (position_of[it.name] for it in named)
        return Signature(tuple(listed), _tree(_visible_type(function), positions)), weights

    def _hidden_symbols(self) -> set[str]:
        """Those that only the contents of a shape give, so that the code must check their uses."""
        given = self.inputs[: len(self.inputs) - len(self.kept)]
        visible = (binders_of(stored_as(leaf).type) for leaf in self.inputs)
        return set[str]().union(*map(binders_of, given)).difference(*visible)

    def _with_state(
        self, inputs: Sequence[Parameter], weights: Mapping[str, TensorData]
    ) -> list[Parameter]:
        """`inputs`, with the last ones described as kept."""
        weight_names = {weight: name for name, weight in weights.items()}
        described = list(inputs[: len(inputs) - len(self.kept)])
        for at, kept in enumerate(self.kept, -len(self.kept)):  # From the end, as results are too.
            initial = weight_names[kept.initial] if kept.initial else kept.twin or ""
            size = "" if kept.axis is None else str(inputs[at].shape[kept.axis])
            entry = replace(inputs[at], kind=kept.kind, initial=initial, size=size)
            if kept.kind == "length":
                after = leaf_types(self.function.result_type)[at]
                length, grown = (next(iter(dims_of(it))) for it in (self.inputs[at], after))
                entry = replace(entry, size=str(length), next=str(grown))
            described.append(entry)
        return described


def _visible_type(function: GlobalFunctionOp) -> Attribute:
    """The part of a function's result that its caller gets."""
    if STATE in function.attributes:
        raise error_at(function, "the function's state is not laid out", "run keep-state first")
    result, kept = function.result_type, kept_by(function)
    if not kept:
        return result
    visible, *nexts = result.types.data if isinstance(result, TupleType) else [result]
    params = function.block.arg_types[-len(kept) :]
    if not len(nexts) == len(params) == len(kept) or not all(map(_can_keep, kept, params, nexts)):
        raise error_at(function, "the last parameters and results do not fit 'tenloom.kept'")
    return visible


def _can_keep(kept: Kept, before: Attribute, after: Attribute) -> bool:
    rank = len(shape_of(before) or ())
    if kept.kind == "length":
        return rank == 1 and stored_as(before) == stored_as(after) == Tensor([1], "int64")
    has_axis = kept.axis in range(rank) if kept.kind == "cache" else kept.axis is None
    return has_axis and kept.kind in get_args(KeptKind) and stored_as(before) == stored_as(after)


def parameter(kind: Kind, name: str, tensor: Tensor, path: tuple[int, ...] = ()) -> Parameter:
    """The runtime's description of a tensor. Only an argument's or an output's names symbols."""
    is_named = kind in ("input", "output")
    dims = [
        dim.constant if dim.constant is not None or dim == ANY or not is_named else str(dim)
        for dim in tensor.shape
    ]
    return Parameter(kind, name, tensor.dtype, tuple(dims), path=path)


def memref_types(tensors: Sequence[Tensor]) -> list[Attribute]:
    return [memref_of(tensor) for tensor in tensors]


def _result_names(function: GlobalFunctionOp, count: int) -> list[str]:
    if (given := function.attributes.get(RESULT_NAMES)) is None:
        return [f"result{position}" for position in range(count)]
    items = given.data if isinstance(given, ArrayAttr) else ()
    names = [it.data for it in items if isinstance(it, StringAttr) and it.data]
    if not len(items) == len(names) == count:
        message = f"'{RESULT_NAMES}' must give one name to each result"
        raise error_at(function, message, f"the number of results is {count}")
    return names


def _weight_name(weight: TensorData) -> str:
    is_named = isinstance(weight, DenseResourceAttr)
    return "".join(weight.resource_handle.data) if is_named else "constant"


def _paths(type_: Attribute, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Attribute]]:
    if isinstance(type_, TupleType):
        for index, field in enumerate(type_.types):
            yield from _paths(field, (*path, index))
    else:
        yield path, type_


def _tree(type_: Attribute, positions: Iterator[int]) -> Tree:
    if isinstance(type_, TupleType):
        return tuple(_tree(field, positions) for field in type_.types)
    return next(positions)
