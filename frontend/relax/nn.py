"""`relax.op.nn`: the operators of neural networks."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...dialects.relay import tensor_parts
from ...dialects.relay.operators.validation import resolve_axes
from ...runtime.callers import as_list, misuse
from .expr import Call, Expr, as_value
from .operators import find_function, operator_names

_CAUSAL_MASKS: dict[str | None, str] = {"TopLeft": "top_left", "BottomRight": "bottom_right"}


def silu(data: Expr) -> Call:
    """`data * sigmoid(data)`."""
    return find_function("multiply")(data, find_function("sigmoid")(data))


def gelu_tanh(data: Expr) -> Call:
    """GELU, approximated with tanh."""
    return find_function("nn.gelu")(data, approximate="tanh")


def attention(
    query: Expr,
    key: Expr,
    value: Expr,
    bias: Expr | None = None,
    scale: float | None = None,
    causal_mask: str | None = None,
) -> Call:
    """Attention on tensors laid out as (batch, sequence, head, feature)."""
    permute = find_function("permute_dims")
    heads_first = (permute(tensor, (0, 2, 1, 3)) for tensor in (query, key, value))
    attend = find_function("nn.scaled_dot_product_attention")
    causal = _CAUSAL_MASKS.get(causal_mask, causal_mask)
    return permute(attend(*heads_first, bias, scale=scale, causal=causal), (0, 2, 1, 3))


def group_norm(
    data: Expr,
    gamma: Expr,
    beta: Expr,
    num_groups: int,
    channel_axis: int | None = None,
    axes: int | Sequence[int] | None = None,
    epsilon: float | None = None,
    center: bool = True,
    scale: bool = True,
    **others: object,
) -> Call:
    """Normalises each group of channels over `axes`: all but the batch and the channels."""
    shape = tensor_parts(as_value(data).type)[0]
    others |= {"epsilon": epsilon, "center": center, "scale": scale}
    if channel_axis is not None:
        others["axis"] = channel_axis
    call = find_function("nn.group_norm")(data, gamma, beta, num_groups, **others)
    if axes is not None and shape is not None and call.attrs is not None:
        listed = [axes] if isinstance(axes, int) else axes
        if sorted(resolve_axes([call.attrs.axis, *listed], len(shape))) != [*range(1, len(shape))]:
            raise misuse("group_norm takes as `axes` all but the batch and the channels")
    return call


def pad(
    data: Expr,
    pad_width: Sequence[int | Sequence[int]],
    *args: Expr | float | str,
    **kwargs: Expr | float | str | None,
) -> Call:
    """`data` with more elements before and after each axis. The widths are in pairs, or flat.

    `pad_value` and `pad_mode` follow in either order, as TVM's releases differ in it.
    """
    widths = as_list(pad_width, "widths")
    if not any(isinstance(it, list | tuple) for it in widths):
        widths = [widths[at : at + 2] for at in range(0, len(widths), 2)]
    named = {"pad_mode" if isinstance(it, str) else "pad_value": it for it in args}
    if len(named) < len(args) or not named.keys().isdisjoint(kwargs):
        raise misuse("nn.pad takes one pad_value and one pad_mode")
    return find_function("nn.pad")(data, widths, **named, **kwargs)


def __getattr__(name: str) -> Callable[..., Call]:
    return find_function(f"nn.{name}")


__all__ = ["attention", "gelu_tanh", "silu"]
__all__ += operator_names("nn.")  # pyright: ignore[reportUnsupportedDunderAll]
