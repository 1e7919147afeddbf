"""Reading Relay's text format, under TVM's names."""

from __future__ import annotations

from ...dialects.relay import find_operator
from ...passes.relay.infer_types import infer_types
from ...runtime.callers import unexpected
from ..ir.module import IRModule
from ..relay.expr import Expr, Op
from ..relay.handle import wrap
from ..relay.parser import parse_expression, parse_relay


def parse(source: str, source_name: str = "<string>") -> IRModule:
    """The module in `source`, with its types inferred."""
    infer_types(module := parse_relay(_text(source), source_name))
    return IRModule(module)


def parse_expr(source: str) -> Expr | Op:
    """The expression in `source`, or the operator that it names."""
    if find_operator(name := _text(source).strip()) is not None:
        return Op.get(name)
    return wrap(parse_expression(source))


def _text(source: object) -> str:
    if not isinstance(source, str):
        raise unexpected(source, "Relay's text")
    return source
