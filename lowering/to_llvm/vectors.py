"""One-dimensional `vector` ops in LLVM. Unless an op says more, only elements are aligned."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.dialects import llvm, vector
from xdsl.dialects.builtin import (
    ArrayAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    VectorType,
    i32,
    i64,
)
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.tir.instructions import REQUIRES
from ...dialects.upstream.arith import with_element
from ...dialects.upstream.llvm import ExtractElementOp, TruncOp
from ...runtime.errors import TenloomError
from .arithmetic import conversion, elementwise_intrinsic, uniform_constant
from .bfloat16 import is_bfloat16
from .builder import Index, i32_array
from .descriptors import Lowered, fill
from .frame import Converter, Frame
from .printing import convert_print
from .types import FLOATS, bit_width, byte_size, element, lanes, value_type


def _shuffle_lanes(frame: Frame, lhs: SSAValue, rhs: SSAValue, mask: Sequence[int]) -> SSAValue:
    type_ = VectorType(element(lhs.type), [len(mask)])
    return frame.emit(llvm.ShuffleVectorOp, [lhs, rhs], type_, {"mask": i32_array(*mask)})


def _splat(frame: Frame, value: SSAValue, type_: Attribute) -> SSAValue:
    if not isinstance(value.type, VectorType):
        value = frame.emit(
            llvm.InsertElementOp, [frame.poison(type_), value, frame.value(0)], type_
        )
    elif lanes(value.type) != 1:
        return value
    properties = {"mask": i32_array(*[0] * lanes(type_))}
    return frame.emit(llvm.ShuffleVectorOp, [value, value], type_, properties)


def _broadcast(frame: Frame, op: vector.BroadcastOp) -> SSAValue:
    type_ = value_type(op.vector.type)
    if (number := uniform_constant(op.source)) is not None:
        return frame.constant(number, type_)
    return _splat(frame, frame.get(op.source), type_)


def _step(frame: Frame, op: Operation) -> SSAValue:
    type_ = value_type(op.results[0].type)
    return frame.constant(tuple(range(lanes(type_))), type_)


def _create_mask(frame: Frame, op: Operation) -> SSAValue:
    count, (bound,) = lanes(value_type(op.results[0].type)), frame.indices(op.operands)
    if isinstance(bound, int):
        return frame.constant(tuple(lane < bound for lane in range(count)), op.results[0].type)
    # Clamping lets the lanes be compared as i32, in half as many registers.
    for name, limit in (("smin", count), ("smax", 0)):
        bound = frame.intrinsic(name, [bound, frame.value(limit)], i64)
    type_ = VectorType(i32, [count])
    bounds = _splat(frame, frame.emit(TruncOp, [bound], i32), type_)
    return frame.icmp("slt", frame.constant(tuple(range(count)), type_), bounds)


def _address(
    frame: Frame,
    base: SSAValue,
    indices: Sequence[SSAValue],
    data: SSAValue,
    inbounds: bool = False,
) -> SSAValue:
    """Where the first lane is. When lanes are masked, that may be outside the memref."""
    descriptor = frame.memref(base)
    if descriptor.strides and descriptor.strides[-1] != 1 and lanes(data.type) != 1:
        raise TenloomError(f"cannot access {base.type} by vectors: its last stride must be 1")
    return descriptor.address(frame, frame.indices(indices), inbounds)


def _stored_type(type_: Attribute) -> Attribute:
    """In memory, each lane of a narrow integer takes whole bytes, as a scalar does."""
    bits = 8 * byte_size(type_)
    return type_ if bit_width(type_) == bits else with_element(type_, IntegerType(bits))


def _to_memory(frame: Frame, source: SSAValue) -> SSAValue:
    value = frame.get(source)
    stored = _stored_type(value.type)
    return value if stored is value.type else frame.emit(llvm.ZExtOp, [value], stored)


def _from_memory(frame: Frame, value: SSAValue, op: Operation) -> SSAValue:
    type_ = value_type(op.results[0].type)
    return value if value.type == type_ else frame.emit(TruncOp, [value], type_)


def stated_alignment(op: Operation) -> int:
    """What an access says its address is a multiple of, or zero."""
    stated = op.attributes.get("alignment")
    alignment = stated.value.data if isinstance(stated, IntegerAttr) else 0
    if alignment < 0 or alignment.bit_count() > 1:
        raise TenloomError(f"an alignment is a power of two, not {alignment}")
    return alignment


def _load(frame: Frame, op: Operation) -> SSAValue:
    base, *indices = op.operands
    address, type_ = (
        _address(frame, base, indices, op.results[0], True),
        value_type(op.results[0].type),
    )
    return _from_memory(frame, frame.load(address, _stored_type(type_), stated_alignment(op)), op)


def _store(frame: Frame, op: Operation) -> None:
    value, base, *indices = op.operands
    frame.store(
        _to_memory(frame, value), _address(frame, base, indices, value, True), stated_alignment(op)
    )


def _masked_load(frame: Frame, op: Operation) -> SSAValue:
    base, *indices, mask, fallback = op.operands
    operands = [_address(frame, base, indices, mask), frame.get(mask), _to_memory(frame, fallback)]
    return _from_memory(frame, frame.intrinsic("masked.load", operands, operands[2].type), op)


def _masked_store(frame: Frame, op: Operation) -> None:
    base, *indices, mask, value = op.operands
    frame.effect(
        "masked.store",
        [_to_memory(frame, value), _address(frame, base, indices, mask), frame.get(mask)],
    )


def _lane_addresses(frame: Frame, op: Any) -> SSAValue:
    pointer, type_ = _address(frame, op.base, op.offsets, op.mask), frame.memref(op.base).element
    return frame.offset(pointer, frame.get(op.indices), type_, inbounds=False)


def _gather(frame: Frame, op: Any) -> SSAValue:
    operands = [_lane_addresses(frame, op), frame.get(op.mask), _to_memory(frame, op.pass_thru)]
    return _from_memory(frame, frame.intrinsic("masked.gather", operands, operands[2].type), op)


def _scatter(frame: Frame, op: Any) -> None:
    operands = [_to_memory(frame, op.value), _lane_addresses(frame, op), frame.get(op.mask)]
    frame.effect("masked.scatter", operands)


def _position(frame: Frame, op: vector.ExtractOp | vector.InsertOp) -> list[Index]:
    return fill(op.static_position.get_values(), iter(frame.indices(op.dynamic_position)))


def _extract(frame: Frame, op: vector.ExtractOp) -> SSAValue:
    source, position = frame.get(op.vector), _position(frame, op)
    if not position:
        return source
    return frame.emit(ExtractElementOp, [source, frame.value(position[0])], element(source.type))


def _insert(frame: Frame, op: vector.InsertOp) -> SSAValue:
    value, into, position = frame.get(op.source), frame.get(op.dest), _position(frame, op)
    if not position:
        return value
    return frame.emit(llvm.InsertElementOp, [into, value, frame.value(position[0])], into.type)


def _shuffle(frame: Frame, op: vector.ShuffleOp) -> SSAValue:
    """LLVM wants operands of one length, so the shorter is widened."""
    lhs, rhs = frame.operands(op)
    split, width = lanes(lhs.type), max(lanes(lhs.type), lanes(rhs.type))

    def widened(value: SSAValue) -> SSAValue:
        count = lanes(value.type)
        mask = [lane % count for lane in range(width)]
        return value if count == width else _shuffle_lanes(frame, value, value, mask)

    mask = [lane if lane < split else lane - split + width for lane in op.mask.get_values()]
    return _shuffle_lanes(frame, widened(lhs), widened(rhs), mask)


REDUCTIONS = {
    **{kind: kind for kind in ("add", "mul", "and", "or", "xor")},
    **{"minui": "umin", "minsi": "smin", "maxui": "umax", "maxsi": "smax"},
    **{"minnumf": "fmin", "maxnumf": "fmax", "minimumf": "fminimum", "maximumf": "fmaximum"},
}


def _reduction(frame: Frame, op: vector.ReductionOp) -> SSAValue:
    """Sums and products of floats are reordered, as tenloom allows for every reduction."""
    source, *accumulator = frame.operands(op)
    kind, type_ = op.kind.data.value, element(source.type)
    if isinstance(type_, FLOATS) and kind in ("add", "mul"):
        start = accumulator or [frame.constant(-0.0 if kind == "add" else 1.0, type_)]
        flags = llvm.FastMathAttr([*op.fastmath.data, FastMathFlag.REASSOC])
        name = f"vector.reduce.f{kind}"
        return frame.intrinsic(name, [*start, source], type_, {"fastmathFlags": flags})
    if isinstance(type_, FLOATS) != kind.endswith("f"):
        raise TenloomError(f"cannot reduce {op.vector.type} with '{kind}'")
    result = _reduce(frame, kind, source)
    if not accumulator:
        return result
    pair = _splat(frame, result, VectorType(type_, [2]))
    pair = frame.emit(llvm.InsertElementOp, [pair, accumulator[0], frame.value(1)], pair.type)
    return _reduce(frame, kind, pair)


def _reduce(frame: Frame, kind: str, source: SSAValue) -> SSAValue:
    type_ = element(source.type)
    if not (frame.is_x86 and kind in ("maximumf", "minimumf")):
        return frame.intrinsic(f"vector.reduce.{REDUCTIONS[kind]}", [source], type_)
    # x86 has no IEEE maximum, so compare integers that are in the floats' order, with NaN winning.
    width = bit_width(type_)

    def reorder(bits: SSAValue) -> SSAValue:
        flips = frame.binary(llvm.LShrOp, frame.binary(llvm.AShrOp, bits, width - 1), 1)
        return frame.binary(llvm.XOrOp, bits, flips)

    name, winner = (
        ("smax", 2 ** (width - 1) - 1) if kind == "maximumf" else ("smin", 2 ** (width - 1))
    )
    keys = reorder(
        frame.emit(llvm.BitcastOp, [source], with_element(source.type, IntegerType(width)))
    )
    keys = frame.select(frame.fcmp("ord", source, source), keys, winner)
    best = frame.intrinsic(f"vector.reduce.{name}", [keys], IntegerType(width))
    return frame.emit(llvm.BitcastOp, [reorder(best)], type_)


def _target_intrinsic(frame: Frame, op: llvm.CallIntrinsicOp) -> list[Lowered]:
    """A call from a `tir.instruction`, whose features are checked because LLVM would abort."""
    required = op.attributes.get(REQUIRES)
    names = required.data if isinstance(required, ArrayAttr) else ()
    for name in (each.data for each in names if isinstance(each, StringAttr)):
        if name not in frame.target.kernel_features:
            raise TenloomError(
                f"'{op.intrin.data}' needs the feature {name}, which the target lacks"
            )

    def passed(value: SSAValue, source: SSAValue, type_: Attribute) -> SSAValue:
        """Only an intrinsic sees a bfloat16 as LLVM's `bfloat`, and not as its bits."""
        return frame.emit(llvm.BitcastOp, [value], type_) if is_bfloat16(source) else value

    call = op.clone({it: passed(frame.get(it), it, it.type) for it in op.operands})
    frame.block.add_op(call)
    return [passed(it, it, value_type(it.type)) if is_bfloat16(it) else it for it in call.results]


def _member(frame: Frame, op: llvm.ExtractValueOp) -> SSAValue:
    """One of the several results of a target's intrinsic."""
    frame.block.add_op(member := op.clone({op.container: frame.get(op.container)}))
    return member.res


CONVERTERS: dict[str, Converter] = {
    "vector.broadcast": _broadcast,
    "vector.step": _step,
    "vector.create_mask": _create_mask,
    "vector.load": _load,
    "vector.store": _store,
    "vector.maskedload": _masked_load,
    "vector.maskedstore": _masked_store,
    "vector.gather": _gather,
    "vector.scatter": _scatter,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.shuffle": _shuffle,
    "vector.reduction": _reduction,
    "vector.fma": partial(elementwise_intrinsic, "fmuladd"),
    "vector.bitcast": partial(conversion, llvm.BitcastOp),
    "vector.print": convert_print,
    "llvm.call_intrinsic": _target_intrinsic,
    "llvm.extractvalue": _member,
}
