"""AutoTVM: a template's knobs as a space for the tuner."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ....frontend.target import Target
from ....frontend.te.schedule import Schedule
from ....frontend.te.tensors import create_prim_func
from ....frontend.transform import schedule as tir
from ....lowering import te
from ....passes.schedule import ScheduleError
from ....passes.schedule.sampling import Choices
from ....passes.tuning.log import Record, read_log
from ....runtime.callers import misuse
from ....runtime.files import PathLike
from .config import Config
from .counted import records_of, search

T = TypeVar("T")
Scheduled = tuple[Schedule, Sequence[te.Tensor]]
Template = Callable[..., Scheduled]

_TEMPLATES: dict[str, Template] = {}
_CONFIG: ContextVar[Config] = ContextVar("config")
_HISTORY: ContextVar[Sequence[Record]] = ContextVar("history", default=())


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Generator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Task:
    """A template with its arguments and a target."""

    def __init__(self, task_name: str, args: Sequence[object], target: str, **_: object) -> None:
        if task_name not in _TEMPLATES:
            raise misuse(f"no template is called '{task_name}'", "decorate one with template(name)")
        self.name, self.args, self.target = task_name, tuple(args), Target(target)
        self.config_space = Config(Choices(), is_fallback=True)
        self._first = self.instantiate(self.config_space)

    def instantiate(self, config: Config) -> Scheduled:
        with _setting(_CONFIG, config), self.target:
            return _TEMPLATES[self.name](*self.args)

    def space(self, sch: tir.Schedule) -> None:
        """Schedule the task's kernel as the template does with the tuner's choices."""
        stages, tensors = self.instantiate(Config(sch.choices))
        stages.trace(tensors).apply_to_schedule(sch)

    @functools.cached_property
    def kernel(self) -> Any:
        return create_prim_func(self._first[1])

    def best(self, history: Sequence[Record]) -> Scheduled:
        """The template's quickest schedule, even if the default one is quicker still."""
        trials = records_of(history, self.kernel, self.target) if history else []
        for record in sorted((it for it in trials if it.ratio), key=lambda it: it.ratio or 0):
            sch = tir.Schedule(self.kernel)
            sch.choices = Choices(record.picks)
            try:
                self.space(sch)
            except ScheduleError:
                continue
            # The log may also hold the trials of other spaces on the same kernel.
            if sch.trace.mlir() == record.trace:
                return self.instantiate(Config(Choices(record.picks)))
        return self._first


def template(task_name: str) -> Callable[[Template], Template]:
    """Decorate a function that gives a schedule and its tensors, and reads `get_config()`."""

    def register(function: Template) -> Template:
        _TEMPLATES[task_name] = function

        @functools.wraps(function)
        def tuned(*args: object) -> Scheduled:
            return Task(task_name, args, Target.current() or "llvm").best(_HISTORY.get())

        return tuned

    if not isinstance(task_name, str):
        raise misuse('a template needs a name, as in @autotvm.template("matmul")')
    return register


def get_config() -> Config:
    """The knobs of the template that is running."""
    if (config := _CONFIG.get(None)) is None:
        raise misuse("get_config() belongs in a function that autotvm.template decorates")
    return config


@contextmanager
def apply_history_best(records: PathLike) -> Generator[None]:
    """Inside, a template takes the best values that the log `records` has for it."""
    with _setting(_HISTORY, read_log(records)):
        yield


@dataclass(frozen=True)
class LogToFile:
    """Names the tuning log."""

    file_out: PathLike


class Tuner:
    """Searches a task's space, guided by the tuner's own model."""

    def __init__(self, task: Task, **_: object) -> None:
        self.task = task

    def tune(
        self,
        n_trial: int,
        measure_option: object = None,
        early_stopping: object = None,
        callbacks: Sequence[object] = (),
    ) -> None:
        log = next((it.file_out for it in callbacks if isinstance(it, LogToFile)), None)
        search(self.task.kernel, self.task.target, n_trial, log, self.task.space)
