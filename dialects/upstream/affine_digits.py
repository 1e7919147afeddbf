"""The `affine` ops that turn a position into its digits in a mixed base, and back.

The basis may leave out the size of the outermost digit, which neither op needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, BoolAttr, DenseArrayBase, IndexType, UnitAttr, i64
from xdsl.dialects.utils import get_dynamic_index_list, split_dynamic_index_list
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .syntax import parse_indices, print_indices


def _parse_basis(parser: Parser, keyword: str) -> tuple[DenseArrayBase, list[SSAValue]]:
    parser.parse_keyword(keyword)
    static, dynamic = split_dynamic_index_list(parse_indices(parser), DYNAMIC_INDEX)
    parser.parse_punctuation(":")
    return DenseArrayBase.from_list(i64, static), dynamic


def _verify_digits(digits: Sequence[SSAValue], basis: Sequence[SSAValue | int]) -> None:
    if not digits or len(digits) - len(basis) not in (0, 1):
        raise VerifyException("expected a size for each digit, or for each but the first")


class _DigitsOp(IRDLOperation):
    """Converts between an index and its `digits`. Each op has its own order of operands."""

    static_basis = prop_def(DenseArrayBase.constr(i64))
    traits = traits_def(Pure())

    @property
    def basis(self: Any) -> list[SSAValue | int]:
        static = self.static_basis.get_values()
        return get_dynamic_index_list(static, self.dynamic_basis, DYNAMIC_INDEX)

    def verify_(self: Any) -> None:
        _verify_digits(self.digits, self.basis)


@irdl_op_definition
class DelinearizeIndexOp(_DigitsOp):
    """`%r:2 = affine.delinearize_index %i into (4, %n) : index, index`"""

    name = "affine.delinearize_index"
    linear_index = operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    digits = var_result_def(IndexType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.parse_operand(IndexType())
        static, dynamic = _parse_basis(parser, "into")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls.build(
            operands=[position, dynamic], result_types=[types], properties={"static_basis": static}
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.linear_index)
        printer.print_string(" into ")
        print_indices(printer, self.basis)
        printer.print_string(" : " + ", ".join(map(str, self.result_types)))


@irdl_op_definition
class LinearizeIndexOp(_DigitsOp):
    """`%r = affine.linearize_index disjoint [%i, %j] by (4, %n) : index`"""

    name = "affine.linearize_index"
    digits = var_operand_def(IndexType)
    dynamic_basis = var_operand_def(IndexType)
    disjoint = opt_prop_def(UnitAttr | BoolAttr)
    linear_index = result_def(IndexType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        disjoint = UnitAttr() if parser.parse_optional_keyword("disjoint") else None
        digits = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
        )
        static, dynamic = _parse_basis(parser, "by")
        return cls.build(
            operands=[digits, dynamic],
            result_types=[parser.parse_type()],
            properties={"static_basis": static, "disjoint": disjoint},
        )

    def print(self, printer: Printer) -> None:
        is_disjoint = self.disjoint not in (None, BoolAttr.from_bool(False))
        with printer.delimited(" disjoint [" if is_disjoint else " [", "] by "):
            printer.print_list(self.digits, printer.print_ssa_value)
        print_indices(printer, self.basis)
        printer.print_string(" : index")


OPS = [DelinearizeIndexOp, LinearizeIndexOp]
