"""Where trials run: in a local process, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Generator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...runtime.errors import TenloomError
from .trial import Outcome, Trial, Worker, run_trial

_CONNECT_SECONDS = 10


class Runner(NamedTuple):
    executor: Executor
    run: Callable[[Trial], Outcome]
    capacity: Callable[[], int]
    """How many trials can run at once."""


@contextmanager
def open_runner(executor: Executor | None, scheduler: str | None, jobs: int) -> Generator[Runner]:
    if executor is not None and scheduler is not None:
        raise TenloomError("give an executor or a scheduler, not both")
    if executor is not None:
        yield Runner(executor, run_trial, lambda: jobs)
    else:
        with _local() if scheduler is None else _dask(scheduler) as runner:
            yield runner


@contextmanager
def _local() -> Generator[Runner]:
    """One trial at a time, since each has all the cores to itself."""
    workers = [Worker()]
    is_open = True

    def run(trial: Trial) -> Outcome:
        if is_open and not workers[0].is_alive:
            workers[0] = Worker()
        return workers[0].run(trial)

    with ThreadPoolExecutor(1) as executor:
        try:
            yield Runner(executor, run, lambda: 1)
        finally:
            is_open = False
            executor.shutdown(wait=False, cancel_futures=True)
            workers[0].stop()


@contextmanager
def _dask(address: str) -> Generator[Runner]:
    try:
        from distributed import Client
    except ImportError:
        note = "install it with: pip install 'tenloom[dask]'"
        raise TenloomError("tuning on a cluster needs Dask", notes=[note]) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TenloomError(f"cannot reach the Dask scheduler at '{address}': {error}") from None

    def capacity() -> int:
        threads: Any = client.nthreads()
        return max(len(threads), 1)

    with client:
        yield Runner(client.get_executor(pure=False), run_trial, capacity)
