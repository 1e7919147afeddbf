"""Purity: which graph ops may be moved, merged or dropped."""

from __future__ import annotations

from collections.abc import Set

from xdsl.ir import Operation
from xdsl.traits import EffectInstance, MemoryEffect, RecursiveMemoryEffect, is_side_effect_free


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
    if op.regions and op.has_trait(RecursiveMemoryEffect):
        return any(has_effects(inner) for region in op.regions for inner in region.ops)
    return not (is_side_effect_free(op) or op.has_trait(Guard))


def is_removable(op: Operation) -> bool:
    """Whether `op` may go if its result is unused. What a branch binds or checks is its own."""
    return not (has_effects(op) or op.has_trait(Guard))
