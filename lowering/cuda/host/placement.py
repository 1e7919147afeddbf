"""The pass that puts a host function's memory on the device.

    %t = memref.alloc()                     %t = gpu.alloc()
    func.call @kernel(%x, %t)               func.call @kernel(%x, %t)
    %c = memref.load %t[%i]                 %word = memref.alloca()
                                            %element = memref.subview %t[%i]
                                            gpu.memcpy %word, %element
                                            %c = memref.load %word[]
    memref.dealloc %t                       gpu.dealloc %t

Every memref is the device's, but for allocas, globals and what Python functions return.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    IndexType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StridedLayoutAttr,
    UnitAttr,
)
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ....dialects.signature import INCREMENT, PACKED
from ....dialects.text import error_at
from ....dialects.upstream.gpu_memory import AllocOp, DeallocOp, MemcpyOp, WaitOp
from ....runtime.signature import Signature
from ...loops.editing import VIEWS, defined_functions, insert_before, replace, viewed
from ...to_llvm.signatures import checked_signature

ON_HOST = "tenloom.on_host"
"""On a call: the memrefs that it takes and returns are the host's."""

_LOOPS = {"scf.for", "scf.while", "scf.parallel"}


@dataclass(frozen=True)
class PlaceOnDevice(ModulePass):
    """Allocate and copy on the GPU, and transfer the conditions and sizes that the host needs.

    Host code that computes on arrays is refused, so that nothing runs on the CPU unasked.
    """

    name = "place-on-device"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        declared = {it.sym_name.data: it for it in op.ops if isinstance(it, func.FuncOp)}
        for function in defined_functions(op):
            is_public = function.sym_visibility is None or function.sym_visibility.data == "public"
            outputs = function.function_type.outputs
            if is_public and not all(isinstance(it, MemRefType) for it in outputs):
                message = "an entry for a GPU cannot return a number"
                raise error_at(function, message, "return a memref")
            for inner in list(function.body.walk()):
                if isinstance(inner, func.CallOp) and ON_HOST not in inner.attributes:
                    _place_call(inner, declared[inner.callee.string_value()])
                _place(inner)
            _protect_state(function)


def is_on_host(value: SSAValue) -> bool:
    op = viewed(value).owner
    is_call = isinstance(op, func.CallOp) and ON_HOST in op.attributes
    return is_call or isinstance(op, memref.AllocaOp | memref.GetGlobalOp)


def _protect_state(function: func.FuncOp) -> None:
    """A failed check stops no later kernel, so wait before letting one change the state."""
    if (signature := checked_signature(function)) is None:
        return
    parameters = zip(function.args, signature.parameters, strict=False)
    kept = {value for value, it in parameters if it.kind in ("state", "length")}
    for op in list(function.body.walk()):
        writes = any(viewed(it) in kept for it in _destination(op))
        if writes and not isinstance(op.prev_op, WaitOp):
            insert_before(op, WaitOp.create())


def _destination(op: Operation) -> list[SSAValue]:
    """What a copy or a kernel may change in place, which for a kernel is its last memref."""
    if isinstance(op, MemcpyOp):
        return [op.dst]
    return _memrefs(op)[-1:] if isinstance(op, func.CallOp) else []


def _memrefs(op: Operation) -> list[SSAValue]:
    return [it for it in op.operands if isinstance(it.type, MemRefType)]


def _place(op: Operation) -> None:
    on_host = [is_on_host(it) for it in _memrefs(op)]
    if isinstance(op, memref.AllocOp):
        replace(op, [_value(op, AllocOp(op.memref.type, op.dynamic_sizes))])
    elif op.name in VIEWS or op.name in ("memref.dim", "gpu.memcpy"):
        return
    elif op.dialect_name() in ("memref", "vector"):
        if not all(on_host):
            _place_access(op)
    elif any(on_host) and ON_HOST not in op.attributes:
        note = "an alloca or a global is the host's: use memref.alloc, or gpu.memcpy it"
        raise error_at(op, f"'{op.name}' needs device memory", note)


