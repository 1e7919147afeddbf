"""Lowers the calls of kernels and of registered Python functions."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import IndexType, ModuleOp, StringAttr
from xdsl.ir import Region, SSAValue

from ....dialects import dataflow, tir
from ....dialects.dataflow.calls import kernel_types
from ....dialects.relay import UNKNOWN, Tensor, tensor_of
from ....dialects.relay.relations import forget_symbols
from ....dialects.signature import PACKED, set_signature
from ....dialects.symbol_table import symbol_table
from ....dialects.symbolic import fresh_name
from ....dialects.upstream.arith import IndexCastOp
from ....runtime.forking import cached_property
from ....runtime.names import Names
from ....runtime.packed import NEXT_DRAW
from ....runtime.signature import Kind, Parameter, Signature
from .boundary import conform, in_memory, receive, resolve, trusted_part
from .convention import memref_types, parameter
from .draws import Draws
from .scope import Scope
from .values import Buffer, Leaf, Sizes, leaf_types, stored_as


class _Kernel:
    """The parameters of a `tir.func`, as a caller must match them."""

    def __init__(self, function: tir.FuncOp) -> None:
        self.name = function.sym_name.data
        self.params = list(function.params.values())
        self.buffers = function.buffers
        self.scalars = list(function.scalar_symbols.values())
        self.types = kernel_types(function)
        self.tensors = list(map(tensor_of, self.types[:-1]))


class ExternalCalls:
    """Lowers the calls in one module, and declares the Python functions that they need."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._names = Names(symbol_table(module))
        functions = {op.sym_name.data: op for op in module.ops if isinstance(op, tir.FuncOp)}
        self._kernel = functools.cache(lambda name: _Kernel(functions[name]))
        self._declarations: dict[tuple[str, Signature], func.FuncOp] = {}

    @cached_property
    def _draws(self) -> Draws:
        return Draws(self._module, self._names)

    def call_tir(self, scope: Scope, op: dataflow.CallTirOp, args: Sequence[Leaf]) -> list[Buffer]:
        """The kernel may change those of `args` that the call updates."""
        kernel = self._kernel(op.callee_name)
        fresh = _allocate(scope, op.fresh_outputs)
        sizes = Sizes(tuple(resolve(size, scope.symbols) for size in op.tir_vars))
        buffers = [*(in_memory(scope, leaf) for leaf in args), *fresh]
        conform(scope, [*buffers, sizes], kernel.types, {}, f"an argument of @{kernel.name}")
        passed: dict[SSAValue, SSAValue] = dict(
            zip(kernel.buffers, map(scope.cast, buffers, kernel.tensors), strict=True)
        )
        for param, size in zip(kernel.scalars, sizes.dims, strict=True):
            passed[param] = scope.index(size)
            if not isinstance(param.type, IndexType):
                passed[param] = scope.value(IndexCastOp(passed[param], param.type))
        scope.insert(dataflow.LaunchOp(kernel.name, [passed[it] for it in kernel.params]))
        return [fresh.pop(0) if source < 0 else buffers[source] for source in op.updated]

    def call_dps_packed(
        self, scope: Scope, op: dataflow.CallDpsPackedOp, inputs: Sequence[Leaf]
    ) -> list[Buffer]:
        outputs = _allocate(scope, op.outputs)
        self._call_python(scope, op.callee_name, inputs, outputs, ())
        return outputs

    def call_packed(
        self, scope: Scope, op: dataflow.CallPackedOp, inputs: Sequence[Leaf]
    ) -> list[Leaf]:
        """The leaves of the result, not yet checked against the symbols in its type."""
        if op.callee_name == NEXT_DRAW:
            return [self._draws.next(scope)]
        is_ignored = op.result.type == UNKNOWN and op.result.first_use is None
        types = [] if is_ignored else leaf_types(forget_symbols(op.result.type, lambda _: False))
        results = self._call_python(scope, op.callee_name, inputs, (), list(map(stored_as, types)))
        if op.impure:
            scope.barrier()
        return [
            receive(scope, memory, trusted_part(type_), scope.own(memory))
            for memory, type_ in zip(results, types, strict=True)
        ]

    def _call_python(
        self,
        scope: Scope,
        name: str,
        inputs: Sequence[Leaf],
        outputs: Sequence[Buffer],
        results: Sequence[Tensor],
    ) -> Sequence[SSAValue]:
        buffers = [*(in_memory(scope, leaf) for leaf in inputs), *outputs]
        tensors = [stored_as(forget_symbols(it.tensor.type, lambda _: False)) for it in buffers]
        parts: dict[Kind, Sequence[Tensor]] = {
            "input": tensors[: len(inputs)],
            "buffer": tensors[len(inputs) :],
            "result": results,
        }
        parameters: list[Parameter] = []
        for kind, part in parts.items():
            for tensor in part:
                parameters.append(parameter(kind, f"{kind}{len(parameters)}", tensor))
        signature = Signature(tuple(parameters))
        if (name, signature) not in self._declarations:
            self._declarations[name, signature] = self._declare(name, signature, tensors, results)
        callee = self._declarations[name, signature].sym_name.data
        args = list(map(scope.cast, buffers, tensors))
        return scope.insert(func.CallOp(callee, args, memref_types(results))).results

    def _declare(
        self, name: str, signature: Signature, params: Sequence[Tensor], results: Sequence[Tensor]
    ) -> func.FuncOp:
        local_name = self._names.fresh(fresh_name(f"packed_{name}"))
        types = memref_types(params), memref_types(results)
        declaration = func.FuncOp(local_name, types, Region(), "private")
        declaration.attributes[PACKED] = StringAttr(name)
        set_signature(declaration, signature)
        self._module.body.block.add_op(declaration)
        return declaration


def _allocate(scope: Scope, outputs: Sequence[Tensor]) -> list[Buffer]:
    return [
        scope.allocate(Tensor([resolve(dim, scope.symbols) for dim in it.shape], it.dtype))
        for it in outputs
    ]
