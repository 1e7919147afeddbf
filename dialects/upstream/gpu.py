"""`gpu` ops that xDSL lacks, or has no syntax for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import auto
from typing import ClassVar, Self

from xdsl.dialects import gpu
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    i1,
    i32,
    i64,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.dialects.utils.format import print_func_argument
from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    ParametrizedAttribute,
    Region,
    SpacedOpaqueSyntaxAttribute,
    SSAValue,
)
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_attr_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import (
    Pure,
    SymbolOpInterface,
)
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from . import gpu_memory
from .extend import derived_op, extend

KERNEL = "gpu.kernel"
CONTAINER_MODULE = "gpu.container_module"
"""The mark that MLIR wants on a module that launches kernels."""


class AddressSpace(StrEnum):
    GLOBAL = auto()
    WORKGROUP = auto()
    PRIVATE = auto()


@irdl_attr_definition
class AddressSpaceAttr(EnumAttribute[AddressSpace]):
    name = "gpu.address_space"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> AddressSpace:
        with parser.in_angle_brackets():
            return super().parse_parameter(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class ShuffleMode(StrEnum):
    XOR = auto()
    UP = auto()
    DOWN = auto()
    IDX = auto()


@irdl_attr_definition
class ShuffleModeAttr(EnumAttribute[ShuffleMode], SpacedOpaqueSyntaxAttribute):
    name = "gpu.shuffle_mode"


@irdl_attr_definition
class ObjectAttr(ParametrizedAttribute):
    """`#gpu.object<#nvvm.target<chip = "sm_80">, assembly = "...">`"""

    name = "gpu.object"
    target: Attribute
    assembly: StringAttr

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            target = parser.parse_attribute()
            parser.parse_punctuation(",")
            parser.parse_keyword("assembly")
            parser.parse_punctuation("=")
            return target, StringAttr(parser.parse_str_literal())

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{self.target}, assembly = {self.assembly}>")


@irdl_attr_definition
class SelectObjectAttr(ParametrizedAttribute):
    """Has a binary use its first object. MLIR's generic form needs it."""

    name = "gpu.select_object"


@derived_op
class ModuleOp(gpu.ModuleOp):
    def __init__(self, name: str, body: Region) -> None:
        IRDLOperation.__init__(self, properties={"sym_name": StringAttr(name)}, regions=[body])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, body = parser.parse_symbol_name().data, parser.parse_region()
        return cls(name, body if body.blocks else Region(Block()))

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name.data)
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)


@irdl_op_definition
class BinaryOp(IRDLOperation):
    """A compiled `gpu.module`: `gpu.binary @kernels [#gpu.object<...>]`"""

    name = "gpu.binary"
    sym_name = prop_def(StringAttr)
    objects = prop_def(ArrayAttr[ObjectAttr])
    offloadingHandler = prop_def(SelectObjectAttr, default_value=SelectObjectAttr())
    traits = traits_def(SymbolOpInterface())

    def __init__(self, name: str, objects: Attribute) -> None:
        super().__init__(properties={"sym_name": StringAttr(name), "objects": objects})

    @property
    def assembly(self) -> str:
        return self.objects.data[0].assembly.data

    def verify_(self) -> None:
        if len(self.objects) != 1:
            raise VerifyException("expected one object")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(parser.parse_symbol_name().data, parser.parse_attribute())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name.data)
        printer.print_string(f" {self.objects}")


