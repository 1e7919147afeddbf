"""Reductions down the columns of a matrix that outgrows L2, whose rows the threads share."""

import numpy as np
import pytest

import tenloom
from tenloom import relay, te

ROWS = 4000


def matrix(columns, dtype="float32"):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(0).integers(-2, 3, (ROWS, columns)).astype(dtype)


@pytest.mark.parametrize(
    ("name", "columns", "dtype"),
    [("sum", 1000, "float32"), ("max", 531, "float64"), ("min", 1024, "float16")],
)
def test_infinities_and_nans_in_any_part(name, columns, dtype):
    data = matrix(columns, dtype)
    data[ROWS - 1, 0], data[0, columns - 1], data[1234, 5] = np.inf, -np.inf, np.nan
    x = relay.var("x", shape=data.shape, dtype=dtype)
    function = relay.Function([x], getattr(relay, name)(x, axis=0))
    np.testing.assert_array_equal(tenloom.compile(function)(data), getattr(np, name)(data, 0))


def test_an_initial_value_counts_once():
    data, result = matrix(1000), np.empty(1000, "float32")
    x, k = te.placeholder(data.shape), te.reduce_axis((0, ROWS))
    total = te.compute(result.shape, lambda j: te.sum(x[k, j], k, init=5.0))
    tenloom.compile(te.create_prim_func([x, total]))(data, result)
    np.testing.assert_array_equal(result, data.sum(0) + 5)
