"""The ops that carry integers between symbolic expressions and SSA values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerType, Signedness, StringAttr, i1, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..symbolic import (
    Expr,
    ExprAttr,
    ExprListAttr,
    parse_conditions,
    parse_expr,
    parse_symbol_name,
    print_conditions,
    print_expr,
)


def is_integer(type_: Attribute) -> bool:
    """Whether a symbol can stand for values of this type."""
    if isinstance(type_, IntegerType):
        return type_.signedness.data == Signedness.SIGNLESS and type_.bitwidth in (8, 16, 32, 64)
    return isinstance(type_, IndexType)


@irdl_op_definition
class ValueOp(IRDLOperation):
    """The value of a symbolic integer, wrapped to the result's width.

    %position = tir.value i * n + j : i64
    """

    name = "tir.value"

    expr = prop_def(ExprAttr)
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, expr: Expr, type_: Attribute = i64) -> None:
        super().__init__(result_types=[type_], properties={"expr": ExprAttr(expr)})

    def verify_(self) -> None:
        if not is_integer(self.result.type):
            raise VerifyException(f"the result must be an integer, not {self.result.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        expr = parse_expr(parser)
        parser.parse_punctuation(":")
        return cls(expr, parser.parse_type())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_expr(printer, self.expr.data)
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)


@irdl_op_definition
class TestOp(IRDLOperation):
    """Whether symbolic inequalities all hold. Analyses assume them under an `scf.if` on the result.

    %inside = tir.test(1 <= i, i < n + 1)
    """

    name = "tir.test"

    conditions = prop_def(ExprListAttr)
    """Expressions that must each be at least zero."""
    result = result_def(i1)
    traits = traits_def(Pure())

    def __init__(self, conditions: Iterable[Expr]) -> None:
        super().__init__(result_types=[i1], properties={"conditions": ExprListAttr.of(conditions)})

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_punctuation("(")
        if parser.parse_optional_punctuation(")"):
            return cls(())
        conditions = parse_conditions(parser)
        parser.parse_punctuation(")")
        return cls(conditions)

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            print_conditions(printer, self.conditions.data)


@irdl_op_definition
class BindOp(IRDLOperation):
    """Name a signed integer as a symbol, for the rest of the enclosing region.

    tir.bind count = %loaded : i32
    """

    name = "tir.bind"

    variable = prop_def(StringAttr)
    value = operand_def()

    def __init__(self, variable: str, value: SSAValue) -> None:
        super().__init__(operands=[value], properties={"variable": StringAttr(variable)})

    def verify_(self) -> None:
        if not is_integer(self.value.type):
            raise VerifyException(f"a symbol stands for an integer, not {self.value.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        variable = parse_symbol_name(parser)
        parser.parse_punctuation("=")
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        return cls(variable, parser.resolve_operand(value, parser.parse_type()))

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.variable.data} = ")
        printer.print_operand(self.value)
        printer.print_string(" : ")
        printer.print_attribute(self.value.type)
