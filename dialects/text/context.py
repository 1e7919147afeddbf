"""The xDSL context that knows every dialect tenloom reads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

from .. import upstream
from ..plugins import plugin_exports
from ..upstream.extend import extend


def _load(package: str, name: str) -> Dialect:
    return getattr(import_module(f"..{package}", __package__), name)


def _load_relay() -> Dialect:
    """The dialect, with the operators that have been defined since it was imported."""
    from ..relay import OPERATORS, Relay

    return extend(Relay, list(OPERATORS.values()))


OWN_DIALECTS: dict[str, Callable[[], Dialect]] = {
    "sym": partial(_load, "symbolic", "Sym"),
    "relay": _load_relay,
    "dataflow": partial(_load, "dataflow", "Dataflow"),
    "tir": partial(_load, "tir", "Tir"),
    "schedule": partial(_load, "schedule", "ScheduleDialect"),
    "dpl": partial(_load, "dpl", "Dpl"),
}


def make_context() -> Context:
    """A context with our dialects, xDSL's and plug-ins', each imported when it is first needed."""
    loaders = get_all_dialects() | upstream.DIALECTS | OWN_DIALECTS
    for _, export in plugin_exports():
        if isinstance(export, Dialect):
            loaders.setdefault(export.name, lambda dialect=export: dialect)
    ctx = Context()
    for name, load in loaders.items():
        ctx.register_dialect(name, load)
    return ctx
