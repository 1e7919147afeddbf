"""Named convolutions and pools as operators."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ....dialects.dtypes import bit_width, is_float
from ....dialects.relay import Shape
from ....dialects.symbolic import Expr
from ....dialects.upstream.linalg import Named
from .graph import Graph, Spread


def over_windows(
    graph: Graph, op: Named, operands: Sequence[Spread]
) -> tuple[str, SSAValue] | None:
    """The operator that combines the terms of a window, and what that gives for each.

    None for an op with zero points or groups, or with types that no operator takes.
    """
    definition, output = op.definition({}), operands[-1]
    data_letters, filter_letters, *_, output_letters = definition.subscripts
    if definition.inputs != 2 or "n" not in data_letters or "g" in data_letters:
        return None
    dtypes = {operand.dtype for operand in operands}
    mixes_kinds = len({is_float(dtype) for dtype in dtypes}) > 1
    if "bool" in dtypes or mixes_kinds or max(dtypes, key=bit_width) != output.dtype:
        return None
    data, kernel = graph.whole(operands[0]), operands[1]
    layout, rank = data_letters.upper(), len(definition.windows)
    steps = {"strides": op.steps("strides"), "dilation": op.steps("dilations")}
    is_static = not any(size.symbols for size in kernel.shape)
    if op.name.endswith("_max") and len(dtypes) == 1 and is_static:
        combiner = "maximum"
        result = graph.op(
            f"nn.max_pool{rank}d", data, pool_size=kernel.shape, layout=layout, **steps
        )
    elif "conv" in op.name and (filter_ := _filter(graph, kernel, filter_letters)) is not None:
        combiner = "add"
        weight, kernel_layout, groups = filter_
        result = graph.op(
            f"nn.conv{rank}d",
            data,
            weight,
            data_layout=layout,
            kernel_layout=kernel_layout,
            groups=groups,
            out_dtype=output.dtype if len(dtypes) > 1 else None,
            **steps,
        )
    else:
        return None
    # The output says how many windows there are, and the data may have room for more.
    sizes = _without_multiplier(output.shape, output_letters)
    return combiner, graph.reshape(graph.slice(result, [0] * len(sizes), sizes), output.shape)


def _filter(graph: Graph, kernel: Spread, letters: str) -> tuple[SSAValue, str, int] | None:
    """A filter, with its layout and its number of groups."""
    if "f" in letters:
        return graph.whole(kernel), letters.replace("f", "O").replace("c", "I"), 1
    if (groups := kernel.shape[letters.index("c")].constant) is None:
        return None
    weight = graph.reshape(graph.whole(kernel), [*_without_multiplier(kernel.shape, letters), 1])
    return weight, letters.replace("m", "").replace("c", "O") + "I", groups


def _without_multiplier(shape: Shape, letters: str) -> Sequence[Expr]:
    """A depthwise convolution's last axis, `m`, is part of the channels that come before it."""
    return [*shape[:-2], shape[-2] * shape[-1]] if letters.endswith("m") else shape
