"""Relay's operators, where TVM defines them."""

import sys as _sys

from ..frontend.relay import op as _op
from ..frontend.relay.expr import Op as _Op
from ..frontend.relay.op import *  # noqa: F403
from ..frontend.relay.op import __getattr__ as __getattr__
from . import image, nn

get = _Op.get
op = _sys.modules[__name__]  # TVM keeps `get` in `relay.op.op` too.

__all__ = ["get", "image", "nn"]
__all__ += _op.__all__
