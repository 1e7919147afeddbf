"""Buffers: their types, and the ops that allocate, read and write them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Self, TypeAlias, cast

from xdsl.dialects.builtin import MemRefType, NoneAttr, StringAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect
from xdsl.utils.exceptions import VerifyException

from ...runtime.errors import TenloomError
from ..dtypes import dtype_of, element_type, scalar_type
from ..operands import parse_optional_defined
from ..symbolic import (
    ZERO,
    Expr,
    ExprLike,
    ExprListAttr,
    as_expr,
    check_shape,
    parse_expr,
    parse_exprs,
    print_expr,
    print_exprs,
)
from .values import is_integer

Index: TypeAlias = "Expr | SSAValue"
"""A symbolic index, or one that depends on data, which is checked when the kernel runs."""


@irdl_attr_definition
class BufferType(ParametrizedAttribute, TypeAttribute):
    """A row-major buffer of symbolic shape, `!tir.buffer<[n, 8], f32>`, where no `memref` fits."""

    name = "tir.buffer"

    shape: ExprListAttr
    element_type: Attribute

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            shape = parse_exprs(parser)
            parser.parse_punctuation(",")
            return ExprListAttr(shape), parser.parse_type()

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            print_exprs(printer, self.shape.data)
            printer.print_string(", ")
            printer.print_attribute(self.element_type)


def buffer_type(shape: Iterable[ExprLike], dtype: str) -> Attribute:
    """A `memref` if every extent is fixed, and a `!tir.buffer` otherwise."""
    return _buffer_type(tuple(map(as_expr, shape)), dtype)


@functools.lru_cache(maxsize=1024)
def _buffer_type(extents: tuple[Expr, ...], dtype: str) -> Attribute:
    if any(extent.constant is not None and extent.constant < 0 for extent in extents):
        raise TenloomError(f"the shape {list(extents)} has a negative extent")
    check_shape(extents)
    if any(extent.symbols for extent in extents):
        return BufferType(ExprListAttr(extents), element_type(dtype))
    return MemRefType(element_type(dtype), [int(extent) for extent in extents])


def is_buffer(type_: Attribute) -> bool:
    return isinstance(type_, BufferType | MemRefType)


def shape_of(buffer: SSAValue) -> tuple[Expr, ...]:
    if type(buffer.type) is BufferType:
        return buffer.type.shape.data
    return _fixed_shape(cast("MemRefType[Attribute]", buffer.type).get_shape())


@functools.lru_cache(maxsize=1024)
def _fixed_shape(sizes: tuple[int, ...]) -> tuple[Expr, ...]:
    return tuple(map(as_expr, sizes))


def buffer_dtype(buffer: SSAValue) -> str:
    return dtype_of(cast(BufferType, buffer.type).element_type)


def verify_buffer_type(type_: Attribute) -> None:
    if not is_buffer(type_):
        raise VerifyException(f"expected a memref or a !tir.buffer, not {type_}")
    dtype_of(cast(BufferType, type_).element_type)
    if isinstance(type_, BufferType):
        if any((extent.constant or 0) < 0 for extent in type_.shape.data):
            raise VerifyException(f"{type_} has a negative extent")
        return
    memref = cast("MemRefType[Attribute]", type_)
    if any(extent < 0 for extent in memref.get_shape()):
        raise VerifyException(f"{memref} must name its unknown sizes, as in !tir.buffer<[n], f32>")
    if not isinstance(memref.layout, NoneAttr) or not isinstance(memref.memory_space, NoneAttr):
        raise VerifyException(f"{memref} has a layout or memory space, but buffers are row-major")


@irdl_op_definition
class AllocOp(IRDLOperation):
    """Uninitialised scratch that lives until the end of the enclosing region.

    In a loop, each iteration has its own. The scope is a label for the reader: lowering puts
    small buffers on the stack whatever their scope.

        %tile = tir.alloc "local" : memref<6x64xf32>
    """

    name = "tir.alloc"

    scope = prop_def(StringAttr)
    buffer = result_def()

    def __init__(self, type_: Attribute, scope: str = "global", name: str | None = None) -> None:
        super().__init__(result_types=[type_], properties={"scope": StringAttr(scope)})
        if name is not None and SSAValue.is_valid_name(name):
            self.buffer.name_hint = name

    def verify_(self) -> None:
        verify_buffer_type(self.buffer.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        scope = parser.parse_optional_str_literal() or "global"
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(parser.parse_type(), scope)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        if self.scope.data != "global":
            printer.print_string(" ")
            printer.print_string_literal(self.scope.data)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.buffer.type)


class AccessOp(IRDLOperation):
    """A read or a write of one element."""

    buffer = operand_def()
    dynamic = var_operand_def()
    symbolic = prop_def(ExprListAttr)
    """One index for each dimension, with zero where `dynamic` supplies it."""
    dynamic_dims = prop_def(ExprListAttr)

    @staticmethod
    def _encode(indices: Sequence[Index]) -> tuple[list[SSAValue], dict[str, Attribute]]:
        dims = [dim for dim, index in enumerate(indices) if not isinstance(index, Expr)]
        symbolic = tuple(index if isinstance(index, Expr) else ZERO for index in indices)
        values = [index for index in indices if not isinstance(index, Expr)]
        return values, {"symbolic": ExprListAttr(symbolic), "dynamic_dims": ExprListAttr.of(dims)}

    @property
    def indices(self) -> tuple[Index, ...]:
        indices: list[Index] = list(self.symbolic.data)
        for dim, value in zip(self.dynamic_dims.data, self.dynamic, strict=True):
            indices[int(dim)] = value
        return tuple(indices)

    def redirect(self, buffer: SSAValue, indices: Sequence[Index]) -> None:
        """Access another element, of this buffer or another of the same dtype."""
        values, properties = self._encode(indices)
        leading = self.operands[: len(self.operands) - len(self.dynamic) - 1]
        self.operands = [*leading, buffer, *values]
        self.properties |= properties

    def _verify_access(self, element: Attribute) -> None:
        verify_buffer_type(self.buffer.type)
        rank, count = len(shape_of(self.buffer)), len(self.symbolic.data)
        if count != rank:
            raise VerifyException(f"a buffer of rank {rank} takes {rank} indices, not {count}")
        dims = [dim for dim in range(rank) if dim in self.dynamic_dims.data]
        if tuple(dims) != self.dynamic_dims.data or len(dims) != len(self.dynamic):
            raise VerifyException("dynamic_dims must list one dimension for each index operand")
        for value in self.dynamic:
            if not is_integer(value.type):
                raise VerifyException(f"an index must be an integer, not {value.type}")
        if element != (expected := scalar_type(buffer_dtype(self.buffer))):
            raise VerifyException(f"an element of {self.buffer.type} is {expected}, not {element}")

    @staticmethod
    def _parse_element(parser: Parser) -> tuple[SSAValue, list[Index], dict[str, Attribute]]:
        def parse_index() -> Index:
            value = parse_optional_defined(parser)
            return parse_expr(parser) if value is None else value

        position = parser.pos
        unresolved = parser.parse_unresolved_operand()
        indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_index)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        buffer = parser.resolve_operand(unresolved, parser.parse_type())
        try:
            verify_buffer_type(buffer.type)
        except (VerifyException, TenloomError) as error:
            parser.raise_error(error.args[0], position)
        return buffer, indices, attributes

    def _print_element(self, printer: Printer) -> None:
        def print_index(index: Index) -> None:
            if isinstance(index, Expr):
                print_expr(printer, index)
            else:
                printer.print_operand(index)

        printer.print_operand(self.buffer)
        with printer.in_square_brackets():
            printer.print_list(self.indices, print_index)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.buffer.type)


@irdl_op_definition
class LoadOp(AccessOp):
    """Read an element. An index is symbolic, or an integer value that is checked at run time.

    %x = tir.load %A[i * 4 + j, %k] : memref<16x8xf32>
    """

    name = "tir.load"

    result = result_def()
    traits = traits_def(MemoryReadEffect())

    def __init__(self, buffer: SSAValue, indices: Sequence[Index]) -> None:
        values, properties = self._encode(indices)
        element = scalar_type(buffer_dtype(buffer))
        super().__init__(operands=[buffer, values], result_types=[element], properties=properties)

    def verify_(self) -> None:
        self._verify_access(self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer, indices, attributes = cls._parse_element(parser)
        op = cls(buffer, indices)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self._print_element(printer)


@irdl_op_definition
class StoreOp(AccessOp):
    """Write an element.

    tir.store %x, %B[i, j] : memref<16x8xf32>
    """

    name = "tir.store"

    value = operand_def()
    traits = traits_def(MemoryWriteEffect())

    def __init__(self, value: SSAValue, buffer: SSAValue, indices: Sequence[Index]) -> None:
        values, properties = self._encode(indices)
        super().__init__(operands=[value, buffer, values], properties=properties)

    def verify_(self) -> None:
        self._verify_access(self.value.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        buffer, indices, attributes = cls._parse_element(parser)
        op = cls(parser.resolve_operand(value, scalar_type(buffer_dtype(buffer))), buffer, indices)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.value)
        printer.print_string(", ")
        self._print_element(printer)
