"""Kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import cf, scf
from xdsl.dialects.builtin import ArrayAttr, IndexType, StringAttr, UnitAttr, VectorType
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, NoTerminator, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from ..dtypes import dtype_of, scalar_type
from ..locations import error_at, located
from ..plugins import lowerings
from ..symbolic import symbol
from .axes import verify_axes
from .buffers import AccessOp, buffer_dtype, is_buffer, shape_of, verify_buffer_type
from .instructions import InstructionOp
from .loops import BlockOp
from .scope import verify_scopes
from .values import is_integer

_CONTROL_FLOW = (
    scf.IfOp.name,
    scf.WhileOp.name,
    scf.ConditionOp.name,
    scf.YieldOp.name,
    cf.AssertOp.name,
    "gpu.barrier",
)


@irdl_op_definition
class FuncOp(IRDLOperation):
    """A kernel, which takes buffers and scalars and writes its results into buffers.

    A signed integer parameter is a symbol, and so is each dimension of a buffer that is a bare
    name. Beside this dialect, the body holds scalar `arith` and `math`, `scf.if`, `scf.while`,
    `cf.assert` and `gpu.barrier`. With `noalias`, no buffer that is written overlaps another.

        tir.func @scale(%A: !tir.buffer<[n], f32>, %factor: f32, repeats: index) noalias {
          ...
        }
    """

    name = "tir.func"

    sym_name = prop_def(StringAttr)
    sym_visibility = opt_prop_def(StringAttr)
    param_names = prop_def(ArrayAttr[StringAttr])
    param_types = prop_def(ArrayAttr[Attribute])
    """As the caller sees them: the body sees an unsigned scalar as a signless one."""
    restrict = opt_prop_def(UnitAttr)
    region = region_def("single_block")
    traits = traits_def(NoTerminator(), IsolatedFromAbove(), SymbolOpInterface())

    def __init__(
        self,
        name: str,
        params: Sequence[tuple[str, Attribute]],
        *,
        private: bool = False,
        noalias: bool = False,
        region: Region | None = None,
    ) -> None:
        if region is None:
            region = Region(Block(arg_types=[_inner_type(type_) for _, type_ in params]))
        super().__init__(
            regions=[region],
            properties={
                "sym_name": StringAttr(name),
                "sym_visibility": StringAttr("private") if private else None,
                "param_names": ArrayAttr(StringAttr(param) for param, _ in params),
                "param_types": ArrayAttr(type_ for _, type_ in params),
                "restrict": UnitAttr() if noalias else None,
            },
        )
        for (param, _), argument in zip(params, region.blocks[0].args, strict=False):
            argument.name_hint = param if SSAValue.is_valid_name(param) else None

    @property
    def body(self) -> Block:
        return self.region.block

    @property
    def is_private(self) -> bool:
        return self.sym_visibility is not None and self.sym_visibility.data == "private"

    @property
    def noalias(self) -> bool:
        return self.restrict is not None

    @property
    def params(self) -> dict[str, BlockArgument]:
        return {name.data: arg for name, arg in zip(self.param_names, self.body.args, strict=True)}

    @property
    def buffers(self) -> list[BlockArgument]:
        return [argument for argument in self.body.args if is_buffer(argument.type)]

    @property
    def scalar_symbols(self) -> dict[str, BlockArgument]:
        """The parameters that are symbols."""
        params = zip(self.params.items(), self.param_types, strict=True)
        return {name: argument for (name, argument), type_ in params if is_integer(type_)}

    @property
    def size_symbols(self) -> dict[str, tuple[BlockArgument, int]]:
        """The symbols that are a dimension of a parameter, each with the first such dimension."""
        found: dict[str, tuple[BlockArgument, int]] = {}
        for buffer in self.buffers:
            for dim, extent in enumerate(shape_of(buffer)):
                if extent.name is not None:
                    found.setdefault(extent.name, (buffer, dim))
        return found

    @property
    def symbols(self) -> frozenset[str]:
        return frozenset({*self.scalar_symbols, *self.size_symbols})

    def erase_param(self, param: BlockArgument) -> None:
        """Drop a buffer parameter that nothing uses."""
        names, types = list(self.param_names), list(self.param_types)
        del names[param.index], types[param.index]
        self.body.erase_arg(param)
        self.param_names, self.param_types = ArrayAttr(names), ArrayAttr(types)

    def sync_signature(self) -> None:
        """Record the buffer parameters' types after an edit has changed them."""
        pairs = zip(self.body.args, self.param_types, strict=True)
        self.param_types = ArrayAttr(arg.type if is_buffer(arg.type) else old for arg, old in pairs)

    def verify_(self) -> None:
        self._verify_params()
        verify_scopes(self.body, self.symbols)
        for op in self.body.walk():
            _verify_member(op)
        for op in self.body.walk():
            if isinstance(op, BlockOp):
                with located(op):
                    op.verify_()
                verify_axes(op)

    def _verify_params(self) -> None:
        declared = tuple(_inner_type(type_) for type_ in self.param_types)
        if declared != self.body.arg_types or len(self.param_names) != len(declared):
            raise VerifyException(
                "the parameters' names and types do not match the body's arguments"
            )
        if len(self.params) != len(declared):
            raise VerifyException("two parameters have the same name")
        for name, argument in self.scalar_symbols.items():
            symbol(name)
            if argument.first_use is not None:
                raise VerifyException(f"'{name}' is a symbol: take its value with tir.value")
        for buffer in self.buffers:
            verify_buffer_type(buffer.type)
        for buffer in self.buffers:
            for name in sorted(
                {n for extent in shape_of(buffer) for n in extent.symbols} - self.symbols
            ):
                raise error_at(
                    self,
                    f"nothing gives a value to '{name}' in the shape {list(shape_of(buffer))}",
                    f"add an integer parameter '{name}', or a buffer with '{name}' as a dimension",
                )
            buffer_dtype(buffer)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_param() -> tuple[str, Attribute, Parser.Argument | None]:
            argument = parser.parse_optional_argument(expect_type=False)
            if argument is None:
                name = parser.parse_identifier(context_msg=" or '%' for a parameter")
            elif parser.parse_optional_keyword("as"):
                name = parser.parse_str_literal()
            else:
                name = argument.name.text[1:]
            parser.parse_punctuation(":")
            position, type_ = parser.pos, parser.parse_type()
            if is_integer(type_) != (argument is None):
                hint = "write a signed integer parameter without '%', and any other with it"
                parser.raise_error(hint, position)
            return name, type_, argument and argument.resolve(_inner_type(type_))

        private = parser.parse_optional_keyword("private") is not None
        name = parser.parse_symbol_name().data
        params = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_param)
        noalias = parser.parse_optional_keyword("noalias") is not None
        attributes = parser.parse_optional_attr_dict_with_keyword()
        region = parser.parse_region([argument for *_, argument in params if argument is not None])
        if not region.blocks:
            region.add_block(Block())
        for position, (_, type_, argument) in enumerate(params):
            if argument is None:
                region.blocks[0].insert_arg(type_, position)
        op = cls(
            name, [param[:2] for param in params], private=private, noalias=noalias, region=region
        )
        op.attributes |= attributes.data if attributes else {}
        return op

    def print(self, printer: Printer) -> None:
        def print_param(param: tuple[tuple[str, BlockArgument], Attribute]) -> None:
            (name, argument), type_ = param
            if is_integer(type_):
                printer.print_string(name)
            elif printer.print_ssa_value(argument) != name:
                printer.print_string(" as ")
                printer.print_string_literal(name)
            printer.print_string(": ")
            printer.print_attribute(type_)

        printer.print_string(" private " if self.is_private else " ")
        printer.print_symbol_name(self.sym_name)
        with printer.in_parens():
            printer.print_list(zip(self.params.items(), self.param_types, strict=True), print_param)
        if self.noalias:
            printer.print_string(" noalias")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.region, print_entry_block_args=False, print_empty_block=False)


def _inner_type(type_: Attribute) -> Attribute:
    keeps = is_buffer(type_) or isinstance(type_, IndexType)
    return type_ if keeps else scalar_type(dtype_of(type_))


def _verify_member(op: Operation) -> None:
    if (
        isinstance(owner := op.parent_op(), InstructionOp)
        and op.parent_region() is owner.implementation
    ):
        return
    dialect = op.dialect_name()
    if isinstance(op, FuncOp) or not (
        dialect in ("tir", "arith", "math") or op.name in _CONTROL_FLOW
    ):
        places = [it.before for it in lowerings() if it.dialect == dialect]
        if not places:
            raise error_at(op, f"'{op.name}' cannot stand in a tir.func")
        if not any(places):
            return  # It is gone before any analysis asks what it reads and writes.
    uses_buffer = any(is_buffer(value.type) for value in op.operands)
    if uses_buffer and not isinstance(op, AccessOp | InstructionOp):
        raise error_at(op, "only tir.load and tir.store may use a buffer")
    if any(isinstance(result.type, VectorType) for result in op.results):
        raise error_at(op, "a kernel computes on scalars", "mark a loop 'vectorized' instead")
