"""The Python functions of the operators."""

from ...dialects.relay.operators import elementwise
from .operator_function import operator_function

add = operator_function(elementwise.AddOp)
multiply = operator_function(elementwise.MultiplyOp)
log = operator_function(elementwise.LogOp)

__all__ = ["add", "log", "multiply"]
