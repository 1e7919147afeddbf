"""Relay: build, print and run programs of tensor operators."""

from ..driver.adapters.relay_build import build
from ..driver.adapters.relay_executor import create_executor
from ..frontend.absent import absent as _absent
from ..frontend.relay import expr as _expr
from ..frontend.relay import op as _op
from ..frontend.relay.expr import *  # noqa: F403
from ..frontend.relay.expr_functor import ExprFunctor, ExprMutator, ExprVisitor, bind
from ..frontend.relay.op import *  # noqa: F403
from ..frontend.relay.scope_builder import ScopeBuilder
from ..frontend.relay.ty import Any, FuncType, TensorType, TupleType, Type, scalar_type
from ..frontend.transform.passes import build_config
from ..frontend.transform.text import parse, parse_expr
from ..frontend.transform.text import parse as fromtext
from ..runtime.parameters import load_param_dict, save_param_dict
from . import (
    analysis,
    build_module,
    expr,
    expr_functor,
    frontend,
    image,
    nn,
    op,
    testing,
    transform,
)

__all__ = [
    "Any",
    "ExprFunctor",
    "ExprMutator",
    "ExprVisitor",
    "FuncType",
    "ScopeBuilder",
    "TensorType",
    "TupleType",
    "Type",
    "analysis",
    "bind",
    "build",
    "build_config",
    "build_module",
    "create_executor",
    "expr",
    "expr_functor",
    "fromtext",
    "frontend",
    "image",
    "load_param_dict",
    "nn",
    "op",
    "parse",
    "parse_expr",
    "save_param_dict",
    "scalar_type",
    "testing",
    "transform",
]
__all__ += _expr.__all__
__all__ += _op.__all__
__getattr__ = _absent(__name__, _op.__getattr__)
