"""The Python function of an operator, derived from its definition."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import TupleType

from ...dialects.relay import Operator
from ...dialects.relay.attributes import REQUIRED
from ...dialects.text import caller_location
from ...runtime.errors import TenloomError
from .expr import Call, Expr, Op


def operator_function(definition: type[Operator]) -> Callable[..., Expr]:
    """A function of the operator's operands and then its attributes, by position or by name.

    A variadic operand is one argument: a list, or an expression whose type is a tuple.
    """
    parameters = [
        inspect.Parameter(it.name, it.POSITIONAL_OR_KEYWORD, default=_default(position, it))
        for position, it in enumerate(definition.operand_defs)
    ]
    for name, attribute in definition.attribute_defs.items():
        default = inspect.Parameter.empty if attribute.default is REQUIRED else attribute.default
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)
        )
    names = [parameter.name for parameter in parameters]

    def function(*args: Any, **kwargs: Any) -> Expr:
        given = dict(zip(names, args, strict=False))
        if len(args) > len(names) or not given.keys().isdisjoint(kwargs):
            message = f"{definition.short_name} takes ({', '.join(names)}), each at most once"
            raise TenloomError(message, caller_location())
        given |= kwargs
        operands: list[Any] = []
        for operand in definition.operand_defs:
            value = given.pop(operand.name, None)
            if value is None:
                break
            is_several = isinstance(value, list | tuple) or _is_tuple(value)
            operands.extend(
                value if is_several and operand.kind is operand.VAR_POSITIONAL else [value]
            )
        attrs = {
            name: value for name, value in given.items() if value is not None or name not in names
        }
        return Call(Op(definition), operands, attrs)

    function.__name__ = function.__qualname__ = definition.short_name.rpartition(".")[2]
    function.__doc__ = definition.__doc__
    # A required attribute may follow an optional one, which Python's own signatures forbid.
    signature = inspect.Signature(parameters, __validate_parameters__=False)
    vars(function)["__signature__"] = signature
    return function


def _is_tuple(value: object) -> bool:
    return isinstance(value, Expr) and isinstance(value.ssa.type, TupleType)


def _default(position: int, operand: inspect.Parameter) -> object:
    """A variadic operand that follows others may be left out."""
    return () if position and operand.kind is operand.VAR_POSITIONAL else operand.default
