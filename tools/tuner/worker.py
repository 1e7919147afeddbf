"""The process that compiles, checks and times candidates: a trial in, an outcome out, in JSON."""

from __future__ import annotations

import functools
import itertools
import json
import os
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...driver.compiler import compile_module
from ...lowering.auto_schedule import auto_schedule
from ...passes.autoschedule.weight_packing import take_packing_out
from ...passes.manager.context import PassContext
from ...passes.schedule import Schedule
from ...passes.schedule.trace import Trace
from ...passes.target import Target
from ...passes.tir.access import buffers_written
from ...passes.tuning.keys import Kernel
from ...runtime import ndarray, timing
from ...runtime.buffers import aligned_copy
from ...runtime.cuda.api import DriverError
from ...runtime.dtypes import DTYPES, is_float
from ...runtime.errors import TenloomError
from ...runtime.model import FunctionTable, Model
from ...runtime.rpc.client import RPCSession, connect
from ...runtime.threads import set_num_threads
from .trial import Outcome, Trial

_TURN_MILLISECONDS = 8
_HOPELESS = 1.5
_BEYOND_CACHES = 64 << 20
_MOST_COPIES = 256


@dataclass
class _Runner:
    """A compiled candidate with its arguments, and what one call of it wrote."""

    model: FunctionTable
    arguments: list[Any]
    results: list[np.ndarray]

    def timer(self, trial: Trial) -> Callable[[], float]:
        """A function that times one turn. Weights come from as far away as in the whole program."""
        size = sum(self.arguments[at].nbytes for at in trial.constants if not trial.remote)
        count = min(min(trial.weight_bytes, _BEYOND_CACHES) // size, _MOST_COPIES) if size else 1
        if count < 2 or Target.parse(trial.target).device:
            evaluate = self.model.time_evaluator("main", None, 1, 1, _TURN_MILLISECONDS)
            return lambda: evaluate(*self.arguments).mean
        places = list(enumerate(self.arguments))
        calls = [
            [aligned_copy(it) if at in trial.constants else it for at, it in places]
            for _ in range(count)
        ]
        copies = itertools.cycle(calls)
        return lambda: (
            timing.measure(lambda: self.model(*next(copies)), 1, 1, _TURN_MILLISECONDS).mean
        )


def measure(trial: Trial) -> Outcome:
    """Check the candidate against the default schedule, then time the two in turns."""
    set_num_threads(trial.threads)
    session = None if trial.remote is None else connect(*trial.remote)
    try:
        default = _build(trial, None, session) if session else _local_default(_identity(trial))
        time_default = default.timer(trial)
        if trial.trace is None:
            return Outcome("measured", min(time_default() for _ in range(trial.turns)), (1.0,))
        candidate = _build(trial, trial.trace, session)
        if not all(map(agrees, candidate.results, default.results)):
            return Outcome("wrong", message="its results differ from the default schedule's")
        time_candidate = candidate.timer(trial)
        turns: list[tuple[float, float]] = []
        while len(turns) < trial.turns and not (turns and min(a / b for a, b in turns) > _HOPELESS):
            turns.append((time_candidate(), time_default()))
        seconds = statistics.median(ours for ours, _ in turns)
        return Outcome("measured", seconds, tuple(ours / theirs for ours, theirs in turns))
    finally:
        if session is not None:
            session.close()


def agrees(actual: np.ndarray, expected: np.ndarray) -> bool:
    if not is_float(expected.dtype.name):
        return np.array_equal(actual, expected)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    margin = DTYPES[expected.dtype.name].tolerance * float(largest)
    return np.allclose(actual, expected, rtol=0, atol=margin, equal_nan=True)


def _identity(trial: Trial) -> str:
    return json.dumps(asdict(trial) | {"trace": None, "turns": 0, "time_limit": 0})


@functools.lru_cache(maxsize=32)
def _local_default(identity: str) -> _Runner:
    return _build(Trial(**json.loads(identity)), None, None)


def _build(trial: Trial, trace: str | None, session: RPCSession | None) -> _Runner:
    module, func, constants = Kernel(trial.kernel, tuple(trial.constants)).parse()
    arguments, types = _sample_arguments(func, trial.sizes), func.param_types
    written = [arg.index for arg in func.buffers if arg in buffers_written(func.body)]
    if trace is None:
        auto_schedule(Schedule(func), trial.target, constants)
    else:
        Trace.parse(trace).apply_to_schedule(Schedule(func))
    if func.param_types != types:
        raise TenloomError("the schedule changes the kernel's parameters")
    for position, pack in take_packing_out(func, constants).items():
        arguments[position] = pack(arguments[position])
    with PassContext(disabled_pass=["auto-schedule"]):
        model: FunctionTable = compile_module(module, trial.target)
    if session is not None and isinstance(model, Model):
        model, device = upload(model, session), session.cpu()
        arguments = [
            ndarray.array(it, device) if isinstance(it, np.ndarray) else it for it in arguments
        ]
    model(*arguments)
    return _Runner(model, arguments, [np.array(arguments[position]) for position in written])


def upload(model: Model, session: RPCSession) -> FunctionTable:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, f"{Path(folder).name}.tlm"), source=False)
        session.upload(path)
    return session.load_module(path.name)


def _sample_arguments(func: tir.FuncOp, sizes: dict[str, int]) -> list[Any]:
    """The same arguments every time. Integers are 0 or 1, since they may be indices."""
    random = np.random.default_rng(0)
    arguments: list[Any] = []
    for (name, param), type_ in zip(func.params.items(), func.param_types, strict=True):
        if name in func.scalar_symbols:
            arguments.append(sizes[name])
        elif not tir.is_buffer(type_):
            arguments.append(np.ones((), dtype_of(type_)).item())
        else:
            shape = [extent.evaluate(sizes) for extent in tir.shape_of(param)]
            dtype = np.dtype(tir.buffer_dtype(param))
            values = random.random(shape, np.float32) * 2
            arguments.append(aligned_copy(np.asarray(values - is_float(dtype.name)).astype(dtype)))
    return arguments


def serve() -> None:
    """The alarm's default action ends the process, even in native code or with no parent left."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    sys.stdout = sys.stderr
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for line in sys.stdin:
        trial = Trial(**json.loads(line))
        signal.setitimer(signal.ITIMER_REAL, trial.time_limit)
        try:
            outcome = measure(trial)
        except Exception as error:
            if isinstance(error, DriverError) and trial.trace is not None:
                raise  # After a kernel's fault, a process can never use the GPU again.
            outcome = Outcome("failed", message=getattr(error, "message", repr(error)))
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps(asdict(outcome)), file=replies, flush=True)


if __name__ == "__main__":
    serve()
