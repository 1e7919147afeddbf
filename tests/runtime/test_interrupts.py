"""Python's signal handlers run during a long call, and one that raises stops it."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest

import tenloom
from tenloom import te
from tenloom.runtime.signals import signals_deferred

FOR_EVER = 10**15
GRAPH = """
def @loop(%i: int64, %x: float32) -> float32 {
  if (%i == 0i64) { %x } else { @loop(%i - 1i64, tanh(%x) + 1f) }
}
def @tree(%i: int64) -> int64 {
  if (%i < 2i64) { 1i64 } else { @tree(%i - 1i64) + @tree(%i - 2i64) }
}
"""
# Only the iteration %slow is long, so it is either the caller or a worker that has to notice.
NEST = """
func.func @main(%slow: index, %n: index, %y: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %short = arith.constant 3 : index
  affine.parallel (%i) = (0) to (4) {
    %is_slow = arith.cmpi eq, %i, %slow : index
    %count = arith.select %is_slow, %n, %short : index
    scf.for %j = %c0 to %count step %c1 {
      affine.for %k = 0 to 5000 {
        affine.for %l = 0 to 500 {
          %v = affine.load %y[%i] : memref<4xf32>
          %w = arith.addf %v, %v : f32
          affine.store %w, %y[%i] : memref<4xf32>
        }
      }
    }
  }
  return
}
"""


@contextmanager
def signalled(handler):
    """The handler is due again after each 50 ms of this process's time."""
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
        tenloom.set_num_threads(None)


def assert_stops(function, *args):
    calls = []

    def raise_the_second_time(*_):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt("second")

    with signalled(raise_the_second_time), pytest.raises(KeyboardInterrupt, match="second"):
        function(*args)


def test_a_loop_and_a_recursion_in_a_graph():
    model = tenloom.compile(tenloom.parse(GRAPH))
    assert (model["loop"](1, 0.0), model["tree"](5)) == (1, 8)
    assert_stops(model["loop"], FOR_EVER, 0.0)
    assert_stops(model["tree"], 100)
    assert (model["loop"](1, 0.0), model["tree"](5)) == (1, 8)


@pytest.mark.parametrize(("threads", "slow"), [(1, 0), (4, 0), (4, 3)])
def test_a_parallel_nest(threads, slow):
    model, y = tenloom.compile(tenloom.parse(NEST)), np.zeros(4, "float32")
    model(0, 0, y)
    tenloom.set_num_threads(threads)
    assert_stops(model, slow, FOR_EVER, y)
    y[:] = 1
    model(0, 0, y)
    assert y.tolist() == [1, np.inf, np.inf, np.inf]


def test_a_call_with_signals_deferred_runs_to_its_end():
    model, y = tenloom.compile(tenloom.parse(NEST)), np.ones(4, "float32")
    tenloom.set_num_threads(1)
    model(0, 0, np.ones(4, "float32"))
    completed = []
    with signalled(lambda *_: completed.append(y[3])), signals_deferred():
        model(0, 100, y)
    assert completed[0] == np.inf


def test_only_a_long_kernel_polls():
    def source(size):
        x, k = te.placeholder((size, size)), te.reduce_axis((0, size))
        y = te.compute((size, size), lambda i, j: te.sum(x[i, k] * x[k, j], axis=k))
        return tenloom.build(te.create_schedule(y.op), [x, y]).get_source("ll")

    assert "tenloom_poll" not in source(16)
    assert source(1000).count("call ptr @tenloom_poll") == 1
