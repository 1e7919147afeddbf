"""How the time and the memory of a whole compilation grow with the size of the program.

Each program is compiled from text, with an empty cache, in a process of its own. Linear growth
gives ratios of at most 10.
"""

from __future__ import annotations

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from harness import hardware, markdown

import tenloom

TENSOR = "tensor<1x8x6x6xf32>"


def residual_network(ops: int) -> str:
    """Blocks of five ops. ResNet-50, as it is imported, has 340."""
    lines = [f"relay.func @main(%x0: {TENSOR}) {{"]
    for block in range(ops // 5):
        lines += [
            f"%w{block} = relay.constant dense<{1e-3 / (block + 1):.6e}> : tensor<8x8x3x3xf32>",
            f"%c{block} = relay.nn.conv2d(%x{block}, %w{block}, padding = [1, 1])",
            f"%t{block} = relay.nn.relu(%c{block})",
            f"%s{block} = relay.add(%t{block}, %x{block})",
            f"%x{block + 1} = relay.nn.relu(%s{block})",
        ]
    return "\n".join([*lines, f"relay.return %x{ops // 5}", "}"])


def chain_of_functions(count: int) -> str:
    """Functions that each do a little and call the next."""
    functions = [
        f"""relay.func private @f{index}(%x: {TENSOR}) -> {TENSOR} {{
          %y = relay.tanh(%x)
          %z = relay.call @f{index + 1}(%y)
          relay.return %z
        }}"""
        for index in range(count - 2)
    ]
    last = f"relay.func private @f{count - 2}(%x: {TENSOR}) -> {TENSOR} {{ relay.return %x }}"
    main = f"relay.func @main(%x: {TENSOR}) {{ %y = relay.call @f0(%x) relay.return %y }}"
    return "\n".join([main, *functions, last])


def cost(text: str, warm_up: str) -> tuple[float, float]:
    """The CPU seconds and the growth in peak MiB, once imports are out of the way."""
    with tempfile.TemporaryDirectory() as cache:
        tenloom.set_cache_dir(cache)
        tenloom.compile(tenloom.parse(warm_up))
        start, resident = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        model = tenloom.compile(tenloom.parse(text))
        seconds = time.process_time() - start
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - resident
    assert np.isfinite(model(np.ones((1, 8, 6, 6), "float32"))).all()
    return seconds, grown / 1024


def main() -> None:
    rows = []
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for unit, program, size in [
            ("ops", residual_network, 340),
            ("functions", chain_of_functions, 200),
        ]:
            small, large = (
                pool.submit(cost, program(n), program(5)).result() for n in (size, size * 10)
            )
            for what, before, after in zip(("seconds", "MiB"), small, large, strict=True):
                sizes = f"{size:,} and {size * 10:,} {unit}"
                ratio = f"{after / before:.1f}" if before else ""
                rows.append([sizes, what, f"{before:.1f}", f"{after:.1f}", ratio])
    print(f"{hardware()}\n\n{markdown(['Programs', 'Cost', 'Small', 'Large', 'Ratio'], rows)}")


if __name__ == "__main__":
    main()
