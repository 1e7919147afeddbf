"""Simplification and folding give the very same bits, whatever the input."""

import itertools

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.passes.relay.interpreter import interpret
from tenloom.relay import const, nn, transform

SPECIAL = np.array([0.0, -0.0, 1.0, -2.5, 1e-42, 3e38, -3e38, np.inf, -np.inf, np.nan], "float32")
X, Y = (np.array(column) for column in zip(*itertools.product(SPECIAL, SPECIAL), strict=True))

# Each function, and the operators that must be left of it.
CASES = {
    "x + -0": (lambda x, y: x + const(-0.0), []),
    "x - 0": (lambda x, y: x - const(0.0), []),
    "1 * x": (lambda x, y: const(1.0) * x, []),
    "x / 1": (lambda x, y: x / const(1.0), []),
    "x ** 1": (lambda x, y: relay.power(x, const(1.0)), []),
    "x * ones": (lambda x, y: x * relay.ones_like(y), []),
    "--x": (lambda x, y: relay.negative(-x), []),
    "max(x, x)": (lambda x, y: relay.maximum(x, x), []),
    "where(true)": (lambda x, y: relay.where(const(True), x, y), []),
    "where(false)": (lambda x, y: relay.where(const(False), x, y), []),
    "where(c, x, x)": (lambda x, y: relay.where(x < y, x, x), []),
    "where(not c)": (lambda x, y: relay.where(relay.logical_not(x < y), x, y), ["less", "where"]),
    "x + -y": (lambda x, y: x + -y, ["subtract"]),
    "x - -y": (lambda x, y: x - -y, ["add"]),
    "x ** 2": (lambda x, y: relay.power(x, const(2.0)), ["multiply"]),
    "x / 8": (lambda x, y: x / const(8.0), ["multiply"]),
    "max(0, x)": (lambda x, y: relay.maximum(const(0.0), x), ["nn.relu"]),
    "relu(relu(x))": (lambda x, y: nn.relu(nn.relu(x)), ["nn.relu"]),
    "wide cast": (lambda x, y: x.astype("float64").astype("int8"), ["cast"]),
    "x + 0": (lambda x, y: x + const(0.0), ["add"]),
    "x - -0": (lambda x, y: x - const(-0.0), ["subtract"]),
    "0 - x": (lambda x, y: const(0.0) - x, ["subtract"]),
    "x * 0": (lambda x, y: x * const(0.0), ["multiply"]),
    "x - x": (lambda x, y: x - x, ["subtract"]),
    "x / x": (lambda x, y: x / x, ["divide"]),
    "x / 3": (lambda x, y: x / const(3.0), ["divide"]),
    "x / tiny": (lambda x, y: x / const(2.0**-140), ["divide"]),
    "max(x, -0)": (lambda x, y: relay.maximum(x, const(-0.0)), ["maximum"]),
    "narrow cast": (lambda x, y: x.astype("int8").astype("float32"), ["cast", "cast"]),
}


def bits(array):
    """`array`'s bytes, with all NaNs alike."""
    return np.where(array != array, np.nan, array).astype(array.dtype).tobytes()


@pytest.mark.parametrize("name", CASES)
def test_special_values_are_kept(name, module_of, optimised, operators):
    function, remaining = CASES[name]
    module = module_of(function, X, Y)
    simplified = optimised(module)
    assert operators(simplified) == remaining
    assert bits(interpret(simplified.op, [X, Y])) == bits(interpret(module.op, [X, Y]))


def test_native_code_keeps_nan_and_signed_zeros(module_of):
    def function(x):
        return relay.Tuple([x * const(0.0), x - x, nn.relu(x), x + const(0.0), x + const(-0.0)])

    results = tenloom.compile(module_of(function, SPECIAL))(SPECIAL)
    with np.errstate(invalid="ignore"):
        x = SPECIAL
        expected = [x * 0, x - x, np.where(x <= 0, 0, x), x + 0, x]
    assert list(map(bits, results)) == list(map(bits, expected))


@pytest.mark.parametrize("middle", ["bool", "int8", "uint8", "int32", "float16", "float64"])
def test_merged_casts(middle, module_of):
    for source, target in itertools.product(["int8", "uint8", "int64"], ["uint8", "float16"]):
        x = np.array([-129, -128, -1, 0, 1, 127, 255, 2**40 + 1]).astype(source)
        module = module_of(lambda x, target=target: x.astype(middle).astype(target), x)
        simplified = transform.SimplifyExpr()(module)
        assert bits(interpret(simplified.op, [x])) == bits(interpret(module.op, [x]))


def test_a_rewrite_keeps_the_checks_of_what_it_removes():
    x, y = relay.var("x", shape=("n",), dtype="int32"), relay.var("y", shape=("m",), dtype="int32")
    model = tenloom.compile(relay.Function([x, y], x + y * const(0)))
    assert model(np.ones(3, "int32"), np.ones(3, "int32")).tolist() == [1, 1, 1]
    with pytest.raises(tenloom.TenloomError, match="do not broadcast"):
        model(np.ones(3, "int32"), np.ones(4, "int32"))
