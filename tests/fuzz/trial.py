"""One random test, as a few numbers that can be replayed and shrunk."""

import random
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

import tenloom
from tenloom.passes.target import Target
from tenloom.runtime.dtypes import DTYPES
from tenloom.runtime.host import host_features, host_triple
from tenloom.transform import PassContext

TARGETS = [
    *["llvm"] * 4,
    *(f"llvm -mcpu={cpu}" for cpu in ("x86-64", "nehalem", "haswell", "sapphirerapids")),
    "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1",
    "cuda",
    "c",
]
PRECISIONS = [None, None, None, "bfloat16", "int8", "int4"]
# Of processor time, so that a busy machine does not look like a hang.
HANG_SECONDS = 30


class Hang(BaseException):
    """Not an `Exception`, which the code under test might catch."""


class NotRunnable(Exception):
    """The program compiled, but for another machine."""


@dataclass(frozen=True)
class Trial:
    """Each of `steps` seeds one operator of a program, or one edit of a file."""

    kind: str
    seed: int
    steps: tuple[int, ...]
    target: str = "llvm"
    precision: str | None = None
    opt_level: int = 3

    @staticmethod
    def draw(kind: str, seed: int) -> "Trial":
        chance = random.Random(f"{kind} {seed}")
        steps = tuple(chance.randrange(10**6) for _ in range(chance.choice([1, 2, 2, 3, 3, 4, 6])))
        opt_level = chance.choice([0, 1, 2, 3, 3, 3, 3, 4])
        return Trial(kind, seed, steps, *map(chance.choice, (TARGETS, PRECISIONS)), opt_level)

    def simpler(self) -> Iterator["Trial"]:
        for index in reversed(range(len(self.steps))):
            yield replace(self, steps=self.steps[:index] + self.steps[index + 1 :])
        for default in ({"target": "llvm"}, {"precision": None}, {"opt_level": 3}):
            if (plainer := replace(self, **default)) != self:
                yield plainer

    def compile(self, source, precision=None):
        with PassContext(opt_level=self.opt_level):
            model = tenloom.compile(source, self.target, precision=precision)
        target = Target.parse(self.target)
        is_our_architecture = target.is_x86 == host_triple().startswith("x86")
        if not is_our_architecture or not target.features <= host_features():
            raise NotRunnable
        return model


Check = Callable[[Trial, list[str]], None]
"""Raises if the trial fails. Before that, it appends to the list what a reader needs to see."""


@dataclass(frozen=True)
class Failure:
    trial: Trial
    cause: str
    """The kind of exception and where it arose, which shrinking keeps the same."""
    report: str


def attempt(check: Check, trial: Trial, on_gpu: bool = False) -> Failure | None:
    def hang(*_):
        raise Hang(f"no end after {HANG_SECONDS} s")

    shown: list[str] = []
    signal.signal(signal.SIGPROF, hang)
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        with nullcontext() if on_gpu else tenloom.simulate_cuda(), np.errstate(all="ignore"):
            check(trial, shown)
    except NotRunnable:
        pass
    except (Exception, Hang) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = "Hang" if isinstance(error, Hang) else f"{type(error).__name__} in {frame.name}"
        return Failure(trial, cause, "\n".join([*shown, traceback.format_exc(limit=-6)]))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def shrink(check: Check, failure: Failure, on_gpu: bool = False) -> Failure:
    """Drop steps and options for as long as the cause stays the same."""
    for trial in failure.trial.simpler():
        smaller = attempt(check, trial, on_gpu)
        if smaller and smaller.cause == failure.cause:
            return shrink(check, smaller, on_gpu)
    return failure


def assert_close(actual, expected, tolerance):
    """Floats may differ by `tolerance` of the largest one."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if DTYPES[expected.dtype.name].kind != "float":
        np.testing.assert_array_equal(actual, expected)
        return
    actual, expected = actual.astype("float64"), expected.astype("float64")
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)


def tolerance_of(dtypes):
    """That of the narrowest float that a program uses, with room for a chain of operators."""
    return 3 * max(DTYPES[dtype].tolerance for dtype in ["float32", *dtypes])
