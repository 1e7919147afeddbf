"""Programs in the style of MLIR's own tests print what its runner prints."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom.dialects.text import parse_module, print_module

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("name", ["vectors", "memrefs"])
def test_prints_what_mlir_runner_prints(name, mlir):
    text = (PROGRAMS / f"{name}.mlir").read_text()
    expected = mlir.run(text)
    assert mlir.printed(text) == expected
    for generic in (False, True):
        ours = print_module(parse_module(text), generic=generic)
        assert mlir.printed(mlir.opt("--mlir-print-op-generic" * generic, ours)) == expected


def test_vectors_of_bits_take_a_byte_for_each_in_memory():
    model = tenloom.compile(
        tenloom.parse("""func.func @main(%m: memref<2x3xi1>, %i: index) {
          %no = arith.constant false
          %v = vector.transfer_read %m[%i, %i], %no : memref<2x3xi1>, vector<2x3xi1>
          %zero = arith.constant 0 : index
          vector.transfer_write %v, %m[%zero, %zero] : vector<2x3xi1>, memref<2x3xi1>
          return
        }""")
    )
    model(bits := np.array([[0, 0, 0], [0, 1, 1]], bool), 1)
    assert bits.tolist() == [[True, True, False], [False] * 3]


LIBRARY = """
#include <stdint.h>
struct vector { float *memory, *aligned; int64_t offset, size, stride; };
float last(float *memory, float *aligned, int64_t offset, int64_t size, int64_t stride) {
  return aligned[offset + (size - 1) * stride];
}
float _mlir_ciface_first(struct vector *v) { return v->aligned[v->offset]; }
"""
CALLER = """!odd = memref<2xf32, strided<[2], offset: 1>>
memref.global "private" constant @numbers : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
func.func private @last(!odd) -> f32
func.func private @first(!odd) -> f32 attributes {llvm.emit_c_interface}
func.func @main() -> (f32, f32) {
  %m = memref.get_global @numbers : memref<4xf32>
  %odd = memref.subview %m[1] [2] [2] : memref<4xf32> to !odd
  %a = call @first(%odd) : (!odd) -> f32
  %b = call @last(%odd) : (!odd) -> f32
  return %a, %b : f32, f32
}"""


def test_a_library_is_called_by_mlirs_conventions(tmp_path):
    library, program = tmp_path / "lib.so", tmp_path / "caller.mlir"
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=LIBRARY, text=True)
    program.write_text(CALLER)
    command = [sys.executable, "-m", "tenloom", "run", program]
    without = subprocess.run(command, capture_output=True, text=True)
    assert "caller.mlir:8:8: error: the function '_mlir_ciface_first' has no" in without.stderr
    output = subprocess.check_output([*command, f"--shared-libs={library}"], text=True)
    assert output.splitlines()[1::2] == ["2.0", "4.0"]


def test_a_cast_to_the_wrong_rank_fails():
    model = tenloom.compile(
        tenloom.parse("""func.func @main(%m: memref<2xf32>) {
          %any = memref.cast %m : memref<2xf32> to memref<*xf32>
          %square = memref.cast %any : memref<*xf32> to memref<?x?xf32>
          return
        }""")
    )
    with pytest.raises(tenloom.TenloomError, match="cannot cast a memref of another rank"):
        model(np.zeros(2, "float32"))
