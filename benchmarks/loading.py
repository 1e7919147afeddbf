"""Time and peak memory to load a saved model and run it once, against ONNX Runtime's.

Each measurement is a new process that has imported NumPy, with the file in the page cache. The
time includes importing the runtime. The sides take turns, and each figure is a median.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Case, Row, arguments, check, onnx_runtime, show
from model_zoo import MODELS, TITLES

import tenloom

# ru_maxrss would not do, since a child inherits its parent's.
SCRIPT = """
import re, sys, time
import numpy as np
path, threads, feeds = sys.argv[1], int(sys.argv[2]), dict(np.load(sys.argv[3]))
start = time.perf_counter()
{work}
seconds = time.perf_counter() - start
assert "xdsl" not in sys.modules
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
OURS = """
import tenloom
tenloom.set_num_threads(threads)
tenloom.load(path)(**feeds)
"""
PEER = """
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]).run(None, feeds)
"""


def first_result(work, path, threads, inputs):
    """The seconds and the peak megabytes of one process."""
    command = [sys.executable, "-c", SCRIPT.format(work=work), path, str(threads), inputs]
    seconds, kibibytes = subprocess.check_output(command).split()
    return float(seconds), int(kibibytes) * 1024 / 1e6


def rows(name, thread_counts, turns, folder):
    zoo, saved, inputs = MODELS[name], folder / "model.tlm", folder / "inputs.npz"
    onnx, feeds = zoo.path(), zoo.feeds()
    np.savez(inputs, **feeds)
    tenloom.compile(onnx, shapes=zoo.shapes).save(saved)
    check(Case(name, lambda: tenloom.load(saved)(**feeds), {"ORT": onnx_runtime(onnx, feeds, 1)}))

    sides = ((OURS, saved), (PEER, onnx))
    for threads in thread_counts:
        samples = [[first_result(*side, threads, inputs) for side in sides] for _ in range(turns)]
        for index, (measure, unit) in enumerate([("time", "s"), ("peak memory", "MB")]):
            ours, peer = (statistics.median(turn[s][index] for turn in samples) for s in (0, 1))
            amounts = {"tenloom": ours, "ONNX Runtime": peer}
            yield Row(
                f"{TITLES.get(name, name)}, {measure} to load a saved model and run",
                threads,
                amounts,
                1,
                unit=unit,
            )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["resnet50"])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = [
            row
            for name in args.models
            for row in rows(name, args.threads, args.turns, Path(folder))
        ]
    show(table, args)


if __name__ == "__main__":
    main()
