"""The pass that turns a function of `linalg` and `tensor` ops into a graph function.

%e = tensor.empty()                        %y = relay.matmul(%a, %b)
%z = linalg.fill ins(%zero) outs(%e)
%y = linalg.matmul ins(%a, %b) outs(%z)
"""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    ModuleOp,
    SymbolRefAttr,
    TensorType,
)
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ....dialects.text import inherit_location, remark_at
from ...loops.editing import defined_functions
from ..launching import Kernels
from ..structure import Unsupported
from .function import FunctionReader


class LinalgToRelay(ModulePass):
    """Make a graph of each entry that computes tensors from tensors, or remark on why not."""

    name = "linalg-to-relay"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = {it.sym_name.data: it for it in op.ops if isinstance(it, func.FuncOp)}
        kernels, called, inlined = Kernels(op), _called(op), set[func.FuncOp]()
        for function in defined_functions(op):
            if (
                function.sym_name.data in called
                or _is_private(function)
                or not _maps_tensors(function)
            ):
                continue
            reader = FunctionReader(function, callees)
            try:
                graph = reader.read()
            except Unsupported as reason:
                remark_at(reason.op, f"@{function.sym_name.data} runs without fusion: {reason}")
                continue
            for call, kernel in reader.kernels.items():
                if call.parent is not None:
                    call.callee = SymbolRefAttr(kernels.add(kernel))
            inherit_location(function, graph)
            Rewriter.replace_op(function, graph)
            inlined.update(filter(_is_private, reader.inlined))
        while unused := {it for it in inlined if it.sym_name.data not in _called(op)}:
            inlined -= unused
            for function in unused:
                Rewriter.erase_op(function)


def _called(module: ModuleOp) -> set[str]:
    calls = (
        op for it in defined_functions(module) for op in it.walk() if isinstance(op, func.CallOp)
    )
    return {call.callee.string_value() for call in calls}


def _is_private(function: func.FuncOp) -> bool:
    return function.sym_visibility is not None and function.sym_visibility.data != "public"


def _maps_tensors(function: func.FuncOp) -> bool:
    inputs, outputs = function.function_type.inputs, function.function_type.outputs
    takes_values = all(
        isinstance(it, TensorType | AnyFloat | IntegerType | IndexType) for it in inputs
    )
    return takes_values and bool(outputs.data) and all(isinstance(it, TensorType) for it in outputs)
