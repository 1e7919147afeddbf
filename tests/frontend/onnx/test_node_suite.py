"""ONNX's own test cases, as compiled code. Each must pass or be refused with a `TenloomError`.

pytest --slow -s tests/frontend/onnx/test_node_suite.py
"""

import warnings
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import DATA_DIR, load_model_tests
from onnx.backend.test.runner import Runner

from tenloom import TenloomError, onnx_backend

LEAST_PASSED = 1500
SAMPLE_ONE_IN = 40
LIGHT_NETWORKS = sorted(Path(DATA_DIR, "light").glob("*.onnx"))


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def arrays(values):
    return [
        onnx.numpy_helper.to_array(it) if isinstance(it, onnx.TensorProto) else it for it in values
    ]


def outcome(case):
    """`passed`, `refused`, or what went wrong."""
    try:
        prepared = onnx_backend.prepare(case.model)
        for inputs, outputs in case.data_sets:
            results = prepared.run(arrays(inputs))
            Runner.assert_similar_outputs(arrays(outputs), results, case.rtol, case.atol)
    except TenloomError:
        return "refused"
    except Exception as error:
        return f"{case.name}: {error!r}"
    return "passed"


def run_cases(cases):
    """The number that pass."""
    counts = Counter(map(outcome, cases))
    passed, refused = counts.pop("passed", 0), counts.pop("refused", 0)
    print(f"\n{len(cases)} cases: {passed} passed, {refused} refused, {len(counts)} failed")
    assert list(counts) == []
    return passed


def test_a_sample_of_the_node_cases(cases):
    sample = [case for case in cases if zlib.crc32(case.name.encode()) % SAMPLE_ONE_IN == 0]
    assert run_cases(sample) >= len(sample) * LEAST_PASSED / len(cases)


def test_float16_attention_rounds_as_its_body_does(cases):
    assert run_cases([it for it in cases if it.name == "test_attention_4d_causal_fp16"]) == 1


@pytest.mark.slow
def test_all_node_cases(cases):
    assert run_cases(cases) >= LEAST_PASSED


@pytest.mark.slow
@pytest.mark.parametrize("path", LIGHT_NETWORKS, ids=lambda path: path.stem)
def test_light_network(path):
    prepared = onnx_backend.prepare(onnx.load(path))
    (shape,) = (parameter.shape for parameter in prepared.model.signature.arguments)
    image = np.linspace(0, 1, np.prod(shape), endpoint=False, dtype=np.float32).reshape(shape)
    expected = onnx.load_tensor(path.with_name(f"{path.stem}_output_0.pb"))
    Runner.assert_similar_outputs(arrays([expected]), prepared.run([image]), rtol=1e-3, atol=1e-7)


def test_run_node():
    node = onnx.helper.make_node("Sub", ["a", "b"], ["c"])
    results = onnx_backend.run_node(node, [np.int32([5, 7]), np.int32(1)])
    assert results["c"].tolist() == [4, 6]
    assert onnx_backend.supports_device("CPU") and not onnx_backend.supports_device("CUDA:0")
