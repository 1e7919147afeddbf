"""The host's `gpu` ops on memory, which xDSL has no syntax for."""

from __future__ import annotations

from xdsl.dialects import gpu
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
    VariadicOperandVariable,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from .extend import derived_op
from .memref import verify_compatible

_ASYNC = "custom<AsyncDependencies>(type($asyncToken), $asyncDependencies)"


@irdl_custom_directive
class AsyncDependencies(CustomDirective):
    """An optional `async`, for an op that gives a token, and `[%tokens]` that it waits for."""

    token: TypeDirective
    dependencies: VariadicOperandVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        is_async = parser.parse_optional_keyword("async")
        self.token.set(state, [gpu.AsyncTokenType()] if is_async else [])
        tokens = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, parser.parse_unresolved_operand
        )
        self.dependencies.set(state, tokens or [])

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        if self.token.get(op):
            printer.print_string(" async")
        if tokens := self.dependencies.get(op):
            with printer.delimited(" [", "]"):
                printer.print_list(tokens, printer.print_operand)


class MaybeAsync(IRDLOperation):
    custom_directives = (AsyncDependencies,)


@derived_op
class AllocOp(MaybeAsync, gpu.AllocOp):
    """`%m = gpu.alloc (%n) : memref<?xf32>`"""

    assembly_format = (
        f"{_ASYNC} (`host_shared` $hostShared^)? ` ` `(` $dynamicSizes `)` "
        "(`[` $symbolOperands^ `]`)? attr-dict `:` type($result)"
    )


@derived_op
class DeallocOp(MaybeAsync, gpu.DeallocOp):
    irdl_options = ()  # MLIR stores no sizes for the operands.
    assembly_format = f"{_ASYNC} $buffer attr-dict `:` type($buffer)"


@derived_op
class MemcpyOp(MaybeAsync, gpu.MemcpyOp):
    """`gpu.memcpy %to, %from : memref<4xf32>, memref<?xf32>`"""

    irdl_options = ()
    assembly_format = f"{_ASYNC} $dst `,` $src attr-dict `:` type($dst) `,` type($src)"

    def verify_(self) -> None:
        verify_compatible(self.src.type, self.dst.type)


@derived_op
class WaitOp(MaybeAsync, gpu.WaitOp):
    assembly_format = f"{_ASYNC} attr-dict"


OPERATIONS = (AllocOp, DeallocOp, MemcpyOp, WaitOp)
