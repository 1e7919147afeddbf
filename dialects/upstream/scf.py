"""`scf` ops with the syntax that MLIR gives them."""

from __future__ import annotations

from functools import partial
from typing import Any, Self, cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, UnitAttr, i1
from xdsl.ir import Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .extend import derived_op, extend, rules_of
from .syntax import parse_body, parse_result_types, print_result_types

_UNSIGNED = "unsignedCmp"


@derived_op
class ParallelOp(scf.ParallelOp):
    """`scf.parallel (%i) = (%lower) to (%upper) step (%one) { ... }`"""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def values(keyword: str) -> list[SSAValue]:
            parser.parse_characters(keyword)
            return parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
            )

        names = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
        )
        lower, upper, steps = values("="), values("to"), values("step")
        start, inits = parser.pos, []
        if parser.parse_optional_keyword("init"):
            inits = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_unresolved_operand
            )
        initial = parser.resolve_operands(inits, parse_result_types(parser), start)
        body = parse_body(parser, [name.resolve(IndexType()) for name in names], scf.ReduceOp)
        op = cls(lower, upper, steps, body, initial)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        groups = {
            " ": self.body.block.args,
            " = ": self.lowerBound,
            " to ": self.upperBound,
            " step ": self.step,
            " init ": self.initVals,
        }
        for prefix, values in groups.items():
            if values:
                printer.print_string(prefix)
                with printer.in_parens():
                    printer.print_list(values, printer.print_ssa_value)
        print_result_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, False, print_block_terminators=bool(self.res))
        printer.print_op_attributes(self.attributes)


class IfSyntax(scf.IfOp):
    """Also reads one result type without parentheses. The ops that it makes are xDSL's."""

    @classmethod
    def create(cls, **parts: Any) -> Any:
        return scf.IfOp.create(**parts)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        condition, types = parser.parse_operand(i1), parse_result_types(parser)
        then, otherwise = parse_body(parser, (), scf.YieldOp), Region()
        if parser.parse_optional_keyword("else"):
            otherwise = parse_body(parser, (), scf.YieldOp)
        return scf.IfOp(condition, types, then, otherwise, parser.parse_optional_attr_dict())


@derived_op
class UnsignedYieldOp(scf.YieldOp):
    """Ends an unsigned loop, in which xDSL's yield refuses to be."""

    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class UnsignedForOp(IRDLOperation):
    """`scf.for unsigned %i = %lower to %upper step %one : i8 { ... }`

    It does not derive from xDSL's loop, whose passes would then take its bounds as signed.
    """

    name = "scf.for"
    lb = operand_def(scf.ForOp.T)
    ub = operand_def(scf.ForOp.T)
    step = operand_def(scf.ForOp.T)
    iter_args = var_operand_def()
    res = var_result_def()
    unsignedCmp = prop_def(UnitAttr)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def __post_init__(self) -> None:
        super().__post_init__()
        for block in (block for region in self.regions for block in region.blocks):
            if type(block.last_op) is scf.YieldOp:
                block.last_op.__class__ = UnsignedYieldOp

    def verify_(self) -> None:
        if not isinstance(self.body.block.last_op, scf.YieldOp):
            raise VerifyException("the body must end in scf.yield")
        rules_of(scf.ForOp)(self)

    def print(self, printer: Printer) -> None:
        printer.print_string(" unsigned")
        scf.ForOp.print(cast(scf.ForOp, self), printer)


class ForSyntax(scf.ForOp):
    """Also reads one result type without parentheses. The signed loops that it makes are xDSL's."""

    @classmethod
    def create(cls, **parts: Any) -> Any:
        attributes, properties = dict(parts.get("attributes", {})), parts.get("properties", {})
        if _UNSIGNED in attributes:
            properties = {_UNSIGNED: attributes.pop(_UNSIGNED), **properties}
        kind = UnsignedForOp if _UNSIGNED in properties else scf.ForOp
        return kind.create(**parts | {"attributes": attributes, "properties": properties})

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        properties = {_UNSIGNED: UnitAttr()} if parser.parse_optional_keyword("unsigned") else {}
        start, (counter, lower) = parser.pos, _parse_assignment(parser)
        values = [lower]
        for keyword in ("to", "step"):
            parser.parse_keyword(keyword)
            values.append(parser.parse_unresolved_operand())
        carried = []
        if parser.parse_optional_keyword("iter_args"):
            carried = _parse_assignments(parser)
        types = parse_result_types(parser)
        index = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()

        values += (value for _, value in carried)
        operands = parser.resolve_operands(values, [index] * 3 + types, start)
        arguments = [name.resolve(type_) for (name, _), type_ in zip(carried, types, strict=True)]
        body = parse_body(parser, [counter.resolve(index), *arguments], scf.YieldOp)
        return cls.create(
            operands=operands,
            result_types=types,
            properties=properties,
            regions=[body],
            attributes=parser.parse_optional_attr_dict(),
        )


class WhileSyntax(scf.WhileOp):
    """Also reads a loop without a list of arguments. The ops that it makes are xDSL's."""

    @classmethod
    def create(cls, **parts: Any) -> Any:
        return scf.WhileOp.create(**parts)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        start, carried = parser.pos, _parse_assignments(parser)
        parser.parse_punctuation(":")
        type_ = parser.parse_function_type()
        inputs = type_.inputs.data
        operands = parser.resolve_operands([value for _, value in carried], inputs, start)
        arguments = [name.resolve(each) for (name, _), each in zip(carried, inputs, strict=True)]
        before = parser.parse_region(arguments)
        parser.parse_keyword("do")
        op = scf.WhileOp(operands, type_.outputs.data, before, parser.parse_region())
        if (attributes := parser.parse_optional_attr_dict_with_keyword()) is not None:
            op.attributes |= attributes.data
        return op


Assignment = tuple[Parser.UnresolvedArgument, UnresolvedOperand]


def _parse_assignment(parser: Parser) -> Assignment:
    name = parser.parse_argument(expect_type=False)
    parser.parse_punctuation("=")
    return name, parser.parse_unresolved_operand()


def _parse_assignments(parser: Parser) -> list[Assignment]:
    """An optional `(%name = %value, ...)`."""
    parse = partial(_parse_assignment, parser)
    return parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse) or []


DIALECT = extend(scf.Scf, [IfSyntax, ForSyntax, WhileSyntax, ParallelOp])
