"""The table of converters, and how one is called.

A converter's signature mirrors its operator's schema:

    @converter("Gather")
    def gather(data: Value, indices: Value, *, axis: int) -> Value: ...

Positional parameters are inputs, and keyword ones are attributes. What is absent and has no
default is None. An input that was an attribute in an earlier opset is filled from the attribute
of its name. A keyword parameter `node` receives the whole node.

ONNX has no schemas for ONNX Runtime's own operators, so `runtime_converter` makes one from the
signature: from its types, and from the defaults of its attributes.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ....dialects.plugins import note_extension
from ....runtime.errors import TenloomError
from ...importing.values import Value, constant
from ..node import Datum, Node, default_attributes
from ..protos import defs
from ..signatures import schema_from_signature

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Converter:
    """Turns a node into Relay operators. It gives a value, or a tuple for several outputs."""

    function: Callable[..., Any]
    inputs: tuple[str, ...]
    attributes: frozenset[str]
    ignored: Collection[str]
    schema: defs.OpSchema | None = None
    """The schema, if ONNX has none."""

    def __call__(self, node: Node) -> list[Datum]:
        stated = {attribute.name for attribute in node.proto.attribute}
        defaults = default_attributes(node.schema)
        for attribute in node.proto.attribute:
            is_read = attribute.name in (*self.attributes, *self.inputs, *self.ignored)
            if not is_read and attribute != defaults.get(attribute.name):
                raise TenloomError(f"the attribute '{attribute.name}' is not supported")
        inputs = [*node.inputs, *[None] * (len(self.inputs) - len(node.inputs))]
        for position, name in enumerate(self.inputs):
            if name in stated or name in defaults:
                inputs[position] = constant(node.attributes[name])
        attributes = {"node": node, **node.attributes}
        outputs = self.function(*inputs, **{name: attributes.get(name) for name in self.attributes})
        return list(outputs) if isinstance(outputs, tuple) else [outputs]


CONVERTERS: dict[str, Converter] = {}
"""The converter of each operator that has one, by its name after any domain."""


def converter(*names: str, ignore: Collection[str] = ()) -> Callable[[F], F]:
    """Register a converter. `ignore` lists the attributes that cannot change its result."""

    def register(function: F) -> F:
        parameters = inspect.signature(function).parameters.values()
        inputs = tuple(it.name for it in parameters if it.kind is it.POSITIONAL_OR_KEYWORD)
        attributes = frozenset(it.name for it in parameters if it.kind is it.KEYWORD_ONLY)
        entry = Converter(function, inputs, attributes, ignore)
        if not function.__module__.startswith(f"{__package__}."):
            note_extension()
        CONVERTERS.update(dict.fromkeys(names, entry))
        return function

    return register


def runtime_converter(
    name: str, *, extends: str | None = None, ignore: Collection[str] = (), **fixed: float | str
) -> Callable[[F], F]:
    """Register a converter for one of ONNX Runtime's own operators.

    It also has the attributes of the operator that it `extends`. Those in `fixed` are supported
    with that value only.
    """

    def register(function: F) -> F:
        converter(name, ignore=ignore)(function)
        schema = schema_from_signature(name, function, extends, fixed)
        CONVERTERS[name] = replace(CONVERTERS[name], schema=schema)
        return function

    return register


def choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    """The entry of `choices` that a string attribute names."""
    if name not in choices:
        notes = [f"the supported ones are {', '.join(choices)}"]
        raise TenloomError(f"unsupported {what} '{name}'", notes=notes)
    return choices[name]


def optional_ints(value: Value | None) -> list[int] | None:
    """The elements of an optional input that must be known when compiling."""
    return None if value is None else value.ints()
