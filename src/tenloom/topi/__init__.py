"""The loop forms of the operators, as tensor expressions."""

from ..frontend.absent import absent as _absent
from ..lowering import topi as _topi
from ..lowering.topi import *  # noqa: F403

__all__ = []
__all__ += _topi.__all__
__getattr__ = _absent(__name__)
