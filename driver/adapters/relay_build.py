"""TVM's `relay.build`: `tenloom.compile`, with some inputs fixed beforehand."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...frontend import target as tvm_target
from ...frontend.ir.module import IRModule
from ...passes.relay.bind import bind_params
from ...passes.target import Target
from ...runtime.callers import as_dict, misuse
from ...runtime.manifest import fingerprint
from ...runtime.model import Model
from ..compile import compile
from ..deferred.open_types import awaits_first_call


class GraphExecutorFactory(Model):
    """A model that also unpacks as the older TVM's `graph, lib, params`."""

    def get_graph_json(self) -> str:
        """The signature. The graph itself is compiled into the library."""
        return json.dumps(self.signature.to_json())

    def get_lib(self) -> Model:
        return self

    def get_params(self) -> dict[str, Any]:
        """The parameters that remain to be set: none, since the library holds them."""
        return {}

    def __iter__(self) -> Iterator[Any]:
        return iter((self.get_graph_json(), self.get_lib(), self.get_params()))


def build(
    ir_mod: Any,
    target: str | Target | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    target_host: str | Target | None = None,
) -> GraphExecutorFactory:
    """Compile a module or a function, with the inputs that `params` names made constant.

    There is only one processor, so `target_host` matters only if `target` is not given.
    """
    module = ir_mod.clone() if isinstance(ir_mod, IRModule) else IRModule.from_expr(ir_mod)
    arrays = {name: np.asarray(value) for name, value in as_dict(params, "arrays").items()}
    if arrays:
        bind_params(module.op, arrays)
    if awaits_first_call(module.op):
        note = "give each a shape, or use tenloom.compile, which takes types from the first call"
        raise misuse("the types of some of the parameters of main cannot be inferred", note)
    model = compile(module, Target.parse(target or tvm_target.Target.current() or target_host))
    bound = {name: fingerprint(array) for name, array in arrays.items()}
    return GraphExecutorFactory(replace(model.program, bound=bound), model.source, model.listing)
