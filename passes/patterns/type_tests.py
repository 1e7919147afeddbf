"""What patterns ask of types and shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Attribute, SSAValue

from ...dialects import relay
from ...dialects.relay.relations import (
    bind_symbols,
    forget_symbols,
    is_graph_type,
    parts,
    substitute,
)
from ...dialects.relay.types import as_shape, is_tensor
from ...dialects.symbolic import Expr
from ...runtime.callers import misuse
from .matcher import Bindings, Matcher, Pattern, Search, in_turn
from .subjects import Fields, Sizes, Subject, describe_subject


def type_of(subject: Subject) -> Attribute:
    """The type of a subject, which is unknown for a callee."""
    if isinstance(subject, Fields):
        return relay.tuple_type(value.type for value in subject.values)
    if isinstance(subject, Sizes):
        return relay.ShapeType(subject.dims)
    if isinstance(subject, SSAValue):
        return subject.type
    return subject.function_type if isinstance(subject, relay.FunctionOp) else relay.UNKNOWN


def implies(found: Attribute, wanted: Attribute) -> bool:
    """Whether `found` says all that `wanted` does."""
    if wanted in (found, relay.UNKNOWN):
        return True
    if not (is_graph_type(found) and is_graph_type(wanted)):
        return False
    if is_tensor(found) and is_tensor(wanted):
        if relay.tensor_parts(wanted)[1] not in (None, relay.tensor_parts(found)[1]):
            return False
    elif type(found) is not type(wanted) or len(parts(found)) != len(parts(wanted)):
        return False
    shape = relay.shape_of(wanted)
    fits = shape is None or shape_fits(relay.shape_of(found), shape)
    return fits and all(map(implies, parts(found), parts(wanted)))


def reject_type(pattern: Pattern, subject: Subject, matcher: Matcher) -> Search:
    def found() -> str:
        return f"{describe_subject(subject)} of type {relay.describe(type_of(subject))}"

    return matcher.reject(pattern, subject, found)


def match_binding_sizes(
    pattern: Pattern, wanted: Attribute, subject: Subject, matcher: Matcher
) -> Iterator[None]:
    """Match a type whose symbols each stand for the size that is first found in their place."""
    found = type_of(subject)
    if not implies(found, forget_symbols(wanted, lambda _: False)):
        reject_type(pattern, subject, matcher)
        return
    known = bound_sizes(matcher.bindings)
    sizes = bind_symbols([wanted], [found]).items()
    new = [(name, size) for name, size in sizes if name not in known]
    if any(size == relay.ANY for _, size in new):
        reject_type(pattern, subject, matcher)
        return

    def check() -> bool:
        fits = implies(found, substitute(wanted, bound_sizes(matcher.bindings)))
        return fits or bool(reject_type(pattern, subject, matcher))

    for _ in in_turn(len(new), lambda at: matcher.bind(_Size(new[at][0]), new[at][1])):
        yield from matcher.postpone(check)


@dataclass(frozen=True)
class _Size:
    """The key of a symbol among the bindings of a match."""

    name: str


def bound_sizes(bindings: Bindings) -> dict[str, Expr]:
    """The size that a match has found for each symbol of its pattern."""
    return {key.name: size for key, size in bindings.items() if isinstance(key, _Size)}


def shape_fits(found: relay.Shape | None, wanted: relay.Shape) -> bool:
    """Whether the sizes are equal as polynomials, wherever `wanted` has no `?`."""
    if found is None or len(found) != len(wanted):
        return False
    return all(want in (relay.ANY, have) for have, want in zip(found, wanted, strict=True))


def pattern_shape(dims: Sequence[Any]) -> relay.Shape:
    """Sizes as expressions. None stands for any size."""
    if isinstance(dims, str) or not hasattr(dims, "__iter__"):
        raise misuse(f"a shape is a sequence of sizes, not {dims!r}")
    return as_shape(relay.ANY if dim is None or repr(dim) == "?" else dim for dim in dims)


def show_shape(shape: relay.Shape) -> str:
    return f"[{', '.join('?' if dim == relay.ANY else str(dim) for dim in shape)}]"
