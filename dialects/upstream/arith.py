"""`arith` comparisons, selection and casts on vectors, and the ops and flags that xDSL lacks."""

from __future__ import annotations

from typing import ClassVar, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
    VectorType,
    container_of,
    i1,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.printer import Printer
from xdsl.traits import HasCanonicalizationPatternsTrait, Pure
from xdsl.transforms.canonicalization_patterns.arith import ApplyCmpiPredicateToEqualOperands
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from . import arith_flags
from .extend import derived_op, extend

_INTEGERS = container_of(IntegerType)
_FLOATS = container_of(AnyFloat)
_MAY_WRAP = arith.IntegerOverflowAttr("none")


def with_element(type_: Attribute, element: Attribute) -> Attribute:
    """A scalar, vector or tensor type like `type_`, of `element`s."""
    if isinstance(type_, VectorType):
        return VectorType(element, type_.shape, type_.scalable_dims)
    if isinstance(type_, TensorType):
        return TensorType(element, type_.shape)
    return element


class Comparison(IRDLOperation):
    """`%r = arith.cmpi slt, %a, %b : vector<4xi32>`"""

    PREDICATES: ClassVar[tuple[str, ...]]

    predicate = prop_def(IntegerAttr)
    result = result_def()

    def __init__(
        self,
        lhs: SSAValue | Operation,
        rhs: SSAValue | Operation,
        predicate: str | int,
        fastmath: arith.FastMathFlagsAttr | None = None,
    ):
        code = self.PREDICATES.index(predicate) if isinstance(predicate, str) else predicate
        IRDLOperation.__init__(
            self,
            operands=[lhs, rhs],
            result_types=[with_element(SSAValue.get(lhs).type, i1)],
            properties={"predicate": IntegerAttr(code, 64), "fastmath": fastmath},
        )

    def verify_(self) -> None:
        if not 0 <= self.predicate.value.data < len(self.PREDICATES):
            raise VerifyException(f"unknown predicate {self.predicate.value.data}")
        if self.result.type != with_element(self.operands[0].type, i1):
            raise VerifyException("the result must be i1 in the shape of the operands")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate = parser.parse_optional_identifier_or_str_literal()
        if predicate not in cls.PREDICATES:
            parser.raise_error(f"expected one of {', '.join(cls.PREDICATES)}")
        parser.parse_punctuation(",")
        lhs = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        rhs = parser.parse_unresolved_operand()
        flags = None
        if parser.parse_optional_keyword("fastmath"):
            flags = arith.FastMathFlagsAttr(arith.FastMathFlagsAttr.parse_parameter(parser))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type_ = parser.parse_type()
        lhs, rhs = parser.resolve_operand(lhs, type_), parser.resolve_operand(rhs, type_)
        op = cls(lhs, rhs, predicate, flags)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.PREDICATES[self.predicate.value.data]}, ")
        printer.print_list(self.operands, printer.print_operand)
        flags = self.properties.get("fastmath")
        if isinstance(flags, arith.FastMathFlagsAttr) and flags.data:
            printer.print_string(" fastmath")
            flags.print_parameter(printer)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.operands[0].type)


