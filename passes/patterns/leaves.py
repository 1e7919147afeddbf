"""Node patterns without children: variables, constants, shapes and the names of functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import OpResult, SSAValue

from ...dialects import dataflow, relay
from ...dialects.symbolic import Expr
from ...dialects.weights import is_filled_with
from ...runtime.callers import require_name, unexpected
from .constants import array_of
from .equality import same_value
from .matcher import FOUND, Feature, Matcher, Search, Spelling
from .nodes import DFPattern
from .subjects import (
    ExternName,
    GlobalName,
    Sizes,
    Subject,
    describe_subject,
    is_local,
    unwrap,
    variable_name,
)
from .type_tests import pattern_shape, shape_fits, show_shape


class LeafPattern(DFPattern):
    """A pattern that is a plain test."""

    def accepts(self, subject: Subject) -> bool:
        raise NotImplementedError

    def search(self, subject: Subject, matcher: Matcher) -> Search:
        return FOUND if self.accepts(subject) else matcher.reject(self, subject)


def _op(subject: Subject) -> object:
    return subject.op if isinstance(subject, OpResult) else None


class LabelledPattern(LeafPattern):
    """A leaf that holds only a name, which is empty to stand for any."""

    name: str
    constructor: ClassVar[str]
    role: ClassVar[str] = "a function"

    def __post_init__(self) -> None:
        require_name(self.name or "", self.role)

    def spelling(self) -> Spelling:
        return super().spelling()._replace(properties={"label": self.name or None})

    def __repr__(self) -> str:
        return f"{self.constructor}({repr(self.name) if self.name else ''})"


@dataclass(eq=False, repr=False)
class VarPattern(LabelledPattern):
    """A parameter, a `let` or a Relax binding: of this name, or of any."""

    name: str = ""

    dpl_op, constructor, role = "var", "is_var", "a variable"

    def accepts(self, subject: Subject) -> bool:
        found = variable_name(subject) if isinstance(subject, SSAValue) else None
        return found is not None and (not self.name or self.name == found)


class DataflowVarPattern(VarPattern):
    """A binding that does not leave its dataflow block."""

    dpl_op, constructor = "dataflow_var", "is_dfv"

    def accepts(self, subject: Subject) -> bool:
        return super().accepts(subject) and isinstance(subject, SSAValue) and is_local(subject)


@dataclass(eq=False, repr=False)
class GlobalVarPattern(LabelledPattern):
    """A function of the module: of exactly this name, or of any."""

    name: str = ""

    dpl_op, constructor = "global", "is_gv"

    def accepts(self, subject: Subject) -> bool:
        if isinstance(op := _op(subject), relay.GlobalOp):
            subject = GlobalName(op.symbol_name)
        return isinstance(subject, GlobalName) and (not self.name or self.name == subject.name)


@dataclass(eq=False, repr=False)
class ExternFuncPattern(LabelledPattern):
    """A registered function: of exactly this name, or of any."""

    global_symbol: str = ""

    dpl_op, constructor = "extern", "ExternFuncPattern"

    @property
    def name(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.global_symbol

    def accepts(self, subject: Subject) -> bool:
        if isinstance(op := _op(subject), dataflow.ExternOp):
            subject = ExternName(op.symbol.data)
        return isinstance(subject, ExternName) and (not self.name or self.name == subject.name)


@dataclass(eq=False, repr=False)
class ConstantPattern(LeafPattern):
    """A constant tensor or an `arith.constant`. With `value`, all of it is that, sign included."""

    value: float | None = None

    is_literal: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.value, int | float | np.number | np.bool_ | None):
            raise unexpected(self.value, "a number")

    def accepts(self, subject: Subject) -> bool:
        if not isinstance(op := _op(subject), relay.ConstantOp | arith.ConstantOp):
            return False
        if self.value is None:
            return True
        array = array_of(op.results[0])
        return array is not None and is_filled_with(array, self.value)

    def needs(self) -> list[frozenset[Feature]]:
        return [frozenset({(0, relay.ConstantOp.name), (0, arith.ConstantOp.name)})]

    def spelling(self) -> Spelling:
        return Spelling("constant", properties={"filled": self.value})

    def __repr__(self) -> str:
        return f"is_const({'' if self.value is None else self.value})"


@dataclass(eq=False, repr=False)
class ExprPattern(LeafPattern):
    """One given expression, or another that computes the same from the same variables."""

    expr: object

    is_literal: ClassVar[bool] = True

    def __post_init__(self) -> None:
        unwrap(self.expr)

    def accepts(self, subject: Subject) -> bool:
        wanted, _ = unwrap(self.expr)
        if isinstance(wanted, SSAValue) and isinstance(subject, SSAValue):
            return same_value(wanted, subject)
        if isinstance(op := _op(wanted), relay.GlobalOp):
            wanted = GlobalName(op.symbol_name)
        return wanted == subject

    def __repr__(self) -> str:
        return f"is_expr({describe_subject(unwrap(self.expr)[0])})"


@dataclass(eq=False, repr=False)
class PrimArrPattern(LeafPattern):
    """A shape that is passed as a value, with these sizes."""

    fields: Sequence[Any]

    def __post_init__(self) -> None:
        self.fields = pattern_shape(self.fields)

    def __getitem__(self, index: int) -> Expr:
        return self.fields[index]

    def __len__(self) -> int:
        return len(self.fields)

    def accepts(self, subject: Subject) -> bool:
        if isinstance(subject, SSAValue) and isinstance(subject.type, relay.ShapeType):
            return shape_fits(subject.type.data, tuple(self.fields))
        return isinstance(subject, Sizes) and shape_fits(subject.dims, tuple(self.fields))

    def spelling(self) -> Spelling:
        return Spelling("shape", properties={"sizes": relay.ShapeType(tuple(self.fields))})

    def __repr__(self) -> str:
        return f"is_shape({show_shape(tuple(self.fields))})"
