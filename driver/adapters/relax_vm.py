"""Compiling and running a Relax module, as TVM spells it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...dialects.relay import graph_functions
from ...frontend.ir.module import IRModule
from ...passes.target import Target
from ...runtime import ndarray
from ...runtime.callers import unexpected
from ...runtime.model import Model
from ..compile import compile


def build(mod: IRModule, target: str | Target = "llvm") -> Model:
    """The same as `tenloom.compile`, but that a module of one private function offers it."""
    if (
        isinstance(mod, IRModule)
        and len(graphs := graph_functions(mod.op)) == 1
        and graphs[0].is_private
    ):
        mod = mod.clone()
        graph_functions(mod.op)[0].sym_visibility = None
    return compile(mod, target)


class VirtualMachine:
    """Calls a compiled module's functions, which are native code, and gives `NDArray`s."""

    def __init__(self, rt_mod: Model, device: object = None) -> None:
        if isinstance(rt_mod, IRModule):
            raise unexpected(rt_mod, "a compiled model", "compile it with relax.build")
        self.module = rt_mod

    def __getitem__(self, name: str) -> Callable[..., Any]:
        function = self.module[name]
        return lambda *args, **kwargs: _as_ndarrays(function(*args, **kwargs))


def _as_ndarrays(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_as_ndarrays, result))
    return ndarray.array(result) if isinstance(result, np.ndarray) else result
