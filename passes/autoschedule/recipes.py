"""Which kernels still need a schedule, and the recipes that users offer for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from xdsl.dialects.builtin import StringAttr

from ...dialects import tir
from ...dialects.plugins import note_extension
from ..target import Target
from ..tir.structure import find_all

if TYPE_CHECKING:  # Kernels from the cache need no schedule, and so no time to import it.
    from ..schedule import Schedule

Recipe: TypeAlias = Callable[["Schedule", Target], bool]

_RECIPES: list[Recipe] = []
_FALLBACK = "tenloom.fallback"


def default_schedule(recipe: Recipe) -> Recipe:
    """Offer each unscheduled kernel to `recipe(sch, target)` first. It says whether it took it."""
    _RECIPES.append(recipe)
    note_extension()
    return recipe


def has_user_recipes() -> bool:
    return bool(_RECIPES)


def apply_user_recipe(sch: Schedule, target: Target) -> bool:
    """Let the first recipe that takes the kernel schedule it, and say whether one did."""
    return any(recipe(sch, target) for recipe in _RECIPES)


def is_scheduled(func: tir.FuncOp) -> bool:
    """Whether someone has already shaped the kernel's loops."""
    marked = any(loop.kind != "serial" or loop.attributes for loop in find_all(func, tir.ForOp))
    bindings = (axis.binding for block in find_all(func, tir.BlockOp) for axis in block.axes)
    marked |= bool(find_all(func, tir.CallOp))  # Its callee expects the buffers as they are.
    return marked or any(binding.symbols and binding.name is None for binding in bindings)


def note_fallback(func: tir.FuncOp, why: str) -> None:
    """Record why a part of the kernel got no real schedule. Later reasons follow from the first."""
    func.attributes.setdefault(_FALLBACK, StringAttr(why))


def fallback_of(func: tir.FuncOp) -> str | None:
    """Why a part of the kernel got no real schedule, if that is so."""
    why = func.attributes.get(_FALLBACK)
    return why.data if isinstance(why, StringAttr) else None
