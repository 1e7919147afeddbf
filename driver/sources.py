"""Reading a program from a file or a string, whatever its format.

Each format's reader is imported on first use, so that opening a saved model stays quick.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ..runtime.errors import TenloomError
from ..runtime.files import UTF16_MARKS, decode_text, opened, read_limited
from ..runtime.shapes import Shapes

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp

    from ..dialects.state import StateRequest

_BINARY_SUFFIXES = (".onnx", ".pt2", ".tlm")


@dataclass(frozen=True)
class SourceFile:
    """A program on disk or on standard input. `name` is its path, as errors show it."""

    name: str
    content: bytes | None = None
    """The bytes of a text format. The readers of binary formats open the file themselves."""

    @staticmethod
    def read(path: str | PathLike[str]) -> SourceFile:
        """The file at `path`, or standard input if `path` is `-`."""
        if path == "-":
            return SourceFile("<stdin>", _read_stdin(sys.stdin.buffer))
        with opened(path) as file:
            is_binary = Path(path).suffix.lower() in _BINARY_SUFFIXES
            return SourceFile(str(path), None if is_binary else read_limited(file, path))

    @property
    def is_text(self) -> bool:
        return self.content is not None

    @property
    def is_saved_model(self) -> bool:
        return self.name.lower().endswith(".tlm")

    @property
    def is_onnx(self) -> bool:
        return self.name.lower().endswith(".onnx")

    def text(self) -> str:
        content = self.content or b""
        if not content.startswith(UTF16_MARKS) and b"\0" in content[:4096]:
            raise TenloomError(
                f"'{self.name}' is not a text file",
                notes=["the name of a model must end in .onnx, .pt2 (from PyTorch) or .tlm"],
            )
        return decode_text(content)

    def module(
        self, ctx: Context | None = None, shapes: Shapes | None = None, state: StateRequest = False
    ) -> ModuleOp:
        """The verified program, with the inputs that `shapes` names given those shapes."""
        if self.is_text:
            return with_state(with_shapes(parse_text(self.text(), self.name, ctx), shapes), state)
        if self.is_saved_model:
            return with_state(with_shapes(_saved_module(self.name, ctx), shapes), state)
        if self.is_onnx:
            return import_onnx(self.name, shapes, state)
        from ..frontend.torch.from_pytorch import from_pytorch

        return with_shapes(from_pytorch(self.name, state=state)[0].op, shapes)


@lru_cache(maxsize=1)
def _read_stdin(stream: BinaryIO) -> bytes:
    """A pipe can be read only once, but a command may need its program twice."""
    return read_limited(stream, "<stdin>")


def parse_text(text: str, name: str = "<string>", ctx: Context | None = None) -> ModuleOp:
    """The verified program in `text`, which is MLIR or Relay's text format."""
    from ..dialects.text import parse_module
    from ..frontend.relay.lexer import is_relay_text

    if name.lower().endswith(".relay") or is_relay_text(text):
        from ..frontend.relay.parser import parse_relay

        return parse_relay(text, name)
    return parse_module(text, name, ctx)


def _saved_module(path: str, ctx: Context | None) -> ModuleOp:
    from ..dialects.text import parse_module
    from ..runtime.archive import read_archive

    program, get_source = read_archive(path)
    if get_source is None:
        raise TenloomError(
            f"'{path}' was saved without its source, so it cannot be compiled again",
            notes=[
                f"it runs only as it is, and was compiled for '{program.target}'",
                "for another target or other options, compile the original model",
            ],
        )
    source = get_source()
    return parse_module(source.text, f"{path} (its IR)", ctx, source.resources)


def import_onnx(model: object, shapes: Shapes | None, state: StateRequest = False) -> ModuleOp:
    """The module for an `onnx.ModelProto`, or for the path of one."""
    from ..frontend.onnx.importer import import_model
    from ..frontend.onnx.loading import ModelFile

    return import_model(ModelFile.open(model), shapes, state=state)


def with_shapes(module: ModuleOp, shapes: Shapes | None) -> ModuleOp:
    """`module`, changed so that the inputs that `shapes` names have those shapes."""
    if shapes:
        from ..passes.relay.bind import bind_shapes

        bind_shapes(module, shapes)
    return module


def with_state(module: ModuleOp, state: StateRequest) -> ModuleOp:
    """`module`, whose main function now asks to keep the inputs that `state` names."""
    if state is not False:
        from ..dialects.state import declare_state
        from ..passes.relay.bind import own_entry

        declare_state(own_entry(module, "main"), state)
    return module
