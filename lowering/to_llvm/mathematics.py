"""`math` in LLVM: intrinsics where there are some, and the C library for the rest."""

from __future__ import annotations

from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import VectorType, f32, i1
from xdsl.ir import Operation, SSAValue

from ...dialects.upstream.llvm import ExtractElementOp
from .arithmetic import elementwise_intrinsic
from .builder import Values
from .frame import Converter, Frame
from .symbols import LIBM
from .types import bit_width, lanes

_SAME_NAME = (
    *("exp", "exp2", "log", "log2", "log10", "sqrt", "fma", "copysign", "ctpop"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("floor", "ceil", "round", "trunc"),
)
# Few C libraries have `roundeven`. In the default rounding mode, `rint` is the same.
INTRINSICS = {it: it for it in _SAME_NAME} | {"absf": "fabs", "powf": "pow", "roundeven": "rint"}


def _libm(name: str, frame: Frame, op: Operation) -> SSAValue:
    def scalar(value: SSAValue) -> SSAValue:
        if bit_width(value.type) == 16:
            result = scalar(frame.emit(llvm.FPExtOp, [value], f32))
            return frame.emit(llvm.FPTruncOp, [result], value.type)
        suffix = "f" if bit_width(value.type) == 32 else ""
        return frame.call_external(name + suffix, [value], value.type)[0]

    def lane(position: SSAValue, carried: Values) -> Values:
        assert isinstance(operand.type, VectorType)
        value = frame.emit(ExtractElementOp, [operand, position], operand.type.element_type)
        operands = [carried[0], scalar(value), position]
        return [frame.emit(llvm.InsertElementOp, operands, operand.type)]

    operand = frame.get(op.operands[0])
    if isinstance(operand.type, VectorType):
        return frame.loop(lanes(operand.type), [operand], lane)[0]
    return scalar(operand)


def _without_poison(name: str, frame: Frame, op: Operation) -> SSAValue:
    """An intrinsic whose second operand says whether its edge case is poison."""
    operand = frame.get(op.operands[0])
    return frame.intrinsic(name, [operand, frame.constant(0, i1)], operand.type)


def _rsqrt(frame: Frame, op: Operation) -> SSAValue:
    root = elementwise_intrinsic("sqrt", frame, op)
    return frame.binary(llvm.FDivOp, frame.constant(1.0, root.type), root)


def _fpowi(frame: Frame, op: Operation) -> SSAValue:
    base, exponent = frame.operands(op)
    operands = [base, frame.emit(llvm.SIToFPOp, [exponent], base.type)]
    return frame.intrinsic("pow", operands, base.type)


def _ipowi(frame: Frame, op: Operation) -> SSAValue:
    """Squares once for each bit of the exponent. A negative power of anything but 1 or -1 is 0."""

    def step(_: SSAValue, carried: Values) -> Values:
        product, square, bits = carried
        is_odd = frame.icmp("ne", frame.binary(llvm.AndOp, bits, 1), 0)
        return [
            frame.select(is_odd, frame.binary(llvm.MulOp, product, square), product),
            frame.binary(llvm.MulOp, square, square),
            frame.binary(llvm.LShrOp, bits, 1),
        ]

    base, exponent = frame.operands(op)
    power = frame.loop(bit_width(base.type), [frame.constant(1, base.type), base, exponent], step)
    is_small = frame.icmp("ule", frame.binary(llvm.AddOp, base, 1), 2)
    is_whole = frame.binary(llvm.OrOp, is_small, frame.icmp("sge", exponent, 0))
    return frame.select(is_whole, power[0], 0)


CONVERTERS: dict[str, Converter] = {
    **{f"math.{op}": partial(elementwise_intrinsic, name) for op, name in INTRINSICS.items()},
    **{f"math.{name}": partial(_libm, name) for name in LIBM},
    "math.absi": partial(_without_poison, "abs"),
    "math.ctlz": partial(_without_poison, "ctlz"),
    "math.cttz": partial(_without_poison, "cttz"),
    "math.rsqrt": _rsqrt,
    "math.fpowi": _fpowi,
    "math.ipowi": _ipowi,
}
