"""Single operators with their default schedules: matmul, convolution and the cost of a call."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Call, Case, main, onnx_runtime
from onnx import TensorProto, helper, numpy_helper

import tenloom
from tenloom import relay
from tenloom.lowering.cpu.peaks import multiply_add_loop
from tenloom.passes.target import Target

RNG = np.random.default_rng(0)


def random(*shape: int) -> np.ndarray:
    return RNG.standard_normal(shape, "float32")


def compiled(function, *arrays: np.ndarray):
    """A call, on `arrays`, of the model that applies `function` to its inputs."""
    inputs = [relay.var(f"x{index}", shape=array.shape) for index, array in enumerate(arrays)]
    return partial(tenloom.compile(relay.Function(inputs, function(*inputs))), *arrays)


def at_peak(operations: float) -> tuple[Call, float]:
    """A call that runs at the peak, and the share of its time that `operations` would take."""
    text, state, own = multiply_add_loop(Target.parse("llvm"))
    return partial(tenloom.compile(tenloom.parse(text)), state), operations / own


def streaming(size: int) -> Call:
    """A call that reads `size` floats from memory, and does little else."""
    return compiled(relay.matmul, random(1, size // 2048), random(size // 2048, 2048))


def onnx_node(kind: str, feeds: dict, constants: dict, threads: int, **attributes):
    """A call of ONNX Runtime on a graph of one node."""
    graph = helper.make_graph(
        [helper.make_node(kind, [*feeds, *constants], ["y"], **attributes)],
        kind,
        [helper.make_tensor_value_info(k, TensorProto.FLOAT, v.shape) for k, v in feeds.items()],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnx_runtime(model, feeds, threads)


def products(m: int, k: int, n: int, at_most: float) -> Iterator[Case]:
    a, b, weight, flops = random(m, k), random(k, n), random(n, k), 2 * m * k * n
    matmul, dense = compiled(relay.nn.matmul, a, b), compiled(relay.nn.dense, a, weight)
    yield Case(f"matmul {m}x{k}x{n}", matmul, {"NumPy": lambda: a @ b}, at_most, flops)
    yield Case(f"dense {m}x{k}x{n}", dense, {"NumPy": lambda: a @ weight.T}, at_most, flops)


def convolution(threads: int) -> Case:
    image, weight = random(1, 256, 64, 64), random(512, 256, 3, 3)
    ours = compiled(lambda x: relay.nn.conv2d(x, relay.const(weight), padding=(1, 1)), image)
    peer = onnx_node("Conv", {"x": image}, {"w": weight}, threads, pads=[1] * 4)
    name = "conv2d 1x256x64x64 by 512x256x3x3"
    return Case(name, ours, {"ONNX Runtime": peer}, 1.4, 2 * weight.size * 64 * 64)


def small_call(threads: int) -> Case:
    a, b = random(4, 4), random(4, 4)
    peer = onnx_node("Add", {"a": a, "b": b}, {}, threads)
    return Case(
        "a call that adds 4x4 arrays", compiled(relay.add, a, b), {"ONNX Runtime": peer}, 1.0
    )


def cases(threads: int) -> Iterator[Case]:
    yield from products(1024, 1024, 1024, 1.25)
    yield from products(1000, 999, 1001, 1.4)
    yield convolution(threads)
    yield small_call(threads)


if __name__ == "__main__":
    main(cases, __doc__)
