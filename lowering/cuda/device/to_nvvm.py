"""The `convert-gpu-to-nvvm` pass, which is `convert-to-llvm` with a GPU's own converters.

A kernel returns nothing. One that has a `cf.assert` takes more parameters: the address of a status
word, and for each of its messages the number to store there, after which the thread exits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from xdsl.context import Context
from xdsl.dialects import cf, llvm, memref
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntAttr,
    IntegerType,
    MemRefType,
    ModuleOp,
    StringAttr,
    UnitAttr,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ....dialects.text import located
from ....dialects.upstream import gpu, nvgpu, nvvm
from ....dialects.upstream import llvm as upstream
from ....passes.target import Target
from ....passes.target.attribute import TargetPass
from ....passes.target.gpu import Gpu
from ....runtime.errors import TenloomError
from ...loops.editing import (
    device_functions,
    insert_before,
    integer_constant,
    locate_new_ops,
    replace,
)
from ...to_llvm import bfloat16
from ...to_llvm.conversion import CONVERTERS, convert_blocks
from ...to_llvm.descriptors import Descriptor, Lowered, flat_types, static_sizes, static_strides
from ...to_llvm.frame import Converter, Frame
from ...to_llvm.symbols import Symbols
from ...to_llvm.types import POINTER, bit_width, scalar_type, value_type
from ..threads.memory import ALIGNMENT
from .matrix_loads import MATRICES

FAILURES = "tenloom.failures"
"""On a launch, the messages of the checks that its kernel makes."""

_SHARED_SPACE = 3
_SHARED_POINTER = llvm.LLVMPointerType(IntAttr(_SHARED_SPACE))
_MAX_PARAMETERS = 4096 // 8
"""A launch passes at most 4 KiB, and no parameter takes more than eight bytes."""
_NATIVE_MATH = (
    *("absf", "absi", "ceil", "copysign", "ctlz", "ctpop", "cttz", "floor", "fma", "ipowi"),
    *("round", "roundeven", "rsqrt", "sqrt", "trunc"),
)
_NEEDS_A_HOST = (
    *("func.call", "func.return", "vector.print", "arith.remf"),
    *(f"memref.{name}" for name in ("alloc", "dealloc", "copy", "get_global", "prefetch")),
)


class ConvertGpuToNvvm(TargetPass):
    """Convert each `gpu.func` to an `llvm.func` that calls NVIDIA's intrinsics."""

    name = "convert-gpu-to-nvvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        failures: dict[tuple[str, ...], list[str]] = {}
        for function in device_functions(op):
            module = function.parent_op()
            assert isinstance(module, gpu.ModuleOp)
            bfloat16.compute_in_float32(function)
            with located(function):
                frame = _KernelFrame(function, Symbols(module), self.target_for(op))
                converted = frame.convert()
            for new in (*frame.symbols.added, converted):
                insert_before(function, new)
            replace(function)
            failures[module.sym_name.data, function.sym_name.data] = list(frame.failures)
        for launch in (each for each in op.walk() if isinstance(each, gpu.LaunchFuncOp)):
            names = (launch.kernel.root_reference, *launch.kernel.nested_references)
            if messages := failures.get(tuple(name.data for name in names)):
                launch.attributes[FAILURES] = ArrayAttr(map(StringAttr, messages))


def failure_messages(function: gpu.FuncOp) -> list[str]:
    """What a kernel's checks say, in the order of its last parameters."""
    checks = (op for op in function.walk() if isinstance(op, cf.AssertOp))
    return sorted({op.msg.data for op in checks})


