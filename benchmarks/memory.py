"""Peak resident memory to import, compile and run a model once, against ONNX Runtime's.

Each side runs in a process of its own, and tenloom starts with an empty cache. The figure is the
largest sum over that process and its workers, with a page that they share counted once.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
from harness import Row, arguments, show
from model_zoo import MODELS, TITLES

AT_MOST = 2.5
SAMPLE_SECONDS = 0.005

PRELUDE = """
import sys
from model_zoo import MODELS
path, feeds = sys.argv[2], MODELS[sys.argv[1]].feeds()
"""
SIDES = {
    "tenloom": "import tenloom; tenloom.compile(path)(**feeds)",
    "ONNX Runtime": "import onnxruntime; onnxruntime.InferenceSession(path).run(None, feeds)",
}


def resident_bytes(root):
    """The memory that a process and its descendants hold now."""
    try:
        workers = root.children(recursive=True)
        return root.memory_info().rss + sum(it.memory_full_info().uss for it in workers)
    except psutil.Error:
        return 0


def peak_megabytes(code, name, path):
    """The peak while `code` runs: the kernel's mark for the process, or a higher sampled sum."""
    command = [sys.executable, "-c", PRELUDE + code, name, path]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"TENLOOM_CACHE_DIR": cache}
        child = subprocess.Popen(command, cwd=Path(__file__).parent, env=environment)
        root, sampled = psutil.Process(child.pid), 0
        while (ended := os.wait4(child.pid, os.WNOHANG))[0] == 0:
            sampled = max(sampled, resident_bytes(root))
            time.sleep(SAMPLE_SECONDS)
    _, status, usage = ended
    if status:
        sys.exit(f"{name} failed: {code}")
    return max(sampled, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)) / 1e6


def row(name):
    # A child's mark starts at its parent's, so this process must not be the one that exports.
    with ProcessPoolExecutor(1) as exporter:
        path = exporter.submit(MODELS[name].path).result()
    peaks = {side: peak_megabytes(code, name, path) for side, code in SIDES.items()}
    return Row(
        f"{TITLES.get(name, name)}, peak memory to compile and run",
        os.cpu_count(),
        peaks,
        AT_MOST,
        unit="MB",
    )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["resnet50", "minilm"])
    args = parser.parse_args()
    show([row(name) for name in args.models], args)
