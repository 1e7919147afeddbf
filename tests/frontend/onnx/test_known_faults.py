"""Mistakes that other ONNX importers have shipped, each with the right answer."""

import numpy as np
import pytest

import tenloom


@pytest.fixture
def run(onnx_model):
    return lambda graph, *args, opset=18: tenloom.compile(onnx_model(graph, opset))(*args)


@pytest.mark.parametrize("opset", [11, 12, 13])
def test_clip_takes_its_bounds_as_inputs(run, opset):
    graph = "(float[3] x, float low, float high) => (float[3] y) { y = Clip(x, low, high) }"
    assert run(graph, [-5, 0.5, 5], -1, 2, opset=opset).tolist() == [-1, 0.5, 2]


def test_clip_takes_its_bounds_as_attributes(run):
    graph = "(double[3] x) => (double[3] y) { y = Clip<max = 2.0>(x) }"
    assert run(graph, [-5, 0.5, 5], opset=9).tolist() == [-5, 0.5, 2]


@pytest.mark.parametrize(
    ("opset", "node"), [(11, "Unsqueeze<axes = [-2, -1]>(x)"), (13, "Unsqueeze(x, axes)")]
)
def test_unsqueeze_counts_axes_in_the_result(run, opset, node):
    graph = f"(float[2, 3, 4] x) => (float[] y) <int64[2] axes = {{-2, -1}}> {{ y = {node} }}"
    assert run(graph, np.ones((2, 3, 4), "float32"), opset=opset).shape == (2, 3, 4, 1, 1)


def test_round_goes_to_even(run):
    graph = "(float[3] x) => (float[3] y) { y = Round(x) }"
    assert run(graph, [0.5, 2.5, -2.5]).tolist() == [0, 2, -2]


def test_expand_can_add_axes_and_keep_sizes(run):
    graph = "(float[n] x) => (float[] y) <int64[2] shape = {1, 1}> { y = Expand(x, shape) }"
    assert run(graph, [7]).tolist() == [[7]]
    assert run(graph, [7, 8]).tolist() == [[7, 8]]


@pytest.mark.parametrize(("fmod", "expected"), [(1, [-1, 1]), (0, [2, -2])])
def test_mod_takes_its_sign_from_fmod(run, fmod, expected):
    inputs = "int32[2] a, int32[2] b"
    constants = "<int32[2] a = {-7, 7}, int32[2] b = {3, -3}>"
    body = f"{{ y = Mod<fmod = {fmod}>(a, b) }}"
    assert run(f"({inputs}) => (int32[2] y) {body}", [-7, 7], [3, -3]).tolist() == expected
    assert run(f"() => (int32[2] y) {constants} {body}").tolist() == expected


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (11, 'Clip(x, "", one)'),
        (11, "Gemm<transB = 1>(m, m)"),
        (9, "LeakyRelu(x)"),
        (9, "Selu(x)"),
        (11, "Softmax(x)"),
        (13, "Softmax(x)"),
        (11, "ReduceL2(x)"),
        (18, "ReduceMax(x)"),
        (11, "Pad(m, pads)"),
        (13, "Transpose(x)"),
        (13, 'Slice(m, from, to, "", steps)'),
    ],
)
def test_what_is_left_out_has_its_default(onnx_model, check, opset, node):
    constants = """float one = {0.5}, int64[4] pads = {1, 0, 0, 2},
        int64[1] from = {2}, int64[1] to = {0}, int64[1] steps = {-1}"""
    graph = f"(float[2, 3, 4] x, float[3, 4] m) => (float[] y) <{constants}> {{ y = {node} }}"
    check(onnx_model(graph, opset), [(2, 3, 4), (3, 4)])


def test_layer_normalization_of_data_far_from_zero(run):
    graph = "(float[1, 4] x, float[4] w) => (float[1, 4] y) { y = LayerNormalization(x, w) }"
    result = run(graph, [[10001, 10001, 9999, 9999]], [1, 1, 1, 1])
    np.testing.assert_allclose(result, [[1, 1, -1, -1]], rtol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "bounds", "expected"),
    [
        ("float", "low, high", [0, 3, 6]),
        ("int8", "low", [0, 3, 9]),
        ("int64", '"", high', [-4, 3, 6]),
    ],
)
def test_clip_with_constant_bounds_is_one_operator(onnx_model, dtype, bounds, expected):
    constants = f"<{dtype} low = {{0}}, {dtype} high = {{6}}>"
    proto = onnx_model(f"({dtype}[3] x) => ({dtype}[3] y) {constants} {{ y = Clip(x, {bounds}) }}")
    text = tenloom.relay.frontend.from_onnx(proto)[0].mlir()
    assert "relay.clip" in text and "relay.where" not in text
    assert tenloom.compile(tenloom.parse(text))([-4, 3, 9]).tolist() == expected


@pytest.mark.parametrize("length", ["300", "n"])
@pytest.mark.parametrize(("scale", "expected"), [(0.3333, 99), (0.33333334, 100), (0.7, 210)])
def test_resize_rounds_a_scaled_size_down(run, length, scale, expected):
    constants = f"<float[1] scales = {{{scale}}}>"
    graph = f'(float[{length}] x) => (float[] y) {constants} {{ y = Resize(x, "", scales) }}'
    assert run(graph, np.ones(300, "float32")).shape == (expected,)


def test_softplus_far_from_zero(run):
    result = run("(float[3] x) => (float[3] y) { y = Softplus(x) }", [100, 0, -30])
    np.testing.assert_allclose(result, [100, np.log(2), np.exp(-30)], rtol=1e-5)


def test_a_norm_in_float16_may_have_a_square_beyond_it(run):
    assert run("(float16[2] x) => (float16[1] y) { y = ReduceL2(x) }", [300, 400]).tolist() == [500]


def test_expand_does_not_take_one_element_for_none(run):
    graph = (
        "(float[?] x, float[?] like) => (float[] y) { shape = Shape(like) y = Expand(x, shape) }"
    )
    assert run(graph, [7], [0, 0]).tolist() == [7, 7]
    with pytest.raises(tenloom.TenloomError, match="do not broadcast"):
        run(graph, [7], [])


def test_the_body_ends_a_loop_that_has_no_condition(onnx_model, check):
    graph = """(float[2] x, int64 count) => (float[2] y) <int64 two = {2}> {
        y = Loop(count, "", x) <body = b (int64 i, bool c, float[2] s) => (bool go, float[2] t) {
            go = Less(i, two)
            t = Add(s, s)
        }>
    }"""
    check(onnx_model(graph), [(2,), np.array(1)], [(2,), np.array(6)])
