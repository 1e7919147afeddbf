"""Pools, global pools and unpooling."""

from __future__ import annotations

from ....dialects.symbolic import product
from ....runtime.errors import TenloomError
from ...importing.arrays import flatten, full, global_pool, pad, reduce, reshape, widened
from ...importing.folding import larger
from ...importing.values import Value, apply, combine
from ..node import Node
from .convolution import WINDOW_ATTRIBUTES, Windows, flat_padding
from .table import converter

_POOL_ATTRIBUTES = (*WINDOW_ATTRIBUTES, "ceil_mode")


def _pool(name: str, x: Value, node: Node, **attrs: object) -> Value:
    windows = Windows(node, node.attributes["kernel_shape"])
    is_automatic = node.attributes["auto_pad"] not in ("", "NOTSET")
    return apply(
        name.format(rank=windows.rank),
        x,
        pool_size=windows.taps,
        strides=windows.strides,
        dilation=windows.dilations,
        padding=flat_padding(windows.padding(x.shape[2:])),
        ceil_mode=bool(node.attributes.get("ceil_mode")) and not is_automatic,
        layout=windows.layout,
        **attrs,
    )


@converter("MaxPool", ignore=_POOL_ATTRIBUTES)
def max_pool(x: Value, *, storage_order: int, node: Node) -> Value | tuple[Value, Value]:
    maxima = _pool("nn.max_pool{rank}d", x, node)
    if not node.wants(1):
        return maxima
    indices = _pool("nn.max_pool_indices", x, node)
    return maxima, _in_column_order(indices, x) if storage_order else indices


def _in_column_order(indices: Value, x: Value) -> Value:
    """Flat indices into `x`, with the first spatial axis running fastest instead of the last."""
    sizes = x.shape[2:]
    result = indices - indices % product(sizes)
    for axis, size in enumerate(sizes):
        result += indices / product(sizes[axis + 1 :]) % size * product(sizes[:axis])
    return result


@converter("AveragePool", ignore=_POOL_ATTRIBUTES)
def average_pool(x: Value, *, count_include_pad: int, node: Node) -> Value:
    is_dilated = max(node.attributes.get("dilations") or [1]) > 1
    if is_dilated and count_include_pad and node.attributes.get("ceil_mode"):
        raise TenloomError(
            "AveragePool with dilations, ceil_mode and count_include_pad has no agreed meaning",
            notes=["ONNX's tests count a window's overhang as padding, and ONNX Runtime does not"],
        )
    return _pool("nn.avg_pool{rank}d", x, node, count_include_pad=bool(count_include_pad))


def _powers(x: Value, p: int) -> Value:
    return combine("power", abs(widened(x)), p)


@converter("LpPool", ignore=WINDOW_ATTRIBUTES)
def lp_pool(
    x: Value, *, p: int, kernel_shape: list[int], ceil_mode: int | None, node: Node
) -> Value:
    windows = Windows(node, kernel_shape)
    padding = windows.padding(x.shape[2:])
    if ceil_mode and not windows.is_same:
        # A window that hangs over the end is filled with zeros, so that all are equally large.
        counts = _pool("nn.max_pool{rank}d", x, node).shape[2:]
        axes = zip(x.shape[2:], counts, windows.strides, windows.reaches, padding, strict=True)
        padding = [
            (before, larger((count - 1) * stride + reach - before - size, 0))
            for size, count, stride, reach, (before, _) in axes
        ]
    means = apply(
        f"nn.avg_pool{windows.rank}d",
        pad(_powers(x, p), [(0, 0), (0, 0), *padding]),
        pool_size=kernel_shape,
        strides=windows.strides,
        dilation=windows.dilations,
    )
    return combine("power", means * product(kernel_shape), 1 / p).astype(x.dtype)


@converter("GlobalAveragePool", "GlobalMaxPool")
def global_pool_(x: Value, *, node: Node) -> Value:
    return global_pool(x, is_max=node.schema.name == "GlobalMaxPool")


@converter("GlobalLpPool")
def global_lp_pool(x: Value, *, p: int) -> Value:
    total = reduce("sum", _powers(x, p), range(2, x.ndim), keepdims=True)
    return combine("power", total, 1 / p).astype(x.dtype)


@converter("MaxUnpool", ignore=WINDOW_ATTRIBUTES)
def max_unpool(
    x: Value, indices: Value, output_shape: Value | None, *, kernel_shape: list[int], node: Node
) -> Value:
    windows = Windows(node, kernel_shape)
    axes = zip(x.shape[2:], windows.strides, kernel_shape, windows.stated_padding(), strict=True)
    shape = [*x.shape[:2], *((n - 1) * stride + taps - sum(pads) for n, stride, taps, pads in axes)]
    shape = shape if output_shape is None else output_shape.sizes()
    zeros = full([product(shape)], 0, x.dtype)
    return reshape(apply("scatter_elements", zeros, flatten(indices), flatten(x), axis=0), shape)
