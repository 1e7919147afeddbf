"""The knobs of an AutoTVM template. Defining one also draws its value."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ....frontend.te.schedule import Computed, Schedule
from ....lowering import te
from ....passes.schedule.sampling import Choices, factorings
from ....runtime.callers import misuse


class Knob(NamedTuple):
    val: Any


class Split(NamedTuple):
    size: Sequence[int]
    """The extent of each part, outermost first. The first is whatever the others leave."""

    def apply(self, sch: Schedule, op: Computed, axis: te.IterVar) -> list[te.IterVar]:
        parts: list[te.IterVar] = []
        for position in range(1, len(self.size)):
            outer, axis = sch[op].split(axis, math.prod(self.size[position:]))
            parts.append(outer)
        return [*parts, axis]


class Reorder(NamedTuple):
    perm: Sequence[int]

    def apply(self, sch: Schedule, op: Computed, axes: Sequence[te.IterVar]) -> list[te.IterVar]:
        ordered = [axes[position] for position in self.perm]
        sch[op].reorder(*ordered)
        return ordered


class Config:
    """One point of a template's space. Its length is the number of points."""

    def __init__(self, choices: Choices, is_fallback: bool = False) -> None:
        self.is_fallback = is_fallback
        """Whether nothing is being tuned or applied, so that each knob has its first value."""
        self.flop: float = 0
        self._choices = choices
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise misuse(f"the template has defined no knob '{name}'")
        return self._values[name]

    def __len__(self) -> int:
        return math.prod(self._choices.asked.values())

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}: {count}" for name, count in self._choices.asked.items())
        return f"{len(self)} configurations ({counts})"

    def _define(self, name: str, options: Sequence[object]) -> None:
        if not options:
            raise misuse(f"the knob '{name}' has no candidates")
        self._values[name] = options[self._choices.choose(name, range(len(options)))]

    def axis(self, var: te.IterVar | int) -> te.IterVar | int:
        """What `define_split` takes, which here is the axis itself."""
        return var

    reduce_axis = axis

    def add_flop(self, flop: float) -> None:
        self.flop += flop

    def define_knob(self, name: str, candidate: Sequence[object]) -> None:
        """`cfg[name].val` is one of `candidate`."""
        self._define(name, [Knob(each) for each in candidate])

    def define_split(
        self,
        name: str,
        axis: te.IterVar | int,
        policy: str = "factors",
        *,
        num_outputs: int = 2,
        candidate: Sequence[Sequence[int]] = (),
        max_factor: float = math.inf,
        filter: Callable[[Split], bool] = bool,
    ) -> list[object]:
        """`cfg[name].apply` splits an axis: into factors, powers of two, either, or a candidate."""
        if num_outputs < 1 or any(len(sizes) != num_outputs for sizes in candidate):
            raise misuse(f"'{name}' needs one or more outputs, and a size for each in a candidate")
        extent = int(axis.extent if isinstance(axis, te.IterVar) else axis)
        powers = [2**exponent for exponent in range(extent.bit_length())]
        exact = [sizes[1:] for sizes in factorings(extent, num_outputs)]
        rounded = itertools.product(powers, repeat=num_outputs - 1)
        policies = {
            "factors": exact,
            "power2": rounded,
            "verbose": itertools.chain(exact, rounded),
            "candidate": [tuple(sizes[1:]) for sizes in candidate],
        }
        if policy not in policies:
            raise misuse(f"there is no policy '{policy}'", f"use one of {', '.join(policies)}")
        fitting = (it for it in policies[policy] if math.prod(it) <= extent or candidate)
        inner = [it for it in dict.fromkeys(fitting) if max(it, default=1) <= max_factor]
        inner = inner if candidate else sorted(inner)
        self._define(name, [split for it in inner if filter(split := Split([-1, *it]))])
        return [object() for _ in range(num_outputs)]  # They stand for the parts in define_reorder.

    def define_reorder(
        self,
        name: str,
        axes: Sequence[object],
        policy: str,
        *,
        candidate: Sequence[Sequence[object]] = (),
    ) -> None:
        """`cfg[name].apply` puts axes in any order, or in that of a candidate."""
        positions = {id(axis): position for position, axis in enumerate(axes)}
        policies = {
            "identity": [range(len(axes))],
            "all": itertools.permutations(range(len(axes))),
            "candidate": ([positions[id(axis)] for axis in order] for order in candidate),
        }
        if policy not in policies:
            raise misuse(f"there is no policy '{policy}'", f"use one of {', '.join(policies)}")
        self._define(name, [Reorder(list(order)) for order in policies[policy]])
