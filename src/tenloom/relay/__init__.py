"""Relay: build, print and run programs of tensor operators."""

from ..frontend.relay import op
from ..frontend.relay.expr import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    Tuple,
    TupleGetItem,
    Var,
    const,
    var,
)
from ..frontend.relay.op import *  # noqa: F403
from ..frontend.relay.scope_builder import ScopeBuilder
from ..frontend.relay.ty import Any, FuncType, TensorType, TupleType, Type, scalar_type

__all__ = [
    "Any",
    "Call",
    "Constant",
    "Expr",
    "FuncType",
    "Function",
    "GlobalVar",
    "If",
    "Let",
    "Op",
    "ScopeBuilder",
    "TensorType",
    "Tuple",
    "TupleGetItem",
    "TupleType",
    "Type",
    "Var",
    "const",
    "op",
    "scalar_type",
    "var",
]
__all__ += op.__all__
