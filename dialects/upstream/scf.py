"""`scf` ops with the syntax that MLIR gives them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    region_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .extend import extend
from .syntax import parse_body, parse_result_types, print_result_types


@irdl_op_definition
class ReduceOp(IRDLOperation):
    """Ends a parallel body, and folds each operand into a result with the matching region."""

    name = "scf.reduce"
    args = var_operand_def()
    reductions = var_region_def("single_block")
    traits = traits_def(IsTerminator(), RecursiveMemoryEffect())
    assembly_format = "(`(` $args^ `:` type($args) `)`)? $reductions attr-dict"

    def __init__(self, args: Sequence[SSAValue] = (), reductions: Sequence[Region] = ()):
        super().__init__(operands=[args], regions=[reductions])

    def verify_(self) -> None:
        if len(self.args) != len(self.reductions):
            raise VerifyException("expected a region for each operand")
        for type_, region in zip(self.args.types, self.reductions, strict=True):
            last = region.block.last_op
            returns = isinstance(last, ReduceReturnOp) and last.result.type == type_
            if region.block.arg_types != (type_, type_) or not returns:
                raise VerifyException(f"expected a region that combines two {type_} into one")


@irdl_op_definition
class ReduceReturnOp(IRDLOperation):
    name = "scf.reduce.return"
    result = operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "$result attr-dict `:` type($result)"


@irdl_op_definition
class ParallelOp(IRDLOperation):
    """`scf.parallel (%i) = (%lower) to (%upper) step (%one) { ... }`"""

    name = "scf.parallel"
    lowerBound = var_operand_def(IndexType)
    upperBound = var_operand_def(IndexType)
    step = var_operand_def(IndexType)
    initVals = var_operand_def()
    res = var_result_def()
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        lower_bounds: Sequence[SSAValue | Operation],
        upper_bounds: Sequence[SSAValue | Operation],
        steps: Sequence[SSAValue | Operation],
        body: Region,
        init_vals: Sequence[SSAValue] = (),
    ):
        super().__init__(
            operands=[lower_bounds, upper_bounds, steps, init_vals],
            regions=[body],
            result_types=[[value.type for value in init_vals]],
        )

    def verify_(self) -> None:
        rank, last = len(self.step), self.body.block.last_op
        if not rank or len(self.lowerBound) != rank or len(self.upperBound) != rank:
            raise VerifyException("expected a lower bound, an upper bound and a step for each loop")
        if self.body.block.arg_types != (IndexType(),) * rank:
            raise VerifyException("expected an index argument for each loop")
        if last is None or last.name != ReduceOp.name:
            raise VerifyException("the body must end in scf.reduce")
        if not last.operand_types == self.initVals.types == self.result_types:
            raise VerifyException("the initial values, reductions and results must match")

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
        body = parse_body(parser, [name.resolve(IndexType()) for name in names], ReduceOp)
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


class ForSyntax(scf.ForOp):
    """Also reads one result type without parentheses. The ops that it makes are xDSL's."""

    @classmethod
    def create(cls, **parts: Any) -> Any:
        return scf.ForOp.create(**parts)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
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
        op = scf.ForOp(operands[0], operands[1], operands[2], operands[3:], body)
        op.attributes |= parser.parse_optional_attr_dict()
        return op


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


DIALECT = extend(scf.Scf, [IfSyntax, ForSyntax, WhileSyntax, ParallelOp, ReduceOp, ReduceReturnOp])
