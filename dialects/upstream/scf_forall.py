"""`scf.forall`, the parallel loop that MLIR's tiling makes."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    TensorType,
    i64,
)
from xdsl.dialects.utils import get_dynamic_index_list, split_dynamic_index_list
from xdsl.ir import Block, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoTerminator, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .syntax import parse_body, parse_indices, parse_result_types, print_indices, print_result_types

_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")


@irdl_op_definition
class InParallelOp(IRDLOperation):
    """Ends the body of an `scf.forall`, and holds its `tensor.parallel_insert_slice`s."""

    name = "scf.forall.in_parallel"
    body = region_def("single_block")
    traits = traits_def(IsTerminator(), NoTerminator(), RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        region = parser.parse_region()
        return cls.create(regions=[region if region.blocks else Region(Block())])

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)


@irdl_op_definition
class ForallOp(IRDLOperation):
    """`%r = scf.forall (%i, %j) in (4, %n) shared_outs(%out = %init) -> (T) { ... }`"""

    name = "scf.forall"
    dynamicLowerBound = var_operand_def(IndexType)
    dynamicUpperBound = var_operand_def(IndexType)
    dynamicStep = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    staticLowerBound = prop_def(DenseArrayBase.constr(i64))
    staticUpperBound = prop_def(DenseArrayBase.constr(i64))
    staticStep = prop_def(DenseArrayBase.constr(i64))
    mapping = opt_prop_def(ArrayAttr)
    res = var_result_def(TensorType)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())

    @property
    def bounds(self) -> list[list[SSAValue | int]]:
        """The lower bounds, the upper bounds and the steps."""
        static = (self.staticLowerBound, self.staticUpperBound, self.staticStep)
        dynamic = (self.dynamicLowerBound, self.dynamicUpperBound, self.dynamicStep)
        pairs = zip(static, dynamic, strict=True)
        return [get_dynamic_index_list(it.get_values(), rest, DYNAMIC_INDEX) for it, rest in pairs]

    def verify_(self) -> None:
        rank = len(self.staticStep)
        if not rank or {len(each) for each in self.bounds} != {rank}:
            raise VerifyException("expected a lower bound, an upper bound and a step for each loop")
        types = self.outputs.types
        if self.body.block.arg_types != (IndexType(),) * rank + types or self.res.types != types:
            raise VerifyException("expected an index for each loop, and a result for each output")
        if not isinstance(self.body.block.last_op, InParallelOp):
            raise VerifyException("the body must end in scf.forall.in_parallel")
        shared = self.body.block.args[rank:]
        for op in self.body.block.last_op.body.ops:
            if op.name != "tensor.parallel_insert_slice" or op.operands[1] not in shared:
                raise VerifyException("scf.forall.in_parallel may only insert into shared outputs")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def indices(keyword: str) -> list[SSAValue | int]:
            parser.parse_characters(keyword)
            return parse_indices(parser)

        def shared() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
            name = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            return name, parser.parse_unresolved_operand()

        names = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
        )
        if parser.parse_optional_keyword("in"):
            bounds = [[0] * len(names), parse_indices(parser), [1] * len(names)]
        else:
            bounds = [indices("="), indices("to"), indices("step")]
        pairs = []
        if parser.parse_optional_keyword("shared_outs"):
            pairs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, shared)
        types = parse_result_types(parser)
        outputs = parser.resolve_operands([value for _, value in pairs], types, parser.pos)
        arguments = [name.resolve(IndexType()) for name in names]
        arguments += [name.resolve(type_) for (name, _), type_ in zip(pairs, types, strict=True)]
        body = parse_body(parser, arguments, lambda: InParallelOp.create(regions=[Region(Block())]))
        attributes = parser.parse_optional_attr_dict()
        split = [split_dynamic_index_list(each, DYNAMIC_INDEX) for each in bounds]
        static = [DenseArrayBase.from_list(i64, numbers) for numbers, _ in split]
        mapping = {"mapping": attributes.pop("mapping", None)}
        return cls.build(
            operands=[*(values for _, values in split), outputs],
            result_types=[types],
            properties=dict(zip(_BOUNDS, static, strict=True)) | mapping,
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        (lower, upper, steps), arguments = self.bounds, self.body.block.args
        groups = {" = ": lower, " to ": upper, " step ": steps}
        if set(lower) == {0} and set(steps) == {1}:
            groups = {" in ": upper}
        for prefix, values in ({" ": arguments[: len(steps)]} | groups).items():
            printer.print_string(prefix)
            print_indices(printer, values)

        def shared(position: int) -> None:
            printer.print_ssa_value(arguments[len(steps) + position])
            printer.print_string(" = ")
            printer.print_ssa_value(self.outputs[position])

        if self.outputs:
            with printer.delimited(" shared_outs(", ")"):
                printer.print_list(range(len(self.outputs)), shared)
        print_result_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, False, print_block_terminators=bool(self.outputs))
        mapping = {} if self.mapping is None else {"mapping": self.mapping}
        printer.print_op_attributes(mapping | self.attributes)


OPS = [ForallOp, InParallelOp]
