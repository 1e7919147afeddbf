"""Relay's text, weights without shapes, layouts and test networks."""

import numpy as np
import pytest

import tenloom
from tenloom import IRModule, TenloomError, relay
from tenloom.ir import assert_structural_equal
from tenloom.relay.testing import mlp, resnet, run_infer_type
from tenloom.testing import assert_allclose

RANDOM = np.random.default_rng(0)


def test_parse_expr():
    x, ignored = relay.var("x", "int32"), relay.var("_")
    expected = relay.Let(ignored, x + relay.const(7), relay.const(2**31, "int64"))
    parsed = relay.parse_expr("free_var %x: int32; %x + --7i; 2147483648")
    assert_structural_equal(parsed, expected, map_free_vars=True)
    assert relay.parse_expr("nn.relu") == relay.op.get("nn.relu")
    with pytest.raises(TenloomError, match="expected the end"):
        relay.parse_expr("1 2")


def test_parse_infers_types():
    module = relay.fromtext("def @f(%y: _) { %y * %y } def @main(%x: int32) { @f(%x) }")
    assert module["f"].ret_type == relay.scalar_type("int32")
    assert tenloom.compile(module)(np.int32(3)) == 9


@pytest.mark.parametrize(
    ("layer", "options", "shape"),
    [
        ("dense", {"units": 3}, (3, 8)),
        ("matmul", {"units": 3}, (8, 3)),
        ("matmul", {"units": 3, "transpose_a": True, "transpose_b": True}, (3, 7)),
        ("conv2d", {"channels": 6, "kernel_size": (3, 2), "groups": 2}, (6, 2, 3, 2)),
        ("conv2d_transpose", {"channels": 6, "kernel_size": 3, "groups": 2}, (4, 3, 3, 3)),
        ("bias_add", {"axis": -2}, (7,)),
        ("prelu", {}, (4,)),
    ],
)
def test_a_weight_gets_the_shape_that_its_layer_implies(layer, options, shape):
    out = getattr(relay.nn, layer)(relay.var("x", shape=(1, 4, 7, 8)), relay.var("w"), **options)
    assert run_infer_type(out).args[1].checked_type == relay.TensorType(shape)


def test_build_infers_weights_or_says_that_it_cannot():
    x, w = relay.var("x", shape=(2, 4)), relay.var("w")
    model = relay.build(relay.Function([x, w], relay.sum(w) + relay.nn.dense(x, w, units=3)))
    a, b = RANDOM.random((2, 4), "float32"), RANDOM.random((3, 4), "float32")
    assert_allclose(model(a, b), b.sum() + a @ b.T, rtol=1e-5)
    with pytest.raises(TenloomError, match="cannot be inferred"):
        relay.build(relay.Function([x, w], relay.nn.dense(x, w)))


def test_a_wide_constant_says_what_to_write():
    with pytest.raises(TenloomError, match=r'write const\(array, "float32"\)'):
        relay.transform.InferTypeLocal(relay.var("x", shape=(2,)) + relay.const(np.ones(2)))


def test_convert_layout_to_hwio():
    x, w = RANDOM.random((1, 3, 5, 5), "float32"), RANDOM.random((4, 3, 2, 3), "float32")
    module = IRModule.from_expr(relay.nn.conv2d(relay.var("x", shape=x.shape), relay.const(w)))
    module = relay.transform.ConvertLayout({"nn.conv2d": ["NHWC", "HWIO"]})(module)
    assert module["main"].body.args[0].args[1].checked_type.shape == (2, 3, 3, 4)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), (2, 3))
    assert_allclose(tenloom.compile(module)(x), np.einsum("nchwyx,ocyx->nohw", windows, w), 1e-5)


def test_the_perceptron():
    module, params = mlp.get_workload(2)
    x = h = RANDOM.random((2, 1, 28, 28), "float32")
    for layer in (1, 2, 3):
        h = h.reshape(2, -1) @ params[f"fc{layer}_weight"].numpy().T
        h = np.maximum(h, 0) if layer < 3 else np.exp(h)
    assert_allclose(relay.build(module, params=params)(x), h / h.sum(1, keepdims=True), rtol=1e-4)


@pytest.mark.parametrize(("layers", "convolutions"), [(18, 21), (50, 53)])
def test_resnet(layers, convolutions):
    module, params = resnet.get_workload(num_layers=layers, num_classes=10)
    assert module["main"].ret_type == relay.TensorType((1, 10))
    assert str(module).count("nn.conv2d(") == convolutions
    assert params["stage2_unit1_sc_weight"].shape[:2] == ((128, 64) if layers < 50 else (512, 256))


def test_infer_type_local_types_the_expression_itself():
    x, y = relay.var("x", shape=(2,)), relay.var("y")
    body = relay.Let(y, relay.exp(x), y + y)
    for expr in (relay.Function([x], body), body):
        assert relay.transform.InferTypeLocal(expr) == expr.checked_type
    assert body.checked_type == relay.TensorType((2,), "float32")


def test_bind_replaces_parameters():
    x, y, z = (relay.var(name, shape=(2,)) for name in "xyz")
    bound = relay.bind(relay.Function([x, y], x - y), {x: relay.exp(z)})
    assert_structural_equal(bound, relay.Function([y, z], relay.exp(z) - y))
    assert_structural_equal(relay.bind(x - y, {x: y, y: x}), y - x)
    with pytest.raises(TenloomError, match="a variable"):
        relay.bind(x, {"x": y})


def test_equality_binds_less_tightly_than_order():
    assert_structural_equal(
        relay.parse_expr("1 < 2 == 3 < 4 + 5"), relay.parse_expr("(1 < 2) == (3 < (4 + 5))")
    )
