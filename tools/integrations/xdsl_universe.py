"""What stock `xdsl-opt` gains through the `xdsl.universe` entry point."""

from __future__ import annotations

from importlib.metadata import entry_points
from typing import Any

from xdsl.universe import Universe

from ...dialects.text.context import OWN_DIALECTS
from ...lowering.registry import own_passes


class _YieldingUniverse(Universe):
    """Offers only the names that no other package has, as xDSL stops at any name given twice.

    It looks at the others when it is asked, by which time xDSL has imported them all.
    """

    def __init__(self) -> None:
        self.all_targets, self.all_frontends = {}, {}

    def __getattr__(self, kind: str) -> dict[str, Any]:
        offers = {"all_dialects": OWN_DIALECTS, "all_passes": own_passes()}
        if kind not in offers:
            raise AttributeError(kind)
        universes = (entry.load() for entry in entry_points(group="xdsl.universe"))
        taken = {name for other in universes if other is not self for name in getattr(other, kind)}
        names = {name: load for name, load in offers[kind].items() if name not in taken}
        setattr(self, kind, names)
        return names


UNIVERSE = _YieldingUniverse()
