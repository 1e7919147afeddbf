"""Compiling and running a Relax module, as TVM spells it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...dialects.relay import graph_functions
from ...frontend import target as tvm_target
from ...frontend.ir.module import IRModule
from ...frontend.transform.relax_passes import BindParams
from ...passes.target import Target
from ...runtime import ndarray
from ...runtime.callers import unexpected
from ...runtime.model import Model
from ..compile import compile
from .relax_pipeline import get_pipeline


def build(
    mod: IRModule,
    target: str | Target | None = None,
    params: Mapping[Any, ArrayLike] | None = None,
    pipeline: str | Callable[[IRModule], IRModule] | None = None,
) -> Model:
    """`tenloom.compile`, after `pipeline`. A module of one private function offers that one."""
    if params:
        mod = BindParams("main", params)(mod)
    if pipeline is not None:
        mod = (get_pipeline(pipeline) if isinstance(pipeline, str) else pipeline)(mod)
    if (
        isinstance(mod, IRModule)
        and len(graphs := graph_functions(mod.op)) == 1
        and graphs[0].is_private
    ):
        mod = mod.clone()
        graph_functions(mod.op)[0].sym_visibility = None
    return compile(mod, target or tvm_target.Target.current())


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
