"""How Relax spells the operators. Patterns, builders and printers all read this one table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .operator import OPERATORS, Operator


@dataclass(frozen=True)
class Spelling:
    """How Relax's operator differs from Relay's. Every attribute may also go by its own name."""

    name: str | None = None
    positional: str | None = None
    """The parameters that may be given by position, in order."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """The attribute for each of Relax's own keywords."""
    opposites: Mapping[str, str] = field(default_factory=dict)
    """The attribute that is false where each of these keywords is true."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    ignored: str = ""
    """Keywords that have no effect on what the operator can compute here."""
    printed: str | None = None
    """The keyword with which Relax's function gives this operator, and no more."""
    arguments: str | None = None
    """What a call has as its arguments in Relax, if some of those are attributes here."""


_LAYOUTS = "data_layout kernel_layout out_layout out_dtype"
_WINDOW = "data pool_size strides padding dilation ceil_mode count_include_pad layout out_layout"
_SLICE = "data axes begin end strides"
_ARG_REDUCTION = Spelling(positional="data axis keepdims", defaults={"dtype": "int64"})
_POINTS_FIRST = "coordinate_axis=0"
_DESCENDING = {"descending": "is_ascend"}
_SPELLINGS = {
    "arange": Spelling(
        keywords={"end": "stop"}, defaults={"dtype": "int64"}, arguments="start stop step"
    ),
    "argmax": _ARG_REDUCTION,
    "argmin": _ARG_REDUCTION,
    "argsort": Spelling(None, "data axis descending dtype", opposites=_DESCENDING),
    "broadcast_to": Spelling(arguments="data shape"),
    "cast": Spelling("astype"),
    "clip": Spelling(keywords={"min": "a_min", "max": "a_max"}, arguments="data a_min a_max"),
    "concatenate": Spelling("concat"),
    "einsum": Spelling(keywords={"subscripts": "equation"}),
    "full": Spelling(positional="shape fill_value dtype", arguments="shape fill_value"),
    "gather_nd": Spelling(printed=_POINTS_FIRST),
    "image.resize2d": Spelling(
        defaults={"rounding_method": "round"},
        ignored="roi cubic_alpha cubic_exclude extrapolation_value",
        arguments="data size",
    ),
    "nn.attention": Spelling("nn.scaled_dot_product_attention"),
    "nn.batch_norm": Spelling(
        positional="data gamma beta moving_mean moving_var axis epsilon center scale momentum",
        ignored="momentum",
    ),
    "nn.group_norm": Spelling(None, "data gamma beta num_groups axis", {"channel_axis": "axis"}),
    "nn.layer_norm": Spelling(keywords={"axes": "axis"}),
    "nn.leaky_relu": Spelling("nn.leakyrelu"),
    "nn.pad": Spelling(positional="data pad_width pad_mode pad_value", arguments="data pad_value"),
    "nn.rms_norm": Spelling(keywords={"axes": "axis"}),
    "ones": Spelling(arguments="shape"),
    "reshape": Spelling(keywords={"shape": "newshape"}, arguments="data newshape"),
    "reverse": Spelling("flip"),
    "scatter_nd": Spelling(keywords={"reduction": "mode"}, printed=_POINTS_FIRST),
    "shape_of": Spelling("shape_tensor"),
    "sort": Spelling(None, "data axis descending", opposites=_DESCENDING),
    "strided_slice": Spelling(positional=_SLICE, ignored="assume_inbound", arguments=_SLICE),
    "tile": Spelling(keywords={"repeats": "reps"}),
    "topk": Spelling(
        None, "data k axis ret_type largest dtype", opposites={"largest": "is_ascend"}
    ),
    "transpose": Spelling("permute_dims"),
    "zeros": Spelling(arguments="shape"),
}
for _rank in "123":
    _SPELLINGS |= {
        f"nn.conv{_rank}d": Spelling(
            None, f"data weight strides padding dilation groups {_LAYOUTS}"
        ),
        f"nn.conv{_rank}d_transpose": Spelling(
            None, f"data weight strides padding output_padding dilation groups {_LAYOUTS}"
        ),
        f"nn.max_pool{_rank}d": Spelling(None, _WINDOW, ignored="count_include_pad"),
        f"nn.avg_pool{_rank}d": Spelling(None, _WINDOW),
    }
_AS_RELAY = Spelling()

RELAX_NAMES = {
    **{it.name: f"relay.{name}" for name, it in _SPELLINGS.items() if it.name},
    "call_dps_packed": "relax.call_dps_packed",
    "call_pure_packed": "dataflow.call_packed",
    "call_tir": "relax.call_tir",
    "call_tir_inplace": "relax.call_tir_inplace",
    "shape_of": "dataflow.shape_of",
    "tensor_to_shape": "dataflow.to_shape",
}
"""The op behind each name that is Relax's own. A call keeps `relax.`, as its arguments differ."""

COMPOSED = {
    "ewise_fma": "add(multiply(a, b), c)",
    "flatten": "reshape(x)",
    "gather_elements": "gather(x, indices)",
    "nn.gelu_tanh": 'nn.gelu(x) with approximate="tanh"',
    "nn.silu": "multiply(x, sigmoid(x))",
    "square": "multiply(x, x)",
    "std": "sqrt(variance(x))",
    "tril": "trilu(x) with upper=False",
    "triu": "trilu(x) with upper=True",
}
"""Relax's operators that are made of others here."""


def spelling_of(operator: str) -> Spelling:
    """How Relax spells the operator that has the short name `operator`."""
    return _SPELLINGS.get(operator, _AS_RELAY)


def find_operator(name: str) -> type[Operator] | None:
    """The operator called `add`, `relay.add`, `relax.add` or `permute_dims`, if there is one.

    Without a prefix, Relay's meaning of a name comes first.
    """
    short = name.removeprefix("relax.")
    if short != name or short not in OPERATORS:
        short = RELAX_NAMES.get(short, short)
    return OPERATORS.get(short.removeprefix("relay."))


def relax_name(name: str) -> str:
    """What Relax calls the op whose name in the IR is `name`."""
    own = next((short for short, full in RELAX_NAMES.items() if full == name), None)
    return f"relax.{own or name.partition('.')[2]}"
