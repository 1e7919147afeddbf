"""Replacing the functions that a GPU has no instruction for by arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, f32, f64
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.utils.type import get_element_type_or_self

from ...loops.editing import device_functions, replace
from ...loops.expand_math import EXPANSIONS
from ...loops.lanes import Lanes, Site
from . import elementary

_SAME_NAME = (
    *("exp", "exp2", "expm1", "log", "log1p", "erf", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
_IN_FLOAT64: dict[str, Callable[..., Lanes]] = {
    **{f"math.{name}": getattr(elementary, name) for name in _SAME_NAME},
    "math.log2": partial(elementary.log_to_base, 2),
    "math.log10": partial(elementary.log_to_base, 10),
    "math.powf": elementary.power,
}
_BY_RANGE: dict[str, Callable[..., Lanes]] = {
    "math.sin": elementary.sin,
    "math.cos": elementary.cos,
    "math.tan": elementary.tan,
    "arith.remf": elementary.fmod,
}
"""These take less work if they are told the largest exponent that an operand can have."""


@dataclass(frozen=True)
class ExpandGpuMath(ModulePass):
    """Expand the transcendental functions and `arith.remf` in a GPU's kernels into arithmetic.

    Those that `expand-math` has for float32 give the same bits as on a CPU. The rest use float64.
    """

    name = "gpu-expand-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        sites: dict[Block | None, Site] = {}
        for call in [each for function in device_functions(op) for each in function.walk()]:
            if call.name in _IN_FLOAT64 or call.name in _BY_RANGE:
                site = sites.setdefault(call.parent, Site(call, has_fma=True))
                site.anchor = call
                result = _expand(call.name, [Lanes(site, each) for each in call.operands])
                replace(call, [result.value])


def _expand(name: str, operands: Sequence[Lanes]) -> Lanes:
    type_ = get_element_type_or_self(operands[0].value.type)
    if type_ != f64 and name in EXPANSIONS:
        return EXPANSIONS[name](operands[0].as_float(f32)).as_float(type_)
    wide = [each.as_float(f64) for each in operands]
    if name in _BY_RANGE:
        max_exponent = 1024 if type_ == f64 else 128
        return _BY_RANGE[name](*wide, max_exponent).as_float(type_)
    return _IN_FLOAT64[name](*wide).as_float(type_)
