"""Small ONNX models from text, and their comparison with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import tenloom


def parse_model(graph, opset=18):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(f"{header}\nmodel {graph}")


def check_against_onnx_runtime(proto, *calls):
    """Compile once. A call is a list of arrays, in which a shape stands for random floats."""
    model, random = tenloom.compile(proto), np.random.default_rng(0)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    for call in calls:
        feeds = {
            formal.name: random.standard_normal(it, np.float32) if isinstance(it, tuple) else it
            for formal, it in zip(session.get_inputs(), call, strict=True)
        }
        results = model(**feeds)
        results = results if isinstance(results, tuple) else [results]
        for actual, expected in zip(results, session.run(None, feeds), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)
    return model


@pytest.fixture
def onnx_model():
    return parse_model


@pytest.fixture
def check():
    return check_against_onnx_runtime
