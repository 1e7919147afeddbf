"""Turning parameters of a graph function into constants."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from xdsl.ir import Operation

from ...dialects import dataflow, relay
from ...dialects.relay.relations import binders_of, conflict
from ...dialects.text import error_at, inherit_location


def bind_params(function: Operation, arrays: Mapping[str, np.ndarray]) -> None:
    """Replace each parameter that `arrays` names by a constant, in place."""
    if not isinstance(function, relay.GlobalFunctionOp):
        raise error_at(function, "only the parameters of a graph function can be bound")
    params = dict(zip(function.names, function.params, strict=True))
    for name, array in arrays.items():
        if name not in params:
            note = f"its parameters are {', '.join(params)}"
            raise error_at(function, f"the function has no parameter '{name}'", note)
        param, constant = params.pop(name), relay.ConstantOp(array, name=name)
        if conflict(param.type, constant.result.type):
            raise error_at(
                function,
                f"parameter '{name}' is {relay.describe(param.type)}, "
                f"but its value is {relay.describe(constant.result.type)}",
            )
        ops: list[Operation] = [constant]
        if binders_of(param.type):
            # The parameter may be what gives a symbol its size.
            ops.append(dataflow.MatchCastOp(constant.result, param.type))
        inherit_location(function, *ops)
        assert function.block.first_op is not None
        function.block.insert_ops_before(ops, function.block.first_op)
        param.replace_all_uses_with(ops[-1].results[0])
        function.block.erase_arg(param)
    function.set_names(list(params))
