"""Spending a budget: which kernel gets the next trial, and what becomes of each result."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

from ...passes.target import Target
from ...passes.tuning.keys import target_key
from ...passes.tuning.log import Record, Status, append_record
from ...runtime.errors import TenloomError
from .executors import Runner
from .search import Candidate, Search, Space
from .tasks import Task
from .trial import Outcome, Trial

_TURNS = 3
_CONFIRMING_TURNS = 11
_LEAST_GAIN = 0.015
_BUSY = 1.3
"""A default this much over its best time shows a busy machine, on which other schedules win."""
_RERUNS = 3
_COMPILE_SECONDS = 10
_SLOWEST = 10
"""A candidate that takes this many times the default's time counts as hanging."""
_GRACE_SECONDS = 1.5


@dataclass(frozen=True)
class Settings:
    log: str | PathLike[str]
    target: Target
    threads: int
    deadline: float
    space: Space | None
    seed: int
    remote: tuple[str, int, str] | None


class _Running(NamedTuple):
    task: Task
    candidate: Candidate | None
    confirms: bool
    started: float


def is_clear_win(ratios: Sequence[float], best: float) -> bool:
    """Whether the turns of a race beat `best` by more than their own noise."""
    middle = statistics.median(ratios)
    spread = 1.4826 * statistics.median(abs(ratio - middle) for ratio in ratios)
    return middle + max(3 * spread / math.sqrt(len(ratios)), _LEAST_GAIN * best) < best


class Session:
    """Runs trials until the deadline, or until no kernel has any left to try."""

    def __init__(
        self, tasks: Sequence[Task], history: Sequence[Record], settings: Settings
    ) -> None:
        self.tasks = tasks
        self._settings = settings
        self._target = target_key(settings.target)
        self._history = [record for record in history if record.target == self._target]
        for task in tasks:
            for record in self._history:
                if record.kernel == task.kernel.key and record.status == "kept":
                    task.ratio = record.ratio or 1.0

    @property
    def remaining(self) -> float:
        return self._settings.deadline - time.monotonic()

    def run(self, runner: Runner, report: Callable[[], None]) -> None:
        running: dict[Future[Outcome], _Running] = {}
        try:
            while True:
                while len(running) < runner.capacity() and (job := self._next()) is not None:
                    running[runner.executor.submit(runner.run, self._trial(job))] = job
                if not running or self.remaining < -_GRACE_SECONDS:
                    return
                for future in wait(running, 0.5, FIRST_COMPLETED).done:
                    self._finish(running.pop(future), _outcome(future))
                report()
        finally:
            for future in running:
                future.cancel()

    def _next(self) -> _Running | None:
        while self.remaining > 0:
            ready = [task for task in self.tasks if not task.is_finished and not task.is_running]
            if not ready:
                break
            task = min(ready, key=_priority)
            started = time.monotonic()
            if task.default_seconds is None:
                task.is_running = True
                return _Running(task, None, False, started)
            if (contender := task.contender) is not None:
                task.contender = None
                return _Running(task, contender, True, started)
            if (candidate := self._search(task).propose()) is not None:
                return _Running(task, candidate, False, started)
            task.is_finished = True
        return None

    def _search(self, task: Task) -> Search:
        if task.search is None:
            settings = self._settings
            task.search = Search(task.kernel, settings.target, settings.space, settings.seed)
            for record in self._history:
                if record.kernel == task.kernel.key:
                    task.search.learn(record)
        return task.search

    def _trial(self, job: _Running) -> Trial:
        task, settings = job.task, self._settings
        turns = _CONFIRMING_TURNS if job.confirms else _TURNS
        limit = _COMPILE_SECONDS + _SLOWEST * (turns + 1) * (task.default_seconds or math.inf)
        return Trial(
            task.kernel.text,
            task.kernel.constants,
            task.sizes,
            str(settings.target),
            settings.threads,
            None if job.candidate is None else job.candidate.trace,
            turns,
            min(limit, max(self.remaining, 0) + 2 * _GRACE_SECONDS),
            settings.remote,
            task.weight_bytes,
        )

    def _finish(self, job: _Running, outcome: Outcome) -> None:
        task = job.task
        if job.candidate is None:
            self._finish_default(task, outcome)
            return
        task.spent += time.monotonic() - job.started
        task.trials += 1
        ratio = statistics.median(outcome.ratios) if outcome.ratios else None
        status: Status = outcome.status
        message = outcome.message
        is_busy = False
        if ratio and outcome.seconds:
            default_seconds = outcome.seconds / ratio
            task.calm_seconds = min(task.calm_seconds, default_seconds)
            is_busy = default_seconds > _BUSY * task.calm_seconds
        if is_busy and job.confirms:
            status, message = "rejected", "the machine was busy"
            if task.reruns < _RERUNS and task.contender is None:
                task.contender, task.is_finished = job.candidate, False
                task.reruns += 1
        elif ratio is not None and job.confirms:
            is_whole = len(outcome.ratios) == _CONFIRMING_TURNS
            status = "kept" if is_whole and is_clear_win(outcome.ratios, task.ratio) else "rejected"
            task.ratio = ratio if status == "kept" else task.ratio
        elif ratio is not None and ratio < task.ratio * (1 - _LEAST_GAIN):
            task.contender, task.is_finished, task.reruns = job.candidate, False, 0
        record = Record(
            task.kernel.key,
            self._target,
            task.name,
            status,
            self._settings.threads,
            *job.candidate,
            outcome.seconds,
            ratio,
            message,
        )
        append_record(self._settings.log, record)
        self._search(task).learn(record)

    def _finish_default(self, task: Task, outcome: Outcome) -> None:
        task.is_running, task.default_seconds = False, outcome.seconds
        task.calm_seconds = outcome.seconds or math.inf
        if outcome.status != "measured":
            task.is_finished, task.failure = True, outcome.message or outcome.status
            if all(each.failure for each in self.tasks):
                raise TenloomError(f"cannot time kernel '{task.name}': {task.failure}")


def _priority(task: Task) -> tuple[bool, bool, float, float]:
    """Defaults are timed first, then contenders, then the kernel that had least for its share."""
    is_timed = task.default_seconds is not None
    return is_timed, task.contender is None, task.spent / (task.seconds or 1), -task.seconds


def _outcome(future: Future[Outcome]) -> Outcome:
    """An executor that loses a trial, as when a cluster's workers die, has crashed it."""
    try:
        return future.result()
    except Exception as error:
        return Outcome("crashed", message=repr(error))
