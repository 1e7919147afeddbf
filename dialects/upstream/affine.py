"""`affine` ops that xDSL lacks, or that it parses, prints or verifies unlike MLIR."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    i32,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .affine_access import LoadOp, StoreOp, VectorLoadOp, VectorStoreOp
from .affine_syntax import MapReader, print_expressions
from .extend import derived_op, extend
from .syntax import (
    parse_body,
    parse_dims_and_symbols,
    parse_result_types,
    print_dims_and_symbols,
    print_result_types,
)

REDUCTIONS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
"""The reductions of `affine.parallel`, at the positions that MLIR stores."""


@irdl_op_definition
class MaxOp(IRDLOperation):
    """`%r = affine.max affine_map<(d0) -> (d0 - 1, 0)>(%i)`"""

    name = "affine.max"
    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def __init__(self, operands: Sequence[SSAValue], map: AffineMap):
        super().__init__(
            operands=[operands], properties={"map": AffineMapAttr(map)}, result_types=[IndexType()]
        )

    def verify_(self) -> None:
        if len(self.operands) != self.map.data.num_dims + self.map.data.num_symbols:
            raise VerifyException("expected an operand for each dimension and symbol of the map")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        map = parser.parse_attribute()
        if not isinstance(map, AffineMapAttr):
            parser.raise_error("expected an affine map")
        return cls(parse_dims_and_symbols(parser), map.data)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.map)
        print_dims_and_symbols(printer, self.operands, self.map.data.num_dims)


@derived_op
class IfOp(affine.IfOp):
    """`affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%i) { ... } else { ... }`"""

    def verify_(self) -> None:
        if len(self.args) != self.condition.data.num_dims + self.condition.data.num_symbols:
            raise VerifyException("expected an operand for each dimension and symbol of the set")
        _verify_yield(self.then_region, self.result_types)
        if self.res or self.else_region.blocks:
            _verify_yield(self.else_region, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.parse_attribute()
        operands, types = parse_dims_and_symbols(parser), parse_result_types(parser)
        regions = [parse_body(parser, (), affine.YieldOp.get), Region()]
        if parser.parse_optional_keyword("else"):
            regions[1] = parse_body(parser, (), affine.YieldOp.get)
        return cls.create(
            operands=operands,
            result_types=types,
            properties={"condition": condition},
            regions=regions,
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.condition}")
        print_dims_and_symbols(printer, self.args, self.condition.data.num_dims)
        print_result_types(printer, self.result_types)
        for prefix, region in zip((" ", " else "), self.regions, strict=True):
            if region.blocks:
                printer.print_string(prefix)
                printer.print_region(region, False, print_block_terminators=bool(self.res))
        printer.print_op_attributes(self.attributes)


@derived_op
class ParallelOp(affine.ParallelOp):
    """`affine.parallel (%i) = (0) to (symbol(%n)) { ... }`

    A loop's lower bound is the maximum of its group of results, and its upper bound the minimum.
    """

    reductions = prop_def(ArrayAttr[IntegerAttr])
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        lower_operands: Sequence[SSAValue],
        lower: AffineMap,
        upper_operands: Sequence[SSAValue],
        upper: AffineMap,
        body: Region,
        result_types: Sequence[Attribute] = (),
    ):
        """Loops of step 1. A single loop takes all the results of a map as its group."""
        rank = len(body.block.args)
        properties = {"reductions": _integers([]), "steps": _integers([1] * rank)}
        for side, map in (("lower", lower), ("upper", upper)):
            groups = [len(map.results)] if rank == 1 else [1] * rank
            properties |= _bound_properties(side, map, groups)
        super().__init__(
            operands=[[*lower_operands, *upper_operands]],
            properties=properties,
            regions=[body],
            result_types=[result_types],
        )

    def bounds(self, upper: bool) -> tuple[list[Sequence[AffineExpr]], Sequence[SSAValue], int]:
        """Each loop's group of expressions, their operands, and how many are dimensions."""
        split = self.lowerBoundsMap.data.num_dims + self.lowerBoundsMap.data.num_symbols
        map = (self.upperBoundsMap if upper else self.lowerBoundsMap).data
        sizes = (self.upperBoundsGroups if upper else self.lowerBoundsGroups).get_values()
        edges = accumulate(sizes, initial=0)
        groups: list[Sequence[AffineExpr]] = [map.results[a:b] for a, b in pairwise(edges)]
        return groups, self.operands[split:] if upper else self.operands[:split], map.num_dims

    def verify_(self) -> None:
        rank = len(self.steps)
        if self.body.block.arg_types != (IndexType(),) * rank:
            raise VerifyException("expected an index argument and a step for each loop")
        if any(step.value.data < 1 for step in self.steps):
            raise VerifyException("steps must be positive")
        for upper, map in enumerate((self.lowerBoundsMap.data, self.upperBoundsMap.data)):
            groups, operands, _ = self.bounds(bool(upper))
            if len(groups) != rank or not all(groups):
                raise VerifyException("expected a lower and an upper bound for each loop")
            if len(operands) != map.num_dims + map.num_symbols:
                raise VerifyException("expected an operand for each dimension and symbol")
        kinds = [kind.value.data for kind in self.reductions]
        if len(kinds) != len(self.res) or not all(0 <= kind < len(REDUCTIONS) for kind in kinds):
            raise VerifyException("expected a reduction for each result")
        _verify_yield(self.body, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def in_parens(parse):
            return parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse)

        names = in_parens(lambda: parser.parse_argument(expect_type=False))
        parser.parse_punctuation("=")
        lower_operands, properties = _parse_bounds(parser, "lower", "max")
        parser.parse_keyword("to")
        upper_operands, upper = _parse_bounds(parser, "upper", "min")
        has_steps = parser.parse_optional_keyword("step")
        steps = in_parens(parser.parse_integer) if has_steps else [1] * len(names)
        kinds = (
            in_parens(parser.parse_str_literal) if parser.parse_optional_keyword("reduce") else []
        )
        if not set(kinds) <= set(REDUCTIONS):
            parser.raise_error(f"a reduction is one of {', '.join(REDUCTIONS)}")
        properties |= upper
        properties["steps"] = _integers(steps)
        properties["reductions"] = _integers([REDUCTIONS.index(kind) for kind in kinds])
        types = parse_result_types(parser)
        body = parse_body(parser, [name.resolve(IndexType()) for name in names], affine.YieldOp.get)
        return cls.create(
            operands=[*lower_operands, *upper_operands],
            result_types=types,
            properties=properties,
            regions=[body],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        with printer.delimited(" (", ")"):
            printer.print_list(self.body.block.args, printer.print_ssa_value)
        with printer.delimited(" = (", ")"):
            _print_bounds(printer, "max", *self.bounds(upper=False))
        with printer.delimited(" to (", ")"):
            _print_bounds(printer, "min", *self.bounds(upper=True))
        steps = [step.value.data for step in self.steps]
        if any(step != 1 for step in steps):
            printer.print_string(f" step ({', '.join(map(str, steps))})")
        if self.res:
            kinds = ", ".join(f'"{REDUCTIONS[kind.value.data]}"' for kind in self.reductions)
            printer.print_string(f" reduce ({kinds})")
        print_result_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, False, print_block_terminators=bool(self.res))
        printer.print_op_attributes(self.attributes)


