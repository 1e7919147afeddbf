"""Kernels written in TE: the tutorial's matmul, and a padded convolution at batches up to 128."""

from __future__ import annotations

import functools
import re
import runpy
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import Case, format_time, main, markdown
from single_operators import onnx_node, random

import tenloom
from tenloom import tir
from tenloom.passes.target import Target

ROOT = Path(__file__).parents[1]
CHANNELS, FILTERS, SIDE = 256, 512, 64
BATCHES = (1, 8, 32, 128)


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


def cases(threads: int) -> Iterator[Case]:
    yield from products()
    image, weights = random(1, CHANNELS, SIDE, SIDE), random(FILTERS, CHANNELS, 3, 3)
    peers = {"ONNX Runtime": onnx_node("Conv", {"x": image}, {"w": weights}, threads, pads=[1] * 4)}
    flops = 2 * weights.size * SIDE**2
    yield Case("TE conv2d, batch 1", convolution(image, weights), peers, 1.4, flops)


def growth_with_batch() -> Iterator[list[object]]:
    """The time for each image, which stays the same if time grows linearly."""
    image, weights = random(1, CHANNELS, SIDE, SIDE), random(FILTERS, CHANNELS, 3, 3)
    expected = convolution(image, weights)()[0]
    for batch in BATCHES:
        call = convolution(np.repeat(image, batch, axis=0), weights)
        for features in call():
            np.testing.assert_allclose(features, expected, atol=1e-4 * np.abs(expected).max())
        seconds = min(timeit.repeat(call, number=1, repeat=max(1, 8 // batch)))
        yield [batch, tenloom.get_num_threads(), format_time(seconds), format_time(seconds / batch)]


if __name__ == "__main__":
    if any("conv2d" in row.name for row in main(cases, __doc__)):
        print("\n" + markdown(["Batch", "Threads", "Time", "Time per image"], growth_with_batch()))
