"""Loop forms of normalisations. A missing `gamma` or `beta` is not applied."""

from __future__ import annotations

from collections.abc import Callable

from ....dialects.relay.operators.validation import replaced, resolve_axis
from ....dialects.symbolic import Expr
from ... import te
from ..reduction import Axes, Rows, square
from ..stages import Index, map_elements, reduce_over, tabulate, widen, within
from ..transform import reshape

Element = Callable[[Index], te.PrimExpr]


def _inverse_root(variance: te.Tensor, epsilon: float) -> te.Tensor:
    return map_elements(variance, lambda value: te.rsqrt(widen(value) + epsilon), "inverse_root")


def _standardized(data: te.Tensor, rows: Rows, epsilon: float) -> Element:
    """The elements of `data`, once each row has mean 0 and variance 1."""
    mean = rows.average(lambda i: widen(data[i]), "mean")

    def deviation(index: Index) -> te.PrimExpr:
        return widen(data[index]) - mean[rows.row(index)]

    factor = _inverse_root(rows.average(lambda i: square(deviation(i)), "variance"), epsilon)
    return lambda index: deviation(index) * factor[rows.row(index)]


def _affine(
    data: te.Tensor,
    normalized: Element,
    parameters: tuple[te.Tensor | None, te.Tensor | None],
    axes: tuple[int, ...],
    name: str,
) -> te.Tensor:
    """`normalized * gamma + beta`, with parameters that span `axes`."""
    gamma, beta = parameters

    def element(index: Index) -> te.PrimExpr:
        value, position = normalized(index), [index[axis] for axis in axes]
        value = value if gamma is None else value * widen(gamma[position])
        return te.cast(value if beta is None else value + widen(beta[position]), data.dtype)

    return tabulate(data.extents, element, name)


def batch_norm(
    data: te.Tensor,
    gamma: te.Tensor,
    beta: te.Tensor,
    moving_mean: te.Tensor,
    moving_var: te.Tensor,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> list[te.Tensor]:
    """Each channel normalised by the given statistics, followed by those statistics."""
    axis, factor = resolve_axis(axis, data.ndim), _inverse_root(moving_var, epsilon)

    def normalized(index: Index) -> te.PrimExpr:
        return (widen(data[index]) - widen(moving_mean[index[axis]])) * factor[index[axis]]

    parameters = gamma if scale else None, beta if center else None
    return [_affine(data, normalized, parameters, (axis,), "batch_norm"), moving_mean, moving_var]


def layer_norm(
    data: te.Tensor,
    gamma: te.Tensor | None,
    beta: te.Tensor | None,
    axis: Axes,
    epsilon: float = 1e-5,
) -> te.Tensor:
    """`data` normalised along `axis`, which `gamma` and `beta` span."""
    rows = Rows.of(data, axis)
    return _affine(data, _standardized(data, rows, epsilon), (gamma, beta), rows.axes, "layer_norm")


def rms_norm(
    data: te.Tensor, weight: te.Tensor | None, axis: Axes, epsilon: float = 1e-5
) -> te.Tensor:
    """`data` over its root mean square along `axis`, times `weight`."""
    rows = Rows.of(data, axis)
    factor = _inverse_root(rows.average(lambda i: square(widen(data[i])), "mean_square"), epsilon)

    def normalized(index: Index) -> te.PrimExpr:
        return widen(data[index]) * factor[rows.row(index)]

    return _affine(data, normalized, (weight, None), rows.axes, "rms_norm")


def group_norm(
    data: te.Tensor,
    gamma: te.Tensor | None,
    beta: te.Tensor | None,
    num_groups: Expr | int,
    channel_axis: int,
    axes: Axes = None,
    epsilon: float = 1e-5,
) -> te.Tensor:
    """Each group of channels normalised along `axes`: by default, all the others but the first."""
    axis = resolve_axis(channel_axis, data.ndim)
    others = [each for each in Rows.of(data, axes).axes if each != axis and (each or axes)]
    members = 1 if data.extents[axis] in (0, num_groups) else data.extents[axis] // num_groups
    grouped = reshape(data, replaced(data.extents, axis, data.extents[axis] // members, members))
    rows = Rows.of(grouped, [axis + 1, *(each + (each > axis) for each in others)])
    in_groups = _standardized(grouped, rows, epsilon)

    def normalized(index: Index) -> te.PrimExpr:
        return in_groups(replaced(index, axis, index[axis] // members, index[axis] % members))

    return _affine(data, normalized, (gamma, beta), (axis,), "group_norm")


def instance_norm(
    data: te.Tensor,
    gamma: te.Tensor | None,
    beta: te.Tensor | None,
    channel_axis: int = 1,
    epsilon: float = 1e-5,
) -> te.Tensor:
    """Each channel of each sample, normalised."""
    axis = resolve_axis(channel_axis, data.ndim)
    rows = Rows.of(data, [each for each in range(1, data.ndim) if each != axis])
    normalized = _standardized(data, rows, epsilon)
    return _affine(data, normalized, (gamma, beta), (axis,), "instance_norm")


def lrn(
    data: te.Tensor,
    size: int,
    axis: int = 1,
    alpha: float = 0.0001,
    beta: float = 0.75,
    bias: float = 2,
) -> te.Tensor:
    """`data` over a power of the mean square of `size` nearby channels."""
    axis = resolve_axis(axis, data.ndim)

    def neighbour(index: Index, offset: Index) -> te.PrimExpr:
        channel = index[axis] + offset[0] - (size - 1) // 2
        value = square(widen(data[replaced(index, axis, channel)]))
        return te.if_then_else(within(channel, 0, data.extents[axis]), value, 0)

    total = reduce_over(data.extents, [size], neighbour, "squares")

    def element(index: Index) -> te.PrimExpr:
        divisor = te.power(bias + alpha / size * total[index], beta)
        return te.cast(widen(data[index]) / divisor, data.dtype)

    return tabulate(data.extents, element, "lrn")