def _verify_yield(region: Region, types: Sequence[Attribute]) -> None:
    last = region.block.last_op if len(region.blocks) == 1 else None
    if not isinstance(last, affine.YieldOp) or last.operand_types != tuple(types):
        raise VerifyException("each region must end in an affine.yield of the result types")


def _integers(values: Sequence[int]) -> Attribute:
    return ArrayAttr(IntegerAttr(value, 64) for value in values)


def _bound_properties(side: str, map: AffineMap, groups: Sequence[int]) -> dict[str, Attribute]:
    sizes = DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(groups)]), groups)
    return {f"{side}BoundsMap": AffineMapAttr(map), f"{side}BoundsGroups": sizes}


def _parse_bounds(
    parser: Parser, side: str, keyword: str
) -> tuple[list[SSAValue], dict[str, Attribute]]:
    reader = MapReader(parser)

    def group() -> list[AffineExpr]:
        if parser.parse_optional_keyword(keyword):
            return parser.parse_comma_separated_list(parser.Delimiter.PAREN, reader.expression)
        return [reader.expression()]

    groups = parser.parse_comma_separated_list(parser.Delimiter.PAREN, group)
    map = reader.map_of([expr for exprs in groups for expr in exprs])
    return reader.operands, _bound_properties(side, map, [len(exprs) for exprs in groups])


def _print_bounds(
    printer: Printer,
    keyword: str,
    groups: Sequence[Sequence[AffineExpr]],
    operands: Sequence[SSAValue],
    dims: int,
) -> None:
    def group(exprs: Sequence[AffineExpr]) -> None:
        with printer.delimited(*((f"{keyword}(", ")") if len(exprs) > 1 else ("", ""))):
            print_expressions(printer, exprs, operands, dims)

    printer.print_list(groups, group)


DIALECT = extend(
    affine.Affine, [LoadOp, StoreOp, VectorLoadOp, VectorStoreOp, MaxOp, IfOp, ParallelOp]
)
