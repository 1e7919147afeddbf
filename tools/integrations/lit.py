"""The lit configuration of tenloom's own tests, for any package that extends it."""

from __future__ import annotations

import atexit
import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

_INHERITED = ("PYTHONPATH", "PYTHONPYCACHEPREFIX", "HOME")
_OPTIONAL_TOOLS = {
    "mlir-opt": "mlir-opt-22",
    "mlir-runner": "mlir-runner-22",
    "graphviz": "dot",
    "cc": "cc",
}


def configure_lit(config: Any, name: str, root: str | os.PathLike[str]) -> None:
    """Set up lit's `config` for the `.mlir` and `.relay` tests under the folder `root`.

    RUN lines can use `tenloom-opt`, `tenloom`, `filecheck` (or `FileCheck`), `not` and `%python`.
    The features `mlir-opt`, `mlir-runner`, `graphviz` and `cc` are set if the tool is installed.
    """
    from lit.formats import ShTest

    scratch = Path(tempfile.mkdtemp(prefix="tenloom-lit-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    config.name = name
    config.test_format = ShTest()
    config.suffixes = [".mlir", ".relay"]
    config.excludes = ["Inputs"]
    config.test_source_root = str(root)
    config.test_exec_root = str(scratch)
    config.substitutions += [
        ("%python", shlex.quote(sys.executable)),
        (r"\bFileCheck\b", "filecheck"),
    ]

    environment = config.environment
    environment.update({key: os.environ[key] for key in _INHERITED if key in os.environ})
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), environment["PATH"]])
    environment["TENLOOM_CACHE_DIR"] = str(scratch / "cache")
    # Each RUN line starts Python, which takes three times as long without cached bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    for feature, tool in _OPTIONAL_TOOLS.items():
        if shutil.which(tool, path=environment["PATH"]):
            config.available_features.add(feature)
