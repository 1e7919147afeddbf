"""Constants, tuples, `let` and `if`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
from xdsl.dialects.builtin import IntegerAttr, StringAttr, TupleType, i64
from xdsl.interfaces import HasFolderInterface
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ...runtime.errors import TenloomError
from ..operands import parse_defined
from ..weights import TensorData, tensor_array, tensor_attr
from .functions import Terminator
from .relations import conflict, contradicts, refine, same_layout
from .syntax import parse_arguments, parse_tail, print_arguments, print_spaced, print_tail
from .types import UNKNOWN, describe, tensor_of, tensor_type, tuple_type
from .values import suggest_name


class SelfTypedOp(IRDLOperation):
    """A pure op whose result's type follows from its operands."""

    result = result_def()
    traits = traits_def(Pure())

    def inferred_type(self) -> Attribute:
        raise NotImplementedError

    def verify_(self) -> None:
        if contradicts(self.result.type, inferred := self.inferred_type()):
            raise VerifyException(
                f"{self.name} gives {describe(inferred)}, "
                f"but its result is declared as {describe(self.result.type)}"
            )


@irdl_op_definition
class ConstantOp(IRDLOperation, HasFolderInterface):
    """A constant tensor: `%0 = relay.constant dense<[1, 2]> : tensor<2xi32>`."""

    name = "relay.constant"
    value = prop_def(TensorData)
    result = result_def()
    traits = traits_def(Pure(), ConstantLike())

    def __init__(self, value: np.ndarray | TensorData, name: str = "weight") -> None:
        """A large array goes to the table of weights, uncopied, under `name`."""
        data = tensor_attr(value, name) if isinstance(value, np.ndarray) else value
        super().__init__(properties={"value": data}, result_types=[data.type])

    @property
    def array(self) -> np.ndarray:
        return tensor_array(self.value, self)

    def fold(self) -> Sequence[Attribute]:
        return (self.value,)

    def verify_(self) -> None:
        if self.result.type != self.value.type or tensor_of(self.result).static_shape is None:
            raise VerifyException("a constant must have the static type of its data")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        value = parser.parse_attribute()
        if not isinstance(value, TensorData):
            parser.raise_error("expected dense<...> or dense_resource<...>")
        op = cls(value)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        printer.print_attribute(self.value)


