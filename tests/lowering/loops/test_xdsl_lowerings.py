"""xDSL's passes, patterns and interpreter on the IR that tenloom makes."""

import numpy as np
from xdsl.interpreters.shaped_array import ShapedArray
from xdsl.interpreters.utils.ptr import TypedPtr
from xdsl.transforms import get_all_passes

import tenloom
from tenloom.dialects.text import make_context, parse_module, print_module
from tenloom.dialects.upstream.interpreter import xdsl_interpreter
from tenloom.lowering.pipeline import lower
from tenloom.lowering.registry import parse_passes
from tenloom.passes.manager.runner import run_passes, verify_after

PIPELINE = "canonicalize,cse,lower-affine,licm,canonicalize,cse,convert-scf-to-cf,canonicalize"
LAYER = """
relay.func @main(%x: !relay.tensor<[n, 40], f32>, %w: tensor<24x40xf32>) {
  %0 = relay.nn.dense(%x, %w)
  %1 = relay.nn.softmax(%0)
  relay.return %1
}"""
RELU = """
func.func @main(%x: memref<4xf32>, %y: memref<4xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 4 {
    %a = affine.load %x[3 - %i] : memref<4xf32>
    %b = affine.load %x[3 - %i] : memref<4xf32>
    %sum = arith.addf %a, %b : f32
    %relu = arith.maximumf %sum, %zero : f32
    affine.store %relu, %y[%i] : memref<4xf32>
  }
  func.return
}"""


def dialects_of(module):
    return {op.dialect_name() for op in module.walk()}


def test_a_scheduled_layer_survives_xdsls_passes():
    module = parse_module(LAYER)
    lower(module, "affine")
    assert "affine" in dialects_of(module)
    run_passes(parse_passes(PIPELINE), module, [verify_after])
    assert not {"affine", "scf"} & dialects_of(module)

    random = np.random.default_rng(0)
    x, w = (random.standard_normal((rows, 40), "float32") for rows in (7, 24))
    scores = np.exp(x @ w.T)
    result = tenloom.compile(tenloom.parse(print_module(module)))(x, w)
    np.testing.assert_allclose(result, scores / scores.sum(1, keepdims=True), atol=1e-5)


def test_xdsls_own_classes_lower_plain_loops():
    module = parse_module(RELU)
    passes = [get_all_passes()[name]()() for name in PIPELINE.split(",")]
    run_passes(passes, module, [verify_after])
    assert not {"affine", "scf"} & dialects_of(module)
    assert print_module(module).count("memref.load") == 1

    x, y = np.array([1, -2, 3, 4], "float32"), np.zeros(4, "float32")
    tenloom.compile(tenloom.parse(print_module(module)))(x, y)
    assert y.tolist() == [8, 6, 0, 2]


def test_xdsls_interpreter_runs_our_ops():
    x, y = (ShapedArray(TypedPtr.new_float32(data), [4]) for data in ([1, -2, 3, 4], [0] * 4))
    xdsl_interpreter(parse_module(RELU), make_context()).call_op("main", (x, y))
    assert y.data == [8, 6, 0, 2]
