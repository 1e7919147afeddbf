"""TVM's workflow: relay.build, the graph executor and parameter files."""

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, relay, rpc
from tenloom.contrib import graph_executor
from tenloom.runtime import load_module

X, W = np.float32([[1, 2], [3, 4]]), np.float32([10, 100])


@pytest.fixture(scope="module")
def lib():
    x, w = relay.var("x", shape=(2, 2)), relay.var("w", shape=(2,))
    return relay.build(relay.Function([x, w], relay.Tuple([x * w, x + w])), "llvm", {"w": W})


def exercise(module, device):
    executor = graph_executor.GraphModule(module["default"](device))
    assert (executor.get_num_inputs(), executor.get_num_outputs()) == (1, 2)
    source = X.copy()
    executor.set_input(0, source, w=W)
    source[...] = 0
    executor.run()
    first = executor.get_output(0)
    executor.run(x=tenloom.nd.array(-X, device))
    np.testing.assert_array_equal(first.numpy(), X * W)
    np.testing.assert_array_equal(executor.get_output(1, tenloom.nd.empty((2, 2))).numpy(), W - X)
    assert len(executor.benchmark(device, number=1, repeat=2).results) == 2
    with pytest.raises(TenloomError, match="'w' was compiled into the model with another value"):
        executor.set_input(w=W + 1)


def test_here_from_a_file_and_on_a_server(lib, tmp_path):
    exercise(lib, tenloom.cpu())
    lib.export_library(tmp_path / "lib.tlm")
    exercise(load_module(tmp_path / "lib.tlm"), tenloom.cpu())
    with rpc.Server(key="key") as server, rpc.connect(server.host, server.port, "key") as remote:
        remote.upload(tmp_path / "lib.tlm")
        exercise(remote.load_module("lib.tlm"), remote.cpu())


def test_mistakes(lib):
    executor = graph_executor.create(*list(lib)[:2], tenloom.cpu())
    for mistake, message in [
        (executor.run, "'x' is missing"),
        (lambda: executor.get_output(0), "no output before a successful run"),
        (lambda: executor.set_input("y", X), "no input 'y'"),
        (lambda: executor.set_input("x", X.astype("d")), "must have dtype float32"),
    ]:
        with pytest.raises(TenloomError, match=message):
            mistake()


def test_parameter_files_are_safetensors():
    safetensors = pytest.importorskip("safetensors.numpy")
    params = {"a": X.T, "b": tenloom.nd.array(np.array(True)), "é": np.zeros((0, 3), "int8")}
    data = relay.save_param_dict(params)
    for loaded in (relay.load_param_dict(bytearray(data)), safetensors.load(data)):
        for name, value in params.items():
            np.testing.assert_array_equal(np.asarray(loaded[name]), np.asarray(value), strict=True)
    assert relay.load_param_dict(relay.save_param_dict({})) == {}
    with pytest.raises(TenloomError, match="not parameters in safetensors"):
        relay.load_param_dict(data[:-1])
