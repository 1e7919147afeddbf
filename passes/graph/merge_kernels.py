"""Fusion after legalisation, second step: a function that only calls kernels becomes one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, StringAttr, TupleType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay, tir
from ...dialects.dataflow.blocks import dissolve_blocks
from ...dialects.dataflow.calls import kernel_types
from ...dialects.relay.relations import (
    bind_symbols,
    binders_of,
    dims_of,
    parts,
    substitute,
    symbols_of,
)
from ...dialects.symbol_table import symbol_table
from ...dialects.symbolic import Expr, symbol
from ...dialects.text import inherit_location
from ...dialects.tir import scope
from ...runtime.names import Names
from ..relay.sizes import symbols_used_by
from .dce import erase_dead_ops
from .group_kernels import KERNEL_GROUP

_MERGEABLE = (
    dataflow.CallTirOp, dataflow.ShapeOp, relay.ConstantOp, relay.ItemOp, relay.TupleOp,
    relay.ReturnOp,
)  # fmt: skip


@dataclass(frozen=True)
class MergeKernels(ModulePass):
    """Replace each function marked `Primitive` that only calls kernels by one kernel.

    Their loops follow each other, and what passed between them becomes scratch, which a schedule
    can inline. A function that does anything else stays. Private kernels that lose their last
    call are erased.
    """

    name = "merge-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols = symbol_table(op)
        before = _called_kernels(op)
        calls: dict[str, list[relay.CallOp]] = {}
        for inner in (it for function in relay.graph_functions(op) for it in function.walk()):
            if isinstance(inner, relay.CallOp):
                calls.setdefault(inner.callee_name, []).append(inner)
        as_values = {it.symbol_name for it in op.walk() if isinstance(it, relay.GlobalOp)}
        for name, sites in calls.items():
            function = symbols[name]
            is_group = isinstance(function, dataflow.FuncOp) and KERNEL_GROUP in function.attributes
            if is_group and name not in as_values and (merger := _Merger.of(function, symbols)):
                merger.replace(function, sites)
        for name in before - _called_kernels(op):
            if isinstance(kernel := symbols[name], tir.FuncOp) and kernel.is_private:
                Rewriter.erase_op(kernel)


def _called_kernels(module: ModuleOp) -> set[str]:
    ops = (op for function in relay.graph_functions(module) for op in function.walk())
    return {op.callee_name for op in ops if isinstance(op, dataflow.CallTirOp)}


def _buffer_type(type_: Attribute) -> Attribute:
    tensor = relay.tensor_of(type_)
    return tir.buffer_type(tensor.shape, tensor.dtype)


class _Merger:
    """Works on a flat copy of a function. A tensor is a value, and its place in a tuple if any."""

    def __init__(self, flat: dataflow.FuncOp, symbols: Mapping[str, Operation]) -> None:
        self._flat = flat
        self._calls = [op for op in flat.block.ops if isinstance(op, dataflow.CallTirOp)]
        self._kernels = [symbols[call.callee_name] for call in self._calls]
        used = dict.fromkeys(value for call in self._calls for value in call.args)
        constants = [it for it in used if isinstance(it.owner, relay.ConstantOp)]
        self._inputs = [*(it for it in flat.params if it in used), *constants]
        self._outputs = self._tensors(flat.returned)
        types = [*(it.type for it in self._inputs), flat.returned.type]
        self._symbols = {name for op in flat.block.ops for name in symbols_used_by(op)}
        self._symbols |= {name for type_ in types for name in symbols_of(type_)}
        self._sizes = sorted(self._symbols.difference(*map(binders_of, types)))

    @staticmethod
    def of(function: Operation, symbols: Mapping[str, Operation]) -> _Merger | None:
        flat = function.clone()
        assert isinstance(flat, dataflow.FuncOp)
        dissolve_blocks(flat)
        erase_dead_ops(flat.block)
        if not all(isinstance(op, _MERGEABLE) for op in flat.block.ops):
            return None
        merger = _Merger(flat, symbols)
        return merger if merger._is_possible() else None

    def _tensors(self, value: SSAValue) -> list[tuple[SSAValue, int]]:
        if isinstance(op := value.owner, relay.TupleOp):
            return [it for field in op.fields for it in self._tensors(field)]
        if isinstance(op, relay.ItemOp):
            return self._tensors(op.source)[op.index : op.index + 1]
        return [(value, at) for at in range(len(parts(value.type)) or 1)]

    def _is_possible(self) -> bool:
        made = {it for call in self._calls for it in self._tensors(call.result)}
        given = {(value, 0) for value in self._inputs}
        read = {it for call in self._calls for arg in call.args for it in self._tensors(arg)}
        types = [it.type for op in self._flat.block.ops for it in op.results]
        is_flat = not any(isinstance(it, TupleType) for type_ in types for it in parts(type_))
        is_known = all(
            relay.known_tensor(it) and relay.ANY not in dims_of(it.type) for it in self._inputs
        )
        are_fresh = len(made.intersection(self._outputs)) == len(self._outputs) > 0
        if not (is_flat and is_known and are_fresh and read <= made | given):
            return False
        return all(map(_fits_exactly, self._calls, self._kernels))

    def replace(self, function: Operation, sites: Sequence[relay.CallOp]) -> None:
        """Put the kernel in the place of `function`, unless a call needs its types checked."""
        flat = self._flat
        bound = [bind_symbols(flat.block.arg_types, call.operand_types) for call in sites]
        for call, sizes in zip(sites, bound, strict=True):
            types = [substitute(it, sizes) for it in (*flat.block.arg_types, flat.returned.type)]
            if types != [*call.operand_types, call.result.type] or relay.ANY in sizes.values():
                return
        for call, sizes in zip(sites, bound, strict=True):
            args: dict[SSAValue, SSAValue] = dict(zip(flat.params, call.args, strict=True))
            constants = [
                it.owner.clone(args) for it in self._inputs if isinstance(it.owner, Operation)
            ]
            new = dataflow.CallTirOp(
                call.callee_name,
                [args[value] for value in self._inputs],
                call.result.type,
                [symbol(name).substitute(sizes) for name in self._sizes],
            )
            inherit_location(call, new)
            Rewriter.replace_op(call, [*constants, new])
        Rewriter.insert_op(self._kernel(), InsertPoint.before(function))
        Rewriter.erase_op(function)

    def _kernel(self) -> tir.FuncOp:
        outputs = parts(self._flat.returned.type) or [self._flat.returned.type]
        names = Names(self._symbols)
        params = [(names.fresh("input"), _buffer_type(it.type)) for it in self._inputs]
        params += [(names.fresh("output"), _buffer_type(it)) for it in outputs]
        scalars = [(name, IndexType()) for name in self._sizes]
        merged = tir.FuncOp(
            self._flat.sym_name.data, [*params, *scalars], private=True, noalias=True
        )
        tensors = [*((value, 0) for value in self._inputs), *self._outputs]
        buffers: dict[tuple[SSAValue, int], SSAValue] = dict(
            zip(tensors, merged.buffers, strict=True)
        )
        for call in self._calls:
            for tensor, output in zip(self._tensors(call.result), call.outputs, strict=True):
                if tensor not in buffers:
                    merged.body.add_op(
                        scratch := tir.AllocOp(_buffer_type(output.type), name="between")
                    )
                    buffers[tensor] = scratch.buffer
        for call, kernel in zip(self._calls, self._kernels, strict=True):
            assert isinstance(kernel, tir.FuncOp)
            values = (*call.args, call.result)
            given = [buffers[it] for value in values for it in self._tensors(value)]
            _append(merged, kernel, given, _sizes_at(call, kernel))
        labels = Names()
        for op in merged.walk():
            if isinstance(op, tir.BlockOp) and op.label:
                op.block_name = StringAttr(labels.fresh(op.label))
        inherit_location(self._flat, merged)
        return merged


def _given_types(call: dataflow.CallTirOp) -> list[Attribute]:
    return [*call.operand_types, *(it.type for it in call.outputs), relay.ShapeType(call.tir_vars)]


def _sizes_at(call: dataflow.CallTirOp, kernel: tir.FuncOp) -> dict[str, Expr]:
    return bind_symbols(kernel_types(kernel), _given_types(call))


def _fits_exactly(call: dataflow.CallTirOp, kernel: Operation) -> bool:
    """Whether the kernel's body can stand for the call, with nothing left to check when it runs."""
    if not isinstance(kernel, tir.FuncOp) or call.updating is not None:
        return False
    sizes = _sizes_at(call, kernel)
    has_types = [substitute(it, sizes) for it in kernel_types(kernel)] == _given_types(call)
    return has_types and not any(it.first_use for it in kernel.scalar_symbols.values())


def _append(
    merged: tir.FuncOp, kernel: tir.FuncOp, buffers: Sequence[SSAValue], sizes: Mapping[str, Expr]
) -> None:
    copy = kernel.clone()
    bound_before = {op.variable.data for op in merged.body.ops if isinstance(op, tir.BindOp)}
    scope.avoid_capture(copy.body, {*merged.symbols, *merged.params, *bound_before, *sizes})
    scope.substitute(copy.body, sizes)
    for param, buffer in zip(copy.buffers, buffers, strict=True):
        param.replace_all_uses_with(buffer)
    for op in list(copy.body.ops):
        op.detach()
        merged.body.add_op(op)
