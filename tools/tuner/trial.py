"""One trial, and running it in a process that may crash or hang without harm."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from ...passes.tuning.log import Status

_WORKER = f"{__package__}.worker"
_processes = threading.local()


@dataclass(frozen=True)
class Trial:
    """A race of `trace` against the default schedule, which runs alone if there is none."""

    kernel: str
    constants: tuple[int, ...]
    sizes: dict[str, int]
    target: str
    threads: int
    trace: str | None
    turns: int
    time_limit: float
    remote: tuple[str, int, str] | None = field(default=None, repr=False)
    """The host, port and key of a server to measure on."""
    weight_bytes: int = 0
    """The whole program's constants, which pass through the caches between two calls."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    seconds: float | None = None
    ratios: tuple[float, ...] = ()
    """The candidate's time over the default's, for each turn."""
    message: str = ""


def run_trial(trial: Trial) -> Outcome:
    """Run `trial` in this thread's worker process, which is started when there is none."""
    if (worker := getattr(_processes, "worker", None)) is None or not worker.is_alive:
        worker = _processes.worker = Worker()
    return worker.run(trial)


class Worker:
    """A process that runs trials in turn. It ends when its input closes or a trial overruns."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", _WORKER],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, trial: Trial) -> Outcome:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        with suppress(OSError, ValueError):
            print(json.dumps(asdict(trial)), file=requests, flush=True)
            reply: dict[str, Any] = json.loads(replies.readline())
            return Outcome(
                reply["status"], reply["seconds"], tuple(reply["ratios"]), reply["message"]
            )
        self._reap()
        if (code := self._process.returncode) == -signal.SIGALRM:
            return Outcome("timed out", message=f"it took more than {trial.time_limit:.1f} s")
        cause = signal.strsignal(-code) if code < 0 else None
        return Outcome("crashed", message=cause or f"status {code}")

    def stop(self) -> None:
        """End the process. A trial in hand, on another thread, then counts as crashed."""
        self._process.kill()
        self._reap()

    def _reap(self) -> None:
        assert self._process.stdin is not None and self._process.stdout is not None
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()
        self._process.stdout.close()
