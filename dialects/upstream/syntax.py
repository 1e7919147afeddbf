"""Pieces of custom syntax that several upstream ops share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Data, Operation, Region, SSAValue
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator


class KeywordAttr(Data[str]):
    """One of a few words: `#dialect.name<word>`."""

    KEYWORDS: ClassVar[Sequence[str]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(cls.KEYWORDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def parse_result_types(parser: Parser) -> list[Attribute]:
    """An optional `-> type` or `-> (types)`."""
    if not parser.parse_optional_punctuation("->"):
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else [*types]


def print_result_types(printer: Printer, types: Sequence[Attribute]) -> None:
    if types:
        printer.print_string(" -> ")
        with printer.in_parens():
            printer.print_list(types, printer.print_attribute)


def parse_body(
    parser: Parser, arguments: Sequence[Parser.Argument], terminator: Callable[[], Operation]
) -> Region:
    """A region whose terminator may be left out."""
    region = parser.parse_region(arguments)
    if not region.blocks:
        region.add_block(Block())
    block = region.blocks[-1]
    last = block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        block.add_op(terminator())
    return region


def parse_dims_and_symbols(parser: Parser) -> list[SSAValue]:
    """The operands of an affine map or set: `(%dims)[%symbols]`."""

    def index() -> SSAValue:
        return parser.parse_operand(IndexType())

    dims = parser.parse_comma_separated_list(parser.Delimiter.PAREN, index)
    return dims + (parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, index) or [])


def print_dims_and_symbols(printer: Printer, operands: Sequence[SSAValue], dims: int) -> None:
    with printer.in_parens():
        printer.print_list(operands[:dims], printer.print_operand)
    if len(operands) > dims:
        with printer.in_square_brackets():
            printer.print_list(operands[dims:], printer.print_operand)


def parse_indices(parser: Parser) -> list[SSAValue | int]:
    """Numbers and values in parentheses: `(4, %n)`."""

    def index() -> SSAValue | int:
        return parser.parse_optional_operand(IndexType()) or parser.parse_integer()

    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, index)


def print_indices(printer: Printer, indices: Sequence[SSAValue | int]) -> None:
    def index(item: SSAValue | int) -> None:
        if isinstance(item, int):
            printer.print_int(item)
        else:
            printer.print_ssa_value(item)

    with printer.in_parens():
        printer.print_list(indices, index)
