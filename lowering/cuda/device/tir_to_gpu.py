"""The pass that turns each `tir.func` into a `gpu.module` of kernels and a function that runs them.

tir.func @f(%A) {                      gpu.module @f_kernels {
  tir.for b to 4 blockIdx.x {            gpu.func @f_kernel(%A) kernel { ... gpu.thread_id x ... }
    tir.for t to 32 threadIdx.x {      }
      ...                              func.func @f(%A) { gpu.launch_func ... }
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DenseArrayBase,
    MemRefType,
    ModuleOp,
    NoneAttr,
    SymbolRefAttr,
    UnitAttr,
    i32,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects import tir
from ....dialects.dtypes import storage_type
from ....dialects.symbol_table import symbol_table
from ....dialects.symbolic import as_expr, product
from ....dialects.text import error_at
from ....dialects.upstream import gpu, llvm
from ....passes.target.attribute import target_of
from ....passes.tir.structure import ancestors, enter, find_all, kernels, ranges_in
from ....passes.tir.threads import is_shared
from ....runtime.names import Names
from ...kernel.indices import Indices
from ...kernel.lanes import make_lanes_regular
from ...kernel.memory import Memory
from ...kernel.scalar import Kernel, ScalarLowering
from ...kernel.tir_to_affine import erase_unused, lower_function
from ...kernel.vector import lower_vector_loop
from ...loops.outline_parallel import NOALIAS
from ..threads.launches import block_size, grid_size, is_arithmetic
from ..threads.memory import ALIGNMENT, require_shared_memory, size_in_bytes
from ..threads.warps import is_joint, keep_own_shares
from .matrix_loads import lower_matrix_load
from .one_thread import rewrite_for_one_thread

_SHARED = gpu.AddressSpaceAttr(gpu.AddressSpace.WORKGROUP)
_MAX_LOCAL_BYTES = 512 * 1024
"""The most local memory that the driver gives a thread."""


@dataclass(frozen=True)
class TirToGpu(ModulePass):
    """Lower each launch of a kernel to a `gpu.func`, and the kernel to the host's code for them."""

    name = "tir-to-gpu"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        names, features = Names(symbol_table(op)), target_of(op).kernel_features
        for source in kernels(op):
            module = gpu.ModuleOp(names.fresh(f"{_identifier(source)}_kernels"), Region(Block()))
            buffers = [*source.buffers, *(each.buffer for each in find_all(source, tir.AllocOp))]
            # The host has no vector loops, and no room on its stack for a device's buffer.
            kernel = Kernel(set(buffers), lambda *_: False, features, stack_bytes=-1)
            host = lower_function(source, _Host(kernel, source, module))
            if module.body.block.first_op is not None:
                Rewriter.insert_op(module, InsertPoint.before(source))
                op.attributes[gpu.CONTAINER_MODULE] = UnitAttr()
            Rewriter.replace_op(source, host)