@irdl_op_definition
class TupleOp(SelfTypedOp):
    """Makes a tuple: `%0 = relay.tuple(%a, %b)`."""

    name = "relay.tuple"
    fields = var_operand_def()

    def __init__(self, fields: Sequence[SSAValue]) -> None:
        super().__init__(operands=[fields], result_types=[tuple_type(it.type for it in fields)])

    def inferred_type(self) -> Attribute:
        return tuple_type(self.operand_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_tail(parser, cls(parse_arguments(parser)))

    def print(self, printer: Printer) -> None:
        print_arguments(printer, self.fields)
        print_tail(printer, self, implied=self.inferred_type())


@irdl_op_definition
class ItemOp(SelfTypedOp, HasFolderInterface):
    """Takes one field of a tuple: `%1 = relay.item %0[1]`."""

    name = "relay.item"
    source = operand_def()
    position = prop_def(IntegerAttr, prop_name="index")

    def __init__(self, source: SSAValue, index: int) -> None:
        super().__init__(
            operands=[source],
            properties={"index": IntegerAttr(index, i64)},
            result_types=[_field_type(source.type, index) or UNKNOWN],
        )

    @property
    def index(self) -> int:
        return self.position.value.data

    def inferred_type(self) -> Attribute:
        field = _field_type(self.source.type, self.index)
        if field is None:
            raise TenloomError(f"{describe(self.source.type)} has no field {self.index}")
        return field

    def fold(self) -> Sequence[SSAValue] | None:
        source = self.source.owner
        return (source.fields[self.index],) if isinstance(source, TupleOp) else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parse_defined(parser)
        with parser.in_square_brackets():
            index = parser.parse_integer(allow_boolean=False, allow_negative=False)
        return parse_tail(parser, cls(source, index))

    def print(self, printer: Printer) -> None:
        print_spaced(printer, self.source)
        printer.print_string(f"[{self.index}]")
        print_tail(printer, self, implied=_field_type(self.source.type, self.index) or UNKNOWN)


def _field_type(type_: Attribute, index: int) -> Attribute | None:
    if isinstance(type_, TupleType) and 0 <= index < len(type_.types):
        return type_.types.data[index]
    return UNKNOWN if type_ == UNKNOWN and index >= 0 else None


@irdl_op_definition
class LetOp(SelfTypedOp):
    """Gives a value a name, and may state its type: `%v = relay.let "v" = %0`.

    It is the identity, kept as an op so that the binding survives printing and can be matched.
    """

    name = "relay.let"
    var_name = prop_def(StringAttr)
    annotation = opt_prop_def(Attribute)
    value = operand_def()

    def __init__(self, name: str, value: SSAValue, annotation: Attribute | None = None) -> None:
        super().__init__(
            operands=[value],
            properties={"var_name": StringAttr(name), "annotation": annotation},
            result_types=[_let_type(annotation, value.type)],
        )
        suggest_name(self.result, name)

    def inferred_type(self) -> Attribute:
        if self.annotation is not None and conflict(self.annotation, self.value.type):
            raise TenloomError(
                f"%{self.var_name.data} is declared as {describe(self.annotation)}, "
                f"but its value is {describe(self.value.type)}"
            )
        return _let_type(self.annotation, self.value.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_str_literal()
        annotation = parser.parse_type() if parser.parse_optional_punctuation(":") else None
        parser.parse_punctuation("=")
        return parse_tail(parser, cls(name, parse_defined(parser), annotation))

    def print(self, printer: Printer) -> None:
        stated = "" if self.annotation is None else f" : {self.annotation}"
        printer.print_string(f" {self.var_name}{stated} =")
        print_spaced(printer, self.value)
        print_tail(printer, self, implied=_let_type(self.annotation, self.value.type))


def _let_type(annotation: Attribute | None, value: Attribute) -> Attribute:
    if annotation is None:
        return value
    return annotation if conflict(annotation, value) else refine(annotation, value)


@irdl_op_definition
class YieldOp(Terminator):
    """Ends a branch of `relay.if`."""

    name = "relay.yield"
    traits = traits_def(IsTerminator(), Pure())

    def verify_(self) -> None:
        if not isinstance(self.parent_op(), IfOp):
            raise VerifyException("relay.yield must end a branch of relay.if")


@irdl_op_definition
class IfOp(IRDLOperation):
    """Runs one of two branches, as a scalar bool decides.

    %0 = relay.if %c -> tensor<4xf32> { relay.yield %a } else { relay.yield %b }
    """

    name = "relay.if"
    condition = operand_def()
    then_region = region_def("single_block")
    else_region = region_def("single_block")
    result = result_def()
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self, condition: SSAValue, then: Region, otherwise: Region, result_type: Attribute = UNKNOWN
    ) -> None:
        super().__init__(
            operands=[condition], regions=[then, otherwise], result_types=[result_type]
        )

    @property
    def yielded(self) -> list[SSAValue]:
        """The value of each branch."""
        ends = [region.block.last_op for region in self.regions]
        return [end.value for end in ends if isinstance(end, YieldOp)]

    def check_types(self) -> None:
        if conflict(self.condition.type, tensor_type((), "bool")):
            found = describe(self.condition.type)
            raise TenloomError(f"the condition of an if must be a scalar bool, but is {found}")
        then, otherwise = (value.type for value in self.yielded)
        if not same_layout(then, otherwise):
            raise TenloomError(
                f"the branches of an if give {describe(then)} and {describe(otherwise)}"
            )

    def verify_(self) -> None:
        if len(self.yielded) != 2 or any(region.block.args for region in self.regions):
            raise VerifyException("each branch must take no arguments and end in relay.yield")
        self.check_types()
        for value in self.yielded:
            if conflict(self.result.type, value.type):
                raise VerifyException(
                    f"a branch gives {describe(value.type)}, "
                    f"but the result is declared as {describe(self.result.type)}"
                )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parse_defined(parser)
        stated = parser.parse_type() if parser.parse_optional_punctuation("->") else UNKNOWN
        then = parser.parse_region()
        parser.parse_keyword("else")
        op = cls(condition, then, parser.parse_region(), stated)
        op.attributes.update(parser.parse_optional_attr_dict())
        return op

    def print(self, printer: Printer) -> None:
        print_spaced(printer, self.condition)
        printer.print_string(" " if self.result.type == UNKNOWN else f" -> {self.result.type} ")
        printer.print_region(self.then_region)
        printer.print_string(" else ")
        printer.print_region(self.else_region)
        printer.print_op_attributes(self.attributes)
