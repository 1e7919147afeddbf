"""Checking a call of a primitive against its signature, so that a mistake is a `ScheduleError`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from numbers import Integral
from types import UnionType

from xdsl.ir import Operation

from ...dialects import tir
from ...dialects.symbolic import Expr
from .errors import ScheduleError, describe

_KINDS: dict[str, tuple[type | UnionType, str]] = {
    "tir.ForOp": (tir.ForOp, "a loop"),
    "tir.BlockOp": (tir.BlockOp, "a block"),
    "tir.ForOp | tir.BlockOp": (tir.ForOp | tir.BlockOp, "a loop or a block"),
    "int": (int, "an integer"),
    "int | None": (int | None, "an integer or None"),
    "str": (str, "a string"),
    "bool": (int, "True or False"),
    "int | str": (int | str, "an index or a name"),
    "ExprLike | None": (int | Expr | None, "a size or None"),
}
"""What each annotation of a primitive's parameter admits."""

_IDLE_OPTIONS: dict[str, tuple[object, ...]] = {
    "preserve_unit_iters": (True, False),
    "assume_injective_transform": (True, False),
    "disable_predication": (False,),
    "pad_value": (None,),
}
"""TVM's options, with the values that ask for nothing but what a primitive does anyway."""


def checked_arguments(
    name: str,
    signature: inspect.Signature,
    args: tuple[object, ...],
    kwargs: dict[str, object],
    find_block: Callable[[str], tir.BlockOp],
) -> tuple[tuple[object, ...], dict[str, object]]:
    """The arguments with plain integers and sizes, and with blocks in place of their names."""
    kwargs = {key: value for key, value in kwargs.items() if not _is_idle(key, value)}
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        parameters = ", ".join(signature.parameters)
        raise ScheduleError(f"{name}: {error}", notes=[f"it takes {parameters}"]) from None

    def check(value: object, parameter: str, annotation: str) -> object:
        if annotation.startswith("Sequence["):
            if not isinstance(value, list | tuple):
                raise ScheduleError(f"'{parameter}' of {name} must be a list, not {_shown(value)}")
            return [check(item, parameter, annotation[len("Sequence[") : -1]) for item in value]
        value = _plain(value)
        if isinstance(value, str) and "tir.BlockOp" in annotation:
            value = find_block(value)
        kind, expected = _KINDS.get(annotation, (object, ""))
        if not isinstance(value, kind):
            raise ScheduleError(f"'{parameter}' of {name} takes {expected}, not {_shown(value)}")
        return value

    positional = zip(args, _positional_parameters(signature), strict=False)
    return (
        tuple(check(value, each.name, each.annotation) for value, each in positional),
        {
            key: check(value, key, signature.parameters[key].annotation)
            for key, value in kwargs.items()
        },
    )


def _is_idle(option: str, value: object) -> bool:
    return isinstance(value, int | None) and value in _IDLE_OPTIONS.get(option, ())


def _positional_parameters(signature: inspect.Signature) -> Iterator[inspect.Parameter]:
    for parameter in signature.parameters.values():
        yield parameter
        while parameter.kind == parameter.VAR_POSITIONAL:
            yield parameter


def _plain(value: object) -> object:
    """A size from a front end as an `Expr`, and any fixed integer as an `int`."""
    if isinstance(expr := getattr(value, "symbolic", None), Expr):
        value = expr
    elif isinstance(number := getattr(value, "literal", None), int | float):
        return number
    if isinstance(value, Expr) and value.constant is not None:
        return value.constant
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__}"
    return describe(value) if isinstance(value, Operation) else repr(value)
