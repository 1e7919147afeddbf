"""`llvm` ops and attributes that xDSL lacks, or restricts to scalars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    BoolAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    IntegerType,
    VectorType,
    container_of,
    i1,
    i32,
)
from xdsl.dialects.utils import parse_dynamic_index_list_without_types, print_dynamic_index_list
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from .arith import with_element
from .extend import derived_op, extend, rules_of

LOOP_ANNOTATION = "loop_annotation"


@irdl_attr_definition
class LoopUnrollAttr(ParametrizedAttribute):
    """`#llvm.loop_unroll<full = true>`, `<count = 4 : i32>` or `<disable = true>`"""

    name = "llvm.loop_unroll"
    options: DictionaryAttr

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def option() -> tuple[str, Attribute]:
            key = parser.parse_identifier()
            parser.parse_punctuation("=")
            value = parser.parse_attribute()
            if key not in ("full", "count", "disable") or not isinstance(value, IntegerAttr):
                parser.raise_error("expected 'full = true', 'count = N' or 'disable = true'")
            return key, value

        options = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, option)
        return [DictionaryAttr(dict(options))]

    def print_parameters(self, printer: Printer) -> None:
        options = ", ".join(f"{key} = {value}" for key, value in self.options.data.items())
        printer.print_string(f"<{options}>")

    def option(self, key: str) -> int:
        """The value of an option, or 0 if it is not set."""
        value = self.options.data.get(key)
        return abs(value.value.data) if isinstance(value, IntegerAttr) else 0


@irdl_attr_definition
class LoopAnnotationAttr(ParametrizedAttribute):
    """`#llvm.loop_annotation<unroll = <full = true>>`"""

    name = "llvm.loop_annotation"
    unroll: LoopUnrollAttr

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            parser.parse_keyword("unroll")
            parser.parse_punctuation("=")
            unroll = parser.parse_optional_attribute()
            return [unroll or LoopUnrollAttr.new(LoopUnrollAttr.parse_parameters(parser))]

    def print_parameters(self, printer: Printer) -> None:
        with printer.delimited("<unroll = ", ">"):
            self.unroll.print_parameters(printer)


def unroll_annotation(
    full: bool = False, count: int = 0, disable: bool = False
) -> LoopAnnotationAttr:
    """The value of a loop's `loop_annotation` attribute that tells LLVM how to unroll it."""
    options: dict[str, Attribute] = {"count": IntegerAttr(count, 32)} if count else {}
    flags = {"full": full, "disable": disable}
    options |= {key: BoolAttr.from_bool(True) for key, is_set in flags.items() if is_set}
    return LoopAnnotationAttr(LoopUnrollAttr(DictionaryAttr(options)))


@derived_op
class BrOp(llvm.BrOp):
    loop_annotation = opt_prop_def(LoopAnnotationAttr)
    irdl_options = (ParsePropInAttrDict(),)


@derived_op
class GEPOp(llvm.GEPOp):
    """`%q = llvm.getelementptr inbounds %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32`

    Unlike xDSL's, it takes vectors of indices and stores `inbounds` where MLIR does.
    """

    INBOUNDS: ClassVar[int] = 3

    ptr = operand_def(llvm.LLVMPointerType)
    ssa_indices = var_operand_def(container_of(IntegerType))
    result = result_def()
    noWrapFlags = prop_def(IntegerAttr, default_value=IntegerAttr(0, i32))
    traits = traits_def(Pure())

    def __post_init__(self) -> None:
        if self.properties.pop("inbounds", None) is not None:
            self.properties["noWrapFlags"] = IntegerAttr(self.INBOUNDS, i32)
        super().__post_init__()

    def verify_(self) -> None:
        rules_of(llvm.GEPOp)(self)
        dynamic = self.rawConstantIndices.get_values().count(llvm.GEP_USE_SSA_VAL)
        if dynamic != len(self.ssa_indices):
            raise VerifyException(f"expected {dynamic} dynamic indices")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        flags = cls.INBOUNDS if parser.parse_optional_keyword("inbounds") else 0
        base = parser.parse_unresolved_operand()
        dynamic, indices = parse_dynamic_index_list_without_types(parser, llvm.GEP_USE_SSA_VAL)
        parser.parse_punctuation(":")
        types = parser.parse_function_type()
        parser.parse_punctuation(",")
        return cls.create(
            operands=parser.resolve_operands([base, *dynamic], types.inputs.data, parser.pos),
            result_types=types.outputs.data,
            properties={
                "rawConstantIndices": DenseArrayBase.from_list(i32, indices),
                "elem_type": parser.parse_type(),
                "noWrapFlags": IntegerAttr(flags, i32),
            },
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" inbounds " if self.noWrapFlags.value.data & 1 else " ")
        printer.print_operand(self.ptr)
        indices = self.rawConstantIndices.iter_values()
        print_dynamic_index_list(printer, llvm.GEP_USE_SSA_VAL, self.ssa_indices, indices)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)
        printer.print_string(f", {self.elem_type}")


