"""Programs in linalg and affine, beside the same work from Relay."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from harness import Call, Case, main
from xdsl.dialects.builtin import ModuleOp

import tenloom
from tenloom.dialects.text import parse_module
from tenloom.lowering.registry import parse_passes
from tenloom.passes.manager.runner import run_passes

SIDE = 512
MATRIX = f"{SIDE}x{SIDE}xf32"
IMAGE, FILTER, FEATURES = "1x58x58x64xf32", "3x3x64x128xf32", "1x56x56x128xf32"

ON_TENSORS = """func.func @main(%a: tensor<{a}>, %b: tensor<{b}>) -> tensor<{c}> {{
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<{c}>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<{c}>) -> tensor<{c}>
  %c = {op} ins(%a, %b : tensor<{a}>, tensor<{b}>) outs(%start : tensor<{c}>) -> tensor<{c}>
  return %c : tensor<{c}>
}}"""
ON_MEMREFS = """func.func @main(%a: memref<{a}>, %b: memref<{b}>, %c: memref<{c}>) {{
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<{c}>)
  {op} ins(%a, %b : memref<{a}>, memref<{b}>) outs(%c : memref<{c}>)
  return
}}"""
IN_RELAY = "relay.func @main(%a: tensor<{a}>, %b: tensor<{b}>) {{ %c = {op} relay.return %c }}"
LOOPS = f"""func.func @main(%a: memref<{MATRIX}>, %b: memref<{MATRIX}>, %c: memref<{MATRIX}>) {{
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to {SIDE} {{
    affine.for %j = 0 to {SIDE} {{
      affine.store %zero, %c[%i, %j] : memref<{MATRIX}>
      affine.for %k = 0 to {SIDE} {{
        %x = affine.load %a[%i, %k] : memref<{MATRIX}>
        %y = affine.load %b[%k, %j] : memref<{MATRIX}>
        %old = affine.load %c[%i, %j] : memref<{MATRIX}>
        %product = arith.mulf %x, %y : f32
        %new = arith.addf %old, %product : f32
        affine.store %new, %c[%i, %j] : memref<{MATRIX}>
      }}
    }}
  }}
  return
}}"""


def array(type_: str) -> np.ndarray:
    shape = [int(size) for size in type_.split("x")[:-1]]
    return np.random.default_rng(0).standard_normal(shape, "float32")


def returning(text: str, *arrays: np.ndarray) -> Call:
    model = tenloom.compile(parse_module(text))
    return lambda: model(*arrays)


def writing(module: ModuleOp, *arrays: np.ndarray) -> Call:
    model = tenloom.compile(module)

    def call() -> np.ndarray:
        model(*arrays)
        return arrays[-1]

    return call


def cases(threads: int) -> Iterator[Case]:
    conv = 'relay.nn.conv2d(%a, %b, data_layout = "NHWC", kernel_layout = "HWIO")'
    for op, relay_op, types in [
        ("linalg.matmul", "relay.matmul(%a, %b)", [MATRIX] * 3),
        ("linalg.conv_2d_nhwc_hwcf", conv, [IMAGE, FILTER, FEATURES]),
    ]:
        names, (a, b, c) = dict(zip("abc", types, strict=True)), map(array, types)
        peers = {"Relay": returning(IN_RELAY.format(op=relay_op, **names), a, b)}
        yield Case(f"{op}, tensors", returning(ON_TENSORS.format(op=op, **names), a, b), peers)
        module = parse_module(ON_MEMREFS.format(op=op, **names))
        yield Case(f"{op}, memrefs", writing(module, a, b, c), peers)
        if op == "linalg.matmul":
            run_passes(parse_passes("affine-to-tir"), raised := parse_module(LOOPS))
            unraised = {"our loops as written": writing(parse_module(LOOPS), a, b, c)}
            yield Case(
                "affine loops of a product, raised", writing(raised, a, b, c), peers | unraised
            )


if __name__ == "__main__":
    main(cases, __doc__)
