"""MetaSchedule: tuning a kernel, within a space of one's own or around the default schedule."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ....frontend.ir.module import IRModule
from ....frontend.target import Target
from ....frontend.tir.prim_func import PrimFunc
from ....frontend.transform.schedule import Schedule
from ....runtime.callers import misuse, require_function
from ....runtime.errors import TenloomError
from ....runtime.files import PathLike
from ..search import Space
from .counted import apply_best, search


@dataclass(frozen=True)
class Database:
    """The tuning log in a folder."""

    work_dir: PathLike

    @property
    def log(self) -> Path:
        return Path(self.work_dir, "tuning.jsonl")


def ScheduleFn(sch_fn: Space, **_: object) -> Space:
    """A space, which here is the function itself."""
    require_function(sch_fn, "a space")
    return sch_fn


def tune_tir(
    mod: IRModule | PrimFunc,
    target: str,
    work_dir: PathLike,
    max_trials_global: int,
    *,
    space: Space | str = "post-order-apply",
    **_: object,
) -> Database:
    """Tune the kernels of `mod`. TVM's options for builders, runners and models have no effect."""
    if isinstance(space, str) and space != "post-order-apply":
        raise misuse(f"there is no space '{space}'", "give a function of a schedule, or no space")
    try:
        Path(work_dir).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TenloomError(f"cannot make '{work_dir}': {error.strerror}") from None
    database = Database(work_dir)
    own = None if isinstance(space, str) else space
    search(mod, Target(target), max_trials_global, database.log, own)
    return database


def compile_tir(database: Database, mod: IRModule | PrimFunc, target: str) -> Schedule:
    """A schedule that has taken the best steps for each kernel of `mod`."""
    sch = Schedule(mod)
    kernels = sch.mod
    for name in sch.kernels:
        sch.work_on(name)
        apply_best(sch, database.log, kernels[name], Target(target))
    return sch