@irdl_op_definition
class PoisonOp(IRDLOperation):
    name = "llvm.mlir.poison"
    res = result_def()
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($res)"


@irdl_op_definition
class UIToFPOp(llvm.GenericCastOp):
    name = "llvm.uitofp"


@irdl_op_definition
class FPToSIOp(llvm.GenericCastOp):
    name = "llvm.fptosi"


@irdl_op_definition
class FPToUIOp(llvm.GenericCastOp):
    name = "llvm.fptoui"


@irdl_op_definition
class AddrSpaceCastOp(llvm.GenericCastOp):
    name = "llvm.addrspacecast"


@derived_op
class TruncOp(llvm.TruncOp):
    """Unlike xDSL's, it stores its overflow flags as the number that MLIR does."""

    overflowFlags = prop_def(IntegerAttr, default_value=IntegerAttr(0, i32))
    traits = traits_def(Pure())

    def __post_init__(self) -> None:
        if isinstance(flags := self.properties.get("overflowFlags"), llvm.OverflowAttr):
            self.properties["overflowFlags"] = IntegerAttr(flags.to_int(), i32)
        super().__post_init__()

    def verify_(self) -> None:
        source, result = map(get_element_type_or_self, (self.arg.type, self.res.type))
        assert isinstance(source, IntegerType) and isinstance(result, IntegerType)
        if source.bitwidth <= result.bitwidth:
            raise VerifyException("the result must be narrower than the operand")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arg, flags = parser.parse_unresolved_operand(), llvm.OverflowAttr.parse(parser).to_int()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(arg, parser.parse_type())
        parser.parse_keyword("to")
        properties = {"overflowFlags": IntegerAttr(flags, i32)}
        return cls.create(
            operands=[operand], result_types=[parser.parse_type()], properties=properties
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.arg)
        llvm.OverflowAttr.from_int(self.overflowFlags.value.data & 3).print(printer)
        printer.print_string(f" : {self.arg.type} to {self.res.type}")


@irdl_op_definition
class ExtractElementOp(IRDLOperation):
    name = "llvm.extractelement"
    T: ClassVar = VarConstraint("T", AnyAttr())
    vector = operand_def(VectorType.constr(T))
    position = operand_def(IntegerType)
    res = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


@derived_op
class FCmpOp(llvm.FCmpOp):
    T: ClassVar = VarConstraint("T", container_of(AnyFloat))
    lhs = operand_def(T)
    rhs = operand_def(T)
    res = result_def(container_of(i1))
    fastmathFlags = opt_prop_def(llvm.FastMathAttr)

    def verify_(self) -> None:
        if not 0 <= self.predicate.value.data < len(llvm.ALL_FCMP_FLAGS):
            raise VerifyException(f"unknown predicate {self.predicate.value.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate = llvm.FCmpPredicateFlag(parser.parse_str_literal()).to_int()
        operands = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        properties = {"predicate": IntegerAttr(predicate, 64), **parser.parse_optional_attr_dict()}
        parser.parse_punctuation(":")
        type_ = parser.parse_type()
        return cls.create(
            operands=[parser.resolve_operand(operand, type_) for operand in operands],
            result_types=[with_element(type_, i1)],
            properties=properties,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f' "{llvm.ALL_FCMP_FLAGS[self.predicate.value.data].value}" ')
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.properties, reserved_attr_names=["predicate"])
        printer.print_string(f" : {self.lhs.type}")


@derived_op
class SelectOp(llvm.SelectOp):
    T: ClassVar = VarConstraint("T", AnyAttr())
    cond = operand_def(container_of(i1))
    lhs = operand_def(T)
    rhs = operand_def(T)
    fastmathFlags = opt_prop_def(llvm.FastMathAttr)


DIALECT = extend(
    llvm.LLVM,
    [
        *(BrOp, GEPOp, PoisonOp, ExtractElementOp, FCmpOp, SelectOp),
        *(UIToFPOp, FPToSIOp, FPToUIOp, TruncOp, AddrSpaceCastOp),
    ],
    [LoopUnrollAttr, LoopAnnotationAttr],
)
