"""Writing a file so that no reader ever sees half of it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import TenloomError

PathLike = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """A caller's argument that should be a path, as one."""
    if not isinstance(path, str | os.PathLike):
        raise TenloomError(f"expected the path of a file, not {type(path).__name__}")
    return Path(path)


@contextmanager
def atomic_write(path: PathLike, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` when the block ends without an error."""
    try:
        if as_path(path).exists() and not Path(path).is_file():
            # A device or a pipe can be written to, but must not be replaced.
            with Path(path).open("wb") as stream:
                yield stream
        else:
            with _replacing(Path(os.path.realpath(path)), mode) as stream:
                yield stream
    except OSError as error:
        raise TenloomError(f"cannot write '{path}': {error.strerror or error}") from None


@contextmanager
def _replacing(path: Path, mode: int) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with os.fdopen(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode), "w+b") as stream:
            yield stream
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
