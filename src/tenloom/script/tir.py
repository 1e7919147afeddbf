"""`T`: the names that a TensorIR script uses."""

from ..frontend.absent import absent as _absent
from ..frontend.script.tir import constructs as _constructs
from ..frontend.script.tir.constructs import *  # noqa: F403
from ..frontend.script.tir.macros import macro
from ..frontend.script.tir.parser import prim_func
from ..frontend.script.tir.types import Buffer, handle, var
from ..frontend.script.tir.types import ScalarType as _ScalarType
from ..frontend.script.tir.verbatim import attribute, mlir
from ..frontend.te import functions as _functions
from ..frontend.te.functions import *  # noqa: F403
from ..frontend.tir.calls import call_extern, call_packed
from ..frontend.tir.calls import call_extern as call_pure_extern
from ..lowering.te import cast
from ..runtime.dtypes import DTYPES as _DTYPES

_SCALAR_TYPES = {name: _ScalarType(name) for name in [*_DTYPES, "index"]}

__all__ = [
    "Buffer",
    "attribute",
    "call_extern",
    "call_packed",
    "call_pure_extern",
    "cast",
    "handle",
    "macro",
    "mlir",
    "prim_func",
    "var",
]
__all__ += _constructs.__all__
__all__ += _functions.__all__
__all__ += _SCALAR_TYPES


def __getattr__(name: str) -> _ScalarType:
    """The scalar types, such as `T.float32`."""
    if name not in _SCALAR_TYPES:
        return _absent(__name__)(name)
    return _SCALAR_TYPES[name]
