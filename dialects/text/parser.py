"""MLIR text to a verified module whose ops know their positions."""

from __future__ import annotations

import difflib
import math
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    IntAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    UnknownLoc,
)
from xdsl.ir import AttributeInvT, Operation, SSAValue
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import AttrParser, Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Position, Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ...runtime.errors import SourceLocation, TenloomError
from ..locations import SourceName, source_location
from ..upstream.affine_syntax import SemiAffineParser
from ..weights import Weight
from .context import make_context
from .lexer import Lexer
from .verifier import verify

MAX_NESTING = 80
MAX_LITERAL_BYTES = 1 << 30
_MAX_QUOTED_LINE = 1000


def parse_module(
    text: str,
    name: str = "<string>",
    ctx: Context | None = None,
    resources: Mapping[str, np.ndarray] | None = None,
) -> ModuleOp:
    """Parse and verify MLIR text. Any failure is a `TenloomError` that points into file `name`.

    `resources` gives the data of weights that the text only names.
    """
    module = parse_unverified(text, name, ctx, resources)
    verify(module)
    return module


def parse_unverified(
    text: str,
    name: str = "<string>",
    ctx: Context | None = None,
    resources: Mapping[str, np.ndarray] | None = None,
) -> ModuleOp:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _LocatingParser(ctx or make_context(), text, name, resources or {}).parse_file()


class _DenseElement(AttrParser._TensorLiteralElement):
    """An element of `dense<...>`. Hexadecimal is a float's bits, but xDSL reads a number."""

    def to_type(self, parser: AttrParser, type: Any) -> Any:
        is_hexadecimal = isinstance(self.value, int) and "x" in self.span.text
        if not (is_hexadecimal and isinstance(type, AnyFloat)):
            return super().to_type(parser, type)
        bits = self.to_int(parser, allow_negative=False)
        if bits.bit_length() > type.bitwidth:
            parser.raise_error(f"hexadecimal constant does not fit in {type}", self.span)
        return type.unpack(bits.to_bytes(type.compile_time_size, "little"), 1)[0]


