"""The Python functions of the operators, called as a TVM program calls them."""

import inspect

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.dialects.relay import OPERATORS
from tenloom.passes.relay.interpreter import interpret

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def value_of(expr):
    return interpret(tenloom.IRModule.from_expr(expr).op, [])


def test_every_operator_but_the_internal_ones_has_a_documented_function():
    for name, kind in OPERATORS.items():
        *path, last = name.split(".")
        if path in ([], ["nn"], ["image"]):
            function = getattr(getattr(relay, path[0]) if path else relay, last, None)
            assert function is None if kind.is_internal else function.__doc__, name


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="conv9d"):
        _ = relay.nn.conv9d


def test_arguments_have_the_order_and_defaults_of_tvm():
    assert str(inspect.signature(relay.nn.max_pool2d)) == (
        "(data, pool_size=(1, 1), strides=(1, 1), dilation=(1, 1), padding=(0, 0), "
        "layout='NCHW', out_layout='', ceil_mode=False)"
    )
    assert list(inspect.signature(relay.nn.conv2d).parameters) == [
        *("data", "weight", "strides", "padding", "dilation", "groups", "channels", "kernel_size"),
        *("data_layout", "kernel_layout", "out_layout", "out_dtype"),
    ]


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda x: relay.std(x, axis=1), X.std(1)),
        (lambda x: relay.trunc_mod(-x, 4.0), np.fmod(-X, 4)),
        (lambda x: relay.clip(a=x, a_min=1, a_max=4), X.clip(1, 4)),
        (lambda x: relay.gather(x, 1, relay.const([[2], [0]])), [[2], [3]]),
        (lambda x: relay.concatenate(relay.split(x, [1], axis=1), axis=1), X),
        (lambda x: relay.nn.pad(x, [(0, 0), (1, 0)], 7), [[7, 0, 1, 2], [7, 3, 4, 5]]),
        (lambda x: relay.nn.dropout(x, 0.9), X),
        (lambda _: relay.arange(4), [0, 1, 2, 3]),
        (lambda _: relay.arange(relay.const(1.0), relay.const(0.0), -0.25), [1, 0.75, 0.5, 0.25]),
    ],
)
def test_functions_that_are_written_out(build, expected):
    actual = value_of(build(relay.const(X)))
    np.testing.assert_allclose(actual, np.asarray(expected, np.float32), 1e-6, strict=True)


def test_a_bad_attribute_names_the_operator_and_the_line():
    with pytest.raises(tenloom.TenloomError, match="cannot apply sum: 'axis' must be") as caught:
        relay.sum(relay.const(X), axis="rows")
    assert caught.value.location.file == __file__


def test_several_results_unpack_before_they_have_types():
    x, gamma = relay.var("x"), relay.var("gamma")
    normalized, _, _ = relay.nn.batch_norm(x, gamma, gamma, gamma, gamma)
    assert normalized.index == 0
    assert [len(relay.split(x, 3)), len(relay.split(x, [2])), len(relay.topk(x))] == [3, 2, 2]
    rotated = relay.concatenate(list(relay.split(x, [1], axis=1).astuple())[::-1], axis=1)
    function = relay.create_executor("debug").evaluate(relay.Function([x], rotated))
    np.testing.assert_array_equal(function(X).numpy(), np.roll(X, -1, axis=1))
