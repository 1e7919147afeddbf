"""A tuned matmul beside TVM's MetaSchedule at the same budget, each as a ratio to NumPy.

TVM lives in an environment of its own, with the packages that its tuner needs:

    python -m venv tvm
    tvm/bin/pip install 'apache-tvm==0.27.*' apache-tvm-ffi==0.1.14.post1 xgboost-cpu cloudpickle \\
        psutil tornado
    python benchmarks/metaschedule.py --tvm-python tvm/bin/python
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SIZE = 1024


def matmul(te):
    a, b = te.placeholder((SIZE, SIZE), name="a"), te.placeholder((SIZE, SIZE), name="b")
    k = te.reduce_axis((0, SIZE), name="k")
    c = te.compute((SIZE, SIZE), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="c")
    return te.create_prim_func([a, b, c])


def against_numpy(kernel, wrap) -> list[float]:
    """The kernel's seconds and NumPy's, in turns. A pause lets the last side's threads sleep."""
    a, b = np.random.default_rng(0).standard_normal((2, SIZE, SIZE), "float32")
    arrays = [wrap(each) for each in (a, b, np.empty_like(a))]
    kernel(*arrays)
    np.testing.assert_allclose(arrays[2].numpy(), a @ b, atol=1e-2)
    out = np.empty_like(a)
    turns = []
    for call in [lambda: kernel(*arrays), lambda: np.matmul(a, b, out=out)] * 9:
        time.sleep(0.3)
        call()
        start = time.perf_counter()
        for _ in range(5):
            call()
        turns.append((time.perf_counter() - start) / 5)
    ours = statistics.median(turns[::2])
    return [ours, ours / float(np.median(np.divide(turns[::2], turns[1::2])))]


def run_tvm(step: str, folder: str) -> None:
    import tvm
    from tvm.s_tir import meta_schedule

    cpu = tvm.target.codegen.llvm_get_system_cpu()
    target = tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": os.cpu_count()})
    func = matmul(tvm.te)
    if step == "tune":
        # Its builders import TVM within their time limit, which a slow machine can use up.
        builder = meta_schedule.builder.LocalBuilder(timeout_sec=120)
        meta_schedule.tune_tir(func, target, folder, 10**6, num_trials_per_iter=4, builder=builder)
        return
    database = meta_schedule.database.JSONDatabase(work_dir=folder)
    best = meta_schedule.tir_integration.compile_tir(database, func, target)
    times = [] if best is None else against_numpy(tvm.compile(best.mod, target), tvm.runtime.tensor)
    print(json.dumps([len(database), *times]))


def tuned_by_tvm(python: str, budget: float) -> list:
    """MetaSchedule counts trials, not seconds, so it is stopped, and its log is read afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python, __file__, "--folder", folder, "--step"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*command, "tune"], start_new_session=True, **quiet) as search:
            try:
                sys.exit(f"MetaSchedule stopped with status {search.wait(budget)}")
            except subprocess.TimeoutExpired:
                os.killpg(search.pid, signal.SIGKILL)
        return json.loads(subprocess.check_output([*command, "time"]).splitlines()[-1])


def tuned_by_tenloom(budget: float) -> list:
    import tenloom

    func = matmul(tenloom.te)
    with tempfile.TemporaryDirectory() as folder:
        (result,) = tenloom.tune(func, budget, log := Path(folder, "log.jsonl")).kernels
        return [
            result.trials,
            *against_numpy(tenloom.compile(func, tuning_log=log), tenloom.nd.array),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tvm-python", metavar="PATH", help="a Python that has apache-tvm")
    parser.add_argument("--budget", type=float, default=240, help="seconds each (default: 240)")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--folder", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        run_tvm(args.step, args.folder)
        return
    from harness import format_time, hardware, markdown

    results = {"tenloom": tuned_by_tenloom(args.budget)}
    if args.tvm_python:
        results["MetaSchedule"] = tuned_by_tvm(args.tvm_python, args.budget)
    rows = [
        [
            name,
            trials,
            *([*map(format_time, times), f"{times[0] / times[1]:.2f}"] if times else ["-"] * 3),
        ]
        for name, (trials, *times) in results.items()
    ]
    header = [
        f"matmul {SIZE}x{SIZE}x{SIZE}, tuned for {args.budget:g} s",
        "Trials",
        "Time",
        "NumPy",
        "Ratio",
    ]
    print(f"{hardware()}\n\n{markdown(header, rows)}")


if __name__ == "__main__":
    main()