def _place_access(op: Operation) -> None:
    if isinstance(op, memref.DeallocOp):
        insert_before(op, DeallocOp(op.memref))
        replace(op)
    elif op.name == "memref.copy":
        insert_before(op, MemcpyOp(op.operands[0], op.operands[1]))
        replace(op)
    elif isinstance(op, memref.LoadOp) and _is_control(op, op.res):
        word, element = _staged_element(op, op.memref, op.indices)
        insert_before(op, MemcpyOp(element, word))
        replace(op, [_value(op, memref.LoadOp.get(word, []))])
    elif isinstance(op, memref.StoreOp) and _is_control(op, op.value):
        word, element = _staged_element(op, op.memref, op.indices)
        insert_before(op, memref.StoreOp.get(op.value, word, []))
        insert_before(op, MemcpyOp(word, element))
        replace(op)
    else:
        raise error_at(
            op,
            f"'{op.name}' would compute on the CPU, but the target is a GPU",
            "write the loops as a tir.func or a gpu.func, or compile for the target 'llvm'",
        )


def _is_control(access: Operation, value: SSAValue) -> bool:
    """Whether an access is of a condition or a size, rather than a step of a computation."""
    parent = access.parent_op()
    while parent is not None and parent.name not in _LOOPS:
        parent = parent.parent_op()
    return parent is None and not isinstance(value.type, AnyFloat)


def _value(anchor: Operation, op: Operation) -> SSAValue:
    return insert_before(anchor, op).results[0]


def _staged_element(
    access: Operation, source: SSAValue, indices: Sequence[SSAValue]
) -> tuple[SSAValue, SSAValue]:
    """A word on the host, and one element of `source` as a memref of rank 0."""
    assert isinstance(source.type, MemRefType)
    type_, ones = source.type.element_type, [1] * len(indices)
    word = _value(access, memref.AllocaOp.get(type_, shape=[]))
    if not indices:
        return word, source
    element = MemRefType(type_, [], StridedLayoutAttr([], None))
    return word, _value(access, memref.SubviewOp.get(source, indices, ones, ones, element))


def _dynamic_sizes(anchor: Operation, value: SSAValue) -> list[SSAValue]:
    assert isinstance(value.type, MemRefType)
    axes = [axis for axis, size in enumerate(value.type.get_shape()) if size == DYNAMIC_INDEX]
    constants = [_value(anchor, arith.ConstantOp(IntegerAttr(axis, IndexType()))) for axis in axes]
    return [_value(anchor, memref.DimOp(value, axis)) for axis in constants]


def _place_call(call: func.CallOp, callee: func.FuncOp) -> None:
    if callee.sym_name.data == INCREMENT:
        call.attributes[ON_HOST] = UnitAttr()
    elif PACKED in callee.attributes and (signature := checked_signature(callee)):
        call.attributes[ON_HOST] = UnitAttr()
        _stage(call, signature)


def _stage(call: func.CallOp, signature: Signature) -> None:
    """Python gets copies on the host, and what it writes or returns goes back to the device."""
    after = call.next_op
    assert after is not None
    pairs = list(zip(call.operands, signature.parameters, strict=False))
    for position, (value, parameter) in enumerate(pairs):
        if isinstance(type_ := value.type, MemRefType) and not is_on_host(value):
            sizes = _dynamic_sizes(call, value)
            staged = memref.AllocaOp.get(
                type_.element_type, shape=type_.get_shape(), dynamic_sizes=sizes
            )
            call.operands[position] = copy = _value(call, staged)
            if parameter.kind == "input":
                insert_before(call, MemcpyOp(value, copy))
            else:
                insert_before(after, MemcpyOp(copy, value))
    insert_before(call, WaitOp.create())
    for result in call.results:
        if isinstance(result.type, MemRefType):
            users = list(result.uses)
            copy = _value(after, AllocOp(result.type, _dynamic_sizes(after, result)))
            for use in users:
                use.operation.operands[use.index] = copy
            insert_before(after, MemcpyOp(result, copy))
            insert_before(after, memref.DeallocOp.get(result))
