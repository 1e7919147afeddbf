"""Every pass by name: ours, xDSL's and those of plug-ins.

A package with passes lists them in its `catalog.py`, which is read without importing the package.
So a command loads only the passes that it runs.
"""

from __future__ import annotations

import dataclasses
import difflib
import inspect
import runpy
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, ParseError

from ..dialects.plugins import plugin_exports
from ..runtime.errors import TenloomError

PassLoader = Callable[[], type[ModulePass]]


@cache
def own_passes() -> dict[str, PassLoader]:
    """The passes in the catalogs under `passes/` and `lowering/`."""
    root = Path(__file__).parent.parent
    loaders: dict[str, PassLoader] = {}
    for layer in ("passes", "lowering"):
        for catalog in sorted((root / layer).rglob("catalog.py")):
            package = ".".join(catalog.parent.relative_to(root).parts)
            for name, entry in runpy.run_path(str(catalog))["PASSES"].items():
                loaders[name] = partial(_load, package, entry)
    return loaders


def _load(package: str, entry: str) -> type[ModulePass]:
    module, class_name = entry.removeprefix(".").split(":")
    return getattr(import_module(f"..{package}.{module}", __package__), class_name)


def plugin_passes() -> dict[str, PassLoader]:
    """The passes that plug-ins define."""
    builtin = get_all_passes() | own_passes()
    loaders: dict[str, PassLoader] = {}
    for _, export in plugin_exports():
        if isinstance(export, type) and issubclass(export, ModulePass) and hasattr(export, "name"):
            if export.name not in builtin:
                loaders[export.name] = lambda pass_class=export: pass_class
            elif builtin[export.name]() is not export:
                raise TenloomError(
                    f"the plug-in's pass {export.__name__} is named '{export.name}', which is taken"
                )
    return loaders


def all_passes() -> dict[str, PassLoader]:
    """A loader for every pass that a pipeline can name."""
    return get_all_passes() | own_passes() | plugin_passes()


def find_pass(name: str) -> type[ModulePass]:
    """The pass called `name`."""
    loaders = own_passes() if name in own_passes() else all_passes()
    if name not in loaders:
        notes = [f"did you mean '{near}'?" for near in difflib.get_close_matches(name, loaders, 1)]
        notes.append("tenloom-opt --list-passes shows them all")
        raise TenloomError(f"unknown pass '{name}'", notes=notes)
    return loaders[name]()


def create_pass(spec: ArgSpec, target: str) -> ModulePass:
    """The pass that `spec` describes. It gets `target` if it takes one and `spec` names none."""
    pass_class = find_pass(spec.name)
    if any(field.name == "target" for field in dataclasses.fields(pass_class)):
        is_ours = spec.name not in get_all_passes()
        spec = ArgSpec(spec.name, {"target": (target,)} | spec.parameters) if is_ours else spec
    try:
        return pass_class.from_spec(spec)
    except (TypeError, ValueError) as error:
        raise TenloomError(f"bad option for pass '{spec.name}': {error}") from None


def parse_passes(text: str, target: str = "llvm") -> list[ModulePass]:
    """The passes of a pipeline such as `infer-types,fuse-ops{max-depth=4}`."""
    try:
        specs = list(parse_pipeline(text))
    except (ArgSpecParseError, ParseError):
        raise TenloomError(
            f"cannot read the pipeline '{text}'", notes=["write it as pass,pass{option=value},pass"]
        ) from None
    return [create_pass(spec, target) for spec in specs]


def summary(pass_class: type[ModulePass]) -> str:
    """The first paragraph of a pass's docstring, on one line."""
    return " ".join(inspect.cleandoc(pass_class.__doc__ or "").split("\n\n")[0].split())
