"""Time from an ONNX file to the first result, with an empty cache, its kernels, and all.

Each measurement is a new process that has imported NumPy, with the file in the page cache. Each
side's time includes its own imports. The sides take turns, and each figure is a median.
"""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from model_zoo import MODELS

TURNS = 7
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


def one_turn(name: str) -> list[float]:
    """The peer's time, and ours with nothing cached, with the whole model, and with its kernels."""
    with tempfile.TemporaryDirectory() as cache:
        times = [in_new_process(side, name, cache) for side in ("peer", "tenloom", "tenloom")]
        shutil.rmtree(Path(cache, "models"))
        return [*times, in_new_process("tenloom", name, cache)]


def main() -> None:
    from harness import Row, arguments, show

    args, rows = arguments(__doc__).parse_args(), []
    for name, title, at_most in (("resnet50", "ResNet-50", 10), ("minilm", "MiniLM", 8)):
        turns = [one_turn(name) for _ in range(TURNS)]
        peer, cold, warm, kernels = map(statistics.median, zip(*turns, strict=True))
        for state, seconds, limit in (
            ("empty cache", {"tenloom": cold, "ONNX Runtime": peer}, at_most),
            (
                "kernels cached",
                {"tenloom": kernels, "our empty cache": cold, "ONNX Runtime": peer},
                0.5,
            ),
            ("model cached", {"tenloom": warm, "ONNX Runtime": peer}, 2.5),
        ):
            rows.append(Row(f"{title}, first result, {state}", THREADS, seconds, limit))
    show(rows, args)


if __name__ == "__main__":
    if sys.argv[1:2] in (["peer"], ["tenloom"]):
        print(first_result(*sys.argv[1:]))
    else:
        main()
