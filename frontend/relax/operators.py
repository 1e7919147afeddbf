"""The operators as Relax spells them. Most are Relay's functions, giving Relax's handles."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...dialects.relay import ANY, OPERATORS, ShapeType
from ...dialects.text import caller_location
from ...runtime.errors import TenloomError
from ..relay.namespace import names_under
from ..relay.operator_function import operator_function
from .expr import Call, Expr
from .struct_info import as_sizes


@dataclass(frozen=True)
class Spelling:
    """How Relax's function differs from Relay's. Every attribute may also go by its own name."""

    name: str | None = None
    positional: str | None = None
    """The parameters that may be given by position, in order."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """The attribute for each of Relax's own keywords."""
    opposites: Mapping[str, str] = field(default_factory=dict)
    """The attribute that is false where each of these keywords is true."""
    defaults: Mapping[str, Any] = field(default_factory=dict)


_LAYOUTS = "data_layout kernel_layout out_layout out_dtype"
_WINDOW = "data pool_size strides padding dilation ceil_mode"
_ARG_REDUCTION = Spelling(positional="data axis keepdims", defaults={"dtype": "int64"})
_DESCENDING = {"descending": "is_ascend"}
_SPELLINGS = {
    "arange": Spelling(keywords={"end": "stop"}, defaults={"dtype": "int64"}),
    "argmax": _ARG_REDUCTION,
    "argmin": _ARG_REDUCTION,
    "argsort": Spelling(None, "data axis descending dtype", opposites=_DESCENDING),
    "cast": Spelling("astype"),
    "clip": Spelling(keywords={"min": "a_min", "max": "a_max"}),
    "concatenate": Spelling("concat"),
    "einsum": Spelling(keywords={"subscripts": "equation"}),
    "full": Spelling(positional="shape fill_value dtype"),
    "nn.attention": Spelling("nn.scaled_dot_product_attention"),
    "nn.group_norm": Spelling(None, "data gamma beta num_groups axis", {"channel_axis": "axis"}),
    "nn.layer_norm": Spelling(keywords={"axes": "axis"}),
    "nn.leaky_relu": Spelling("nn.leakyrelu"),
    "nn.pad": Spelling(positional="data pad_width pad_mode pad_value"),
    "nn.rms_norm": Spelling(keywords={"axes": "axis"}),
    "reshape": Spelling(keywords={"shape": "newshape"}),
    "reverse": Spelling("flip"),
    "scatter_nd": Spelling(keywords={"reduction": "mode"}),
    "shape_of": Spelling("shape_tensor"),
    "sort": Spelling(None, "data axis descending", opposites=_DESCENDING),
    "strided_slice": Spelling(positional="data axes begin end strides"),
    "tile": Spelling(keywords={"repeats": "reps"}),
    "topk": Spelling(
        None, "data k axis ret_type largest dtype", opposites={"largest": "is_ascend"}
    ),
    "transpose": Spelling("permute_dims"),
}
for _rank in "123":
    _SPELLINGS |= {
        f"nn.conv{_rank}d": Spelling(
            None, f"data weight strides padding dilation groups {_LAYOUTS}"
        ),
        f"nn.conv{_rank}d_transpose": Spelling(
            None, f"data weight strides padding output_padding dilation groups {_LAYOUTS}"
        ),
        f"nn.max_pool{_rank}d": Spelling(None, _WINDOW),
        f"nn.avg_pool{_rank}d": Spelling(None, f"{_WINDOW} count_include_pad layout out_layout"),
    }
_RENAMED = {it.name: name for name, it in _SPELLINGS.items() if it.name}


def spelling_of(operator: str) -> Spelling:
    """How Relax spells the operator that has the short name `operator`."""
    return _SPELLINGS.get(operator, Spelling())


def operator_names(prefix: str) -> list[str]:
    """The last words of Relax's names for the operators in a namespace such as `nn.`."""
    names = (spelling_of(name).name or name for name, it in OPERATORS.items() if not it.is_internal)
    return names_under(prefix, names)


def find_function(name: str) -> Callable[..., Call]:
    """The function that Relax calls `name`, for a module's `__getattr__`.

    An internal operator has one too, since a script that has been printed must read back.
    """
    operator = _RENAMED.get(name, name)
    if operator not in OPERATORS:
        raise AttributeError(f"Relax has no operator '{name}'")
    return _function(operator)


@functools.cache
def _function(operator: str) -> Callable[..., Call]:
    build, spelling = operator_function(OPERATORS[operator]), spelling_of(operator)
    name = spelling.name or operator

    def function(*args: Any, **kwargs: Any) -> Call:
        named = [(spelling.keywords.get(key, key), value) for key, value in kwargs.items()]
        if spelling.positional is not None:
            order = spelling.positional.split()
            if len(args) > len(order):
                message = f"{name} takes ({', '.join(order)}) by position, and the rest by name"
                raise TenloomError(message, caller_location())
            named, args = [*zip(order, args, strict=False), *named], ()
        named = [
            (spelling.opposites[key], not value) if key in spelling.opposites else (key, value)
            for key, value in named
        ]
        if len(dict(named)) < len(named):
            raise TenloomError(f"{name} is given one argument twice", caller_location())
        given = {**spelling.defaults, **{key: _plain(value) for key, value in named}}
        return Call.of(build(*map(_plain, args), **given).ssa)

    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    function.__doc__ = build.__doc__
    return function


def _plain(argument: Any) -> Any:
    """A shape value as the attribute that operators take, and TVM's unset dtype as None."""
    if isinstance(argument, Expr) and isinstance(argument.ssa.type, ShapeType):
        sizes = as_sizes(argument)
        if sizes is None or ANY in sizes:
            note = "name them with match_cast"
            raise TenloomError("the sizes of this shape are unknown", caller_location(), [note])
        return sizes
    return None if isinstance(argument, str) and argument == "void" else argument
