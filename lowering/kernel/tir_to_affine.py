"""The pass that turns each `tir.func` into a `func.func`.

tir.for i to n parallel {               affine.parallel (%i) = (0) to (symbol(%n)) {
  tir.for j to 8 vectorized {             %x = affine.vector_load %A[%i, 0] : vector<8xf32>
    %x = tir.load %A[i, j]                affine.vector_store %x, %B[%i, 0]
    tir.store %x, %B[i, j]
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IndexType, ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...dialects.signature import set_signature
from ...dialects.symbolic import as_expr
from ...passes.target.attribute import target_of
from ...passes.tir.access import accesses, buffers_written
from ...passes.tir.structure import find_all, kernels, ranges_in
from ...runtime.signature import Parameter, Signature
from .hoisting import hoist_invariants
from .indices import Indices
from .lanes import make_lanes_regular
from .memory import Memory, flatten, memref_type, wants_flat
from .scalar import Kernel, ScalarLowering
from .vector import lower_vector_loop


@dataclass(frozen=True)
class TirToAffine(ModulePass):
    """Lower kernels without blocks to affine, memref and vector, with scf where not affine."""

    name = "tir-to-affine"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        features = target_of(op).kernel_features
        for kernel in kernels(op):
            Rewriter.replace_op(kernel, lower_kernel(kernel, features))


def lower_kernel(source: tir.FuncOp, features: frozenset[str] = frozenset()) -> list[Operation]:
    """The function, and the declarations of those that it calls."""
    make_lanes_regular(source)
    block, kernel = Block(), Kernel(_flat_buffers(source), lower_vector_loop, features)
    kernel.declarations = []
    lowering = ScalarLowering(kernel, block, Indices(block, ranges_in(source)))
    lowered = lower_function(source, lowering)
    hoist_invariants(block)
    return [lowered, *kernel.declarations]


def lower_function(source: tir.FuncOp, lowering: ScalarLowering) -> func.FuncOp:
    """The function whose body is the empty block of `lowering`, once that has filled it."""
    block = lowering.block
    types = [
        memref_type(tir.shape_of(arg), tir.buffer_dtype(arg))
        if tir.is_buffer(arg.type)
        else arg.type
        for arg in source.body.args
    ]
    for old, type_ in zip(source.body.args, types, strict=True):
        new = lowering.kernel.values[old] = block.insert_arg(type_, old.index)
        new.name_hint = old.name_hint
    _bind_parameters(source, lowering)
    lowering.lower_body(source.body)
    block.add_op(func.ReturnOp())
    erase_unused(block)

    visibility = "private" if source.is_private else None
    lowered = func.FuncOp(source.sym_name.data, (types, []), Region(block), visibility)
    lowered.location = source.location
    if source.noalias:
        marks = ({"llvm.noalias": UnitAttr()} if tir.is_buffer(type_) else {} for type_ in types)
        lowered.arg_attrs = ArrayAttr(DictionaryAttr(mark) for mark in marks)
    if not source.is_private:
        set_signature(lowered, _signature(source))
    return lowered


def _flat_buffers(source: tir.FuncOp) -> set[SSAValue]:
    """The buffers to address by one linear index."""
    flat: set[SSAValue] = set()
    vectorized = [loop for loop in find_all(source, tir.ForOp) if loop.kind == "vectorized"]
    for access in accesses(source.body, ranges_in(source)):
        lanes = frozenset(loop.var for loop in vectorized if loop.is_ancestor(access.op))
        if access.buffer not in flat and wants_flat(access, lanes):
            flat.add(access.buffer)
    return flat


def _bind_parameters(source: tir.FuncOp, lowering: ScalarLowering) -> None:
    indices, kernel = lowering.indices, lowering.kernel
    for name, scalar in source.scalar_symbols.items():
        indices.define(name, lowering.as_index(kernel.values[scalar]), "symbol")
    for name, (buffer, dim) in source.size_symbols.items():
        if name not in indices.values:
            size = memref.DimOp(kernel.values[buffer], indices.emit(as_expr(dim)))
            indices.define(name, indices.insert(size), "symbol")
    for buffer in source.buffers:
        value, shape, dtype = kernel.values[buffer], tir.shape_of(buffer), tir.buffer_dtype(buffer)
        if buffer in kernel.flat:
            value = flatten(value, shape, dtype, indices)
        kernel.memories[buffer] = Memory(value, shape, dtype, buffer in kernel.flat)


def erase_unused(block: Block) -> None:
    """Drop the values that lowering computed in case they were needed."""
    for op in reversed(list(block.walk())):
        is_value = op.results and not op.regions and not isinstance(op, func.CallOp)
        if is_value and all(each.first_use is None for each in op.results):
            Rewriter.erase_op(op)


def _signature(source: tir.FuncOp) -> Signature:
    written = buffers_written(source.body)
    # A loop's iterations are proved independent on the premise that no two buffers overlap.
    kinds = {loop.kind for loop in find_all(source, tir.ForOp)}
    is_exclusive = source.noalias or not kinds.isdisjoint(("parallel", "vectorized", *tir.GPU_AXES))
    parameters: list[Parameter] = []
    for (name, arg), type_ in zip(source.params.items(), source.param_types, strict=True):
        if tir.is_buffer(type_):
            shape = tuple(str(each) if each.symbols else int(each) for each in tir.shape_of(arg))
            kind = "buffer" if arg in written else "input"
            noalias = is_exclusive and arg in written
            parameters.append(Parameter(kind, name, tir.buffer_dtype(arg), shape, noalias))
        else:
            dtype = "int64" if isinstance(type_, IndexType) else dtype_of(type_)
            parameters.append(Parameter("scalar", name, dtype))
    return Signature(tuple(parameters))