class _LocatingParser(Parser):
    """xDSL's parser, recording positions and keeping resource data with the module."""

    def __init__(
        self, ctx: Context, text: str, name: str, resources: Mapping[str, np.ndarray]
    ) -> None:
        super().__init__(ctx, "", name)
        lines = text.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in lines[:-1])]
        source = SourceName(name)
        source.lines = ["", *(line if len(line) <= _MAX_QUOTED_LINE else "" for line in lines)]
        self._source = StringAttr(source)
        self._input = Input(text, name)
        self._open_ops: list[Position] = []
        self._first_uses: dict[str, Position] = {}
        self._weights = {key: Weight.holding(key, data) for key, data in resources.items()}

    def parse_file(self) -> ModuleOp:
        try:
            self._parser_state = ParserState(Lexer(self._input))
            return self._parse_top_level()
        except ParseError as error:
            raise TenloomError(_sentence(error.msg), self._locate(error.span.start)) from error
        except TenloomError as error:
            error.location = error.location or self._locate_failure()
            raise
        except RecursionError:
            raise TenloomError("the text is nested too deeply", self._locate_failure()) from None
        except Exception as error:
            # xDSL's op and attribute parsers reject bad text with asserts and arbitrary exceptions.
            message = _sentence(str(error)) or "malformed operation"
            raise TenloomError(message, self._locate_failure()) from error

    def _parse_top_level(self) -> ModuleOp:
        ops: list[Operation] = []
        while (kind := self._current_token.kind) is not MLIRTokenKind.EOF:
            if kind in (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT):
                self._parse_alias_def()
            elif kind is MLIRTokenKind.FILE_METADATA_BEGIN:
                self._parse_file_metadata_dictionary()
            else:
                ops.append(self.expect(self.parse_optional_operation, "expected an operation"))
        for name in self.forward_ssa_references:
            self.raise_error(f"use of undefined value '%{name}'", self._first_uses.get(name))
        return ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)

    def _location_attr(self, position: Position) -> FileLineColLoc:
        line = bisect_right(self._line_starts, position)
        column = position - self._line_starts[line - 1] + 1
        return FileLineColLoc(self._source, IntAttr(line), IntAttr(column))

    def _locate(self, position: Position) -> SourceLocation:
        return source_location(self._location_attr(min(position, len(self._input))))

    def _locate_failure(self) -> SourceLocation:
        return self._locate(self._open_ops[-1] if self._open_ops else self.pos)

    def parse_operation(self) -> Operation:
        if len(self._open_ops) > MAX_NESTING:
            self.raise_error(f"regions are nested more than {MAX_NESTING} deep")
        self._open_ops.append(self.pos)
        op = super().parse_operation()
        position = self._open_ops.pop()
        if isinstance(op.location, UnknownLoc):
            op.location = self._location_attr(position)
        return op

    def _parse_op_result_list(self) -> list[tuple[Span, int]]:
        results = super()._parse_op_result_list()
        self._open_ops[-1] = self.pos  # As in MLIR, an op is where its name is.
        return results

    def _get_op_by_name(self, name: str) -> type[Operation]:
        op_type = self.ctx.get_optional_op(name, dialect_stack=self._parser_state.dialect_stack)
        if op_type is None and name == "module":
            return self.ctx.get_op("builtin.module")
        if op_type is None:
            known = [op.name for op in self.ctx.loaded_ops]
            notes = [
                f"did you mean '{op}'?" for op in difflib.get_close_matches(name, known, 1, 0.8)
            ]
            raise TenloomError(f"unknown operation '{name}'", notes=notes)
        return op_type

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        name = operand.operand_name
        if name not in self.ssa_values and name not in self.forward_ssa_references:
            self._first_uses[name] = operand.span.start
        return super().resolve_operand(operand, type)

    def parse_affine_map(self) -> AffineMap:
        return SemiAffineParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return SemiAffineParser(self._parser_state).parse_affine_set()

    def _parse_tensor_literal_element(self) -> AttrParser._TensorLiteralElement:
        element = super()._parse_tensor_literal_element()
        return _DenseElement(element.is_negative, element.value, element.span)

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        start = self.pos
        self.parse_punctuation("<", " in dense attribute")
        if self._current_token.text in ("[", ">") or self._current_token.text.startswith('"'):
            self._resume_from(start)
            return super().parse_dense_int_or_fp_elements_attr(type)
        # xDSL would convert a splat's value once for each element.
        element = self._parse_tensor_literal_element()
        self.parse_punctuation(">", " in dense attribute")
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        value: Any = element.to_type(self, type.element_type)
        one = DenseIntOrFPElementsAttr.from_list(TensorType(type.element_type, []), [value])
        return DenseIntOrFPElementsAttr(type, BytesAttr(one.data.data * _literal_size(type)))

    def _parse_dense_literal_type(self) -> Any:
        type_ = super()._parse_dense_literal_type()
        _literal_size(type_)
        return type_

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> Weight:
        name = self.parse_identifier(context_msg=" for resource handle")
        return self._weights.setdefault(name, Weight(name))

    def _parse_resource(self, dialect_name: str, interface: OpAsmDialectInterface) -> None:
        weight = self._parse_dialect_resource_handle(dialect_name, interface)
        self.parse_punctuation(":")
        start = self.pos
        digits = self.parse_str_literal()
        try:
            # The first four bytes are the alignment that MLIR should give the data.
            weight.data = np.frombuffer(bytes.fromhex(digits[10:]), np.uint8)
        except ValueError:
            self.raise_error(f"the data of weight '{weight}' is not hexadecimal", start)


def _literal_size(type_: Any) -> int:
    """The number of elements in a literal, which is refused if it would exhaust memory."""
    count = math.prod(type_.get_shape())
    if count * type_.element_type.compile_time_size > MAX_LITERAL_BYTES:
        raise TenloomError(
            f"a literal of {type_} is larger than the limit of {MAX_LITERAL_BYTES >> 30} GiB",
            notes=["pass the tensor as an argument"],
        )
    return count


def _sentence(message: str) -> str:
    """One of xDSL's messages in the form of ours."""
    message = message.strip().rstrip(".!")
    return message[:1].lower() + message[1:] if message[1:2].islower() else message
