"""Functions on a model's tensors. Those of `relax.op` that have the same arguments are here too."""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from ....frontend.nn import tensor as _tensor
from ....frontend.nn.layers import conv2d
from ....frontend.nn.tensor import extern, tensor_expr_op, tensor_ir_op, wrap_nested

__all__ = ["conv2d", "extern", "tensor_expr_op", "tensor_ir_op", "wrap_nested"]


def __getattr__(name: str) -> _Callable[..., _Any]:
    if name not in _tensor.SHARED_OPERATORS:
        hint = "wrap_nested takes any Relax expression"
        raise AttributeError(f"there is no nn.{name}; {hint}")
    return _tensor.operator(name)
