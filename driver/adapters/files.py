"""TVM's temporary folders and downloads, and its ways to run a C compiler."""

from __future__ import annotations

import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ...runtime.errors import TenloomError
from ...runtime.export.toolchain import LIBRARIES, SHARED_FLAGS, find_compiler, run_tool
from ...runtime.files import PathLike, as_path, atomic_write
from ...runtime.host import host_triple
from ...runtime.loading import load
from ..cache import get_cache_dir


class TempDirectory:
    """A folder that is removed with this object."""

    def __init__(self) -> None:
        self.temp_dir = tempfile.mkdtemp(prefix="tenloom-")
        self.path = Path(self.temp_dir)
        self.remove = weakref.finalize(self, shutil.rmtree, self.temp_dir, ignore_errors=True)

    def relpath(self, name: str) -> str:
        """The full path of a file in the folder."""
        return str(self.path / name)

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def listdir(self) -> list[str]:
        return sorted(each.name for each in self.path.iterdir())


def create_shared(
    output: PathLike,
    objects: PathLike | Sequence[PathLike],
    options: Sequence[str] | None = None,
    cc: str | None = None,
) -> None:
    """Link object files, C sources and what `Model.save` wrote into a shared library."""
    given = objects if isinstance(objects, list | tuple) else [objects]
    paths = [as_path(each) for each in given]
    with tempfile.TemporaryDirectory(prefix="tenloom-") as folder:
        for position, path in enumerate(paths):
            if zipfile.is_zipfile(path):
                paths[position] = Path(folder, path.name).with_suffix(".o")
                load(path).export_library(paths[position], cc=cc)
        compiler = find_compiler(host_triple(), cc)
        command = [compiler, "-fPIC", *SHARED_FLAGS, *map(str, paths), *(options or ())]
        run_tool([*command, *LIBRARIES, "-o", str(as_path(output))], Path.cwd())


def create_llvm(
    inputs: str,
    output: PathLike | None = None,
    options: Sequence[str] | None = None,
    cc: str | None = None,
) -> str:
    """LLVM's text for the C++ source `inputs`, which is also written to any `output`."""
    names = ["clang", *(f"clang-{version}" for version in range(22, 14, -1))]
    if (compiler := cc or next(filter(shutil.which, names), None)) is None:
        raise TenloomError(
            "this needs clang, which is not installed", notes=["or name it with cc="]
        )
    with tempfile.TemporaryDirectory(prefix="tenloom-") as folder:
        (source := Path(folder, "input.cc")).write_text(inputs)
        command = [compiler, "-S", "-emit-llvm", "-O2", "-fPIC", *(options or ()), str(source)]
        text = run_tool([*command, "-o", "-"], Path.cwd())
    if output is not None:
        with atomic_write(output) as file:
            file.write(text.encode())
    return text


def download_testdata(url: str, relpath: str, module: str = "", overwrite: bool = False) -> str:
    """The path of a copy of `url` under the cache's folder, which is fetched if it is not there."""
    from urllib.request import urlopen  # Slow to import.

    path = get_cache_dir() / "downloads" / (module or "") / relpath
    if overwrite or not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with urlopen(url, timeout=60) as response, atomic_write(path) as file:
                shutil.copyfileobj(response, file)
        except (OSError, ValueError) as error:
            raise TenloomError(f"cannot download '{url}': {error}") from None
    return str(path)
