"""`arith` in LLVM. Where LLVM would trap or give poison, the result is NumPy's."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, cast

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    VectorType,
)
from xdsl.ir import Operation, SSAValue

from ...dialects.upstream import llvm as upstream
from ...dialects.upstream.arith import CmpfOp, CmpiOp, with_element
from ...dialects.upstream.arith_flags import require_default_rounding
from ...runtime.errors import TenloomError
from . import bfloat16
from .builder import integer
from .descriptors import Lowered, unflatten
from .frame import Converter, Frame, fast_math
from .types import bit_width, value_type


def uniform_constant(value: SSAValue) -> float | None:
    """The number in a constant scalar, or in every lane of a constant vector."""
    owner = value.owner
    if isinstance(owner, Operation) and owner.name == "vector.broadcast":
        return uniform_constant(owner.operands[0])
    if isinstance(owner, arith.ConstantOp):
        if isinstance(owner.value, IntegerAttr | FloatAttr):
            return owner.value.value.data
        if isinstance(owner.value, DenseIntOrFPElementsAttr):
            data, size = owner.value.data.data, owner.value.get_element_type().compile_time_size
            if data == data[:size] * (len(data) // size):
                return cast(float, next(iter(owner.value.iter_values())))
    return None


def _constant(frame: Frame, op: arith.ConstantOp) -> Lowered:
    type_ = value_type(op.result.type)
    if isinstance(op.value, IntegerAttr) and isinstance(op.result.type, IndexType):
        return op.value.value.data
    if (number := uniform_constant(op.result)) is not None:
        return frame.constant(number, type_)
    if not isinstance(op.value, DenseIntOrFPElementsAttr):
        raise TenloomError("a vector constant must be written as dense<...>")
    return frame.constant(cast(tuple[float, ...], tuple(op.value.get_values())), type_)


def _plain(kind: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    operands = frame.operands(op)
    return frame.emit(kind, operands, operands[0].type)


def _wrapping(kind: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    flags = op.properties.get("overflowFlags")
    names = flags.data if isinstance(flags, arith.IntegerOverflowAttr) else ()
    code = ("nsw" in names) + 2 * ("nuw" in names)
    operands = frame.operands(op)
    return frame.emit(kind, operands, operands[0].type, {"overflowFlags": integer(code, 32)})


def _floating(kind: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    operands = frame.operands(op)
    return frame.emit(kind, operands, operands[0].type, fast_math(op))


def elementwise_intrinsic(name: str, frame: Frame, op: Operation) -> SSAValue:
    operands = frame.operands(op)
    return frame.intrinsic(name, operands, operands[0].type, fast_math(op))


def _shift(kind: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    """Shifting by the width or more shifts every bit out."""
    value, amount = frame.operands(op)
    width, known = bit_width(value.type), uniform_constant(op.operands[1])
    if known is not None and 0 <= known < width:
        return frame.binary(kind, value, amount)
    in_range = frame.icmp("ule", amount, width - 1)
    if kind is llvm.AShrOp:
        return frame.binary(kind, value, frame.select(in_range, amount, width - 1))
    return frame.select(in_range, frame.binary(kind, value, amount), 0)


def _unsigned_division(result: str, frame: Frame, op: Operation) -> SSAValue:
    """Dividing by zero gives a quotient and a remainder of zero."""
    dividend, divisor = frame.operands(op)
    if not uniform_constant(op.operands[1]):
        usable = frame.icmp("ne", divisor, 0)
        dividend, divisor = frame.select(usable, dividend, 0), frame.select(usable, divisor, 1)
    if result == "remainder":
        return frame.binary(llvm.URemOp, dividend, divisor)
    quotient = frame.binary(llvm.UDivOp, dividend, divisor)
    if result == "truncated":
        return quotient
    inexact = frame.icmp("ne", frame.binary(llvm.URemOp, dividend, divisor), 0)
    return frame.select(inexact, frame.binary(llvm.AddOp, quotient, 1), quotient)


def _signed_division(result: str, frame: Frame, op: Operation) -> SSAValue:
    dividend, divisor = frame.operands(op)
    known = uniform_constant(op.operands[1])
    if known in (None, 0, -1):
        # Both 0 and -1 can trap. For them the wanted quotient is the wrapped product.
        usable = frame.icmp("ugt", frame.binary(llvm.AddOp, divisor, 1), 1)
        dividend = frame.select(usable, dividend, frame.binary(llvm.MulOp, dividend, divisor))
        divisor = frame.select(usable, divisor, 1)
    if result == "remainder":
        return frame.binary(llvm.SRemOp, dividend, divisor)
    quotient = frame.binary(llvm.SDivOp, dividend, divisor)
    if result == "truncated":
        return quotient
    remainder = frame.binary(llvm.SRemOp, dividend, divisor)
    if known is None or known <= 0:
        negated = frame.binary(llvm.MulOp, remainder, -1)
        remainder = frame.select(frame.icmp("slt", divisor, 0), negated, remainder)
    predicate, step = ("slt", -1) if result == "floor" else ("sgt", 1)
    stepped = frame.binary(llvm.AddOp, quotient, step)
    return frame.select(frame.icmp(predicate, remainder, 0), stepped, quotient)


def _extremum(name: str, frame: Frame, op: Operation) -> SSAValue:
    """IEEE `maximum` or `minimum`, for which LLVM's x86 code takes twice the instructions."""
    if not frame.is_x86:
        return elementwise_intrinsic(name, frame, op)
    lhs, rhs = frame.operands(op)
    beats = "gt" if name == "maximum" else "lt"
    for value, bound, source in ((lhs, rhs, op.operands[1]), (rhs, lhs, op.operands[0])):
        known = uniform_constant(source)
        if known is not None and _wins_ties(known, name):
            return frame.select(frame.fcmp(f"u{beats}", value, bound), value, bound)
    bits = with_element(lhs.type, IntegerType(bit_width(lhs.type)))
    # x86 gives its second operand for a NaN or a tie, so try both orders. The union of the two
    # answers is NaN if either is, and -0.0 for a pair of zeros that differ.
    first, second = (
        frame.emit(llvm.BitcastOp, [frame.select(frame.fcmp(f"o{beats}", a, b), a, b)], bits)
        for a, b in ((lhs, rhs), (rhs, lhs))
    )
    union = frame.binary(llvm.OrOp, first, second)
    if name == "maximum":
        differing = frame.binary(llvm.XOrOp, first, second)
        sign = frame.binary(llvm.AndOp, differing, 1 << bit_width(bits) - 1)
        union = frame.binary(llvm.XOrOp, union, sign)
    return frame.emit(llvm.BitcastOp, [union], lhs.type)


