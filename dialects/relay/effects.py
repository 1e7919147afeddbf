"""Purity: which graph ops may be moved, merged or dropped."""

from __future__ import annotations

import functools
from collections.abc import Set

from xdsl.ir import Operation
from xdsl.traits import (
    EffectInstance,
    MemoryEffect,
    NoMemoryEffect,
    RecursiveMemoryEffect,
    is_side_effect_free,
)


class PureUnlessMarked(MemoryEffect):
    """The trait of calls, which have effects only if they carry the `impure` property."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance] | None:
        return None if "impure" in op.properties else frozenset()


class Guard(MemoryEffect):
    """The trait of ops that check or bind sizes: they may be in pure code, but are never dead."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance] | None:
        return None


def has_effects(op: Operation) -> bool:
    """Whether running `op` can be observed other than through its result or an error."""
    if _is_always_pure(type(op)):
        return False
    if op.regions and op.has_trait(RecursiveMemoryEffect):
        return any(has_effects(inner) for region in op.regions for inner in region.ops)
    return not (is_side_effect_free(op) or op.has_trait(Guard))


def is_removable(op: Operation) -> bool:
    """Whether `op` may go if its result is unused. What a branch binds or checks is its own."""
    return _is_always_pure(type(op)) or not (has_effects(op) or op.has_trait(Guard))


@functools.cache
def _is_always_pure(kind: type[Operation]) -> bool:
    """Most ops are, and xDSL would search their traits at each question."""
    effects = kind.get_traits_of_type(MemoryEffect)
    return bool(effects) and all(isinstance(it, NoMemoryEffect) for it in effects)