@derived_op
class FuncOp(gpu.FuncOp):
    """A kernel. Its body takes the parameters, and then the buffers in shared memory.

    gpu.func @f(%n: index) workgroup(%s: memref<8xf32, #gpu.address_space<workgroup>>) kernel {
    """

    arg_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    known_block_size = opt_prop_def(DenseArrayBase.constr(i32))
    kernel = opt_attr_def(UnitAttr, attr_name=KERNEL)
    workgroup_attributions = opt_attr_def(IntegerAttr)

    def __init__(
        self,
        name: str,
        body: Region,
        parameter_attributes: Sequence[Mapping[str, Attribute]],
        block_size: Attribute | None,
    ) -> None:
        types, count = body.blocks[0].arg_types, len(parameter_attributes)
        marks = ArrayAttr(map(DictionaryAttr, parameter_attributes))
        IRDLOperation.__init__(
            self,
            properties={
                "function_type": FunctionType.from_lists(types[:count], []),
                "arg_attrs": marks if any(parameter_attributes) else None,
                "known_block_size": block_size,
            },
            attributes={
                "sym_name": StringAttr(name),
                KERNEL: UnitAttr(),
                "workgroup_attributions": IntegerAttr(len(types) - count, i64),
            },
            regions=[body],
        )

    def __post_init__(self) -> None:
        # xDSL's class keeps the size in an attribute, as MLIR once did.
        if (size := self.attributes.pop("gpu.known_block_size", None)) is not None:
            self.properties["known_block_size"] = size
        super().__post_init__()

    @property
    def parameters(self) -> Sequence[BlockArgument]:
        return self.body.blocks[0].args[: len(self.function_type.inputs)]

    @property
    def workgroup(self) -> Sequence[BlockArgument]:
        return self.body.blocks[0].args[len(self.function_type.inputs) :]

    def attributes_of(self, parameter: BlockArgument) -> DictionaryAttr:
        return self.arg_attrs.data[parameter.index] if self.arg_attrs else DictionaryAttr({})

    def verify_(self) -> None:
        inputs = self.function_type.inputs.data
        if not self.body.blocks or tuple(each.type for each in self.parameters) != inputs:
            raise VerifyException("the body's arguments must start with the function's inputs")
        if self.arg_attrs is not None and len(self.arg_attrs) != len(inputs):
            raise VerifyException("expected attributes for each parameter")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, parens = parser.parse_symbol_name().data, parser.Delimiter.PAREN
        parameters = parser.parse_comma_separated_list(
            parens, lambda: (parser.parse_argument(), parser.parse_optional_attr_dict())
        )
        arguments = [argument for argument, _ in parameters]
        if parser.parse_optional_keyword("workgroup"):
            arguments += parser.parse_comma_separated_list(parens, parser.parse_argument)
        parser.parse_keyword("kernel")
        given = parser.parse_optional_attr_dict_with_keyword()
        attributes = dict(given.data) if given else {}
        if not (body := parser.parse_region(arguments)).blocks:
            parser.raise_error("a kernel ends with gpu.return")
        marks = [marks for _, marks in parameters]
        op = cls(name, body, marks, attributes.pop("known_block_size", None))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name.data)
        with printer.in_parens():
            printer.print_list(
                self.parameters, lambda it: print_func_argument(printer, it, self.attributes_of(it))
            )
        if self.workgroup:
            with printer.delimited(" workgroup(", ")"):
                printer.print_list(self.workgroup, printer.print_block_argument)
        printer.print_string(" kernel")
        hidden = ("sym_name", "function_type", "arg_attrs", KERNEL, "workgroup_attributions")
        printer.print_op_attributes(
            self.properties | self.attributes, reserved_attr_names=hidden, print_keyword=True
        )
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)


@derived_op
class ReturnOp(gpu.ReturnOp):
    assembly_format = "attr-dict ($args^ `:` type($args))?"


@derived_op
class BarrierOp(gpu.BarrierOp):
    assembly_format = "attr-dict"


class IdOp(IRDLOperation):
    """`%t = gpu.thread_id x upper_bound 256`"""

    dimension = prop_def(gpu.DimensionAttr)
    upper_bound = opt_prop_def(IntegerAttr[IndexType])
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def __init__(self, dimension: str, upper_bound: int | None = None) -> None:
        properties = {
            "dimension": gpu.DimensionAttr(gpu.DimensionEnum(dimension)),
            "upper_bound": None if upper_bound is None else IntegerAttr(upper_bound, IndexType()),
        }
        IRDLOperation.__init__(self, result_types=[IndexType()], properties=properties)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dimension = parser.parse_str_enum(gpu.DimensionEnum)
        is_bounded = parser.parse_optional_keyword("upper_bound")
        return cls(dimension, parser.parse_integer() if is_bounded else None)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.dimension.data}")
        if self.upper_bound is not None:
            printer.print_string(f" upper_bound {self.upper_bound.value.data}")


