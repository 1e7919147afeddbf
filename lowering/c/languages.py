"""All that differs between C and CUDA C, for the printer that serves both."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, IntegerType, bf16, f16, f32, f64
from xdsl.ir import Attribute

from ...runtime.errors import TenloomError
from ...runtime.export.c_interface import identifier
from ..to_llvm.types import byte_size, scalar_type


class NarrowFloat(NamedTuple):
    """A float that is only stored. Arithmetic widens it, and rounds the result."""

    type: str
    to_float: str
    from_float: str
    from_double: str


class Language(NamedTuple):
    name: str
    headers: tuple[str, ...]
    routine: str
    """What declares a function that the kernels call."""
    unroll: str | None
    """The line that asks for a loop to be unrolled."""
    array: str
    """The declaration of a local array. In C, zeros forestall warnings that are guesses."""
    narrow_floats: Mapping[Attribute, NarrowFloat]

    def type_of(self, type_: Attribute) -> str:
        """Integers have no sign in the IR. In C they are signed, and cast where that matters."""
        scalar_type(type_)
        if isinstance(type_, IndexType | IntegerType):
            return "bool" if width_of(type_) == 1 else f"int{container_of(type_)}_t"
        if type_ in self.narrow_floats:
            return self.narrow_floats[type_].type
        if type_ not in (f32, f64):
            raise TenloomError(f"{self.name} has no type for {type_}")
        return "float" if type_ == f32 else "double"


C = Language(
    name="C",
    headers=("math.h", "stdbool.h", "stdint.h"),
    routine="static inline",
    unroll=None,
    array="{type} {name}[{count}] = {{0}};",
    narrow_floats={
        f16: NarrowFloat("uint16_t", "from_f16", "to_f16", "to_f16"),
        bf16: NarrowFloat("uint16_t", "from_bf16", "to_bf16", "to_bf16"),
    },
)
CUDA = Language(
    name="CUDA C",
    headers=("math.h", "stdint.h"),
    routine="static __device__ inline",
    unroll="#pragma unroll",
    array="__align__(16) {type} {name}[{count}];",
    narrow_floats={
        f16: NarrowFloat("__half", "__half2float", "__float2half", "__double2half"),
        bf16: NarrowFloat(
            "__nv_bfloat16", "__bfloat162float", "__float2bfloat16", "__double2bfloat16"
        ),
    },
)


def width_of(type_: Attribute) -> int:
    return type_.bitwidth if isinstance(type_, IntegerType) else 8 * byte_size(type_)


def container_of(type_: Attribute) -> int:
    """The bits of the C type that holds a value."""
    return 8 * byte_size(type_)


LIBM = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt", "pow", "erf"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("floor", "ceil", "round", "rint", "trunc", "fabs", "fma", "fmod", "fmin", "fmax", "copysign"),
)
_TAKEN = re.compile(
    rf"""({"|".join(LIBM)})f? | isnan | memcpy | memmove
      # What the printer defines.
      | tl_\w* | \w+_(i|u|f|bf)\d+
      # What may be a macro in some header.
      | [A-Z][A-Z0-9_]{{2,}}([a-z]\d*x?)? | [LP]_(tmp|ct|cu)\w+ | cuda[A-Z]\w* | nv_\w+
      | math_errhandling | std(in|out|err) | i386
      # What C++ and CUDA add.
      | \w+_(cast|eq) | bit(and|or) | co_\w+ | const(expr|eval|init) | decltype | noexcept | nullptr
      | static_assert | thread_local | typeof_unqual | (thread|block)Idx | (block|grid)Dim""",
    re.VERBOSE,
)


def harmless(name: str) -> str:
    """The identifier nearest to a user's name that means nothing else in C or in CUDA C."""
    name = identifier(name)
    if name.startswith("tl_"):
        return f"v_{name}_"
    return f"{name}_" if _TAKEN.fullmatch(name) else name
