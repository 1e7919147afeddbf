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
            is_entry = function.sym_name.data not in called and not _is_private(function)
            if not is_entry or not _maps_tensors(function):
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
    ops = (op for function in defined_functions(module) for op in function.walk())
    return {op.callee.string_value() for op in ops if isinstance(op, func.CallOp)}


def _is_private(function: func.FuncOp) -> bool:
    return function.sym_visibility is not None and function.sym_visibility.data != "public"


def _maps_tensors(function: func.FuncOp) -> bool:
    inputs, outputs = function.function_type.inputs, function.function_type.outputs
    kinds = TensorType | AnyFloat | IntegerType | IndexType
    gives_tensors = bool(outputs.data) and all(isinstance(it, TensorType) for it in outputs)
    return gives_tensors and all(isinstance(it, kinds) for it in inputs)
