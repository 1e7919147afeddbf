"""Pieces of custom syntax that several upstream ops share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator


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
