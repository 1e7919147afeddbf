"""Time from an ONNX file to the first result, with an empty cache and a warm one.

Each measurement is a new process that has imported NumPy, with the file in the page cache. Each
side's time includes its own imports. The sides take turns, and each figure is a median.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time

from model_zoo import MODELS

TURNS = 3
THREADS = os.cpu_count() or 1


def first_result(side: str, name: str, path: str) -> float:
    feeds, start = MODELS[name].feeds(), time.perf_counter()
    if side == "tenloom":
        import tenloom

        tenloom.compile(path, shapes=MODELS[name].shapes)(**feeds)
    else:
        import onnxruntime

        onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, feeds)
    return time.perf_counter() - start


def in_new_process(side: str, name: str, cache: str) -> float:
    command = [sys.executable, __file__, side, name, str(MODELS[name].path())]
    return float(subprocess.check_output(command, env=os.environ | {"TENLOOM_CACHE_DIR": cache}))


def main() -> None:
    from harness import Row, hardware, table

    rows = []
    for name, title in (("resnet50", "ResNet-50"), ("minilm", "MiniLM")):
        turns = []
        for _ in range(TURNS):
            with tempfile.TemporaryDirectory() as cache:
                turns.append(
                    [in_new_process(side, name, cache) for side in ("peer", "tenloom", "tenloom")]
                )
        peer, cold, warm = map(statistics.median, zip(*turns, strict=True))
        for state, ours, at_most in (("empty", cold, 12), ("warm", warm, 2.5)):
            rows.append(
                Row(
                    f"{title}, {state} cache",
                    THREADS,
                    {"tenloom": ours, "ONNX Runtime": peer},
                    at_most,
                )
            )
    print(f"{hardware()}\n\n{table(rows)}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(first_result(*sys.argv[1:]))
    else:
        main()
