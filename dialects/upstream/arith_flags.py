"""The flags that MLIR has on `arith` ops which xDSL otherwise gets right."""

from __future__ import annotations

from typing import Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import I32, IntegerAttr, UnitAttr, i32
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ..locations import error_at
from .extend import derived_op

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""At the positions that MLIR stores."""


class Flagged(IRDLOperation):
    """An op that has no flag is of xDSL's own class, by which xDSL's interpreter finds it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.properties:
            self.__class__ = type(self).__bases__[-1]


class Exact(Flagged):
    """`%r = arith.divsi %a, %b exact : i32` promises that no bit is lost. No back end needs it."""

    isExact = opt_prop_def(UnitAttr)
    assembly_format = "$lhs `,` $rhs (`exact` $isExact^)? attr-dict `:` type($result)"


@derived_op
class DivSIOp(Exact, arith.DivSIOp):
    pass


@derived_op
class DivUIOp(Exact, arith.DivUIOp):
    pass


@derived_op
class ShRSIOp(Exact, arith.ShRSIOp):
    pass


@derived_op
class ShRUIOp(Exact, arith.ShRUIOp):
    pass


@derived_op
class ExtFOp(Flagged, arith.ExtFOp):
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)
    assembly_format = (
        "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)"
    )


@derived_op
class TruncFOp(Flagged, arith.TruncFOp):
    """`%r = arith.truncf %x toward_zero fastmath<nnan> : f32 to f16`"""

    roundingmode = opt_prop_def(IntegerAttr[I32])
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)

    def verify_(self) -> None:
        mode = self.roundingmode
        if mode is not None and not 0 <= mode.value.data < len(ROUNDING_MODES):
            raise VerifyException(f"unknown rounding mode {mode.value.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        properties: dict[str, Attribute] = {}
        if mode := next(filter(parser.parse_optional_keyword, ROUNDING_MODES), None):
            properties["roundingmode"] = IntegerAttr(ROUNDING_MODES.index(mode), i32)
        if parser.parse_optional_keyword("fastmath"):
            flags = arith.FastMathFlagsAttr.parse_parameter(parser)
            properties["fastmath"] = arith.FastMathFlagsAttr(flags)
        attributes = parser.parse_optional_attr_dict()
        for key in attributes.keys() & cls.get_irdl_definition().properties:
            properties[key] = attributes.pop(key)
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("to")
        return cls.create(
            operands=[operand],
            result_types=[parser.parse_type()],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.input)
        if self.roundingmode is not None:
            printer.print_string(f" {ROUNDING_MODES[self.roundingmode.value.data]}")
        if self.fastmath is not None:
            printer.print_string(" fastmath")
            self.fastmath.print_parameter(printer)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.input.type} to {self.result.type}")


def require_default_rounding(op: Operation) -> None:
    """Refuse to compute an op that rounds other than to the nearest, with ties to even."""
    mode = op.properties.get("roundingmode")
    if isinstance(mode, IntegerAttr) and mode.value.data:
        message = f"cannot compile '{op.name}' with rounding mode {ROUNDING_MODES[mode.value.data]}"
        raise error_at(op, message, f"only {ROUNDING_MODES[0]} is supported")


OPERATIONS = (DivSIOp, DivUIOp, ShRSIOp, ShRUIOp, ExtFOp, TruncFOp)
