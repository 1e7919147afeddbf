"""Kernels, registered functions and shapes, run as native code and in the interpreter."""

import numpy as np
import pytest

import tenloom
from tenloom.passes.relay.interpreter import interpret
from tenloom.runtime.packed import register_func

KERNEL = """
tir.func private @ramp(%A: !tir.buffer<[n], i64>, %B: !tir.buffer<[n, 2], i64>, step: index) {
  tir.for i to n {
    tir.for j to 2 {
      %a = tir.load %A[i] : !tir.buffer<[n], i64>
      %offset = tir.value j * step : i64
      %b = arith.addi %a, %offset : i64
      tir.store %b, %B[i, j] : !tir.buffer<[n, 2], i64>
    }
  }
}
"""


@pytest.fixture(params=["native", "interpreted"])
def build(request):
    def build(text):
        module = tenloom.parse(KERNEL + text)
        if request.param == "native":
            return tenloom.compile(module)
        return lambda *args: interpret(module.op, args)

    return build


def test_a_result_of_data_dependent_shape_feeds_a_kernel(build):
    register_func("test.unique", np.unique, override=True)
    run = build("""dataflow.func impure @main(%x: !relay.tensor<[n], i64>) {
      %0 = dataflow.call_packed "test.unique"(%x)
      %1 = dataflow.match_cast %0 : !relay.tensor<[m], i64>
      %2 = dataflow.block {
        %3 = dataflow.call_tir @ramp(%1) vars [n * 10] : !relay.tensor<[m, 2], i64>
        %4 = relay.add(%3, %3)
        dataflow.output %4
      }
      %5 = dataflow.shape_of %2
      %6 = relay.tuple(%2, %5)
      relay.return %6
    }""")
    table, shape = run(np.array([3, 1, 3]))
    assert (table.tolist(), shape.tolist()) == ([[2, 62], [6, 66]], [2, 2])


def test_a_kernel_is_not_given_a_wrong_size(build):
    run = build("""dataflow.func @main(%x: !relay.tensor<[n], i64>, %s: !relay.shape<[m]>) {
      %0 = dataflow.call_tir @ramp(%x) vars [1] : !relay.tensor<[m, 2], i64>
      relay.return %0
    }""")
    assert run(np.array([5]), (1,)).tolist() == [[5, 6]]
    with pytest.raises(tenloom.TenloomError):
        run(np.arange(100_000), (1,))


def test_destination_passing_with_two_results(build):
    @register_func("test.halves", override=True)
    def halves(whole, first, second):
        first[:], second[:] = np.split(whole, 2)

    run = build("""dataflow.func @main(%x: tensor<4xi64>) {
      %0 = dataflow.call_dps_packed "test.halves"(%x) : tuple<tensor<2xi64>, tensor<2xi64>>
      %1 = relay.item %0[0]
      %2 = relay.item %0[1]
      %3 = relay.multiply(%1, %2)
      relay.return %3
    }""")
    assert run(np.arange(4)).tolist() == [0, 3]


def test_effects_happen_in_order_even_if_their_results_are_unused(build):
    seen = []
    register_func("test.log", lambda value: seen.append(value.tolist()), override=True)
    run = build("""dataflow.func private impure @log(%x: tensor<i64>) {
      %0 = dataflow.call_packed "test.log"(%x)
      relay.return %x
    }
    dataflow.func impure @main(%x: tensor<i64>) {
      %0 = relay.call impure @log(%x)
      %1 = relay.call impure @log(%x)
      %f = dataflow.extern "test.log"
      %s = dataflow.shape [2, 3]
      %2 = relay.apply impure %f(%s)
      relay.return %x
    }""")
    assert run(7) == 7
    assert seen == [7, 7, [2, 3]]


def test_an_exception_reaches_the_caller(build):
    register_func("test.fail", lambda _: {}["missing"], override=True)
    run = build("""dataflow.func impure @main(%x: tensor<i64>) {
      %0 = dataflow.call_packed "test.fail"(%x) : tensor<i64>
      relay.return %0
    }""")
    with pytest.raises(KeyError, match="missing"):
        run(1)


def test_match_cast_narrows_and_checks(build):
    run = build("""dataflow.func @main(%x: !relay.tensor<*, i64>) {
      %0 = dataflow.match_cast %x : !relay.tensor<[n, n], i64>
      %1 = relay.transpose(%0)
      relay.return %1
    }""")
    assert run(np.array([[1, 2], [3, 4]])).tolist() == [[1, 3], [2, 4]]
    with pytest.raises(tenloom.TenloomError, match="match_cast"):
        run(np.zeros((2, 3), np.int64))


def test_an_unknown_rank_and_dtype_come_from_the_call(build):
    register_func("test.ignore", lambda _: None, override=True)
    run = build("""dataflow.func impure @main(%x: !relay.tensor<*, ?>) {
      %0 = dataflow.call_packed "test.ignore"(%x)
      %1 = relay.add(%x, %x)
      relay.return %1
    }""")
    assert run(np.array([1, 2])).tolist() == [2, 4]
    assert run(np.array([[0.25]])).tolist() == [[0.5]]
