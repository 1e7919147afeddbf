"""Upstream MLIR's ops and attributes that xDSL lacks or gets wrong.

Each module defines only those, under MLIR's names and with MLIR's meaning, and a dialect that is
xDSL's with them swapped in. `tests/dialects/test_upstream.py` shows when one becomes needless.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.ir import Dialect

from .extend import extend

_NAMES = (
    *("affine", "arith", "gpu", "index", "linalg", "llvm"),
    *("memref", "nvgpu", "nvvm", "scf", "tensor", "vector"),
)
_INPUT_ONLY = {
    "affine": ["affine_digits"],
    "scf": ["scf_forall"],
    "vector": ["vector_shapes", "vector_reductions"],
}
"""Modules of ops that the passes for CPUs never make, which are imported only when needed."""


def _load(name: str) -> Dialect:
    dialect = import_module(f".{name}", __name__).DIALECT
    for module in (import_module(f".{it}", __name__) for it in _INPUT_ONLY.get(name, ())):
        dialect = extend(dialect, module.OPS, getattr(module, "ATTRIBUTES", ()))
    return dialect


DIALECTS: dict[str, Callable[[], Dialect]] = {name: partial(_load, name) for name in _NAMES}
