"""The reference interpreter against NumPy, and native code against the interpreter."""

import operator

import numpy as np
import pytest

import tenloom
from tenloom import te, tir

INTEGER_FUNCTIONS = [
    *((f, f) for f in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)),
    *((f, f) for f in (operator.xor, operator.lshift, operator.rshift, operator.lt, operator.ge)),
    (te.min, np.minimum),
    (te.max, np.maximum),
    (te.truncmod, np.fmod),
    (lambda a, b: te.abs(a), lambda a, b: np.abs(a)),
    (lambda a, b: a.astype("float32"), lambda a, b: a.astype("float32")),
    (lambda a, b: a.astype("int16"), lambda a, b: a.astype("int16")),
]
FLOAT_FUNCTIONS = [
    *((f, f) for f in (operator.add, operator.mul, operator.truediv, operator.le, operator.ne)),
    (te.min, np.minimum),
    (te.max, np.maximum),
    (te.fmod, np.fmod),
    (te.copysign, np.copysign),
    (lambda a, b: te.nearbyint(a), lambda a, b: np.rint(a)),
    (lambda a, b: te.exp(a), lambda a, b: np.exp(a)),
    (lambda a, b: te.sqrt(a), lambda a, b: np.sqrt(a)),
    (lambda a, b: te.isnan(a), lambda a, b: np.isnan(a)),
]


def edge_values(dtype):
    if dtype.startswith("float"):
        return np.array([0, -0.0, 0.5, -2.5, 3, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    return np.array([0, 1, 3, 7, 100, limits.max, limits.min, -5 if limits.min else 200], dtype)


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "int64", "uint64", "float16", "float32", "float64"]
)
def test_scalar_ops(dtype):
    functions = FLOAT_FUNCTIONS if "float" in dtype else INTEGER_FUNCTIONS
    A, data = te.placeholder((8,), dtype), edge_values(dtype)
    outputs = te.compute((8, 8), lambda i, j: [ours(A[i], A[j]) for ours, _ in functions])
    func = te.create_prim_func([A, *outputs])
    for run in (lambda *arrays: tir.interpret(func, *arrays), tenloom.build(func)):
        run(data, *(results := [np.zeros((8, 8), output.dtype) for output in outputs]))
        for result, (_, theirs) in zip(results, functions, strict=True):
            with np.errstate(all="ignore"):
                expected = theirs(*np.broadcast_arrays(data[:, None], data))
            if result.dtype.kind == "f":
                np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(result.dtype).eps)
            else:
                np.testing.assert_array_equal(result, expected)


def test_a_float_saturates_when_it_becomes_an_integer():
    A = te.placeholder((4,))
    func = te.create_prim_func([A, te.compute((4,), lambda i: A[i].astype("int8"))])
    tir.interpret(
        func, np.array([-1e9, -2.9, np.nan, np.inf], "float32"), out := np.ones(4, "int8")
    )
    assert out.tolist() == [-128, -2, 0, 127]


def test_an_empty_reduction_gives_its_initial_value():
    A = te.placeholder((2, te.var("n")))
    k = te.reduce_axis((0, A.shape[1]))
    sch = tir.Schedule(
        te.create_prim_func([A, te.compute((2,), lambda i: te.max(A[i, k], k), "B")])
    )
    sch.reorder(*reversed(sch.get_loops("B")))
    tir.interpret(sch.mod["main"], np.zeros((2, 0), "float32"), out := np.ones(2, "float32"))
    assert out.tolist() == [-np.inf, -np.inf]


@pytest.mark.parametrize("index", [-1, 4])
def test_an_access_out_of_bounds_is_located(index):
    A, at = te.placeholder((4,), name="A"), te.var("at")
    func = te.create_prim_func([A, at, te.compute((), lambda: A[at])])
    message = rf"test_interpreter.py.*index \[{index}\] is out of bounds for 'A' of shape \(4,\)"
    with pytest.raises(tenloom.TenloomError, match=message):
        tir.interpret(func, np.zeros(4, "float32"), index, np.zeros((), "float32"))


def test_arguments_are_checked():
    func = te.create_prim_func([te.placeholder((4,), name="A")])
    with pytest.raises(tenloom.TenloomError, match=r"'A' must be a float32 array of shape \(4,\)"):
        tir.interpret(func, np.zeros(4))
