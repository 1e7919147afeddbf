"""What tuning gains over the default schedules, measured afresh after the search has ended.

Each kernel's floor is timed in the same turns: a loop of as many multiply-adds or, for a kernel
that waits for memory, one pass over as many bytes. It shows how much a schedule could gain at most.
"""

from __future__ import annotations

import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import OURS, Call, Case, Row, arguments, check, interleave, show
from model_zoo import MODELS
from single_operators import at_peak, compiled, random, streaming

import tenloom
from tenloom import relay, te
from tenloom.transform import PassContext


def graph(function, *shapes: tuple[int, ...]):
    inputs = [relay.var(f"x{index}", shape=shape) for index, shape in enumerate(shapes)]
    return relay.Function(inputs, function(*inputs)), [random(*shape) for shape in shapes]


def convolution(shape: tuple[int, ...], filters: tuple[int, ...], **attributes):
    weight = relay.const(random(*filters))
    return graph(lambda x: relay.nn.conv2d(x, weight, padding=(1, 1), **attributes), shape)


def stencil(size: int = 1024):
    x = te.placeholder((size + 2, size + 2), name="x")
    across = te.compute(
        (size + 2, size), lambda i, j: x[i, j] + x[i, j + 1] + x[i, j + 2], "across"
    )
    blur = te.compute(
        (size, size), lambda i, j: (across[i, j] + across[i + 1, j] + across[i + 2, j]) / 9, "blur"
    )
    return te.create_prim_func([x, blur]), [random(*x.shape), np.empty(blur.shape, "float32")]


KERNELS = {
    "matmul 1024x1024x1024": lambda: graph(relay.matmul, (1024, 1024), (1024, 1024)),
    "skinny matmul 12x2048x2048": lambda: graph(relay.matmul, (12, 2048), (2048, 2048)),
    "conv2d 64x112x112, stride 2": lambda: convolution(
        (1, 64, 112, 112), (96, 64, 3, 3), strides=(2, 2)
    ),
    "depthwise conv2d 144x56x56": lambda: convolution(
        (1, 56, 56, 144), (144, 1, 3, 3), groups=144, data_layout="NHWC"
    ),
    "3x3 blur of 1024x1024": stencil,
    "column sums of 4096x1024": lambda: graph(partial(relay.sum, axis=0), (4096, 1024)),
}


def reading(floats: int) -> tuple[Call, float]:
    return streaming(floats), 1.0


def copying(floats: int) -> tuple[Call, float]:
    return compiled(relay.negative, random(floats)), 1.0


FLOORS = {
    "matmul 1024x1024x1024": partial(at_peak, 2 * 1024**3),
    "skinny matmul 12x2048x2048": partial(reading, 2048 * 2048),
    "conv2d 64x112x112, stride 2": partial(at_peak, 2 * 96 * 56 * 56 * 64 * 9),
    "depthwise conv2d 144x56x56": partial(copying, 144 * 56 * 56),
    "3x3 blur of 1024x1024": partial(copying, 1024 * 1024),
    "column sums of 4096x1024": partial(reading, 4096 * 1024),
    "attention 12x512x64": partial(at_peak, 2 * 2 * 12 * 512 * 512 * 64),
}
FLOOR = "our floor"


def gain(name: str, source, arrays: list[np.ndarray], budget: float) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        tenloom.tune(source, budget, log := Path(folder, "log.jsonl"))
        models = tenloom.compile(source), tenloom.compile(source, tuning_log=log)

    def results(model):
        returned = model(*arrays)
        return arrays[-1].copy() if returned is None else returned

    check(Case(name, partial(results, models[1]), {"default": partial(results, models[0])}))
    calls = {OURS: partial(models[1], *arrays), "untuned": partial(models[0], *arrays)}
    if name not in FLOORS:
        return Row(name, tenloom.get_num_threads(), interleave(calls))
    floor, share = FLOORS[name]()
    seconds = interleave({**calls, FLOOR: floor})
    return Row(name, tenloom.get_num_threads(), seconds | {FLOOR: seconds[FLOOR] * share})


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--budget", type=float, default=60, help="for each kernel (default: 60)")
    parser.add_argument("--model-budget", type=float, default=300, help="for ResNet-50; 0 skips it")
    args = parser.parse_args()
    rows = [gain(name, *make(), args.budget) for name, make in KERNELS.items() if args.budget]
    gains = [1 / row.ratio for row in rows]
    room = [row.amounts["untuned"] / row.amounts[FLOOR] for row in rows]
    if args.budget:
        attention = graph(relay.nn.attention, *[(12, 512, 64)] * 3)
        rows.append(gain("attention 12x512x64", *attention, args.budget))
        with PassContext(precision="int4"):
            weight = relay.const(random(2048, 2048))
            dense = graph(lambda x: relay.nn.dense(x, weight), (32, 2048))
            rows.append(gain("4-bit dense 32x2048x2048", *dense, args.budget))
    if args.model_budget:
        model = MODELS["resnet50"]
        rows.append(
            gain("ResNet-50", model.path(), list(model.feeds().values()), args.model_budget)
        )
    show(rows, args)
    if gains:
        mean = statistics.geometric_mean(gains)
        print(f"\nThe geometric mean of the first {len(gains)} gains: {mean:.2f} (target 1.15).")
        print(f"At their floors it would be {statistics.geometric_mean(room):.2f}.")


if __name__ == "__main__":
    main()
