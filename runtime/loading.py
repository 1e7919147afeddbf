"""Opening a compiled file of any kind, without the compiler."""

from __future__ import annotations

from pathlib import Path

from .archive import ZIP_MAGIC, load
from .export.library import open_library
from .files import PathLike
from .manifest import reading
from .model import Model


def load_module(path: PathLike) -> Model:
    """Open what `Model.export_library` wrote. It holds native code, as for `load`."""
    with reading(path), Path(path).open("rb") as file:
        is_archive = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
    if is_archive:
        return load(path)
    program, code = open_library(path)
    return Model(program, code=code)
