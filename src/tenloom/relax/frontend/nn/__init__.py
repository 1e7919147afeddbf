"""Models written as classes of layers."""

from ....frontend.absent import absent as _absent
from ....frontend.nn.layers import GELU, Conv2D, Embedding, LayerNorm, Linear, ReLU, RMSNorm, SiLU
from ....frontend.nn.module import Module, ModuleList
from ....frontend.nn.tensor import Parameter, Tensor
from . import op, spec
from .op import *  # noqa: F403

__all__ = [
    "GELU",
    "Conv2D",
    "Embedding",
    "LayerNorm",
    "Linear",
    "Module",
    "ModuleList",
    "Parameter",
    "RMSNorm",
    "ReLU",
    "SiLU",
    "Tensor",
    "op",
    "spec",
]
__all__ += op.__all__
__getattr__ = _absent(__name__, op.__getattr__)
