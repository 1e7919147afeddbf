"""The thread pool, the allocator, and failure inside native code."""

import gc
import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(autouse=True)
def four_threads():
    tenloom.set_num_threads(4)
    yield
    tenloom.set_num_threads(None)


def script(code, model, **environment):
    """What a new process prints, which has `model` loaded."""
    start = f"import os, numpy as np, tenloom\nmodel = tenloom.load({str(model)!r})\n"
    command = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(code)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def memory_pages():
    """Mapped and resident."""
    return np.array(Path("/proc/self/statm").read_text().split()[:2], int)


def test_each_iteration_runs_once_as_the_thread_count_changes(kernels):
    for threads in (1, 7, 2, 16, 3):
        tenloom.set_num_threads(threads)
        for size in (0, 1, 2, 5, 63, 1000, 100_003):
            total = np.zeros(size, "int32")
            for _ in range(5):
                kernels["accumulate"](np.ones(size, "int32"), total)
            assert (total == 5).all()


def test_nested_loops_and_allocas_larger_than_the_stack(kernels):
    x, rows = np.arange(100, dtype="int32"), np.ones((9, 100), "int32")
    kernels["nested"](x, rows)
    np.testing.assert_array_equal(rows, np.tile(x + 1, (9, 1)))


def test_calls_from_eight_threads(kernels, check_main):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda rows: check_main(kernels, rows), range(0, 2000, 5)))


@pytest.mark.parametrize("position", [0, 5000, 9999])
def test_an_assertion_in_a_parallel_loop_raises(kernels, check_main, position):
    x = np.zeros(10_000, "int32")
    x[position] = -1
    with pytest.raises(TenloomError, match='x must not be "negative" é'):
        kernels["accumulate"](x, np.zeros_like(x))
    check_main(kernels, 100)


@pytest.mark.parametrize("count", [2**42, 2**61, -1])
def test_a_failed_allocation_raises(kernels, count):
    with pytest.raises(TenloomError, match="out of memory"):
        kernels["iota"](count)


def test_deep_recursion_raises_on_any_stack(kernels):
    def recurse():
        with pytest.raises(TenloomError, match="recursion is too deep"):
            kernels["depth"](-1)
        return kernels["depth"](1000)

    assert recurse() == 1000
    assert kernels["depth"](50_000) == 50_000
    previous = threading.stack_size(512 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(recurse).result() == 1000
    finally:
        threading.stack_size(previous)


@linux_only
def test_memory_is_flat_over_calls_that_succeed_or_fail(kernels):
    x = np.ones((16, 3), "float32")

    def work(calls):
        for _ in range(calls):
            kernels(x, 0)
            kernels["iota"](1000)
        for _ in range(calls // 500):
            with pytest.raises(TenloomError, match="unlucky"):
                kernels["iota"](1_000_000)

    def growth():
        before = memory_pages()[1]
        work(10_000)
        return memory_pages()[1] - before

    # A leak grows in every round. The C allocator may keep one freed buffer, once.
    assert any(growth() < 1000 for _ in range(3))


@linux_only
def test_code_and_memory_are_freed_with_a_model(saved_kernels, check_main):
    def executable_bytes():
        lines = (line.split() for line in Path("/proc/self/maps").read_text().splitlines())
        spans = (line[0].split("-") for line in lines if "x" in line[1] and len(line) == 5)
        return sum(int(end, 16) - int(start, 16) for start, end in spans)

    check_main(tenloom.load(saved_kernels), 100)
    gc.collect()
    code = executable_bytes()
    model = tenloom.load(saved_kernels)
    model["iota"](10_000_000)
    assert executable_bytes() > code
    pages = memory_pages()[1]
    del model
    gc.collect()
    assert executable_bytes() == code
    assert pages - memory_pages()[1] > 60e6 / os.sysconf("SC_PAGE_SIZE")
    check_main(tenloom.load(saved_kernels), 100)


@linux_only
def test_loading_and_dropping_a_model_leaves_nothing(saved_kernels):
    def growth():
        before = memory_pages()[1]
        for _ in range(100):
            tenloom.load(saved_kernels)["iota"](1)
        gc.collect()
        return (memory_pages()[1] - before) * os.sysconf("SC_PAGE_SIZE")

    assert any(growth() < 200_000 for _ in range(5))


@linux_only
def test_one_pool_that_survives_fork_and_needs_no_compiler(saved_kernels):
    code = f"""
        import sys
        def new_threads(model):
            before, total = len(os.listdir("/proc/self/task")), np.zeros(1000, "int32")
            model["accumulate"](np.ones(1000, "int32"), total)
            print(len(os.listdir("/proc/self/task")) - before, total.sum(), flush=True)
        other = tenloom.load({str(saved_kernels)!r})
        __import__("time").sleep(0.1)
        new_threads(model)
        new_threads(other)
        if child := os.fork():
            print(os.waitpid(child, 0)[1], "xdsl" in sys.modules)
        else:
            new_threads(model)
    """
    printed = script(code, saved_kernels, TENLOOM_NUM_THREADS="3", PATH="")
    assert printed == ["2", "1000", "0", "1000", "2", "1000", "0", "False"]


@linux_only
def test_idle_workers_go_to_sleep(kernels, check_main):
    def running():
        states = (
            path.read_text().rpartition(") ")[2] for path in Path("/proc/self/task").glob("*/stat")
        )
        return sum(state.startswith("R") for state in states)

    check_main(kernels, 1000)
    deadline = time.monotonic() + 60
    while running() > 1:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_thread_count_is_checked(monkeypatch):
    for count in (0, 257, 1.5):
        with pytest.raises(TenloomError, match="must be from 1 to 256"):
            tenloom.set_num_threads(count)
    with monkeypatch.context() as patch:
        patch.setenv("TENLOOM_NUM_THREADS", "many")
        with pytest.raises(TenloomError, match="TENLOOM_NUM_THREADS must be"):
            tenloom.set_num_threads(None)
    assert tenloom.get_num_threads() == 4
