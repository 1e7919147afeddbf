"""Times tenloom against its peers, and prints the ratios as a Markdown table.

Results are compared before anything is timed. The sides then take turns, so that a change in the
machine's load or clock affects all of them, and a ratio is the median of the turns' ratios.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import tenloom
from tenloom.passes.target import Target

OURS = "tenloom"
Call = Callable[[], Any]


@dataclass
class Case:
    """One piece of work. The ratio is our time over the first peer's, and should be `at_most`."""

    name: str
    ours: Call
    peers: Mapping[str, Call]
    at_most: float | None = None
    flops: float | None = None
    tolerance: float | None = 1e-4
    """As a share of the largest result. None if the peer does other work, such as a copy."""


@dataclass
class Row:
    """What each side took on one case, ours first. `threads` is 0 where it does not matter."""

    name: str
    threads: int
    amounts: dict[str, float]
    at_most: float | None = None
    flops: float | None = None
    unit: str = "s"

    def text(self, side: str) -> str:
        amount = self.amounts[side]
        return format_time(amount) if self.unit == "s" else f"{amount:.4g} {self.unit}".strip()

    @property
    def ratio(self) -> float:
        ours, peer, *_ = self.amounts.values()
        return ours / peer


def check(case: Case) -> None:
    """Stop unless every peer's results are ours."""
    if case.tolerance is None:
        return
    ours = _arrays(case.ours())
    for peer, call in case.peers.items():
        for actual, expected in zip(ours, _arrays(call()), strict=True):
            margin = case.tolerance * float(np.abs(expected).max(initial=0))
            message = f"{case.name}: tenloom and {peer} disagree"
            np.testing.assert_allclose(actual, expected, rtol=0, atol=margin, err_msg=message)


def _arrays(result: Any) -> list[np.ndarray]:
    return [np.asarray(it) for it in (result if isinstance(result, tuple | list) else [result])]


def wait_until_idle(limit: float = 1.0) -> None:
    """Wait for the last side's worker threads to stop spinning, as they would slow the next."""
    deadline = time.perf_counter() + limit
    while time.perf_counter() < deadline:
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.002:
            return


def interleave(
    calls: Mapping[str, Call], turns: int = 15, seconds: float = 0.08
) -> dict[str, float]:
    """The time of each call, over `turns` turns of about `seconds` each.

    The first call's is its median. The others' follow from their median ratio to it within a turn,
    which holds still even when a shared host's speed drifts.
    """
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            wait_until_idle()
            samples[name].append(_turn(call, seconds))
    first = np.array(next(iter(samples.values())))
    return {name: float(np.median(first) * np.median(it / first)) for name, it in samples.items()}


def _turn(call: Call, seconds: float) -> float:
    call()  # Wakes the workers and fills the caches that the other side has just used.
    once = _mean_time(call, 1)
    return once if once >= seconds else _mean_time(call, max(2, int(seconds / max(once, 1e-6))))


def _mean_time(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def measure(
    cases: Callable[[int], Iterable[Case]], threads: int, turns: int = 15, only: str = ""
) -> Iterable[Row]:
    """Check and time those of `cases(threads)` whose names contain `only`."""
    tenloom.set_num_threads(threads)
    with threadpool_limits(threads, "blas"):
        for case in cases(threads):
            if only in case.name:
                check(case)
                seconds = interleave({OURS: case.ours, **case.peers}, turns)
                yield Row(case.name, threads, seconds, case.at_most, case.flops)


def onnx_runtime(model: Any, feeds: Mapping[str, np.ndarray], threads: int) -> Call:
    """A call of ONNX Runtime, with all its optimisations, on a `ModelProto` or a path."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    source = str(model) if isinstance(model, str | Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feeds)


def format_time(seconds: float) -> str:
    if seconds < 0.9995e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def table(rows: Iterable[Row]) -> str:
    """The rows as a Markdown table."""
    header = ["Work", "Threads", "tenloom", "Peer", "Ratio", "Target", "GFLOP/s"]
    return markdown(header, map(_cells, rows))


def _cells(row: Row) -> list[object]:
    ours, *peers = row.amounts
    verdict = "met" if row.at_most is None or row.ratio <= row.at_most else "missed"
    return [
        row.name,
        row.threads,
        row.text(ours),
        ", ".join(f"{peer} {row.text(peer)}" for peer in peers),
        f"{row.ratio:.2f}",
        "" if row.at_most is None else f"{row.at_most:.3g}, {verdict}",
        "" if row.flops is None else f"{row.flops / row.amounts[ours] / 1e9:.0f}",
    ]


def hardware() -> str:
    """The processor, the number of cores, and the kernels that NumPy's BLAS chose for them."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.machine()
    blas = "".join(
        f", {it['internal_api']} with its {it['architecture']} kernels"
        for it in threadpool_info()
        if "architecture" in it and "numpy" in it["filepath"]
    )
    return f"{name} ({Target.parse('llvm').cpu}), {os.cpu_count()} cores{blas}"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows here")
    return parser


def show(rows: Sequence[Row], args: argparse.Namespace) -> None:
    print(f"{hardware()}\n\n{table(rows)}")
    if args.json:
        args.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))


def main(cases: Callable[[int], Iterable[Case]], description: str | None = None) -> list[Row]:
    """The command line of a benchmark script. `cases` is called once for each thread count."""
    parser = arguments(description)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--turns", type=int, default=15, help="how often each side is timed")
    parser.add_argument("-k", default="", metavar="TEXT", help="only work whose name contains this")
    args = parser.parse_args()
    rows = [row for count in args.threads for row in measure(cases, count, args.turns, args.k)]
    show(rows, args)
    return rows
