"""The operators as Relax spells them. Most are Relay's functions, giving Relax's handles."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ...dialects.relay import OPERATORS, find_operator
from ...dialects.relay.spellings import spelling_of
from ...runtime.callers import misuse
from ..relay.namespace import names_under
from ..relay.operator_function import operator_function
from .expr import Call, plain_argument
from .sizes import typed_by_shape


def operator_names(prefix: str) -> list[str]:
    """The last words of Relax's names for the operators in a namespace such as `nn.`."""
    names = (spelling_of(name).name or name for name, it in OPERATORS.items() if not it.is_internal)
    return names_under(prefix, names)


def find_function(name: str) -> Callable[..., Call]:
    """The function that Relax calls `name`, for a module's `__getattr__`.

    An internal operator has one too, since a script that has been printed must read back.
    """
    if (operator := find_operator(name)) is None:
        raise AttributeError(f"Relax has no operator '{name}'")
    return _function(operator.short_name)


@functools.cache
def _function(operator: str) -> Callable[..., Call]:
    build, spelling = operator_function(OPERATORS[operator]), spelling_of(operator)
    name = spelling.name or operator

    operands = [it.name for it in OPERATORS[operator].operand_defs]
    # Relax calls a lone operand `x`, and two of a kind `x1` and `x2`.
    aliases = zip(["x"] if "x" not in operands else [], operands, strict=False)
    pair = zip(["x2", "x1"], reversed(operands), strict=False)
    keywords = {**dict(aliases), **dict(pair), **spelling.keywords}

    def function(*args: object, **kwargs: object) -> Call:
        named = [(keywords.get(key, key), value) for key, value in kwargs.items()]
        if spelling.positional is not None:
            order = spelling.positional.split()
            if len(args) > len(order):
                raise misuse(f"{name} takes ({', '.join(order)}) by position, and the rest by name")
            named, args = [*zip(order, args, strict=False), *named], ()
        named = [
            (spelling.opposites[key], not value) if key in spelling.opposites else (key, value)
            for key, value in named
            if key not in spelling.ignored.split()
        ]
        if len(dict(named)) < len(named):
            raise misuse(f"{name} is given one argument twice")
        given = {**spelling.defaults, **{key: plain_argument(value) for key, value in named}}
        return Call.of(typed_by_shape(build(*map(plain_argument, args), **given).ssa))

    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    function.__doc__ = build.__doc__
    return function