class _KernelFrame(Frame):
    def __init__(self, function: gpu.FuncOp, symbols: Symbols, target: Target) -> None:
        types = [part for each in function.parameters for part in flat_types(each.type)]
        messages = failure_messages(function)
        extra = [POINTER, *[i64] * len(messages)] if messages else []
        if (count := len(types) + len(extra)) > _MAX_PARAMETERS:
            raise TenloomError(
                f"a launch needs {count} parameters, and the limit is {_MAX_PARAMETERS}",
                notes=["use fewer buffers in one loop nest, as by concatenating in several steps"],
            )
        super().__init__(symbols, [*types, *extra], target)
        self.function, self.is_x86 = function, False
        self.bind(function.parameters, self.prologue.args)
        self.failures = dict(zip(messages, self.prologue.args[len(types) + 1 :], strict=True))
        self.failure = Block(arg_types=[i64])

    def convert(self) -> llvm.FuncOp:
        for buffer in self.function.workgroup:
            self.values[buffer] = self._shared(buffer)
        convert_blocks(self, self.function.body, _LOCATING)
        if self.failures:
            (message,) = self.enter(self.failure)
            status = self.prologue.args[-len(self.failures) - 1]
            self.block.add_ops([llvm.StoreOp(message, status, 8, volatile=True), llvm.ReturnOp()])
        kernel = self.finish(self.function.sym_name.data, result=None)
        kernel.attributes |= {gpu.KERNEL: UnitAttr(), nvvm.KERNEL: UnitAttr()}
        if self.function.known_block_size is not None:
            kernel.attributes[nvvm.BLOCK_SIZE] = self.function.known_block_size
        marks = {
            self.memref(each).pointer: self.function.attributes_of(each)
            for each in self.function.parameters
            if isinstance(each.type, MemRefType) and self.function.attributes_of(each).data
        }
        if marks:
            none = DictionaryAttr({})
            kernel.arg_attrs = ArrayAttr(marks.get(each, none) for each in self.prologue.args)
        return kernel

    def _shared(self, buffer: SSAValue) -> Descriptor:
        element, sizes = _fixed_layout(buffer)
        name = self.symbols.fresh(f"{self.function.sym_name.data}_shared{len(self.symbols.added)}")
        array = llvm.LLVMArrayType(max(math.prod(sizes), 1), element)
        self.symbols.added.append(
            llvm.GlobalOp(array, name, "internal", _SHARED_SPACE, alignment=ALIGNMENT)
        )
        address = llvm.AddressOfOp(name, _SHARED_POINTER)
        self.block.add_op(address)
        # LLVM follows the pointer back through this cast, and uses shared loads and stores.
        return Descriptor(
            self.emit(upstream.AddrSpaceCastOp, address.results, POINTER), element, sizes
        )


def _fixed_layout(buffer: SSAValue) -> tuple[Attribute, Sequence[int]]:
    type_ = buffer.type
    if not isinstance(type_, MemRefType) or None in static_sizes(type_) or static_strides(type_):
        raise TenloomError(f"a kernel cannot allocate {type_}: use a memref of a fixed shape")
    return scalar_type(type_.element_type), type_.get_shape()


def _alloca(frame: Frame, op: memref.AllocaOp) -> Descriptor:
    element, sizes = _fixed_layout(op.memref)
    return Descriptor(frame.alloca(element, math.prod(sizes), ALIGNMENT), element, sizes)


def _position(register: str, frame: Frame, op: gpu.IdOp) -> SSAValue:
    value = frame.intrinsic(f"nvvm.read.ptx.sreg.{register}.{op.dimension.data}", [], i32)
    return frame.emit(llvm.ZExtOp, [value], i64)


def _barrier(frame: Frame, op: Operation) -> None:
    frame.effect("nvvm.barrier.cta.sync.aligned.all", [frame.constant(0, i32)])


def require_butterfly(op: gpu.ShuffleOp) -> None:
    is_xor = op.mode.data == gpu.ShuffleMode.XOR and op.valid.first_use is None
    is_whole_warp = integer_constant(op.width) == Gpu.warp_size
    if not is_xor or not is_whole_warp or isinstance(op.value.type, VectorType):
        raise TenloomError("only a scalar can be shuffled, by xor, across a whole warp of 32 lanes")


def _shuffle(frame: Frame, op: gpu.ShuffleOp) -> list[Lowered]:
    """The instruction moves 32 bits, so a value is padded to those or cut into them."""
    require_butterfly(op)
    value = frame.get(op.value)
    every_lane, last_lane = frame.constant(-1, i32), frame.constant(Gpu.warp_size - 1, i32)

    def exchange(word: SSAValue) -> SSAValue:
        operands = [every_lane, word, frame.get(op.offset), last_lane]
        return frame.intrinsic("nvvm.shfl.sync.bfly.i32", operands, i32)

    bits = _resized(frame, value, IntegerType(bit_width(value.type)))
    result = _resized(frame, exchange(_resized(frame, bits, i32)), bits.type)
    if bit_width(bits.type) > 32:
        high = exchange(_resized(frame, frame.binary(llvm.LShrOp, bits, 32), i32))
        shifted = frame.binary(llvm.ShlOp, _resized(frame, high, bits.type), 32)
        result = frame.binary(llvm.OrOp, result, shifted)
    return [_resized(frame, result, value.type), frame.poison(op.valid.type)]


