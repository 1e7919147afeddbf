"""The `index` dialect, which xDSL lacks. Each op is one of `arith`'s, on `index` alone."""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Data, Dialect, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import (
    IRDLOperation,
    base,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

ARITH_NAMES = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "shl", "and", "or", "xor")},
    **{
        f"{name}{sign}": f"{name}{sign}i"
        for name in ("div", "ceildiv", "rem", "max", "min", "shr")
        for sign in "su"
    },
    "floordivs": "floordivsi",
}
"""For each binary op, the name of its like in `arith`."""


class Binary(IRDLOperation):
    """`%r = index.add %a, %b`"""

    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict"


class Cast(IRDLOperation):
    """`%r = index.casts %a : index to i32`"""

    input = operand_def(base(IndexType) | base(IntegerType))
    output = result_def(base(IndexType) | base(IntegerType))
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($output)"


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """`%c = index.constant 3`"""

    name = "index.constant"
    value = prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class BoolConstantOp(IRDLOperation):
    name = "index.bool.constant"
    value = prop_def(BoolAttr)
    result = result_def(i1)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $value"


@irdl_op_definition
class SizeOfOp(IRDLOperation):
    """The number of bits in an index."""

    name = "index.sizeof"
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"


@irdl_attr_definition
class PredicateAttr(Data[str], SpacedOpaqueSyntaxAttribute):
    name = "index.cmp_predicate"
    KEYWORDS: ClassVar = tuple(arith.CMPI_COMPARISON_OPERATIONS)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_keyword_in(cls.KEYWORDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


@irdl_op_definition
class CmpOp(IRDLOperation):
    """`%r = index.cmp ult(%a, %b)`"""

    name = "index.cmp"
    pred = prop_def(PredicateAttr)
    lhs = operand_def(IndexType)
    rhs = operand_def(IndexType)
    result = result_def(i1)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate = PredicateAttr(PredicateAttr.parse_parameter(parser))
        operands = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
        )
        return cls.create(operands=operands, result_types=[i1], properties={"pred": predicate})

    def print(self, printer: Printer) -> None:
        with printer.delimited(f" {self.pred.data}(", ")"):
            printer.print_list(self.operands, printer.print_operand)


def _member(family: type[IRDLOperation], name: str) -> type[IRDLOperation]:
    members = {"name": f"index.{name}", "__module__": __name__}
    return irdl_op_definition(type(f"{name.title()}Op", (family,), members))


_FAMILIES = [
    *(_member(Binary, name) for name in ARITH_NAMES),
    *(_member(Cast, name) for name in ("casts", "castu")),
]
DIALECT = Dialect(
    "index", [ConstantOp, BoolConstantOp, SizeOfOp, CmpOp, *_FAMILIES], [PredicateAttr]
)
