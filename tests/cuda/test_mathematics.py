"""The functions that a GPU has no instruction for, against NumPy in extended precision."""

import math

import numpy as np
import pytest

import tenloom
from tenloom import te

WIDE = np.longdouble
UNARY = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "erf": np.vectorize(math.erf, [WIDE]),
}
BINARY = {"power": np.power, "atan2": np.arctan2, "fmod": np.fmod}
# In units of the last place.
BOUNDS = {"erf": 16, "power": 16, "fmod": 0}
CORNERS = [0, 0.5, 1, 2, 3, 2.5, math.pi, 1e-30, 1e30, math.inf, math.nan]


def samples(dtype, seed):
    """Corners, ordinary values, values near one, and values of every magnitude."""
    random, limits = np.random.default_rng(seed), np.finfo(dtype)
    corners = [*CORNERS, limits.max, limits.tiny, limits.smallest_subnormal]
    anywhere = np.exp2(random.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, 1000))
    ordinary = np.exp2(random.uniform(-6, 10, 1500))
    near_one = 1 + random.normal(size=500) * np.exp2(random.uniform(-40, -1, 500))
    values = np.concatenate([corners, anywhere, ordinary, near_one]).astype(dtype)
    return np.stack([values, -values], 1).ravel()


def on_gpu(name, *arrays):
    inputs = [te.placeholder(it.shape, it.dtype.name, f"x{n}") for n, it in enumerate(arrays)]
    output = te.compute(arrays[0].shape, lambda i: getattr(te, name)(*(it[i] for it in inputs)))
    result = np.empty_like(arrays[0])
    tenloom.compile(te.create_prim_func([*inputs, output]), "cuda")(*arrays, result)
    return result


def check(name, function, *arrays):
    actual = on_gpu(name, *arrays)
    with np.errstate(all="ignore"):
        exact = function(*(it.astype(WIDE) for it in arrays))
        rounded = exact.astype(actual.dtype)
        special = ~np.isfinite(rounded) | (exact == 0)
        errors = np.abs(actual - exact) / np.spacing(np.abs(rounded))
    np.testing.assert_array_equal(actual[special], rounded[special])
    numbers = ~np.isnan(rounded)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(rounded[numbers]))
    worst = np.where(special, 0, errors).argmax()
    assert special[worst] or errors[worst] <= BOUNDS.get(name, 4), [it[worst] for it in arrays]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_value(name, dtype):
    check(name, UNARY[name], samples(dtype, 0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two_values(name, dtype):
    x, y = samples(dtype, 1), np.random.default_rng(2).permutation(samples(dtype, 3))
    corners = [it.ravel() for it in np.meshgrid(x[:28], x[:28])]
    check(name, BINARY[name], np.concatenate([corners[0], x]), np.concatenate([corners[1], y]))


def test_whole_powers_are_exact():
    pairs = [(base, power) for base in range(-40, 41) for power in range(40)]
    exact = [(base, power, base**power) for base, power in pairs if abs(base**power) < 2**53]
    base, power, expected = np.array(exact, "float64").T.copy()
    np.testing.assert_array_equal(on_gpu("power", base, power), expected)


AMOUNTS = np.array([0, 1, 31, 32, 63, 64, 2**32, 2**32 + 1, 2**63 - 1, -1, -(2**32)])
# LLVM 22's back end for PTX is known to mistranslate these forms.
INTEGER_FORMS = {
    "left": lambda x, n, where: x << n,
    "right": lambda x, n, where: (x.astype("uint64") >> n.astype("uint64")).astype("int64"),
    "guarded": lambda x, n, where: where(
        n.astype("uint64") < 32, (x.astype("int32") << n.astype("int32")), 0
    ).astype("int64"),
    "top bit": lambda x, n, where: (-(n > x).astype("int32") << 31).astype("int64"),
}


@pytest.mark.parametrize("name", INTEGER_FORMS)
def test_shifts_by_any_amount(name):
    form, values = INTEGER_FORMS[name], np.full_like(AMOUNTS, 9)
    x, n = (te.placeholder(AMOUNTS.shape, "int64", it) for it in "xn")
    output = te.compute(AMOUNTS.shape, lambda i: form(x[i], n[i], te.Select))
    result = np.empty_like(values)
    tenloom.compile(te.create_prim_func([x, n, output]), "cuda")(values, AMOUNTS, result)
    np.testing.assert_array_equal(result, form(values, AMOUNTS, np.where))
