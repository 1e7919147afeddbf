"""`tenloom.tune`."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ...passes.target import Target
from ...passes.tuning.log import Record, read_log
from ...runtime.cuda.context import keeps_time
from ...runtime.errors import TenloomError
from ...runtime.rpc.client import connect
from ...runtime.shapes import Shapes
from ...runtime.threads import get_num_threads
from .executors import open_runner
from .race import settle
from .search import Space
from .session import Session, Settings
from .tasks import Task, find_tasks

_CLEAR_LINE = "\r\x1b[K"


@dataclass(frozen=True)
class KernelResult:
    """One kernel's seconds per call, which are None if it was not timed."""

    name: str
    calls: int
    default_seconds: float | None
    tuned_seconds: float | None
    trials: int


@dataclass(frozen=True)
class TuningResult:
    """What a search found. The times and `speedup` are those of kernels run alone."""

    kernels: tuple[KernelResult, ...]
    model_speedup: float | None = None
    """The whole model's in the closing race, if there was one."""

    @property
    def speedup(self) -> float:
        tuned = sum(each.calls * (each.tuned_seconds or 0) for each in self.kernels)
        default = sum(each.calls * (each.default_seconds or 0) for each in self.kernels)
        return default / tuned if tuned else 1.0

    def __str__(self) -> str:
        lines = ["default ms   tuned ms  calls  trials  kernel"]
        for each in sorted(self.kernels, key=lambda k: -k.calls * (k.default_seconds or 0)):
            default, tuned = map(_milliseconds, (each.default_seconds, each.tuned_seconds))
            lines.append(f"{default:>10} {tuned:>10} {each.calls:6} {each.trials:7}  {each.name}")
        lines.append(f"{self.speedup:.2f} times as fast as the default schedules")
        if self.model_speedup is not None:
            verdict = "" if self.speedup > 1 else ", which is no clear win, so the defaults stay"
            lines.append(f"the whole model ran {self.model_speedup:.2f} times as fast{verdict}")
        return "\n".join(lines)


def tune(
    source: Any,
    budget: float = 60,
    log: str | PathLike[str] = "tuning.jsonl",
    *,
    target: str | Target = "llvm",
    shapes: Shapes | None = None,
    sizes: Mapping[str, int] | None = None,
    space: Space | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    remote: tuple[str, int, str] | None = None,
) -> TuningResult:
    """Search for faster schedules for `budget` seconds, adding each trial to `log`.

    `source` is what `compile` takes, or a list of TE tensors. `sizes` gives typical values for
    symbolic sizes. `space(sch)` schedules a kernel in place of the default recipes, drawing its
    decisions from `sch.sample_perfect_tile` and `sch.sample_categorical`. Trials run in a local
    process, or `jobs` at a time on `executor`, or on the Dask cluster at `scheduler`. They are
    timed there, or on the `tenloom serve` host that `remote` gives as (host, port, key).
    After that the whole model is timed, and the schedules are withdrawn unless it is faster.
    """
    if not isinstance(budget, int | float) or not 0 < budget < math.inf or jobs < 1:
        raise TenloomError("the budget must be a positive number of seconds, and jobs at least 1")
    if Target.parse(target).device and remote is None and not keeps_time():
        note = "tune on a GPU, or on a `tenloom serve` host that has one"
        raise TenloomError("the simulator gives no times to tune by", notes=[note])
    deadline = time.monotonic() + budget
    history = _open_log(Path(log))
    if remote is not None:
        connect(*remote).close()
    settings = Settings(log, Target.parse(target), get_num_threads(), deadline, space, seed, remote)
    with open_runner(executor, scheduler, jobs) as runner:
        tasks = find_tasks(source, settings.target, shapes, sizes or {})
        if not tasks:
            raise TenloomError("there is nothing to tune: the program has no unscheduled kernel")
        session = Session(tasks, history, settings)
        try:
            session.run(runner, lambda: _show(_status(session)))
        finally:
            _show("")
    refusals = [task.search.refusal for task in tasks if task.search and task.search.refusal]
    if refusals and not history and not any(task.trials for task in tasks):
        raise refusals[0]
    model_speedup = settle(source, shapes, sizes or {}, tasks, settings)
    return replace(_result(tasks), model_speedup=model_speedup)


def _milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e3:.4g}"


def _open_log(path: Path) -> list[Record]:
    """Fail now, rather than after the first trial, if the log cannot be written."""
    history = read_log(path) if path.exists() else []
    try:
        path.open("ab").close()
    except OSError as error:
        raise TenloomError(f"cannot write '{path}': {error.strerror}") from None
    return history


def _result(tasks: Sequence[Task]) -> TuningResult:
    return TuningResult(
        tuple(
            KernelResult(
                t.name,
                t.calls,
                t.default_seconds,
                t.default_seconds and t.default_seconds * t.ratio,
                t.trials,
            )
            for t in tasks
        )
    )


def _status(session: Session) -> str:
    trials = sum(task.trials for task in session.tasks)
    speedup = _result(session.tasks).speedup
    left = max(session.remaining, 0)
    return f"tuning: {left:.0f} s left, {trials} trials, best so far {speedup:.2f}x"


def _show(status: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(_CLEAR_LINE + status, end="", file=sys.stderr, flush=True)
