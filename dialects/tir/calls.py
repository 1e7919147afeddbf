"""Calls out of a kernel, to a C function or a registered Python one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import VerifyException

from ..dtypes import scalar_type
from ..operands import parse_defined
from ..symbolic import Expr, ExprListAttr, parse_exprs, print_exprs
from .buffers import AccessOp, Index, buffer_dtype, shape_of
from .loops import parse_body


class PlaceOp(AccessOp):
    """Says something of where a window of a buffer lies, given the window's first element.

    It names that element as a load would, so that it follows the buffer when that moves or shrinks.
    """

    sizes = prop_def(ExprListAttr)
    result = result_def(i64)

    def __init__(self, buffer: SSAValue, indices: Sequence[Index], sizes: Sequence[Expr]) -> None:
        values, properties = self._encode(indices)
        properties["sizes"] = ExprListAttr(tuple(sizes))
        super().__init__(operands=[buffer, values], result_types=[i64], properties=properties)

    def verify_(self) -> None:
        self._verify_access(scalar_type(buffer_dtype(self.buffer)))
        if len(self.sizes.data) > len(shape_of(self.buffer)):
            raise VerifyException("it lists more sizes than the buffer has dimensions")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        sizes = parse_exprs(parser)
        buffer, indices, attributes = cls._parse_element(parser)
        op = cls(buffer, indices, sizes)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_exprs(printer, self.sizes.data)
        printer.print_string(" ")
        self._print_element(printer)


@irdl_op_definition
class AddressOp(PlaceOp):
    """An element's address, for a `tir.call` that needs the last dimensions to have these sizes.

    %tile = tir.address [16] %A[i * 4, 0] : memref<64x16xf32>
    """

    name = "tir.address"

    def verify_(self) -> None:
        super().verify_()
        if not all(isinstance(use.operation, CallOp) for use in self.result.uses):
            raise VerifyException("only tir.call may use an address")


@irdl_op_definition
class StrideOp(PlaceOp):
    """How many elements apart the rows of a window lie, whose last dimensions have these sizes.

    %row = tir.stride [16] %A[i * 4, j * 16] : memref<64x64xf32>
    """

    name = "tir.stride"


@irdl_op_definition
class CallOp(IRDLOperation):
    """Call a C function, or with `packed` the Python function that is registered under the name.

    The region never runs. It loads and stores all that the callee may, which is what analyses go
    by. A packed call is given the whole of a buffer, whose address must list all its sizes.

        %status = tir.call "negate"(%tile, %count) -> i32 {
          tir.for i to 16 { ... }
        }
    """

    name = "tir.call"

    callee = prop_def(StringAttr)
    packed = opt_prop_def(UnitAttr)
    arguments = var_operand_def()
    result = opt_result_def()
    effects = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue],
        result_type: Attribute | None,
        effects: Region | None = None,
        packed: bool = False,
    ) -> None:
        super().__init__(
            operands=[arguments],
            result_types=[result_type],
            regions=[effects or Region(Block())],
            properties={"callee": StringAttr(callee), "packed": UnitAttr() if packed else None},
        )

    def verify_(self) -> None:
        name = self.callee.data
        if self.packed and self.result is not None:
            raise VerifyException("a packed call has no result")
        if not self.packed and not (name.isidentifier() and name.isascii()):
            raise VerifyException(f"'{name}' is not the name of a C function")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        packed = parser.parse_optional_keyword("packed") is not None
        callee = parser.parse_str_literal()
        arguments = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parse_defined(parser)
        )
        result_type = parser.parse_type() if parser.parse_optional_punctuation("->") else None
        return cls(callee, arguments, result_type, parse_body(parser), packed)

    def print(self, printer: Printer) -> None:
        printer.print_string(" packed " if self.packed else " ")
        printer.print_attribute(self.callee)
        with printer.in_parens():
            printer.print_list(self.arguments, printer.print_operand)
        if self.result is not None:
            printer.print_string(" -> ")
            printer.print_attribute(self.result.type)
        printer.print_string(" ")
        printer.print_region(self.effects, print_empty_block=False)
