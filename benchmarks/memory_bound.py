"""Softmax, layer norm and GELU on 16 MB, from the same ONNX graph as ONNX Runtime."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import Case, main, onnx_runtime
from onnx import NodeProto, TensorProto, helper, numpy_helper
from single_operators import random

import tenloom

SHAPE = (4096, 1024)


def case(name: str, nodes: list[NodeProto], at_most: float, threads: int) -> Case:
    used = sorted({name for node in nodes for name in node.input} & {"a", "b"})
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, SHAPE)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, SHAPE)],
        [numpy_helper.from_array(random(SHAPE[1]), each) for each in used],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    x = random(*SHAPE)
    peer = {"ONNX Runtime": onnx_runtime(model, {"x": x}, threads)}
    return Case(name, partial(tenloom.compile(model), x), peer, at_most)


def cases(threads: int) -> Iterator[Case]:
    node = helper.make_node
    yield case("softmax 4096x1024", [node("Softmax", ["x"], ["y"])], 1.0, threads)
    yield case(
        "layer norm 4096x1024", [node("LayerNormalization", ["x", "a", "b"], ["y"])], 1.0, threads
    )
    gelu = [
        node("Mul", ["x", "a"], ["p"]),
        node("Add", ["p", "b"], ["q"]),
        node("Gelu", ["q"], ["y"]),
    ]
    yield case("gelu(x*a+b) on 4M elements", gelu, 0.5, threads)


if __name__ == "__main__":
    main(cases, __doc__)
