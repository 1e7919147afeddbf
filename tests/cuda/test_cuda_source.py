"""nvcc compiles a model's CUDA C, and its kernels then run in the place of ours."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.dialects.dtypes import DTYPES
from tenloom.driver.compile import module_of
from tenloom.lowering.c.languages import harmless
from tenloom.lowering.pipeline import lower

from ..lowering.legalize import test_operators as operators
from ..lowering.legalize.cases import FAMILIES

# nvcc alone takes `(void)x` for no use of x, which is its warning 550.
STRICT = ("-Werror=all-warnings", "-diag-suppress=550")

rng = np.random.default_rng(0)


@pytest.fixture
def through_nvcc(simulator, nvcc, monkeypatch):
    def compile(source):
        # Kernels that are compiled one by one get a hash in their names, which the source lacks.
        lower(module := module_of(source, None), "gpu", "cuda")
        model, load = tenloom.compile(module), type(simulator).load
        theirs = load(simulator, nvcc(model.get_source("cu"), *STRICT)).kernels
        monkeypatch.setattr(
            simulator, "load", lambda ptx: replace(load(simulator, ptx), kernels=theirs)
        )
        return model

    return compile


def check_all(programs, compile):
    model = compile(operators.module_of(programs))
    for number, program in enumerate(programs):
        program.check(model[f"f{number}"])


@pytest.mark.parametrize("sizes", [None, {"n": 18, "m": 33}], ids=["symbolic", "fixed"])
def test_a_sample_of_operators(through_nvcc, sizes):
    dtypes, programs = list(DTYPES), []
    cases = [case for cases in FAMILIES.values() for case in cases][bool(sizes) * 7 :: 19]
    for number, case in enumerate(cases):
        start = number % len(dtypes)
        found = operators.programs_of(case, dtypes[start:] + dtypes[:start], sizes)
        programs += itertools.islice(found, 1)
    check_all(programs, through_nvcc)


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_every_operator(through_nvcc, family):
    check_all(operators.first_programs(family), through_nvcc)


def layer(dtype="float32"):
    x, w = (
        relay.var("x", shape=(128, 256), dtype=dtype),
        relay.var("w", shape=(128, 256), dtype=dtype),
    )
    return relay.Function([x, w], relay.nn.softmax(relay.nn.dense(x, w)))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_tiled_layer(through_nvcc, dtype):
    model = through_nvcc(layer(dtype))
    x, w = rng.normal(0, 0.2, (2, 128, 256)).astype(dtype)
    weights = np.exp(x.astype(float) @ w.T.astype(float))
    expected = weights / weights.sum(axis=1, keepdims=True)
    tolerance = DTYPES[dtype].tolerance
    np.testing.assert_allclose(model(x, w).astype(float), expected, tolerance)


def test_there_is_a_function_for_each_kernel():
    model = tenloom.compile(layer(), "cuda")
    source = model.get_source("cu")
    assert source.count("__global__") == model.get_source("ptx").count(".entry") > 0
    assert "__shfl_xor_sync" in source and "tl_lanes<float, 4>" in source
    assert model.imported_modules[0].get_source() == source
    assert model.imported_modules[0].get_source("ptx") == model.get_source("ptx")


def test_names_and_failed_checks(through_nvcc):
    kernel = tenloom.parse("""
    tir.func @"1 </*"(%threadIdx: memref<4xi32>, %status: memref<3xf32>, %class: memref<4xf32>) {
      tir.for blockDim to 4 threadIdx.x {
        %at = tir.load %threadIdx[blockDim] : memref<4xi32>
        %x = tir.load %status[%at] : memref<3xf32>
        tir.store %x, %class[blockDim] : memref<4xf32>
      }
    }""")
    model, out = through_nvcc(kernel), np.zeros(4, "float32")
    model(np.int32([2, 0, 1, 2]), np.float32([5, 6, 7]), out)
    assert out.tolist() == [7, 5, 6, 7]
    with pytest.raises(tenloom.TenloomError, match="out of"):
        model(np.int32([2, 0, 3, 2]), np.float32([5, 6, 7]), out)


def one_thread(source, result, body):
    """A handwritten kernel that makes the vector `%new` of the vector `%old`."""
    x, y = f"memref<{source}>", f"memref<{result}>"
    return tenloom.parse(f"""
    module attributes {{gpu.container_module}} {{
      gpu.module @m {{
        gpu.func @k(%x: {x}, %y: {y}) kernel {{
          %at = arith.constant 0 : index
          %old = vector.load %x[%at] {{alignment = 16}} : {x}, vector<{source}>
          %new = {body} %old : vector<{source}> to vector<{result}>
          vector.store %new, %y[%at] : {y}, vector<{result}>
          gpu.return
        }}
      }}
      func.func @main(%x: {x}, %y: {y}) {{
        %one = arith.constant 1 : index
        gpu.launch_func @m::@k blocks in (%one, %one, %one) threads in (%one, %one, %one)
            args(%x : {x}, %y : {y})
        return
      }}
    }}""")


@pytest.mark.parametrize(
    ("result", "dtype"), [("1xi32", "int32"), ("1xf32", "float32"), ("4xi8", "int8")]
)
def test_a_bitcast_keeps_the_bits(through_nvcc, result, dtype):
    x, y = np.float16([0.1, -2]), np.zeros(4, "int8").view(dtype)
    through_nvcc(one_thread("2xf16", result, "vector.bitcast"))(x, y)
    assert y.tobytes() == x.tobytes()


def test_a_whole_vector_of_narrow_integers_keeps_its_signs(through_nvcc):
    x, y = np.int8([-8, -1, 0, 7]).astype("int4"), np.zeros(4, "int32")
    through_nvcc(one_thread("4xi4", "4xi32", "arith.extsi"))(x, y)
    assert y.tolist() == [-8, -1, 0, 7]


def test_no_name_is_a_macro_of_the_headers(nvcc):
    source = "#include <cuda_bf16.h>\n#include <math.h>\n#include <stdint.h>\n"
    macros = set(re.findall(r"#define (\w+) ", nvcc(source, "-Xcompiler=-dM", mode="-E")))
    assert "NAN" in macros and not macros & {harmless(name) for name in macros}
