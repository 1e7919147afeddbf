"""`convert-to-llvm` for a GPU's host, whose gpu ops become calls of `driver_calls.ll`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from xdsl.context import Context
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.ir import Operation, SSAValue

from ....dialects.text import error_at
from ....dialects.upstream import gpu
from ....dialects.upstream.gpu_memory import AllocOp, DeallocOp, MemcpyOp, WaitOp
from ....dialects.upstream.llvm import TruncOp
from ....passes.target.attribute import TargetPass
from ....runtime.cuda.session import NATIVE_FUNCTIONS
from ....runtime.errors import TenloomError
from ...loops.editing import replace
from ...to_llvm.boundary import ENTRY
from ...to_llvm.conversion import CONVERTERS, convert_module
from ...to_llvm.descriptors import Descriptor, byte_count, fill, static_sizes, static_strides
from ...to_llvm.frame import Frame
from ...to_llvm.types import POINTER, scalar_type
from ..device.to_nvvm import FAILURES
from .placement import is_on_host

PTX = "tenloom.ptx"
"""Marks the global that holds a `gpu.binary`'s text."""
ON_DEVICE = "tenloom.on_device"
"""Marks an entry whose arrays are the device's."""

_DIRECTIONS = {
    (True, False): NATIVE_FUNCTIONS.index("cuMemcpyHtoDAsync_v2"),
    (False, True): NATIVE_FUNCTIONS.index("cuMemcpyDtoHAsync_v2"),
    (False, False): NATIVE_FUNCTIONS.index("cuMemcpyDtoDAsync_v2"),
}
"""By whether the source and the target are on the host."""


class GpuToLlvm(TargetPass):
    """Convert host code to the llvm dialect, with its launches and copies as calls of the driver.

    Each `gpu.binary` becomes a string. Work is put on the caller's stream, and the host waits only
    at a `gpu.wait` and at a copy from or to its own memory.
    """

    name = "gpu-to-llvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for entry in _entries(op):
            if ON_DEVICE not in entry.attributes:
                note = "lower the program again, for the target 'cuda'"
                raise error_at(entry, "this entry has been lowered for a CPU", note)
        binaries = [it for it in op.ops if isinstance(it, gpu.BinaryOp)]
        converters = CONVERTERS | {
            "gpu.alloc": _alloc,
            "gpu.dealloc": _dealloc,
            "gpu.memcpy": _memcpy,
            "gpu.wait": _wait,
            "gpu.launch_func": partial(_launch, {it.sym_name.data for it in binaries}),
        }
        convert_module(op, self.target_for(op), converters, export="tenloom_cuda_export")
        for binary in binaries:
            op.body.block.insert_op_before(_as_string(binary), binary)
            replace(binary)
        for entry in _entries(op):
            entry.attributes[ON_DEVICE] = UnitAttr()
        op.attributes.pop(gpu.CONTAINER_MODULE, None)


def _entries(module: ModuleOp) -> list[Operation]:
    return [it for it in module.ops if ENTRY in it.attributes]


def _as_string(binary: gpu.BinaryOp) -> llvm.GlobalOp:
    text = StringAttr(binary.assembly + "\0")
    type_ = llvm.LLVMArrayType(len(text.data.encode()), i8)
    string = llvm.GlobalOp(type_, binary.sym_name.data, "internal", constant=True, value=text)
    string.attributes[PTX] = UnitAttr()
    return string


def embedded_ptx(module: ModuleOp) -> list[str]:
    """The text of each `gpu.binary` that a converted module had."""
    values = (
        it.value for it in module.ops if isinstance(it, llvm.GlobalOp) and PTX in it.attributes
    )
    return [it.data.removesuffix("\0") for it in values if isinstance(it, StringAttr)]


def _call(frame: Frame, name: str, *operands: SSAValue) -> None:
    frame.propagate(frame.call_external(f"tenloom_cuda_{name}", operands, POINTER)[0])


def _address(frame: Frame, pointer: SSAValue) -> SSAValue:
    return frame.emit(llvm.PtrToIntOp, (pointer,), i64)


def _require_synchronous(op: AllocOp | DeallocOp | MemcpyOp | WaitOp) -> None:
    if op.asyncToken is not None or op.asyncDependencies:
        raise TenloomError(f"cannot compile '{op.name}' with async tokens")


