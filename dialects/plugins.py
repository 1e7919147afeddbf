"""Python modules that extend tenloom.

A plug-in is named by an entry point in the group `tenloom.plugins`, or given to a command with
`--load`. Importing it registers its operators and schedules. The passes and dialects that it holds
at its top level become known by name.
"""

from __future__ import annotations

import sys
import traceback
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from ..runtime.errors import SourceLocation, TenloomError

_loaded: list[ModuleType] = []
_has_extension = False


def note_extension() -> None:
    """Record that a user's code now takes part in compiling. Every function that registers such
    code calls this, since no cache key can describe what it does."""
    global _has_extension
    _has_extension = True


def is_extended() -> bool:
    return _has_extension or bool(plugin_exports())


def plugin_exports() -> list[tuple[str, object]]:
    """The public top-level names and objects of every plug-in. Imports the installed ones."""
    # Each leaves the list before it loads, as a plug-in that parses text comes back here.
    while pending := _pending_entry_points():
        _load_entry_point(pending.pop(0))
    return [
        (name, value)
        for module in _loaded
        for name, value in vars(module).items()
        if not name.startswith("_")
    ]


class Lowering(NamedTuple):
    """The pass called `name` removes `dialect`, just before the pass `before` or at the start."""

    dialect: str
    name: str
    before: str | None


def lowerings() -> list[Lowering]:
    return [export for _, export in plugin_exports() if isinstance(export, Lowering)]


@cache
def _pending_entry_points() -> list[EntryPoint]:
    return sorted(entry_points(group="tenloom.plugins"), key=lambda entry: entry.name)


def _load_entry_point(entry: EntryPoint) -> None:
    try:
        _loaded.append(import_module(entry.module))
    except Exception as error:
        raise TenloomError(
            f"cannot load the plug-in '{entry.name}': {type(error).__name__}: {error}",
            notes=[f"repair or uninstall the package that provides '{entry.module}'"],
        ) from error


def add_plugin(name: str, **exports: object) -> None:
    """Act as if a plug-in with these top-level names were loaded, in place of any called `name`."""
    module = ModuleType(name)
    vars(module).update(exports)
    _loaded[:] = [*(other for other in _loaded if other.__name__ != name), module]


def load_plugin_file(path: str) -> None:
    """Import the Python file at `path` as a plug-in."""
    if not Path(path).is_file():
        raise TenloomError(f"cannot load '{path}': no such file")
    module = ModuleType(f"tenloom_plugin_{len(_loaded)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        loader = SourceFileLoader(module.__name__, path)
        exec(loader.source_to_code(loader.get_data(path), path), vars(module))
    except TenloomError:
        raise
    except SyntaxError as error:
        where = SourceLocation(error.filename or path, error.lineno or 1, error.offset or 1)
        raise TenloomError(error.msg, where) from error
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        raise TenloomError(message, raised_at(error, path)) from error
    _loaded.append(module)


def raised_at(error: BaseException, file: str) -> SourceLocation | None:
    """The last position in `file` that the traceback of `error` passes through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename == file:
            return SourceLocation(file, frame.lineno or 1, (frame.colno or 0) + 1)
    return None
