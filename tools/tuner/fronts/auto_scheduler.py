"""The auto-scheduler: tuning tensor expressions around their default schedule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ....frontend.target import Target
from ....frontend.te.schedule import FinishedSchedule
from ....frontend.te.tensors import create_prim_func
from ....frontend.transform.schedule import Schedule
from ....lowering import te
from ....passes.tuning.log import read_log
from ....runtime.callers import as_list, misuse, require_function
from ....runtime.files import PathLike
from .counted import Ignored, apply_best, search

Workload = Callable[..., Sequence[te.Tensor]]

_WORKLOADS: dict[str, Workload] = {}


def register_workload(
    func_name: str | Workload, f: Workload | None = None, override: bool = False
) -> Any:
    """Let `SearchTask` find by name a function that gives a kernel's tensors. It can decorate."""
    if not isinstance(func_name, str):
        require_function(func_name, "a workload")
        return register_workload(func_name.__name__, func_name)
    if f is None:
        return lambda function: register_workload(func_name, function)
    _WORKLOADS[func_name] = f
    return f


@dataclass(frozen=True)
class RecordToFile:
    """Names the tuning log."""

    filename: PathLike


class TuningOptions:
    """How many trials to run, and where to record them. The other options have no effect."""

    def __init__(
        self,
        num_measure_trials: int = 0,
        *,
        measure_callbacks: Sequence[object] = (),
        **_: object,
    ) -> None:
        self.trials = num_measure_trials
        logs = [each for each in measure_callbacks or () if isinstance(each, RecordToFile)]
        self.log = logs[0].filename if logs else None


class XGBModel(Ignored):
    """The tuner fits a model of its own, to all that is in the log that it adds to."""

    def update_from_file(self, file_name: PathLike, n_lines: int | None = None) -> None:
        """Check that the file is a tuning log."""
        read_log(file_name)


class SearchTask:
    """The kernel whose tensors `func(*args)` gives."""

    def __init__(
        self, func: str | Workload, args: Sequence[object] = (), *, target: str, **_: object
    ) -> None:
        if isinstance(func, str) and func not in _WORKLOADS:
            raise misuse(f"no workload is registered as '{func}'")
        workload = _WORKLOADS[func] if isinstance(func, str) else func
        require_function(workload, "a workload")
        self.target = Target(target)
        self._tensors = as_list(workload(*args), "tensors")
        self.compute_dag = create_prim_func(self._tensors)

    def tune(self, tuning_options: TuningOptions, search_policy: object = None) -> None:
        """Search, going on from what the log holds already."""
        search(self.compute_dag, self.target, tuning_options.trials, tuning_options.log)

    def apply_best(self, log_file: PathLike) -> tuple[FinishedSchedule, list[te.Tensor]]:
        """What `tenloom.build` takes to make the best kernel in the log."""
        trace = self._best(log_file).trace
        return FinishedSchedule(self._tensors, trace.apply_to_schedule), list(self._tensors)

    def print_best(self, log_file: PathLike) -> str:
        """The best schedule in the log, as Python."""
        return str(self._best(log_file).trace)

    def _best(self, log_file: PathLike) -> Schedule:
        apply_best(sch := Schedule(self.compute_dag), log_file, self.compute_dag, self.target)
        return sch
