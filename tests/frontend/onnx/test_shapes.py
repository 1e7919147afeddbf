"""Symbolic sizes, the folding of shape arithmetic, and specialisation on run-time values."""

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError
from tenloom.driver.deferred import deciding_inputs
from tenloom.relay.frontend import from_onnx

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] second = {1},
    int64[1] last = {-1}, int64[1] two = {2}, int64[1] back = {-3}, float half = {0.5},
    int64[1] end = {9223372036854775807}, int64[1] start = {-9223372036854775807},
    int64[4] pads = {1, -1, 2, 0}, float[2] scales = {1.5, 2}>"""

SYMBOLIC = {
    "reshape": """s = Shape(x) n = Gather(s, zero) v = Unsqueeze(n, first)
        t = Concat<axis = 0>(v, last, two) y = Reshape(x, t)""",
    "slice a quotient": """s = Shape<end = 1>(x) t = Concat<axis = 0>(last, s)
        f = Flatten<axis = 0>(x) c = Concat<axis = 1>(f, f) r = Reshape(c, t)
        y = Slice(r, second, end)""",
    "slice from the end": "y = Slice(x, back, end)",
    "slice backwards": "y = Slice(x, last, start, first, back)",
    "slice by a size": "s = Shape<end = 1>(x) h = Sub(s, two) y = Slice(x, h, end, second)",
    "range": """s = Shape(x) n = Gather(s, zero) r = Range(one, n, one) y = Gather(x, r)""",
    "expand": """s = Shape(x) t = Concat<axis = 0>(two, s) e = Equal(t, last)
        w = Where(e, second, t) y = Expand(x, w)""",
    "size through floats": """s = Shape(x) f = Cast<to = 1>(s) h = Mul(f, half) c = Ceil(h)
        t = Cast<to = 7>(c) z = ConstantOfShape(t) m = ReduceSum(x) y = Add(z, m)""",
    "size as data": "s = Size(x) f = Cast<to = 1>(s) y = Div(x, f)",
    "split": "a, y = Split<axis = 1, num_outputs = 2>(x)",
    "pad": 'y = Pad<mode = "edge">(x, pads)',
    "resize": 'y = Resize<mode = "linear">(x, "", scales)',
    "nonzero": "p = Greater(x, half) i = NonZero(p) t = Transpose(i) y = GatherND(x, t)",
}


@pytest.mark.parametrize("nodes", SYMBOLIC.values(), ids=SYMBOLIC)
def test_one_compilation_serves_every_size(onnx_model, check, nodes):
    proto = onnx_model(f"(float[n, 4] x) => (float[] y) {CONSTANTS} {{ {nodes} }}")
    assert type(check(proto, [(2, 4)], [(6, 4)], [(8, 4)])) is tenloom.Model


def test_a_given_shape_fixes_a_named_dimension_everywhere(onnx_model):
    proto = onnx_model("(float[n, m] x, float[n, 1] z) => (float[] y) { y = Add(x, z) }")
    model = tenloom.compile(proto, shapes={"x": (2, 3)})
    assert [it.shape for it in model.signature.arguments] == [(2, 3), (2, 1)]


def test_a_dimension_without_a_name_may_broadcast(onnx_model, check):
    proto = onnx_model("(float[?] a, float[?] b) => (float[] y) { y = Add(a, b) }")
    check(proto, [(3,), (1,)], [(1,), (4,)], [(2,), (2,)])


def test_a_sequence_longer_than_its_table_is_an_error(onnx_model, check):
    proto = onnx_model("""(float[n] x) => (float[] y) <float[3] t = {1, 2, 3}, int64[1] z = {0}> {
        s = Shape(x) p = Slice(t, z, s) y = Add(p, x) }""")
    model = check(proto, [(2,)], [(3,)])
    with pytest.raises(TenloomError, match="do not broadcast"):
        model(np.ones(4, "float32"))


def test_a_shape_that_is_computed_from_data(onnx_model, check):
    proto = onnx_model("""(float[n, 6] x, int64[m, 2] rows) => (float[] y) <int64[1] axes = {0}> {
        s = ReduceMax<keepdims = 0>(rows, axes) y = Reshape(x, s) }""")
    check(proto, [(2, 6), np.array([[3, -1], [1, -2]])], [(4, 6), np.array([[0, 6]])])


@pytest.fixture
def compilations(monkeypatch):
    modules, compile_module = [], deciding_inputs.compile_module
    monkeypatch.setattr(
        deciding_inputs, "compile_module", lambda *a: modules.append(a) or compile_module(*a)
    )
    return modules


REDUCE = "(float[n, 3] x, int64[1] axes) => (float[] y) { y = ReduceSum(x, axes) }"


def test_an_input_that_is_an_axis_is_specialised_on_and_cached(onnx_model, check, compilations):
    calls = [[(rows, 3), np.array([axis])] for rows, axis in [(2, 0), (2, 1), (5, 0), (4, 1)]]
    model = check(onnx_model(REDUCE), *calls)
    assert len(compilations) == 2
    with pytest.raises(TenloomError, match="the value of input 'axes'"):
        model.get_source()


def test_a_size_that_decides_a_rank_is_specialised_on(onnx_model, check, compilations):
    check(
        onnx_model("(float[n, 3] x) => (float[] y) { y = Squeeze(x) }"), *[[(1, 3)], [(2, 3)]] * 2
    )
    assert len(compilations) == 2


def test_from_onnx_takes_the_deciding_values(onnx_model):
    with pytest.raises(TenloomError, match=r"(?s)the value of input 'axes'.*`values`"):
        from_onnx(onnx_model(REDUCE))
    mod, _ = from_onnx(onnx_model(REDUCE), values={"axes": [1]})
    assert tenloom.compile(mod)([[1, 2, 3]]).tolist() == [[6]]


def test_float16_weights_and_unfrozen_parameters(onnx_model):
    from onnx import numpy_helper

    proto = onnx_model("(float[40] x) => (float[] y) { f = Cast<to = 1>(w) y = Mul(x, f) }")
    weight, x = np.linspace(-2, 2, 40, dtype="float16"), np.arange(40, dtype="float32")
    proto.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    mod, params = from_onnx(proto, freeze_params=False)
    assert list(params) == ["w"]
    assert (tenloom.compile(mod)(x, **params) == x * weight).all()
    assert (tenloom.compile(proto)(x) == x * weight).all()


@pytest.mark.parametrize(("kind", "factor"), [(6, 10**9), (7, 2**62), (6, 12)])
def test_arithmetic_on_a_size_wraps(onnx_model, check, kind, factor):
    graph = f"""(float[n] x) => (int64[1] y) <int64[1] k = {{{factor}}}> {{
        s = Shape(x) d = Cast<to = {kind}>(s) c = Cast<to = {kind}>(k)
        e = Mul(d, c) q = Div(e, c) y = Cast<to = 7>(q) }}"""
    check(onnx_model(graph), [(1,)], [(3,)])


def test_a_folded_size_that_overflows_int32_is_an_error(onnx_model):
    graph = "(float[n] x) => (int32[1] y) { s = Shape(x) d = Cast<to = 6>(s) y = Mul(d, d) }"
    with pytest.raises(TenloomError, match="overflows int32"):
        tenloom.compile(onnx_model(graph))(np.zeros(50_000, "float32"))


@pytest.mark.parametrize(
    "bounds", [(-(2**62), 2**62, 2**61), (2**63 - 1, -(2**63), -(2**62)), (2**62, 2**62 + 3, 1)]
)
@pytest.mark.parametrize(
    "nodes", ["c = Identity(d)", "m = ReduceMax<keepdims = 0>(x) c = Add(d, m)"]
)
def test_a_range_of_any_span(onnx_model, bounds, nodes):
    inputs = "int64 a, int64 b, int64 d, int64[40] x"
    model = tenloom.compile(
        onnx_model(f"({inputs}) => (int64[k] y) {{ {nodes} y = Range(a, b, c) }}")
    )
    assert model(*bounds, np.zeros(40, "int64")).tolist() == list(range(*bounds))
