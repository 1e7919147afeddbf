"""Relax's expressions and functions, where TVM defines them."""

from ..frontend.absent import absent as _absent
from ..frontend.relax import expr as _expr
from ..frontend.relax import function as _function
from ..frontend.relax.expr import *  # noqa: F403
from ..frontend.relax.function import *  # noqa: F403

__all__ = [*_expr.__all__, *_function.__all__]
__getattr__ = _absent("tenloom.relax")