class _FoldScalarComparison(ApplyCmpiPredicateToEqualOperands):
    """xDSL's pattern would give a scalar for a vector."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op.results[0].type == i1:
            super().match_and_rewrite(op, rewriter)


class _CmpiPatterns(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (_FoldScalarComparison(),)


@derived_op
class CmpiOp(Comparison, arith.CmpiOp):
    PREDICATES: ClassVar = tuple(arith.CMPI_COMPARISON_OPERATIONS)
    T: ClassVar = VarConstraint("T", arith.signlessIntegerLike)
    lhs = operand_def(T)
    rhs = operand_def(T)
    traits = traits_def(Pure(), _CmpiPatterns())


@derived_op
class CmpfOp(Comparison, arith.CmpfOp):
    PREDICATES: ClassVar = tuple(arith.CMPF_COMPARISON_OPERATIONS)
    T: ClassVar = VarConstraint("T", arith.floatingPointLike)
    lhs = operand_def(T)
    rhs = operand_def(T)


@derived_op
class SelectOp(arith.SelectOp):
    """`%r = arith.select %c, %a, %b : vector<4xi1>, vector<4xf32>`"""

    T: ClassVar = VarConstraint("T", AnyAttr())
    cond = operand_def()
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(T)

    def verify_(self) -> None:
        if self.cond.type not in (i1, with_element(self.result.type, i1)):
            raise VerifyException("the condition must be i1, or i1 in the shape of the result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        condition_type, type_ = i1, parser.parse_type()
        if parser.parse_optional_punctuation(","):
            condition_type, type_ = type_, parser.parse_type()
        op = cls(*parser.resolve_operands(names, [condition_type, type_, type_], start))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : " if self.cond.type == i1 else f" : {self.cond.type}, ")
        printer.print_attribute(self.result.type)


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """The remainder with the dividend's sign, as C's `fmod`."""

    name = "arith.remf"
    traits = traits_def(Pure())


class Cast(IRDLOperation):
    """`%r = arith.sitofp %a : vector<4xi32> to vector<4xf32>`"""

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def __init__(self, value: SSAValue | Operation, result_type: Attribute):
        IRDLOperation.__init__(self, operands=[value], result_types=[result_type])

    def verify_(self) -> None:
        source, result = self.operands[0].type, self.results[0].type
        if with_element(source, i1) != with_element(result, i1):
            raise VerifyException("the operand and the result must have the same shape")
        self.verify_elements(get_element_type_or_self(source), get_element_type_or_self(result))

    def verify_elements(self, source: Attribute, result: Attribute) -> None:
        """Check what the operand and result constraints cannot."""


class IndexCast(Cast):
    input = operand_def(container_of(IntegerType | IndexType))
    result = result_def(container_of(IntegerType | IndexType))

    def verify_elements(self, source: Attribute, result: Attribute) -> None:
        if isinstance(source, IndexType) == isinstance(result, IndexType):
            raise VerifyException("exactly one of the operand and the result must be an index")


class IntegerResize(Cast):
    WIDENS: ClassVar[bool] = True
    input = operand_def(_INTEGERS)
    result = result_def(_INTEGERS)

    def verify_elements(self, source: Attribute, result: Attribute) -> None:
        assert isinstance(source, IntegerType) and isinstance(result, IntegerType)
        if source.bitwidth == result.bitwidth or (source.bitwidth < result.bitwidth) != self.WIDENS:
            change = "wider" if self.WIDENS else "narrower"
            raise VerifyException(f"the result must be {change} than the operand")


class IntegerToFloat(Cast):
    input = operand_def(_INTEGERS)
    result = result_def(_FLOATS)


class FloatToInteger(Cast):
    input = operand_def(_FLOATS)
    result = result_def(_INTEGERS)


@derived_op
class IndexCastOp(IndexCast, arith.IndexCastOp):
    pass


@irdl_op_definition
class IndexCastUIOp(IndexCast):
    name = "arith.index_castui"


@derived_op
class ExtSIOp(IntegerResize, arith.ExtSIOp):
    pass


@derived_op
class ExtUIOp(IntegerResize, arith.ExtUIOp):
    pass


@derived_op
class TruncIOp(IntegerResize, arith.TruncIOp):
    WIDENS: ClassVar[bool] = False
    overflowFlags = opt_prop_def(arith.IntegerOverflowAttr)
    assembly_format = (
        "$input (`overflow` `` $overflowFlags^)? attr-dict `:` type($input) `to` type($result)"
    )

    def __post_init__(self) -> None:
        # MLIR's generic form spells out the default, which xDSL's class would refuse.
        if self.properties and self.overflowFlags == _MAY_WRAP:
            self.overflowFlags = None
        super().__post_init__()


@derived_op
class SIToFPOp(IntegerToFloat, arith.SIToFPOp):
    pass


@derived_op
class UIToFPOp(IntegerToFloat, arith.UIToFPOp):
    pass


@derived_op
class FPToSIOp(FloatToInteger, arith.FPToSIOp):
    pass


@derived_op
class FPToUIOp(FloatToInteger, arith.FPToUIOp):
    pass


_CASTS = [IndexCastOp, IndexCastUIOp, ExtSIOp, ExtUIOp, TruncIOp]
_CONVERSIONS = [SIToFPOp, UIToFPOp, FPToSIOp, FPToUIOp]
DIALECT = extend(
    arith.Arith,
    [CmpiOp, CmpfOp, SelectOp, RemfOp, *_CASTS, *_CONVERSIONS, *arith_flags.OPERATIONS],
)
