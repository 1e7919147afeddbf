"""Sequences of steps, and the handles that pass between the steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import ArrayAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsolatedFromAbove, NoTerminator
from xdsl.utils.exceptions import VerifyException

from ..tir.loops import parse_body
from .arguments import count_handles, parse_argument, print_argument


@irdl_attr_definition
class LoopType(ParametrizedAttribute, TypeAttribute):
    """A handle on a `tir.for`."""

    name = "schedule.loop"


@irdl_attr_definition
class BlockType(ParametrizedAttribute, TypeAttribute):
    """A handle on a `tir.block`."""

    name = "schedule.block"


@irdl_op_definition
class SequenceOp(IRDLOperation):
    """Steps to be applied, in order, to the kernel that it names."""

    name = "schedule.sequence"

    kernel = prop_def(SymbolRefAttr)
    region = region_def("single_block")
    traits = traits_def(NoTerminator(), IsolatedFromAbove())

    def __init__(self, kernel: str, region: Region | None = None) -> None:
        region = Region(Block()) if region is None else region
        super().__init__(regions=[region], properties={"kernel": SymbolRefAttr(kernel)})

    @property
    def kernel_name(self) -> str:
        return self.kernel.string_value()

    @property
    def steps(self) -> list[StepOp]:
        return [op for op in self.region.block.ops if isinstance(op, StepOp)]

    def verify_(self) -> None:
        if self.region.block.args or len(self.steps) != len(self.region.block.ops):
            raise VerifyException("a sequence holds only the steps of a schedule")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(parser.parse_symbol_name().data, parse_body(parser))

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.kernel} ")
        printer.print_region(self.region, print_empty_block=False)


class StepOp(IRDLOperation):
    """A call of one primitive. A step whose handles are not needed may leave them all out."""

    RETURNS_LIST: ClassVar[bool] = False

    handles = var_operand_def()
    produced = var_result_def()
    arguments = prop_def(ArrayAttr[Attribute])
    keywords = prop_def(ArrayAttr[StringAttr])
    """The parameter that each argument is for, which is empty for a positional one."""
    traits = traits_def(HasParent(SequenceOp))

    def __init__(
        self,
        arguments: Sequence[tuple[str, Attribute]],
        handles: Sequence[SSAValue],
        result_types: Sequence[Attribute],
    ) -> None:
        properties = {
            "keywords": ArrayAttr(StringAttr(keyword) for keyword, _ in arguments),
            "arguments": ArrayAttr(argument for _, argument in arguments),
        }
        super().__init__(operands=[handles], result_types=[result_types], properties=properties)

    @property
    def primitive(self) -> str:
        return self.name.removeprefix("schedule.")

    @property
    def named_arguments(self) -> list[tuple[str, Attribute]]:
        return list(zip((each.data for each in self.keywords), self.arguments, strict=True))

    def verify_(self) -> None:
        if len(self.keywords) != len(self.arguments) or count_handles(self.arguments) != len(
            self.handles
        ):
            raise VerifyException("each argument needs a keyword, and each operand a place")
        if not all(isinstance(result.type, LoopType | BlockType) for result in self.results):
            raise VerifyException("a step gives only loops and blocks")
        named = [each.data for each in self.keywords if each.data]
        if len(set(named)) != len(named) or not all(each.isidentifier() for each in named):
            raise VerifyException("the keywords must be different names")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        handles: list[SSAValue] = []

        def parse_named() -> tuple[str, Attribute]:
            start, keyword = parser.pos, parser.parse_optional_identifier()
            if keyword is None or not parser.parse_optional_punctuation("="):
                parser._resume_from(start)
                keyword = ""
            return keyword, parse_argument(parser, handles)

        def parse_kind() -> Attribute:
            return (
                LoopType() if parser.parse_keyword_in(("loop", "block")) == "loop" else BlockType()
            )

        arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_named)
        has_results = parser.parse_optional_punctuation("->")
        kinds = (
            parser.parse_comma_separated_list(parser.Delimiter.NONE, parse_kind)
            if has_results
            else []
        )
        return cls(arguments, handles, kinds)

    def print(self, printer: Printer) -> None:
        handles = iter(self.handles)

        def print_named(named: tuple[str, Attribute]) -> None:
            printer.print_string(named[0] and f"{named[0]} = ")
            print_argument(printer, named[1], handles)

        with printer.in_parens():
            printer.print_list(self.named_arguments, print_named)
        if self.results:
            kinds = (result.type.name.removeprefix("schedule.") for result in self.results)
            printer.print_string(f" -> {', '.join(kinds)}")
