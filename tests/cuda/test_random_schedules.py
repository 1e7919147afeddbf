"""Random GPU schedules on varied kernels: each is refused, or has no race and changes no result.

The kernels and the other primitives are those of the CPU's random schedules.
"""

import re
from contextlib import suppress
from random import Random

import numpy as np
import pytest

import tenloom
from tenloom import tir
from tenloom.dialects.tir import BLOCK_AXES, GPU_AXES, THREAD_AXES
from tenloom.passes.schedule.stages import inputs_of
from tenloom.transform import PassContext

from ..passes.graph.test_random_graphs import long_run
from ..passes.schedule import test_random_schedules as plain

SEEDS_PER_TEST = 25
REFUSALS = "cannot be (threadIdx|blockIdx|vthread|local)|threads|shared|not fixed|cannot allocate"


def bind_somewhere(sch, random):
    loop = random.choice(sch.get_all_loops())
    if loop.extent.constant is None or random.random() < 0.4:
        loop = sch.split(loop, [None, random.choice([2, 3, 4, 8, 32])])[1]
    sch.bind(loop, random.choice([*GPU_AXES, *THREAD_AXES, "threadIdx.x", "threadIdx.x"]))


def bind_nest(sch, random):
    """Blocks outermost, and threads or virtual threads on the other loops of one block."""
    outer, *loops = sch.get_loops(random.choice(sch.get_blocks())) or [None]
    if outer is None:
        return
    outer, inner = sch.split(outer, [None, random.choice([1, 2, 4])])
    sch.bind(outer, random.choice(BLOCK_AXES))
    axes = random.sample([*THREAD_AXES, "vthread"], 4)
    for loop, axis in zip([inner, *loops], axes, strict=False):
        with suppress(tir.ScheduleError):
            if loop is not inner:
                loop = sch.split(loop, [None, random.choice([2, 4, 8])])[1]
            sch.bind(loop, axis)


def fetch_together(sch, random):
    """Copy an input to shared memory at a loop, with the threads that are around that loop."""
    block = random.choice(sch.get_blocks())
    loops = sch.get_loops(block)
    # A copy for all threads would read more of an earlier copy than that has filled.
    names = [it.name_hint for it in inputs_of(block) if it in sch.func.buffers]
    if not names:
        return
    copy = sch.cache_read(block, random.choice(names), "shared")
    if loops:
        sch.compute_at(copy, random.choice(loops), preserve_unit_loops=True)
    fetch = sch.get_loops(copy)[-1:]
    for loop in [each for each in loops if each.kind in THREAD_AXES and each.extent.constant]:
        if fetch and random.random() < 0.8:
            fetch[0], threads = sch.split(fetch[0], [None, loop.extent.constant])
            sch.bind(threads, loop.kind)


def take_random_steps(sch, random):
    for _ in range(random.randint(2, 8)):
        name = random.choice([*plain.random_steps(sch, random), *plain.OFTEN])
        step = random.choice([bind_somewhere, bind_nest, fetch_together, None, None])
        is_possible = sch.get_all_loops() and sch.get_blocks()
        for _ in range(3):
            with suppress(tir.ScheduleError):
                if step and is_possible:
                    step(sch, random)
                else:
                    plain.random_steps(sch, random).get(name, list)()
                break


def check_results(func, model, values):
    (expected, _), (actual, _) = (plain.guarded_arguments(func, values) for _ in range(2))
    tir.interpret(func, *expected)
    model(*actual)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


def compiles_and_agrees(seed):
    random = Random(seed)
    func, values = plain.make_kernel(random)
    sch = tir.Schedule(func)
    take_random_steps(sch, random)
    try:
        with PassContext(disabled_pass=["auto-schedule"]):
            model = tenloom.compile(sch.mod["main"], "cuda")
    except tenloom.TenloomError as error:
        assert re.search(REFUSALS, error.message), seed
        return False
    try:
        check_results(func, model, values)
    except Exception as error:
        error.add_note(f"seed {seed}, {values}\n{sch.mod.mlir()}")
        raise
    return True


@pytest.mark.filterwarnings("ignore:.*binds no loop")
@pytest.mark.parametrize("part", long_run(quick=2, total=80))
def test_random_schedules(part):
    seeds = range(part * SEEDS_PER_TEST, (part + 1) * SEEDS_PER_TEST)
    assert sum(map(compiles_and_agrees, seeds)) > SEEDS_PER_TEST // 2


@pytest.mark.parametrize("seed", [108, 328, 801, 892])
def test_a_load_that_llvm_hoists_is_no_fault(seed):
    assert compiles_and_agrees(seed)


@pytest.mark.parametrize("seed", long_run(quick=20, total=500))
def test_any_kernel_has_a_default_schedule(seed, monkeypatch):
    monkeypatch.setattr(plain, "SIZES", [0, 1, 3, 8, 12, 33, 40])
    func, values = plain.make_kernel(Random(seed))
    check_results(func, tenloom.compile(func, "cuda"), values)
