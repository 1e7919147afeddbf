"""Scalar expressions that mix loop variables with data, against NumPy."""

import numpy as np
import pytest

import tenloom
from tenloom import te


def run(data, element):
    A = te.placeholder(data.shape, data.dtype.name)
    B = te.compute(data.shape, lambda i: element(A[i], i))
    result = np.zeros(data.shape, B.dtype)
    tenloom.build(te.create_prim_func([A, B]))(data, result)
    return result


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint32", "uint64"])
def test_a_loop_variable_is_compared_exactly(dtype):
    def tests(x, i):
        outcomes = [x == i, i - 150 < x, x <= i - 150, x != i - 150]
        return sum(each.astype("int32") * 2**bit for bit, each in enumerate(outcomes))

    data = np.full(300, 5, dtype)
    np.testing.assert_array_equal(run(data, tests), tests(data.astype(np.int64), np.arange(300)))


def test_a_loop_variable_wraps_only_after_a_division_or_a_minimum():
    data, i = np.full(300, 7, np.uint8), np.arange(300)
    result = run(data, lambda x, i: te.min(x, i) + i % x + i // x + (i >> x))
    np.testing.assert_array_equal(result, np.minimum(7, i) + i % 7 + i // 7 + (i >> 7))


def test_a_hash_of_a_loop_variable_wraps_in_64_bits():
    def mix(x, i):
        return ((i * 6364136223846793005 + 1442695040888963407) >> 33) + (i << 62 << 1) + x

    data = np.zeros(9, np.int64)
    np.testing.assert_array_equal(run(data, mix), mix(data, np.arange(9)))


@pytest.mark.parametrize("data", [np.array([0, 3], np.uint8), np.array([-128, 3], np.int8)])
def test_sigmoid_of_an_integer(data):
    expected = 1 / (1 + np.exp(-data.astype(np.float64)))
    np.testing.assert_allclose(run(data, lambda x, i: te.sigmoid(x)), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", ["uint8", "uint64"])
def test_signed_and_unsigned_compare_by_value(dtype):
    def tests(x, i):
        unsigned = x.astype(dtype)
        outcomes = [x == unsigned, x < unsigned, unsigned >= x, unsigned != x, unsigned < x]
        return sum(each.astype("int32") * 2**bit for bit, each in enumerate(outcomes))

    data = np.array([-128, -1, 0, 127], np.int8)
    np.testing.assert_array_equal(run(data, tests), tests(data, None))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_remainder_of_zero_has_the_sign_of_the_divisor(dtype):
    data = np.array([-4, 4, -3, 3], dtype)
    for divisor in (2.0, -2.0):
        assert run(data, lambda x, i, d=divisor: x % d).tobytes() == (data % divisor).tobytes()


def test_a_python_float_is_cast_from_all_its_digits():
    result = run(np.zeros(1, np.int64), lambda x, i: x + tenloom.tir.Cast("int64", 2.0**24 + 1))
    assert result[0] == 2**24 + 1


@pytest.mark.parametrize("mistake", [lambda: te.compute((2,), 3), lambda: te.var(3)])
def test_an_argument_of_the_wrong_type_is_reported(mistake):
    with pytest.raises(tenloom.TenloomError, match=r"not (by )?3"):
        mistake()
