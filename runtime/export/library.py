"""Linking a program into a shared library or an object file, and opening one again."""

from __future__ import annotations

import ctypes
import functools
import mmap
import os
import shutil
import struct
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..buffers import view_memory
from ..errors import TenloomError
from ..files import PathLike, atomic_write
from ..host import require_runnable
from ..loader import Support
from ..manifest import raw_bytes, read_manifest, reading, restore
from ..program import Program
from .c_source import MANIFEST_MARK, CLibrary
from .toolchain import LIBRARIES, SHARED_FLAGS, find_compiler, run_tool

_ELF_HEADER = struct.Struct("<4s12xH22xQ10xHH")
_RELOCATABLE = 1


def export_library(program: Program, path: Path, cc: str | None) -> None:
    """Write a `.so` or an `.o`, and its header beside it."""
    if "linux" not in program.triple:
        raise TenloomError(
            f"libraries are exported for Linux, not {program.triple}", notes=["use save()"]
        )
    compiler = find_compiler(program.triple, cc)
    library = CLibrary(program, path.stem)
    with tempfile.TemporaryDirectory(prefix="tenloom-") as name:
        folder = Path(name)
        try:
            _write_inputs(library, folder)
        except OSError as error:
            raise TenloomError(f"cannot write in '{folder.parent}': {error.strerror}") from None
        run_tool([compiler, "-c", "-O1", "-fPIC", "-fwrapv", "interface.c"], folder)
        run_tool([compiler, "-r", "-nostdlib", "@objects.txt", "-o", "model.o"], folder)
        # Only the interface stays global, so that one program can link several models.
        objcopy = run_tool([compiler, "-print-prog-name=objcopy"], folder)
        run_tool([objcopy, "--keep-global-symbols=public.txt", "model.o"], folder)
        if (suffix := path.suffix.lower()) == ".so":
            run_tool([compiler, *SHARED_FLAGS, "model.o", *LIBRARIES, "-o", "model.so"], folder)
        with (
            (folder / f"model{suffix}").open("rb") as linked,
            atomic_write(path.with_suffix(".h")) as header,
            atomic_write(path) as file,
        ):
            header.write(library.header().encode())
            shutil.copyfileobj(linked, file)


def _write_inputs(library: CLibrary, folder: Path) -> None:
    codes = (library.program.support, *library.program.objects)
    objects = {f"{index}.o": code for index, code in enumerate(codes)}
    texts = {
        "interface.h": library.header(),
        "interface.c": library.source(),
        "objects.txt": "\n".join(["interface.o", *objects, ""]),
        "public.txt": "\n".join([*library.public_names, ""]),
    }
    files = objects | {name: text.encode() for name, text in texts.items()}
    for name, data in (files | {"manifest.bin": library.manifest()}).items():
        (folder / name).write_bytes(data)
    with (folder / "weights.bin").open("wb") as file:
        for offset, weight in library.weights:
            file.write(bytes(offset - file.tell()))
            file.write(raw_bytes(weight))


@dataclass(frozen=True)
class LibraryCode:
    """The code of a shared library, which stays loaded until the process ends."""

    support: Support
    addresses: Mapping[str, int]

    def address(self, symbol: str) -> int:
        return self.addresses[symbol]


def open_library(path: PathLike) -> tuple[Program, LibraryCode]:
    """Load what `export_library` wrote, having checked that this machine can run it."""
    with reading(path):
        manifest, is_object = _inspect(path)
        require_runnable(manifest["triple"], manifest["features"])
        library = _link_and_load(path, manifest["triple"]) if is_object else _load(path)
        table = (ctypes.c_size_t * len(manifest["slots"])).in_dll(library, manifest["table"])
        addresses = dict(zip(manifest["slots"], table, strict=True))

        def weight(offset: int, parameter: Any) -> np.ndarray:
            address = addresses["tenloom_weights"] + offset
            array = view_memory(address, parameter.shape, parameter.dtype)
            array.flags.writeable = False
            return array

        support = _support(tuple(addresses.items()))
        return restore(manifest, weight), LibraryCode(support, addresses)


@functools.cache
def _support(addresses: tuple[tuple[str, int], ...]) -> Support:
    return Support(dict(addresses).__getitem__)


def _inspect(path: PathLike) -> tuple[dict[str, Any], bool]:
    """The manifest, and whether the file is an object.

    The dynamic loader would run a foreign file's code, and crash on a truncated one.
    """
    foreign = TenloomError(f"'{path}' is not a library that export_library wrote")
    with Path(path).open("rb") as file:
        header = file.read(_ELF_HEADER.size).ljust(_ELF_HEADER.size)
        magic, kind, sections, section_bytes, section_count = _ELF_HEADER.unpack(header)
        if magic != b"\x7fELF":
            raise foreign
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as memory:
            if sections + section_bytes * section_count > len(memory):
                raise TenloomError(f"'{path}' is truncated")
            if (start := memory.rfind(MANIFEST_MARK)) < 0:
                raise foreign
            text = memory[start + len(MANIFEST_MARK) : memory.find(b"\0", start)]
    return read_manifest(text, path), kind == _RELOCATABLE


def _load(path: PathLike) -> ctypes.CDLL:
    """The loader remembers names, so a link with a new name keeps it from giving an old file."""
    with tempfile.TemporaryDirectory(prefix="tenloom-") as folder:
        link = Path(folder, "model.so")
        link.symlink_to(Path(path).absolute())
        return ctypes.CDLL(os.fspath(link))


def _link_and_load(path: PathLike, triple: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="tenloom-") as name:
        Path(name, "model.o").symlink_to(Path(path).absolute())
        command = [find_compiler(triple), *SHARED_FLAGS, "model.o", *LIBRARIES, "-o", "model.so"]
        run_tool(command, Path(name))
        return _load(Path(name, "model.so"))