def _identifier(source: tir.FuncOp) -> str:
    """The kernel's name as PTX and C can spell it."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", source.sym_name.data)
    return name if name[:1].isalpha() else f"k{name}"


class _Host(ScalarLowering):
    """Lowers what stands around the launches. Every buffer is flat, and none is on the stack."""

    def __init__(self, kernel: Kernel, source: tir.FuncOp, module: gpu.ModuleOp) -> None:
        block = Block()
        super().__init__(kernel, block, Indices(block, ranges_in(source), is_affine=False))
        self.source, self.module = source, module
        self.in_parallel = True
        self.names = Names()

    def lower(self, op: Operation) -> Sequence[SSAValue]:
        if isinstance(op, tir.ForOp) and op.kind in tir.BLOCK_AXES:
            self._launch(op)
            return []
        if isinstance(op, tir.AccessOp) or (isinstance(op, tir.ForOp) and op.kind in tir.GPU_AXES):
            raise error_at(op, "this is in no launch", "run tir-form-launches first")
        return super().lower(op)

    def _launch(self, launch: tir.ForOp) -> None:
        grid, threads = grid_size(launch), list(block_size(launch).values())
        for instruction in filter(is_joint, find_all(launch, tir.InstructionOp)):
            keep_own_shares(instruction, launch, self.kernel.features)
        rewrite_for_one_thread(launch)
        make_lanes_regular(launch)
        device = _Device(self)
        for op in _arithmetic_before(launch):
            device.kernel.values.update(zip(op.results, device.lower(op), strict=True))
        device.lower_loop(launch)
        name = self.names.fresh(f"{_identifier(self.source)}_kernel")
        function, arguments = device.finish(name, threads)
        function.location = launch.location
        self.module.body.block.add_op(function)
        sizes = self.emit_all([*grid, *map(as_expr, threads)])
        self.block.add_op(
            gpu.LaunchFuncOp(SymbolRefAttr(self.module.sym_name, [name]), sizes, arguments)
        )


def _arithmetic_before(launch: tir.ForOp) -> list[Operation]:
    """The ops of the host whose values are in scope at `launch`. Its threads compute them anew."""
    found: list[Operation] = []
    for outer in reversed([*ancestors(launch)[1:], launch]):
        op = outer
        while (op := op.prev_op) is not None:
            if is_arithmetic(op):
                found.append(op)
    return found[::-1]


class _Device(ScalarLowering):
    """Lowers a launch. It starts with a parameter for all that the host has, and drops the rest."""

    def __init__(self, host: _Host) -> None:
        self.entry = block = Block()
        indices = Indices(block, host.ranges, is_affine=False)
        super().__init__(Kernel(set(), lower_vector_loop, host.kernel.features), block, indices)
        self.in_parallel = True
        self.arguments: list[SSAValue] = []
        self.shared: list[tir.AllocOp] = []
        self.noalias = host.source.noalias
        for buffer, memory in host.kernel.memories.items():
            parameter = self._parameter(memory.memref, buffer.name_hint)
            self.kernel.memories[buffer] = replace(memory, memref=parameter, alignment=ALIGNMENT)
        for scalar in host.source.body.args:
            if not tir.is_buffer(scalar.type):
                self.kernel.values[scalar] = self._parameter(host.lowered(scalar), scalar.name_hint)
        for name, value in host.indices.values.items():
            indices.define(name, self._parameter(value, None), "other")

    def unroll_annotation(self, loop: tir.ForOp) -> Attribute | None:
        """A loop around vector code has been shaped by a schedule, and ptxas would unroll it."""
        is_shaped = any(it.kind == "vectorized" for it in find_all(loop.body, tir.ForOp))
        kept = llvm.unroll_annotation(disable=True) if is_shaped else None
        return super().unroll_annotation(loop) or kept

    def _parameter(self, argument: SSAValue, name: str | None) -> SSAValue:
        self.arguments.append(argument)
        parameter = self.entry.insert_arg(argument.type, len(self.entry.args))
        parameter.name_hint = name
        return parameter

    def finish(self, name: str, threads: Sequence[int]) -> tuple[gpu.FuncOp, list[SSAValue]]:
        """The kernel, and the host's values that it takes."""
        self.entry.add_op(gpu.ReturnOp(()))
        erase_unused(self.entry)
        pairs = zip(self.arguments, self.entry.args, strict=False)  # Shared buffers come last.
        arguments = [argument for argument, parameter in pairs if parameter.first_use]
        for unused in [arg for arg in self.entry.args if arg.first_use is None]:
            self.entry.erase_arg(unused)
        waits = bool(find_all(self.entry, gpu.BarrierOp))
        marks = [
            {NOALIAS: UnitAttr()} if self._is_unaliased(each, waits) else {}
            for each in self.entry.args[: len(arguments)]
        ]
        size = DenseArrayBase.from_list(i32, threads)
        return gpu.FuncOp(name, Region(self.entry), marks, size), arguments

    def _is_unaliased(self, parameter: SSAValue, waits: bool) -> bool:
        """LLVM takes `noalias` to mean that not even another thread writes, across a barrier."""
        if not self.noalias or not isinstance(parameter.type, MemRefType):
            return False
        names = (use.operation.name for use in parameter.uses)
        return not waits or not any(name.endswith(("store", "scatter")) for name in names)

    def lower_loop(self, op: tir.ForOp) -> None:
        if op.kind in tir.VIRTUAL_AXES:
            raise error_at(op, "a virtual thread is left", "run tir-lower-virtual-threads first")
        if op.kind not in tir.GPU_AXES:
            if not lower_matrix_load(self, op):
                super().lower_loop(op)
            return
        inner = self.nested(self.block, enter(op, op.body, self.ranges))
        if op.extent == 1:
            position = self.indices.emit(as_expr(0))
        else:
            read = gpu.BlockIdOp if op.kind in tir.BLOCK_AXES else gpu.ThreadIdOp
            position = self.add(read(op.kind[-1], op.extent.constant))
        inner.indices.define(op.var, position, "other")
        inner.lower_body(op.body)

    def prefetch(self, loop: tir.ForOp) -> None:
        """Other warps hide a load's latency."""

    def lower_alloc(self, op: tir.AllocOp) -> list[SSAValue]:
        shape, dtype = tir.shape_of(op.buffer), tir.buffer_dtype(op.buffer)
        if is_shared(op):
            self.shared.append(op)
            require_shared_memory(self.shared)
        if (size := size_in_bytes(op).constant) is None:
            raise error_at(
                op, "the size of this buffer is not fixed", "run tir-assign-memory first"
            )
        element, count = storage_type(dtype), [int(product(shape))]
        if is_shared(op):
            type_ = MemRefType(element, count, NoneAttr(), _SHARED)
            value = self.entry.insert_arg(type_, len(self.entry.args))
        elif size > _MAX_LOCAL_BYTES:
            raise error_at(
                op,
                f"a thread needs {size} bytes of local memory, and the limit is {_MAX_LOCAL_BYTES}",
                "compute the buffer at a loop further in, or give it no scope",
            )
        else:
            value = self.add(memref.AllocaOp.get(element, ALIGNMENT, count))
        value.name_hint = op.buffer.name_hint
        self.kernel.memories[op.buffer] = Memory(
            value, shape, dtype, is_flat=True, on_stack=not is_shared(op), alignment=ALIGNMENT
        )
        return []