def _wins_ties(bound: float, name: str) -> bool:
    """Whether `bound` is the answer whenever the other operand compares equal to it."""
    if bound == 0:
        return (math.copysign(1, bound) > 0) == (name == "maximum")
    return not math.isnan(bound)


def _cmpi(frame: Frame, op: Any) -> SSAValue:
    lhs, rhs = frame.operands(op)
    return frame.icmp(CmpiOp.PREDICATES[op.predicate.value.data], lhs, rhs)


def _cmpf(frame: Frame, op: Any) -> SSAValue:
    lhs, rhs = frame.operands(op)
    return frame.fcmp(CmpfOp.PREDICATES[op.predicate.value.data], lhs, rhs)


def _select(frame: Frame, op: Any) -> Lowered:
    condition = frame.get(op.cond)
    pairs = zip(frame.flat([op.lhs]), frame.flat([op.rhs]), strict=True)
    return unflatten(op.result.type, (frame.select(condition, *pair) for pair in pairs))


def conversion(kind: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    if isinstance(op.results[0].type, MemRefType):
        raise TenloomError(f"cannot compile {op.name} of a memref")
    return frame.emit(kind, frame.operands(op), value_type(op.results[0].type))


def _extend_float(frame: Frame, op: Operation) -> SSAValue:
    if bfloat16.is_bfloat16(op.operands[0]):
        return bfloat16.extend(frame, frame.get(op.operands[0]), value_type(op.results[0].type))
    return conversion(llvm.FPExtOp, frame, op)


def _truncate_float(frame: Frame, op: Operation) -> SSAValue:
    require_default_rounding(op)
    if bfloat16.is_bfloat16(op.results[0]):
        return bfloat16.truncate(frame, frame.get(op.operands[0]))
    return conversion(llvm.FPTruncOp, frame, op)


def _index_cast(extend: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    value = frame.get(op.operands[0])
    growth = bit_width(value_type(op.results[0].type)) - bit_width(value.type)
    return conversion(extend if growth > 0 else upstream.TruncOp, frame, op) if growth else value


def _saturating_cast(kind: type[Operation], frame: Frame, op: Operation) -> SSAValue:
    """LLVM has intrinsics for this, but on x86 they take a vector apart lane by lane."""
    value, type_ = frame.get(op.operands[0]), value_type(op.results[0].type)
    if not (frame.is_x86 and isinstance(type_, VectorType) and bit_width(value.type) > 16):
        return frame.intrinsic(f"{kind.name.removeprefix('llvm.')}.sat", [value], type_)
    lowest = -(1 << bit_width(type_) - 1) if kind is upstream.FPToSIOp else 0
    beyond = lowest + (1 << bit_width(type_))
    result = frame.emit(kind, [value], type_)
    for predicate, bound, answer in (
        ("ole", lowest, lowest),
        ("oge", beyond, beyond - 1),
        ("uno", 0, 0),
    ):
        applies = frame.fcmp(predicate, value, frame.constant(float(bound), value.type))
        result = frame.select(applies, frame.constant(answer, type_), result)
    return result


def _extended_product(extend: type[Operation], frame: Frame, op: Operation) -> list[Lowered]:
    lhs, rhs = frame.operands(op)
    width = bit_width(lhs.type)
    wide = with_element(lhs.type, IntegerType(2 * width))
    product = frame.emit(llvm.MulOp, [frame.emit(extend, [x], wide) for x in (lhs, rhs)], wide)
    shift = frame.emit(llvm.ZExtOp, [frame.constant(width, lhs.type)], wide)
    high = frame.binary(llvm.LShrOp, product, shift)
    return [frame.emit(upstream.TruncOp, [half], lhs.type) for half in (product, high)]


def _extended_sum(frame: Frame, op: Operation) -> list[Lowered]:
    lhs, rhs = frame.operands(op)
    total = frame.binary(llvm.AddOp, lhs, rhs)
    return [total, frame.icmp("ult", total, lhs)]


CONVERTERS: dict[str, Converter] = {
    "arith.constant": _constant,
    "ub.poison": lambda frame, op: frame.constant(0, value_type(op.result.type)),
    "arith.addi": partial(_wrapping, llvm.AddOp),
    "arith.subi": partial(_wrapping, llvm.SubOp),
    "arith.muli": partial(_wrapping, llvm.MulOp),
    "arith.andi": partial(_plain, llvm.AndOp),
    "arith.ori": partial(_plain, llvm.OrOp),
    "arith.xori": partial(_plain, llvm.XOrOp),
    "arith.shli": partial(_shift, llvm.ShlOp),
    "arith.shrui": partial(_shift, llvm.LShrOp),
    "arith.shrsi": partial(_shift, llvm.AShrOp),
    "arith.divui": partial(_unsigned_division, "truncated"),
    "arith.ceildivui": partial(_unsigned_division, "ceiling"),
    "arith.remui": partial(_unsigned_division, "remainder"),
    "arith.divsi": partial(_signed_division, "truncated"),
    "arith.floordivsi": partial(_signed_division, "floor"),
    "arith.ceildivsi": partial(_signed_division, "ceiling"),
    "arith.remsi": partial(_signed_division, "remainder"),
    "arith.minsi": partial(elementwise_intrinsic, "smin"),
    "arith.maxsi": partial(elementwise_intrinsic, "smax"),
    "arith.minui": partial(elementwise_intrinsic, "umin"),
    "arith.maxui": partial(elementwise_intrinsic, "umax"),
    "arith.addui_extended": _extended_sum,
    "arith.mului_extended": partial(_extended_product, llvm.ZExtOp),
    "arith.mulsi_extended": partial(_extended_product, llvm.SExtOp),
    "arith.addf": partial(_floating, llvm.FAddOp),
    "arith.subf": partial(_floating, llvm.FSubOp),
    "arith.mulf": partial(_floating, llvm.FMulOp),
    "arith.divf": partial(_floating, llvm.FDivOp),
    "arith.remf": partial(_floating, llvm.FRemOp),
    "arith.negf": partial(_floating, llvm.FNegOp),
    "arith.maximumf": partial(_extremum, "maximum"),
    "arith.minimumf": partial(_extremum, "minimum"),
    "arith.maxnumf": partial(elementwise_intrinsic, "maxnum"),
    "arith.minnumf": partial(elementwise_intrinsic, "minnum"),
    "arith.cmpi": _cmpi,
    "arith.cmpf": _cmpf,
    "arith.select": _select,
    "arith.bitcast": partial(conversion, llvm.BitcastOp),
    "arith.extsi": partial(conversion, llvm.SExtOp),
    "arith.extui": partial(conversion, llvm.ZExtOp),
    "arith.trunci": partial(conversion, upstream.TruncOp),
    "arith.extf": _extend_float,
    "arith.truncf": _truncate_float,
    "arith.sitofp": partial(conversion, llvm.SIToFPOp),
    "arith.uitofp": partial(conversion, upstream.UIToFPOp),
    "arith.fptosi": partial(_saturating_cast, upstream.FPToSIOp),
    "arith.fptoui": partial(_saturating_cast, upstream.FPToUIOp),
    "arith.index_cast": partial(_index_cast, llvm.SExtOp),
    "arith.index_castui": partial(_index_cast, llvm.ZExtOp),
}
