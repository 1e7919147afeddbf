"""A search that ends after a number of trials, as TVM's do, and what its log then says."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....frontend.target import Target
from ....lowering.auto_schedule import auto_schedule
from ....passes import target as parsed
from ....passes.schedule import Schedule, Trace
from ....passes.tuning.keys import target_key
from ....passes.tuning.log import Record, read_log
from ....runtime.callers import misuse
from ....runtime.cuda.context import keeps_time
from ....runtime.files import PathLike
from ....runtime.threads import get_num_threads
from ..executors import open_runner
from ..search import Space
from ..session import Session, Settings
from ..tasks import find_tasks

# The count ends the search. This only bounds a trial that hangs before it has a time to go by.
_BUDGET_SECONDS = 24 * 60 * 60


class Ignored:
    """One of TVM's ways to build, time or rank trials. The tuner has its own, so it is not read."""

    def __init__(self, *_: object, **__: object) -> None: ...


def search(
    source: Any, target: Target, trials: int, log: PathLike | None, space: Space | None = None
) -> None:
    """Run `trials` more trials, and add them to `log`."""
    if not isinstance(trials, int) or trials < 1:
        raise misuse(f"the number of trials must be a positive integer, not {trials!r}")
    machine = parsed.Target.parse(target)
    if machine.device and not keeps_time():
        raise misuse("the simulator gives no times to tune by", "tune on a GPU")
    if not (tasks := find_tasks(source, machine, None, {})):
        raise misuse("there is nothing to tune: the program has no unscheduled kernel")

    def stop_when_spent() -> None:
        if sum(task.trials for task in tasks) >= trials:
            for task in tasks:  # A schedule that leads still runs the race that confirms it.
                task.is_finished = task.contender is None

    with tempfile.TemporaryDirectory() as folder, open_runner(None, None, 1) as runner:
        path = Path(folder, "log") if log is None else Path(log)
        history = read_log(path) if path.exists() else []
        deadline = time.monotonic() + _BUDGET_SECONDS
        settings = Settings(path, machine, get_num_threads(), deadline, space, 0, None)
        Session(tasks, history, settings).run(runner, stop_when_spent)
    for task in tasks:
        if task.search and task.search.refusal and not task.trials and not history:
            raise task.search.refusal


def records_of(records: Sequence[Record], kernel: Any, target: Target) -> list[Record]:
    """Those of `records` that are trials of one kernel on `target`."""
    machine = parsed.Target.parse(target)
    keys = {task.kernel.key for task in find_tasks(kernel, machine, None, {})}
    return [it for it in records if it.kernel in keys and it.target == target_key(machine)]


def apply_best(sch: Schedule, log: PathLike, kernel: Any, target: Target) -> None:
    """Take the best steps that `log` has for `kernel`, or the default ones if none beat those."""
    kept = [it for it in records_of(read_log(log), kernel, target) if it.status == "kept"]
    if kept and kept[-1].trace:
        Trace.parse(kept[-1].trace).apply_to_schedule(sch)
    else:
        auto_schedule(sch, target)
