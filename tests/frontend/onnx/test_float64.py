"""float64 never passes through float32, in a converter or in a function body."""

import math
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import tenloom
from tenloom import TenloomError, relay

X = np.random.default_rng(0).standard_normal((1, 2, 4, 6))
SHAPE = "double[1, 2, 4, 6]"


def attention(x):
    weights = np.exp(x @ x.mT / math.sqrt(6))
    return weights / weights.sum(-1, keepdims=True) @ x


def tanh_gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y = ReduceL2<keepdims = 0>(x)", np.linalg.norm(X)),
        (
            "y = RMSNormalization<epsilon = 0.5>(x, x)",
            X * X / np.sqrt((X * X).mean(-1, keepdims=True) + 0.5),
        ),
        ("y = Attention(x, x, x)", attention(X)),
        ('y = Gelu<approximate = "tanh">(x)', tanh_gelu(X)),
        ("y = HannWindow<periodic = 0, output_datatype = 11>(nine)", np.hanning(9)),
        ("y = BlackmanWindow<periodic = 0, output_datatype = 11>(nine)", np.blackman(9)),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_function_body(onnx_model, nodes, expected):
    proto = onnx_model(f"({SHAPE} x) => (double[] y) <int64 nine = {{9}}> {{ {nodes} }}", 23)
    run = relay.create_executor("debug", relay.frontend.from_onnx(proto)[0]).evaluate()
    np.testing.assert_allclose(run(X).numpy(), expected, rtol=1e-13, atol=1e-15)


def test_a_norm_beyond_the_range_of_float32(onnx_model):
    proto = onnx_model("(double[2] x) => (double y) { y = ReduceL2<keepdims = 0>(x) }")
    np.testing.assert_allclose(tenloom.compile(proto)(np.array([3e30, 4e30])), 5e30, rtol=1e-15)


def in_float64(case):
    """A copy of a case's model with float64 for float32, and the values of its other inputs."""
    proto = onnx.ModelProto.FromString(case.model.SerializeToString())
    values = {}
    for info, given in zip(proto.graph.input, case.data_sets[0][0], strict=True):
        if info.type.tensor_type.elem_type == onnx.TensorProto.FLOAT and np.ndim(given) > 1:
            info.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
        elif isinstance(given, np.ndarray | np.generic):
            values[info.name] = given.astype("float64") if given.dtype == "float32" else given
            info.type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(
                values[info.name].dtype
            )
    return proto, values


@pytest.mark.slow
def test_no_operator_of_the_node_cases_narrows_float64():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [it for it in load_model_tests(kind="node") if len(it.model.graph.node) == 1]
    imported, narrowing = set(), set()
    for case in cases:
        proto, values = in_float64(case)
        if any(it.dtype == "float16" for it in values.values()):
            continue  # It is widened to float32, and loses nothing by that.
        try:
            module, _ = relay.frontend.from_onnx(proto, values=values)
        except TenloomError:
            continue
        if "f64>" in (text := module.mlir()):
            imported.add(proto.graph.node[0].op_type)
            if "f32>" in text:
                narrowing.add(proto.graph.node[0].op_type)
    assert len(imported) > 100
    # These are asked for float32 results, but for DequantizeLinear, which takes no float64.
    assert narrowing <= {"Cast", "CastLike", "DequantizeLinear", "LayerNormalization"}
