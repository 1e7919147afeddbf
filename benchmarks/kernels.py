"""Kernels written in TE: the tutorial's matmul, and a padded convolution at batch 1 and 128."""

from __future__ import annotations

import functools
import re
import runpy
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import Case, main
from single_operators import onnx_node, random

import tenloom
from tenloom import tir
from tenloom.passes.target import Target

ROOT = Path(__file__).parents[1]
CHANNELS, FILTERS, SIDE, FULL_BATCH = 256, 512, 64, 128


def tutorial() -> dict:
    """What the tutorial's first two Python blocks define, so that it is the code that is timed."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.DOTALL)
    names: dict = {}
    exec("".join(blocks[:2]).replace("matmul.show()", ""), names)
    return names


def caller(program: object, *inputs: np.ndarray, output: np.ndarray) -> Callable[[], np.ndarray]:
    kernel = tenloom.build(program)

    def call() -> np.ndarray:
        kernel(*inputs, output)
        return output

    return call


def products() -> Iterator[Case]:
    names = tutorial()
    matmul, n = names["matmul"], names["n"]
    columns = 64 if Target.parse("llvm").vector_bits == 512 else 16
    programs = {
        "auto_schedule": tir.auto_schedule(matmul),
        "by hand": names["schedule_by_hand"](matmul, columns=columns),
    }
    a, b = random(n, n), random(n, n)
    peer = functools.partial(np.matmul, a, b, out=np.empty_like(a))
    for how, program in programs.items():
        ours = caller(program, a, b, output=np.empty_like(a))
        yield Case(f"TE matmul {n}x{n}x{n}, {how}", ours, {"NumPy": peer}, 1.25, 2 * n**3)


def convolution(images: np.ndarray, weights: np.ndarray) -> Callable[[], np.ndarray]:
    define = runpy.run_path(str(ROOT / "examples/kernels/padded_conv2d.py"))["convolution"]
    program = tir.auto_schedule(define(len(images), CHANNELS, FILTERS, SIDE))
    features = np.empty((len(images), FILTERS, SIDE, SIDE), np.float32)
    return caller(program, images, weights, output=features)


def convolutions(threads: int) -> Iterator[Case]:
    image, weights = random(1, CHANNELS, SIDE, SIDE), random(FILTERS, CHANNELS, 3, 3)
    flops, single = 2 * weights.size * SIDE**2, convolution(image, weights)
    peer = onnx_node("Conv", {"x": image}, {"w": weights}, threads, pads=[1] * 4)
    yield Case("TE conv2d, batch 1", single, {"ONNX Runtime": peer}, 1.4, flops)

    def one_by_one() -> np.ndarray:
        results = [single() for _ in range(FULL_BATCH)]
        return np.broadcast_to(results[-1], (FULL_BATCH, FILTERS, SIDE, SIDE))

    # A ratio near 1 means that time grows linearly. A turn takes about two minutes.
    full = convolution(np.repeat(image, FULL_BATCH, axis=0), weights)
    peers = {f"{FULL_BATCH} calls at batch 1": one_by_one}
    yield Case(f"TE conv2d, full batch of {FULL_BATCH}", full, peers, 1.1, flops * FULL_BATCH)


def cases(threads: int) -> Iterator[Case]:
    yield from products()
    yield from convolutions(threads)


if __name__ == "__main__":
    main(cases, __doc__)
