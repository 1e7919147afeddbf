"""Past a limit the refusal is clear, and needs little memory and time."""

import os
import resource
import subprocess
import sys

import numpy as np
import pytest

import tenloom
from tenloom import relay, te
from tenloom.dialects.symbolic import symbol

GRAPH = "relay.func @main(%x: tensor<{}f32>) {{\n%y = relay.{}\nrelay.return %y\n}}"
PROGRAMS = {
    "nested more than 80 deep": "builtin.module {" * 100_000,
    "nested too deeply": "builtin.module attributes {a = " + "[" * 100_000,
    "limit of 1 GiB": "%0 = arith.constant dense<0> : tensor<100000x100000x100000xi8>",
    "limit of 64": GRAPH.format("1x" * 70, "add(%x, %x)"),
    "cannot make a random 'x'": GRAPH.format("100000x100000x", "add(%x, %x)"),
    "out of memory": GRAPH.format("1x", "broadcast_to(%x, shape = [100000, 100000])"),
    "the limit is 4096": """tir.func @main(%a: memref<100000xf32>) {
      tir.for i to 100000 unrolled {
        %x = tir.load %a[i] : memref<100000xf32>
        %y = arith.mulf %x, %x : f32
        tir.store %y, %a[i] : memref<100000xf32>
      }
    }""",
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize("message", PROGRAMS)
def test_a_program_past_a_limit_is_refused(message):
    result = subprocess.run(
        [sys.executable, "-m", "tenloom", "run", "-"],
        input=PROGRAMS[message],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "TENLOOM_NUM_THREADS": "2"},
        preexec_fn=capped,
    )
    assert result.returncode == 1 and message in result.stderr, result.stderr


@pytest.mark.parametrize("name", ["long.mlir", "long.onnx"])
def test_a_file_past_the_limit_is_refused_by_its_size(tmp_path, name):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate((2 << 30) + 1)
    with pytest.raises(tenloom.TenloomError, match="larger than the limit of 2 GiB"):
        tenloom.compile(tmp_path / name)


@pytest.mark.parametrize("declare", [lambda it: relay.var("x", shape=it), te.placeholder])
@pytest.mark.parametrize(
    ("shape", "message"),
    [((2**62, 4), "more elements"), ((2**64,), "not the size"), ((1,) * 1000, "1000 axes")],
)
def test_a_shape_past_the_limits_is_refused(declare, shape, message):
    with pytest.raises(tenloom.TenloomError, match=message):
        declare(shape)


def test_an_expression_cannot_grow_without_end():
    size = symbol("n")
    with pytest.raises(tenloom.TenloomError, match="limit of 100000 factors"):
        for _ in range(20):
            size = size // 3 + size % 5


@pytest.mark.parametrize("shape", [(2, 3, 5, 7, 11), (1001, 1003)])
def test_a_chain_of_reshapes_keeps_its_indices_small(shape):
    expected = data = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    y = x = relay.var("x", shape=data.shape)
    for _ in range(12):
        y, expected = relay.reshape(relay.transpose(y), data.shape), expected.T.reshape(data.shape)
    np.testing.assert_array_equal(tenloom.compile(relay.Function([x], y))(data), expected)
