"""A kernel's scalars and symbolic integers as Python expressions."""

from __future__ import annotations

import keyword
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import tir
from ...dialects.dtypes import bit_width, is_float, is_integer, is_unsigned
from ...dialects.symbolic import Expr, as_comparison, symbol
from ...dialects.tir import scope
from ...passes.tir.interpreter.scalars import predicate_of
from ...runtime.names import Names
from .python import identifier, size_text
from .tir_spelling import (
    ATOM,
    CASTS,
    COMPARISON,
    CONJUNCTION,
    FORMS,
    RELATIONS,
    UNARY,
    result_dtype,
)

_RESERVED = ("T", "range", "Module")


class Term(NamedTuple):
    text: str
    precedence: int = ATOM

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


def _with_sign(dtype: str, unsigned: bool | None) -> str:
    if unsigned is None or not is_integer(dtype):
        return dtype
    signed = dtype.removeprefix("u")
    return f"u{signed}" if unsigned else signed


class ExpressionPrinter:
    """A value that has a name is printed by name, and any other as the expression behind it."""

    def __init__(self, func: tir.FuncOp) -> None:
        self.func = func
        symbols = func.symbols | scope.defined_symbols(func)
        self._python_names = Names(keyword.kwlist, _RESERVED, symbols)
        self.renamed: dict[str, str] = {}
        """The IR's name for each Python name that had to differ from it."""
        self._aliases = {name: symbol(self.alias(name)) for name in _RESERVED if name in symbols}
        self.names: dict[SSAValue, str] = {}
        self.dtypes: dict[SSAValue, str] = {}

    def fresh(self, hint: str) -> str:
        return identifier(hint, self._python_names)

    def alias(self, ir_name: str) -> str:
        """A new Python name for something whose name in the IR must survive."""
        if (name := self.fresh(ir_name)) != ir_name:
            self.renamed[name] = ir_name
        return name

    def name(self, value: SSAValue, dtype: str) -> str:
        self.names[value], self.dtypes[value] = self.fresh(value.name_hint or "v"), dtype
        return self.names[value]

    def size(self, expr: Expr | str) -> str:
        expr = symbol(expr) if isinstance(expr, str) else expr
        return size_text(expr.substitute(self._aliases))

    def conditions(self, conditions: Iterable[Expr]) -> Term:
        """Inequalities joined by `and`, where two opposite ones are an equation."""
        parts: list[str] = []
        pending = list(conditions)
        while pending:
            condition = pending.pop(0)
            smaller, relation, larger = as_comparison(condition)
            # Python would turn `3 == i` round, and with it the order of the two inequalities.
            if pending and pending[0] == -condition and smaller.symbols:
                pending.pop(0)
                relation, larger = "==", smaller + condition
            parts.append(f"{self.size(smaller)} {relation} {self.size(larger)}")
        return Term(" and ".join(parts), COMPARISON if len(parts) == 1 else CONJUNCTION)

    def element(self, op: tir.AccessOp) -> str:
        indices = [
            self.size(each) if isinstance(each, Expr) else self.term(each, result_dtype(each)).text
            for each in op.indices
        ]
        return f"{self.names[op.buffer]}[{', '.join(indices) or '()'}]"

    def dtype(self, value: SSAValue) -> str:
        """The dtype that `value` has when it is written without a cast."""
        return self._fixed_dtype(value) or result_dtype(value)

    def _fixed_dtype(self, value: SSAValue) -> str | None:
        """None for an integer that can as well be written signed as unsigned."""
        if value in self.dtypes or not isinstance(value, OpResult):
            return self.dtypes[value]
        op, signless = value.op, result_dtype(value)
        if isinstance(op, tir.LoadOp):
            return tir.buffer_dtype(op.buffer)
        if not is_integer(signless):
            return signless
        unsigned = (
            CASTS[op.name][1] if op.name in CASTS else getattr(FORMS.get(op.name), "unsigned", None)
        )
        if unsigned is not None:
            return _with_sign(signless, unsigned)
        sources = _choices(op) if isinstance(op, scf.IfOp) else op.operands
        return self._common_dtype([each for each in sources if each.type == value.type])

    def _common_dtype(self, values: Sequence[SSAValue]) -> str | None:
        return next(filter(None, map(self._fixed_dtype, values)), None)

    def term(self, value: SSAValue, dtype: str) -> Term:
        """`value` as an expression of `dtype`, which has its width and may differ in sign."""
        own = self._fixed_dtype(value) or dtype
        if value in self.names:
            term = Term(self.names[value])
        elif value.has_more_than_one_use():
            definition = self.definition(value, own)
            term = Term(f"({self.name(value, own)} := {definition.text})")
        else:
            term = self.definition(value, own)
        return term if own == dtype else Term(f'T.Cast("{dtype}", {term.text})')

    def definition(self, value: SSAValue, dtype: str) -> Term:
        """The expression that computes `value`."""
        assert isinstance(value, OpResult)
        op = value.op
        match op:
            case tir.LoadOp():
                return Term(self.element(op))
            case tir.TestOp():
                return self.conditions(op.conditions.data)
            case tir.ValueOp():
                size = self.size(op.expr.data)
                return Term(
                    f'T.Cast("{dtype}", {size if op.expr.data.symbols else f"T.index({size})"})'
                )
            case scf.IfOp():
                return self._choice("if_then_else", op.cond, _choices(op), dtype)
        if op.name == "arith.select":
            return self._choice("Select", op.operands[0], op.operands[1:], dtype)
        if op.name == "arith.constant":
            return Term(f"T.{dtype}({_literal(op.properties['value'], dtype)})")
        if op.name == "arith.negf":
            return Term("-" + self.term(op.operands[0], dtype).within(ATOM), UNARY)
        if op.name in CASTS:
            source = _with_sign(self.dtype(op.operands[0]), CASTS[op.name][0])
            function = "reinterpret" if op.name == "arith.bitcast" else "Cast"
            return Term(f'T.{function}("{dtype}", {self.term(op.operands[0], source).text})')
        return self._operator(op, dtype) if op.name in FORMS else self._comparison(op)

    def _choice(
        self, function: str, condition: SSAValue, values: Sequence[SSAValue], dtype: str
    ) -> Term:
        terms = [self.term(condition, "bool"), *(self.term(each, dtype) for each in values)]
        return Term(f"T.{function}({', '.join(term.text for term in terms)})")

    def _operator(self, op: Operation, dtype: str) -> Term:
        spelling, precedence, _ = FORMS[op.name]
        terms = [self.term(operand, dtype) for operand in op.operands]
        if precedence == ATOM:
            return Term(f"T.{spelling}({', '.join(term.text for term in terms)})")
        lhs, rhs = terms[0].within(precedence), terms[1].within(precedence + 1)
        return Term(f"{lhs} {spelling} {rhs}", precedence)

    def _comparison(self, op: Operation) -> Term:
        predicate = predicate_of(op)
        dtype = self._common_dtype(op.operands) or result_dtype(op.operands[0])
        dtype = _with_sign(dtype, {"s": False, "u": True}.get(predicate[0]))
        lhs, rhs = (self.term(operand, dtype).within(COMPARISON + 1) for operand in op.operands)
        return Term(f"{lhs} {RELATIONS[predicate[-2:]]} {rhs}", COMPARISON)


def _choices(branch: scf.IfOp) -> list[SSAValue]:
    terminators = (region.block.last_op for region in branch.regions)
    return [each.operands[0] for each in terminators if each is not None]


def _literal(attribute: Any, dtype: str) -> str:
    number = attribute.value.data
    if dtype == "bool":
        return str(bool(number))
    if not is_float(dtype):
        return str(number % (1 << bit_width(dtype)) if is_unsigned(dtype) else number)
    if not math.isfinite(number):
        return f'"{number}"'
    round_to = np.dtype(dtype).type
    shortest = str(round_to(number))
    return shortest if round_to(float(shortest)) == round_to(number) else repr(number)
