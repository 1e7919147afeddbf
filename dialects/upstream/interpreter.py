"""xDSL's interpreter, for IR that holds our subclasses of its ops."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations


def xdsl_interpreter(module: ModuleOp, ctx: Context) -> Interpreter:
    """An interpreter with all of xDSL's implementations, which it looks up by exact class."""
    interpreter = Interpreter(module, index_bitwidth=64)
    register_implementations(interpreter, ctx)
    table = interpreter._impls._impl_dict
    for kind in {type(op) for op in module.walk()}:
        if known := next((base for base in kind.__mro__ if base in table), None):
            table[kind] = table[known]
    return interpreter
