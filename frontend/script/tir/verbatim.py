"""MLIR inside a script, for the ops and attributes that have no other spelling."""

from __future__ import annotations

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ....dialects import tir
from ....dialects.dtypes import dtype_of
from ....dialects.text import make_context, print_module
from ....lowering import te
from ....runtime.errors import TenloomError


class mlir:
    """One op in MLIR's syntax, in which `%arg0`, `%arg1` and so on are the given operands."""

    def __init__(self, text: str, *operands: te.Buffer | te.Operand) -> None:
        self.text = text
        self.operands = [
            each.value if isinstance(each, te.Buffer) else te.as_prim(each).value
            for each in operands
        ]

    def parse(self, operands: list[SSAValue]) -> Operation:
        try:
            parser = Parser(make_context(), self.text)
            parser.ssa_values |= {f"arg{index}": (each,) for index, each in enumerate(operands)}
            op = parser.parse_operation()
        except ParseError as error:
            raise TenloomError(f"invalid MLIR: {error.msg}") from None
        for name in parser.forward_ssa_references:
            raise TenloomError(f"'%{name}' is not defined: operands are %arg0, %arg1 and so on")
        return op


def attribute(text: str) -> Attribute:
    """An annotation in MLIR's syntax."""
    try:
        return Parser(make_context(), text).parse_attribute()
    except ParseError as error:
        raise TenloomError(f"invalid MLIR: {error.msg}") from None


def result_dtype(value: SSAValue) -> str:
    """The dtype that a script gives to a result of `T.mlir`."""
    return "index" if isinstance(value.type, IndexType) else dtype_of(value.type)


def handle_of(value: SSAValue) -> te.Buffer | te.PrimExpr:
    if tir.is_buffer(value.type):
        return te.Buffer(value, value.name_hint or "buffer")
    return te.PrimExpr(value, result_dtype(value))


def outer_values(op: Operation) -> list[SSAValue]:
    """The values from outside that `op` and its regions use, its own operands first."""
    used = dict.fromkeys(operand for each in op.walk() for operand in each.operands)
    return [value for value in used if not op.is_ancestor(value.owner)]


def text_of(op: Operation) -> str:
    """The text that `T.mlir` turns into `op`, given its outer values."""
    outer = outer_values(op)
    stand_ins = Block(arg_types=[value.type for value in outer]).args
    copy = op.clone(dict(zip(outer, stand_ins, strict=True)), clone_name_hints=False)
    for index, stand_in in enumerate(stand_ins):
        stand_in.name_hint = f"arg{index}"
    return print_module(copy).strip()
