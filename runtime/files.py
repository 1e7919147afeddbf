"""Reading text, and writing a file so that no reader ever sees half of it."""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import TenloomError

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 2 << 30
"""For text and for ONNX files."""
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_DESCRIPTORS = Path("/proc/self/fd")


def as_path(path: object) -> Path:
    """A caller's argument that should be a path, as one."""
    if not isinstance(path, str | os.PathLike):
        raise TenloomError(f"expected the path of a file, not {type(path).__name__}")
    return Path(path)


def check_size(name: PathLike, size: int, *notes: str) -> None:
    if size > MAX_FILE_BYTES:
        message = f"'{name}' is larger than the limit of {MAX_FILE_BYTES >> 30} GiB"
        raise TenloomError(message, notes=notes)


@contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file to read it."""
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise TenloomError(f"cannot read '{path}': {error.strerror}") from None


def read_text(path: PathLike, errors: str = "replace") -> str:
    """The text in a file. By default, a comment in another encoding does no harm."""
    with opened(path) as file:
        return decode_text(read_limited(file, path), errors)


def read_limited(file: BinaryIO, name: PathLike) -> bytes:
    """What should be text, from a file or a stream that need not end."""
    with suppress(OSError):  # A stream in memory has no descriptor.
        check_size(name, os.fstat(file.fileno()).st_size)
    chunks: list[bytes] = []
    while chunk := file.read(1 << 24):
        chunks.append(chunk)
        check_size(name, sum(map(len, chunks)))
        if b"\0\0\0\0" in chunks[0][:4096]:
            break  # It is not text, so there is no need to see the rest.
    return b"".join(chunks)


def decode_text(content: bytes, errors: str = "replace") -> str:
    text = content.decode("utf-16" if content.startswith(UTF16_MARKS) else "utf-8-sig", errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        unnamed = _open_unnamed(path.parent, mode)
        descriptor = unnamed or os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        with os.fdopen(descriptor, "w+b") as stream:
            yield stream
            if unnamed:
                stream.flush()
                # Without a folder's descriptor Python calls `link`, which follows no symbolic link.
                os.link(f"{_DESCRIPTORS}/{unnamed}", draft, src_dir_fd=unnamed)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _open_unnamed(folder: Path, mode: int) -> int | None:
    """A file that vanishes if the process is killed, where the system has such files."""
    if sys.platform == "linux" and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_RDWR | os.O_TMPFILE, mode)
    return None