def _alloc(frame: Frame, op: AllocOp) -> Descriptor:
    _require_synchronous(op)
    type_ = op.result.type
    if op.hostShared is not None or op.symbolOperands:
        raise TenloomError("gpu.alloc takes neither host_shared nor symbols")
    if static_strides(type_) is not None:
        raise TenloomError("gpu.alloc gives device memory with the default layout")
    element = scalar_type(type_.element_type)
    sizes = fill(static_sizes(type_), iter(frame.indices(op.dynamicSizes)))
    slot = frame.alloca(POINTER)
    _call(frame, "alloc", frame.value(byte_count(frame, element, sizes)), slot)
    return Descriptor(frame.load(slot, POINTER), element, sizes)


def _dealloc(frame: Frame, op: DeallocOp) -> None:
    _require_synchronous(op)
    _call(frame, "free", _address(frame, frame.memref(op.buffer).pointer))


def _memcpy(frame: Frame, op: MemcpyOp) -> None:
    _require_synchronous(op)
    source, target = frame.memref(op.src), frame.memref(op.dst)
    places = is_on_host(op.src), is_on_host(op.dst)
    if places not in _DIRECTIONS:
        raise TenloomError("both memrefs are on the host", notes=["use memref.copy"])
    if source.strides or target.strides:
        raise TenloomError("gpu.memcpy needs memrefs of the default layout")
    for size, other in zip(source.sizes, target.sizes, strict=True):
        if size != other:
            same = frame.icmp("eq", frame.value(size), other)
            frame.require(same, "gpu.memcpy needs two memrefs of the same shape")
    addresses = _address(frame, target.pointer), _address(frame, source.pointer)
    size = frame.value(byte_count(frame, source.element, source.sizes))
    _call(frame, "copy", frame.constant(_DIRECTIONS[places], i32), *addresses, size)
    if any(places):
        _call(frame, "wait")


def _wait(frame: Frame, op: WaitOp) -> None:
    _require_synchronous(op)
    _call(frame, "wait")


def _launch(binaries: set[str], frame: Frame, op: gpu.LaunchFuncOp) -> None:
    binary, kernel = op.kernel.root_reference.data, op.kernel.nested_references.data[-1].data
    if binary not in binaries:
        raise TenloomError(f"@{binary} is no gpu.binary", notes=["run gpu-module-to-binary first"])
    values = frame.flat(op.kernelOperands)
    if isinstance(failures := op.attributes.get(FAILURES), ArrayAttr):
        values += frame.call_external("tenloom_cuda_status", [], i64)
        values += (frame.string(it.data) for it in failures if isinstance(it, StringAttr))
    grid = map(frame.get, op.grid)
    block = [frame.emit(TruncOp, (frame.get(it),), i32) for it in op.threads]
    names = frame.address_of(binary), frame.string(kernel)
    slot, parameters = _kernel_slot(frame, op), _parameters(frame, values)
    _call(frame, "launch", slot, *names, *grid, *block, parameters)


def _kernel_slot(frame: Frame, launch: Operation) -> SSAValue:
    """A global for the loaded kernel. Its function's name keeps it apart from other modules'."""
    function = launch.parent_op()
    assert isinstance(function, func.FuncOp)
    name = frame.symbols.fresh(f"{function.sym_name.data}.kernel")
    zeros = DenseIntOrFPElementsAttr.from_list(TensorType(i64, [1]), [0])
    frame.symbols.added.append(
        llvm.GlobalOp(llvm.LLVMArrayType(1, i64), name, "external", value=zeros)
    )
    return frame.address_of(name)


def _parameters(frame: Frame, values: Sequence[SSAValue]) -> SSAValue:
    """An array with a pointer to each value, as `cuLaunchKernel` takes them."""
    pointers = frame.alloca(POINTER, max(len(values), 1))
    for position, value in enumerate(values):
        if value.type == i1:
            value = frame.emit(llvm.ZExtOp, (value,), i8)
        frame.store(value, slot := frame.alloca(value.type))
        frame.store(slot, frame.offset(pointers, position, POINTER))
    return pointers
