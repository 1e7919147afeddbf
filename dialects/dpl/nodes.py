"""Ops that each stand for one node pattern. A value that is used twice matches one thing."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar, Self

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ..relay import Shape, ShapeType
from ..relay.attributes import decode, encode, parse_value, print_value
from ..relay.syntax import print_spaced
from ..relay.types import parse_shape, print_shape
from ..text import parse_defined
from .arguments import Arguments, ArgumentsOp
from .types import NODE


class NodeOp(IRDLOperation):
    """A pattern with no argument list."""

    result = result_def(NODE)

    def __init__(
        self, *operands: SSAValue | list[SSAValue], **properties: Attribute | None
    ) -> None:
        super().__init__(operands=operands, result_types=[NODE], properties=properties)

    def with_attributes(self, parser: Parser) -> Self:
        self.attributes.update(parser.parse_optional_attr_dict())
        return self


class LabelledOp(NodeOp):
    """A pattern without children, which may give a name."""

    label = opt_prop_def(StringAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        label = parser.parse_optional_str_literal()
        return cls(label=None if label is None else StringAttr(label)).with_attributes(parser)

    def print(self, printer: Printer) -> None:
        printer.print_string("" if self.label is None else f" {self.label}")
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class WildcardOp(LabelledOp):
    """Anything, or any attribute. Wildcards of one name are one: `%x = dpl.wildcard`."""

    name = "dpl.wildcard"


@irdl_op_definition
class VarOp(LabelledOp):
    """A parameter, a `let` or a Relax binding: `%x = dpl.var "x"`."""

    name = "dpl.var"


@irdl_op_definition
class DataflowVarOp(LabelledOp):
    """A binding that does not leave its block: `%x = dpl.dataflow_var`."""

    name = "dpl.dataflow_var"


@irdl_op_definition
class GlobalOp(LabelledOp):
    """A function of the module: `%f = dpl.global "f"`."""

    name = "dpl.global"


@irdl_op_definition
class ExternOp(LabelledOp):
    """A registered function: `%f = dpl.extern "my_relu"`."""

    name = "dpl.extern"


@irdl_op_definition
class OperatorOp(NodeOp):
    """An op as a callee, to choose among several: `%add = dpl.operator "add"`."""

    name = "dpl.operator"
    op_name = prop_def(StringAttr)
    assembly_format = "$op_name attr-dict"


@irdl_op_definition
class ConstantOp(NodeOp):
    """Any constant, or one that is filled with a number: `%one = dpl.constant filled 1.0`."""

    name = "dpl.constant"
    filled = opt_prop_def(IntegerAttr | FloatAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        filled = encode(parse_value(parser)) if parser.parse_optional_keyword("filled") else None
        return cls(filled=filled).with_attributes(parser)

    def print(self, printer: Printer) -> None:
        if self.filled is not None:
            printer.print_string(" filled ")
            print_value(printer, decode(self.filled))
        printer.print_op_attributes(self.attributes)


class SizesOp(NodeOp):
    """A pattern with a list of sizes, in which `?` is any."""

    sizes = prop_def(ShapeType)

    @property
    def dims(self) -> Shape:
        return self.sizes.data or ()

    def verify_(self) -> None:
        if self.sizes.data is None:
            raise VerifyException("expected a list of sizes")

    def print(self, printer: Printer) -> None:
        for operand in self.operands:
            print_spaced(printer, operand)
        printer.print_string(" ")
        print_shape(printer, self.sizes.data)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class ShapeOp(SizesOp):
    """A shape that is passed as a value: `%s = dpl.shape [n, 8]`."""

    name = "dpl.shape"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(sizes=ShapeType(parse_shape(parser))).with_attributes(parser)


@irdl_op_definition
class HasShapeOp(SizesOp):
    """A tensor of this shape: `%y = dpl.has_shape %x [n, ?]`."""

    name = "dpl.has_shape"
    pattern = operand_def(NODE)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pattern = parse_defined(parser)
        return cls(pattern, sizes=ShapeType(parse_shape(parser))).with_attributes(parser)


@irdl_op_definition
class HasTypeOp(NodeOp):
    """A value of this type, whose `?`s may be anything: `%y = dpl.has_type %x : tensor<?xf32>`."""

    name = "dpl.has_type"
    pattern = operand_def(NODE)
    type = prop_def(Attribute)
    assembly_format = "$pattern attr-dict `:` $type"


@irdl_op_definition
class HasDtypeOp(NodeOp):
    """A tensor with these elements: `%y = dpl.has_dtype %x : f32`."""

    name = "dpl.has_dtype"
    pattern = operand_def(NODE)
    type = prop_def(Attribute)
    assembly_format = "$pattern attr-dict `:` $type"


@irdl_op_definition
class SameShapeOp(NodeOp):
    """A tensor with the shape of others: `%y = dpl.same_shape %x as %a, %b`."""

    name = "dpl.same_shape"
    pattern = operand_def(NODE)
    others = var_operand_def(NODE)
    assembly_format = "$pattern `as` $others attr-dict"


@irdl_op_definition
class OneUserOp(NodeOp):
    """A value that one op uses: `%y = dpl.one_user %x`."""

    name = "dpl.one_user"
    pattern = operand_def(NODE)
    assembly_format = "$pattern attr-dict"


@irdl_op_definition
class NamedOp(NodeOp):
    """A capture. Those of one name match one value: `%y = dpl.named "y" %x`."""

    name = "dpl.named"
    pattern = operand_def(NODE)
    label = prop_def(StringAttr)
    assembly_format = "$label $pattern attr-dict"


@irdl_op_definition
class NotOp(NodeOp):
    """Anything that a pattern does not match: `%y = dpl.not %x`."""

    name = "dpl.not"
    pattern = operand_def(NODE)
    assembly_format = "$pattern attr-dict"


class PairOp(NodeOp):
    """A pattern made of two."""

    left = operand_def(NODE)
    right = operand_def(NODE)
    assembly_format = "$left `,` $right attr-dict"


@irdl_op_definition
class OrOp(PairOp):
    """Either pattern: `%c = dpl.or %a, %b`."""

    name = "dpl.or"


@irdl_op_definition
class AndOp(PairOp):
    """Both patterns: `%c = dpl.and %a, %b`."""

    name = "dpl.and"


class TripleOp(NodeOp):
    """A pattern made of three."""

    first = operand_def(NODE)
    second = operand_def(NODE)
    third = operand_def(NODE)
    assembly_format = "$first `,` $second `,` $third attr-dict"


@irdl_op_definition
class IfOp(TripleOp):
    """An `if`: `%y = dpl.if %condition, %then, %else`."""

    name = "dpl.if"


@irdl_op_definition
class LetOp(TripleOp):
    """A `let`: `%y = dpl.let %var, %value, %body`."""

    name = "dpl.let"


@irdl_op_definition
class DominatesOp(TripleOp):
    """A child that every use of a parent leads to: `%y = dpl.dominates %parent, %path, %child`."""

    name = "dpl.dominates"


@irdl_op_definition
class ItemOp(NodeOp):
    """One item of a tuple, or any: `%y = dpl.item %t[0]`, `%y = dpl.item %t[?]`."""

    name = "dpl.item"
    source = operand_def(NODE)
    index = opt_prop_def(IntegerAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parse_defined(parser)
        with parser.in_square_brackets():
            is_any = parser.parse_optional_punctuation("?")
            index = None if is_any else IntegerAttr(parser.parse_integer(allow_boolean=False), i64)
        return cls(source, index=index).with_attributes(parser)

    def print(self, printer: Printer) -> None:
        print_spaced(printer, self.source)
        printer.print_string(f"[{'?' if self.index is None else self.index.value.data}]")
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class OpOp(ArgumentsOp):
    """An op by name: `%y = dpl.op "sum"(%x, keepdims = true, axis = %axes)`.

    `...` after the operands allows more of them.
    """

    name = "dpl.op"
    op_name = prop_def(StringAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op_name = StringAttr(parser.parse_str_literal())
        return cls(Arguments.parse(parser), op_name=op_name)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.op_name}")
        self.arguments.print(printer)


class HeadedOp(ArgumentsOp):
    """A pattern whose first operand stands before the argument list."""

    TAKES_OPERANDS: ClassVar[bool] = True
    TAKES_ATTRIBUTES: ClassVar[bool] = True

    @property
    def rest(self) -> Arguments:
        return replace(self.arguments, operands=self.arguments.operands[1:])

    def verify_(self) -> None:
        super().verify_()
        if not self.arguments.operands:
            raise VerifyException(f"{self.name} needs an operand")
        if not self.TAKES_OPERANDS and (self.rest.operands or self.is_open):
            raise VerifyException(f"{self.name} takes attributes only")
        if not self.TAKES_ATTRIBUTES:
            _verify_plain_list(self, self.rest)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        head, rest = parse_defined(parser), Arguments.parse(parser)
        return cls(replace(rest, operands=[head, *rest.operands]))

    def print(self, printer: Printer) -> None:
        print_spaced(printer, self.inputs[0])
        self.rest.print(printer)


def _verify_plain_list(op: ArgumentsOp, arguments: Arguments) -> None:
    if arguments.attrs or (arguments.is_open and arguments.operands):
        raise VerifyException(f"{op.name} takes a list of patterns, or just '...'")


@irdl_op_definition
class CallOp(HeadedOp):
    """A call of whatever a pattern matches: `%y = dpl.call %add_or_multiply(%a, %b)`."""

    name = "dpl.call"


@irdl_op_definition
class HasAttrOp(HeadedOp):
    """An op or function with attributes: `%y = dpl.has_attr %x(Composite = "conv_relu")`."""

    name = "dpl.has_attr"
    TAKES_OPERANDS: ClassVar[bool] = False


@irdl_op_definition
class FunctionOp(HeadedOp):
    """A function, by its result and then its parameters: `%f = dpl.function %body(%a, %b)`."""

    name = "dpl.function"
    TAKES_ATTRIBUTES: ClassVar[bool] = False


@irdl_op_definition
class TupleOp(ArgumentsOp):
    """A tuple: `%t = dpl.tuple(%a, %b)`, `dpl.tuple unordered(%a, %b)` or `dpl.tuple(...)`."""

    name = "dpl.tuple"
    unordered = opt_prop_def(UnitAttr)

    def verify_(self) -> None:
        super().verify_()
        _verify_plain_list(self, self.arguments)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unordered = UnitAttr() if parser.parse_optional_keyword("unordered") else None
        return cls(Arguments.parse(parser), unordered=unordered)

    def print(self, printer: Printer) -> None:
        printer.print_string(" unordered" * bool(self.unordered))
        self.arguments.print(printer)


NODE_OPS = [
    *(WildcardOp, VarOp, DataflowVarOp, GlobalOp, ExternOp, OperatorOp, ConstantOp, ShapeOp),
    *(HasShapeOp, HasTypeOp, HasDtypeOp, HasAttrOp, SameShapeOp, OneUserOp, NamedOp),
    *(NotOp, OrOp, AndOp, DominatesOp, OpOp, CallOp, TupleOp, ItemOp, FunctionOp, IfOp, LetOp),
]
