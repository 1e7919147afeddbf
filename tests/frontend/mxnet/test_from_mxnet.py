"""MXNet models give MXNet's results, and bad files get an error that names the cause.

The slow tests install MXNet in an environment of its own, unless MXNET_PYTHON names such a Python.
"""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tenloom import TenloomError, relay
from tenloom.contrib import graph_executor
from tenloom.frontend.mxnet.params import parse_params
from tenloom.relay.frontend import from_mxnet

HERE = Path(__file__).parent
SYMBOL, PARAMS = HERE / "sample/sample-symbol.json", HERE / "sample/sample-0000.params"
SHAPE = {"data": (2, 2, 6, 7)}
ZOO = [
    *("resnet18_v1", "resnet50_v2", "mobilenet1.0", "mobilenetv2_1.0", "squeezenet1.0"),
    *("squeezenet1.1", "densenet121", "vgg11_bn", "inceptionv3", "alexnet"),
]


def assert_as_mxnet(folder, name):
    with np.load(folder / f"{name}.npz") as recorded:
        image, *outputs = recorded.values()
    symbol, weights = folder / f"{name}-symbol.json", folder / f"{name}-0000.params"
    mod, params = from_mxnet(symbol, {"data": image.shape}, arg_params=weights)
    module = graph_executor.GraphModule(relay.build(mod, "llvm", params)["default"](None))
    module.run(data=image)
    for index, expected in enumerate(outputs):
        actual, limit = module.get_output(index).numpy(), 1e-4 * np.abs(expected).max()
        np.testing.assert_allclose(actual, expected, rtol=0, atol=limit, strict=True)


def test_the_sample():
    assert_as_mxnet(HERE / "sample", "sample")


def test_the_example_in_the_manual(monkeypatch):
    monkeypatch.chdir(HERE.parents[2])
    page = Path("docs/mxnet.md").read_text(encoding="utf-8")
    exec(page.split("```py\n")[1].split("```")[0], {})


def test_a_symbol_and_arrays_give_what_their_files_do():
    from_files, params = from_mxnet(SYMBOL, SHAPE, arg_params=PARAMS)
    arrays = {name: SimpleNamespace(asnumpy=it.copy) for name, it in params.items()}
    mod, given = from_mxnet(SimpleNamespace(tojson=SYMBOL.read_text), SHAPE, aux_params=arrays)
    assert mod.mlir() == from_files.mlir()
    np.testing.assert_equal(given, params)


@pytest.mark.parametrize(
    "header",
    [struct.pack("<3I", 2, 1, 3), struct.pack("<2I2q", 0xF993FAC8, 2, 1, 3)],
    ids=["unversioned", "version 1"],
)
def test_older_formats_of_an_array(header):
    array = header + struct.pack("<3i3d", 1, 0, 1, 4, 5, 6)
    content = struct.pack("<3Q", 0x112, 0, 1) + array + struct.pack("<2Q", 1, 5) + b"aux:w"
    np.testing.assert_equal(parse_params(content, "old"), {"w": np.array([[4.0, 5, 6]])})


def test_every_truncation_of_the_parameters_is_an_error():
    content = PARAMS.read_bytes()
    for length in range(len(content)):
        with pytest.raises(TenloomError, match=f"cannot read 'cut' .* truncated .* {length} bytes"):
            parse_params(content[:length], "cut")


@pytest.mark.parametrize(
    ("offset", "word", "message"),
    [
        (0, 7, "does not start as one does"),
        (28, 1, "sparse"),
        (32, 2**31, "damaged"),
        (40, 2**32 - 1, "damaged"),
        (76, 12, "element type 12"),
    ],
)
def test_damaged_parameters(offset, word, message):
    content = bytearray(PARAMS.read_bytes())
    struct.pack_into("<I", content, offset, word)
    with pytest.raises(TenloomError, match=message):
        parse_params(bytes(content), "damaged")


@pytest.mark.parametrize(
    "text", ["", SYMBOL.read_text()[:900], "[]", '{"nodes": [], "heads": [[0, 0]]}'], ids=len
)
def test_a_damaged_symbol(text, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(TenloomError, match=r"bad\.json' is truncated or is no MXNet symbol"):
        from_mxnet(tmp_path / "bad.json", SHAPE, arg_params=PARAMS)


@pytest.mark.parametrize(
    ("op", "changes", "message"),
    [
        ("Pooling", {"op": "ROIPooling"}, r"not supported: ROIPooling \(4\)\n\w+ = ROIPooling"),
        ("Convolution", {"layout": "NHWC"}, r":4:1: error: layout=NHWC is not supported\nconv = "),
        ("Convolution", {"num_filter": "5"}, "conv = Convolution"),
        ("Convolution", {"no_bias": "true"}, "no_bias=True contradicts"),
        ("Pooling", {"pool_type": "lp"}, "pool_type=lp is not supported"),
        ("Pooling", {"stride": "(7L, 7L)"}, "the last window lies outside"),
        ("softmax", {"temperature": "2"}, "attribute 'temperature' is not supported"),
        ("Dropout", {"mode": "always"}, "mode=always is not supported"),
        ("clip", {"inputs": []}, "not valid for clip"),
        ("clip", {"inputs": [[8, 1, 0]]}, "output 1 of BatchNorm"),
    ],
)
def test_a_node_that_is_refused(op, changes, message):
    graph = json.loads(SYMBOL.read_text())
    for node in (it for it in graph["nodes"] if it["op"] == op):
        (node if changes.keys() <= node.keys() else node.setdefault("attrs", {})).update(changes)
    with pytest.raises(TenloomError, match=message):
        from_mxnet(SimpleNamespace(tojson=lambda: json.dumps(graph)), SHAPE, arg_params=PARAMS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SYMBOL,), "give the shape of each input"),
        ((SYMBOL, SHAPE), "'conv_weight' has neither a shape nor a value"),
        ((SYMBOL, {"image": (1,)}, "float32", PARAMS), "'data' has neither"),
        ((SYMBOL, {"data": 3}, "float32", PARAMS), "must hold sizes"),
        ((SYMBOL, SHAPE, "float32", "absent.params"), "cannot read 'absent.params'"),
        ((3, SHAPE), "expected an MXNet symbol"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(TenloomError, match=message):
        from_mxnet(*arguments)


@pytest.fixture(scope="module")
def mxnet_python(tmp_path_factory):
    if given := os.environ.get("MXNET_PYTHON"):
        return given
    folder = tmp_path_factory.mktemp("mxnet")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "mxnet==1.9.1", "numpy==1.23.5"], check=True)
    return folder / "bin/python"


@pytest.mark.slow
@pytest.mark.parametrize("name", ZOO)
def test_the_vision_zoo(mxnet_python, name, tmp_path):
    subprocess.run([mxnet_python, HERE / "write_models.py", tmp_path, name], check=True)
    assert_as_mxnet(tmp_path, name)


@pytest.mark.slow
def test_a_live_block_and_symbol(mxnet_python):
    (packages,) = Path(mxnet_python).parent.parent.glob("lib/*/site-packages")
    subprocess.run([sys.executable, HERE / "run_block.py", packages], check=True)
