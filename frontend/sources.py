"""Reading a program from a file or a string, whatever its format."""

from __future__ import annotations

import codecs
import sys
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ..dialects.text import parse_module
from ..runtime.errors import TenloomError

MAX_SOURCE_BYTES = 2 << 30


@dataclass(frozen=True)
class Source:
    """The bytes of a program, and the name that errors give it."""

    name: str
    content: bytes

    @staticmethod
    def read(path: str | PathLike[str]) -> Source:
        """The file at `path`, or standard input if `path` is `-`."""
        name = "<stdin>" if path == "-" else str(path)
        try:
            if path != "-" and Path(path).stat().st_size > MAX_SOURCE_BYTES:
                raise _too_large(name)
            with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
                content = b"".join(iter(lambda: file.read(1 << 24), b""))
        except OSError as error:
            raise TenloomError(f"cannot read '{name}': {error.strerror}") from None
        return Source(name, content)

    @property
    def is_onnx(self) -> bool:
        return self.name.lower().endswith(".onnx")

    def text(self) -> str:
        """The content as text. A comment in another encoding does no harm."""
        is_utf16 = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return self.content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")

    def module(self, ctx: Context | None = None) -> ModuleOp:
        """The verified program."""
        return parse_text(self.text(), self.name, ctx)


def _too_large(name: str) -> TenloomError:
    return TenloomError(f"'{name}' is larger than the limit of {MAX_SOURCE_BYTES >> 30} GiB")


def parse_text(text: str, name: str = "<string>", ctx: Context | None = None) -> ModuleOp:
    """The verified program in `text`."""
    return parse_module(text, name, ctx)
