"""The random trials keep working, and one that fails is shrunk."""

import pytest

from .kinds import KINDS
from .trial import Trial, attempt, shrink

# These first have to import PyTorch or compile samples.
SLOW = ("pytorch", "mxnet", "ptx")


@pytest.mark.parametrize(
    "kind", [pytest.param(it, marks=[pytest.mark.slow] if it in SLOW else []) for it in KINDS]
)
def test_one_of_each_kind(kind):
    failure = attempt(KINDS[kind][0], Trial(kind, seed=1, steps=(1, 2)))
    assert failure is None, failure.report


def test_a_load_that_llvm_hoists_from_a_heap_is_no_fault():
    failure = attempt(KINDS["operator"][0], Trial("operator", 401290, (), "cuda"))
    assert failure is None, failure.report


def test_shrinking_keeps_only_what_the_failure_needs():
    def check(trial, shown):
        if 1 not in trial.steps:
            raise ValueError("another cause")
        assert not (3 in trial.steps and trial.target == "c")

    failure = attempt(check, Trial("any", 0, (1, 2, 3, 4), "c", "int4", 0))
    assert shrink(check, failure).trial == Trial("any", 0, (1, 3), "c")