def _resized(frame: Frame, value: SSAValue, type_: Attribute) -> SSAValue:
    """The same bits as another type, or as a longer or shorter integer."""
    if value.type == type_:
        return value
    growth = bit_width(type_) - bit_width(value.type)
    kind = llvm.ZExtOp if growth > 0 else upstream.TruncOp if growth < 0 else llvm.BitcastOp
    return frame.emit(kind, [value], type_)


def require_four_matrices(op: nvgpu.LdMatrixOp) -> None:
    if op.result.type.get_shape() != (MATRICES, 2) or bit_width(op.result.type) != 16:
        raise TenloomError(f"'{op.name}' must load {MATRICES} tiles of 16-bit elements")


def _load_matrices(frame: Frame, op: nvgpu.LdMatrixOp) -> SSAValue:
    """The pairs become one flat vector, so the `vector.shape_cast` that follows does nothing."""
    require_four_matrices(op)
    if "sm_80" not in frame.target.kernel_features:
        raise TenloomError(f"'{op.name}' needs sm_80 or later")
    source = frame.memref(op.source)
    address = source.address(frame, frame.indices(op.indices), True)
    name = f"nvvm.ldmatrix.sync.aligned.m8n8.x4{'.trans' if op.transpose.value.data else ''}.b16"
    words = frame.intrinsic(
        name,
        [frame.emit(upstream.AddrSpaceCastOp, [address], _SHARED_POINTER)],
        llvm.LLVMStructType.from_type_list([i32] * MATRICES),
    )
    pairs = frame.poison(VectorType(i32, [MATRICES]))
    for at in range(MATRICES):
        position = {"position": DenseArrayBase.from_list(i64, [at])}
        word = frame.emit(llvm.ExtractValueOp, [words], i32, position)
        pairs = frame.emit(llvm.InsertElementOp, [pairs, word, frame.value(at)], pairs.type)
    return frame.emit(llvm.BitcastOp, [pairs], VectorType(source.element, [2 * MATRICES]))


def _flatten(frame: Frame, op: Operation) -> SSAValue:
    value, type_ = frame.get(op.operands[0]), value_type(op.results[0].type)
    if value.type != type_:
        raise TenloomError(f"'{op.name}' changes the number of elements")
    return value


def _shift(kind: type[Operation], frame: Frame, op: Operation) -> Lowered | list[Lowered] | None:
    """In two halves, each less than the width, so that no test of the amount is needed.

    LLVM 22 would drop such a test, and pass PTX only the low 32 bits of the amount. It also
    negates -1 << 31 when it widens that, which this form avoids in the cases that we know.
    """
    value, amount = frame.operands(op)
    if (width := bit_width(value.type)) == 1:
        return CONVERTERS[op.name](frame, op)
    amount = frame.select(frame.icmp("ult", amount, width), amount, width)
    half = frame.binary(llvm.LShrOp, amount, 1)
    shifted = frame.binary(kind, value, half)
    return frame.binary(kind, shifted, frame.binary(llvm.SubOp, amount, half))


def _assert(frame: Frame, op: cf.AssertOp) -> None:
    assert isinstance(frame, _KernelFrame)
    frame.require(frame.get(op.arg), frame.failures[op.msg.data])


def _return(frame: Frame, op: Operation) -> None:
    frame.block.add_op(llvm.ReturnOp())


# LLVM aborts on a call of the C library, and its remainder of floats is inexact on a GPU.
_CONVERTERS: dict[str, Converter] = {
    **{
        name: converter
        for name, converter in CONVERTERS.items()
        if name not in _NEEDS_A_HOST and not name.startswith("math.")
    },
    **{f"math.{name}": CONVERTERS[f"math.{name}"] for name in _NATIVE_MATH},
    "arith.shli": partial(_shift, llvm.ShlOp),
    "arith.shrui": partial(_shift, llvm.LShrOp),
    "memref.alloca": _alloca,
    "cf.assert": _assert,
    "gpu.thread_id": partial(_position, "tid"),
    "gpu.block_id": partial(_position, "ctaid"),
    "gpu.barrier": _barrier,
    "gpu.shuffle": _shuffle,
    "gpu.return": _return,
    "nvgpu.ldmatrix": _load_matrices,
    "vector.shape_cast": _flatten,
}


def _locating(converter: Converter, frame: Frame, op: Operation) -> Lowered | list[Lowered] | None:
    """Convert an op, and give what it becomes its location, for the lines in the PTX."""
    block, before = frame.block, frame.block.last_op
    results = converter(frame, op)
    locate_new_ops(block, before, op)
    return results


_LOCATING = {name: partial(_locating, converter) for name, converter in _CONVERTERS.items()}