@derived_op
class ThreadIdOp(IdOp, gpu.ThreadIdOp):
    pass


@derived_op
class BlockIdOp(IdOp, gpu.BlockIdOp):
    pass


@irdl_op_definition
class ShuffleOp(IRDLOperation):
    """Another lane's value: `%y, %valid = gpu.shuffle xor %x, %offset, %width : f32`"""

    name = "gpu.shuffle"
    T: ClassVar = VarConstraint("T", AnyAttr())
    value = operand_def(T)
    offset = operand_def(i32)
    width = operand_def(i32)
    mode = prop_def(ShuffleModeAttr)
    result = result_def(T)
    valid = result_def(i1)
    assembly_format = "$mode $value `,` $offset `,` $width attr-dict `:` type($value)"

    def __init__(self, mode: str, value: SSAValue, offset: SSAValue, width: SSAValue) -> None:
        super().__init__(
            operands=[value, offset, width],
            result_types=[value.type, i1],
            properties={"mode": ShuffleModeAttr(ShuffleMode(mode))},
        )


@derived_op
class LaunchFuncOp(gpu.LaunchFuncOp):
    """`gpu.launch_func @m::@f blocks in (%a, %b, %c) threads in (%d, %e, %f) args(%n : index)`

    The operands that have no syntax here are there for MLIR's generic form, and must be absent.
    """

    def __init__(
        self, kernel: Attribute, sizes: Sequence[SSAValue], arguments: Sequence[SSAValue]
    ) -> None:
        """`sizes` are the three of the grid, and the three of a block."""
        operands = [(), *sizes, (), (), (), (), arguments, ()]
        IRDLOperation.__init__(
            self, operands=operands, result_types=[()], properties={"kernel": kernel}
        )

    @property
    def grid(self) -> Sequence[SSAValue]:
        return self.gridSizeX, self.gridSizeY, self.gridSizeZ

    @property
    def threads(self) -> Sequence[SSAValue]:
        return self.blockSizeX, self.blockSizeY, self.blockSizeZ

    def verify_(self) -> None:
        if self.results or len(self.operands) != 6 + len(self.kernelOperands):
            raise VerifyException("tokens, clusters and dynamic shared memory are not supported")
        if any(size.type != IndexType() for size in self.operands[:6]):
            raise VerifyException("the sizes must be of type index")
        if len(self.kernel.nested_references) != 1:
            raise VerifyException("name the kernel as @module::@function")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def sizes(keyword: str) -> Sequence[SSAValue]:
            parser.parse_keyword(keyword)
            parser.parse_keyword("in")
            values = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parser.parse_operand(IndexType())
            )
            return values if len(values) == 3 else parser.raise_error("expected three sizes")

        def argument() -> SSAValue:
            value = parser.parse_unresolved_operand()
            parser.parse_punctuation(":")
            return parser.resolve_operand(value, parser.parse_type())

        kernel, shape = parser.parse_attribute(), [*sizes("blocks"), *sizes("threads")]
        arguments: list[SSAValue] = []
        if parser.parse_optional_keyword("args"):
            arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)
        op = cls(kernel, shape, arguments)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        def argument(value: SSAValue) -> None:
            printer.print_operand(value)
            printer.print_string(f" : {value.type}")

        printer.print_string(f" {self.kernel}")
        for keyword, sizes in (("blocks", self.grid), ("threads", self.threads)):
            with printer.delimited(f" {keyword} in (", ")"):
                printer.print_list(sizes, printer.print_operand)
        if self.kernelOperands:
            with printer.delimited(" args(", ")"):
                printer.print_list(self.kernelOperands, argument)
        printer.print_op_attributes(self.attributes)


DIALECT = extend(
    gpu.GPU,
    [
        *(ModuleOp, BinaryOp, FuncOp, ReturnOp, LaunchFuncOp),
        *(ThreadIdOp, BlockIdOp, BarrierOp, ShuffleOp),
        *gpu_memory.OPERATIONS,
    ],
    [AddressSpaceAttr, ShuffleModeAttr, ObjectAttr, SelectObjectAttr],
)
