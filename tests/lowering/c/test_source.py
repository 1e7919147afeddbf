"""`target="c"`: what the source looks like, and that it runs with and without tenloom."""

import re
import subprocess

import numpy as np
import pytest

import tenloom
from tenloom import relay, te, tir
from tenloom.lowering.c.languages import harmless

from ..graph import test_language as language

rng = np.random.default_rng(0)


def product():
    n = te.var("n")
    A, B = te.placeholder((n, 16), name="A"), te.placeholder((16, 8), name="B")
    k = te.reduce_axis((0, 16), name="k")
    C = te.compute((n, 8), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")
    return te.create_prim_func([A, B, C])


def test_a_kernel_keeps_its_names_and_loops():
    model = tenloom.build(product(), target="c")
    assert model.get_source().partition("void tl_main")[2] == (
        """(const float *restrict A, int64_t n, const float *restrict B, float *restrict C) {
  for (int64_t i = 0; i < n; i++) {
    for (int64_t j = 0; j < 8; j++) {
      C[i * 8 + j] = 0.0f;
      for (int64_t k = 0; k < 16; k++) {
        C[i * 8 + j] = C[i * 8 + j] + A[i * 16 + k] * B[k * 8 + j];
      }
    }
  }
}
"""
    )
    assert "tl_main:" in model.get_source("asm") and model.imported_modules == []
    with pytest.raises(tenloom.TenloomError, match="use 'c' or 'asm'"):
        model.get_source("ll")


def test_a_kernel_scheduled_for_a_cpu_becomes_plain_loops():
    model = tenloom.build(tir.auto_schedule(product()), target="c")
    a, b = rng.random((13, 16), "float32"), rng.random((16, 8), "float32")
    model(a, b, c := np.empty((13, 8), "float32"))
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)


def test_vectors_are_printed_by_lanes():
    text = """
    func.func @f(%x: memref<7xf32>, %y: memref<7xf32>, %n: index) -> f32 {
      %two = arith.constant 2 : index
      %none = arith.constant dense<-1.0> : vector<4xf32>
      %mask = vector.create_mask %n : vector<4xi1>
      %v = vector.maskedload %x[%two], %mask, %none
          : memref<7xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
      %r = vector.shuffle %v, %v [3, 2, 1, 0] : vector<4xf32>, vector<4xf32>
      vector.maskedstore %y[%two], %mask, %r : memref<7xf32>, vector<4xi1>, vector<4xf32>
      %sum = vector.reduction <add>, %v : vector<4xf32> into f32
      return %sum : f32
    }"""
    x, y = np.arange(7, dtype="float32"), np.zeros(7, "float32")
    assert tenloom.compile(tenloom.parse(text), "c")(x, y, 3) == 2 + 3 + 4 - 1
    assert y.tolist() == [0, 0, -1, 4, 3, 0, 0]


def test_a_bitcast_cuts_lanes():
    text = """
    func.func @f(%x: memref<2xf32>, %y: memref<4xi16>) {
      %at = arith.constant 0 : index
      %v = vector.load %x[%at] : memref<2xf32>, vector<2xf32>
      %halves = vector.bitcast %v : vector<2xf32> to vector<4xi16>
      vector.store %halves, %y[%at] : memref<4xi16>, vector<4xi16>
      return
    }"""
    x, y = np.float32([0.1, -2]), np.zeros(4, "int16")
    tenloom.compile(tenloom.parse(text), "c")(x, y)
    assert y.tobytes() == x.tobytes()


QUICK = ("mutual recursion", "continuations", "branches of different sizes")


@pytest.mark.parametrize(
    "name",
    [it if it in QUICK else pytest.param(it, marks=pytest.mark.slow) for it in language.PROGRAMS],
)
def test_control_flow_recursion_and_closures(name):
    text, calls = language.PROGRAMS[name]
    model = tenloom.compile(tenloom.parse(text), "c")
    for arguments, expected in calls:
        language.assert_same(model(*arguments), expected)


def test_values_that_swap_in_a_loop():
    text = """
    func.func @fibonacci(%n: index) -> i64 {
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      %unread = memref.alloca() : memref<i64>
      memref.store %one, %unread[] : memref<i64>
      %r:3 = affine.for %i = 0 to %n
          iter_args(%a = %zero, %b = %one, %c = %one) -> (i64, i64, i64) {
        %sum = arith.addi %a, %b : i64
        affine.yield %b, %sum, %a : i64, i64, i64
      }
      return %r#0 : i64
    }"""
    assert tenloom.compile(tenloom.parse(text), "c")(10) == 55


def test_recursion_without_end_raises():
    model = tenloom.compile(tenloom.parse(language.PROGRAMS["factorial"][0]), "c")
    with pytest.raises(tenloom.TenloomError, match="recursion is too deep"):
        model(10**8)
    assert model(5) == 120


@pytest.fixture
def lookup():
    table, at = relay.var("table", shape=(3,)), relay.var("at", shape=(relay.Any(),), dtype="uint8")
    scaled = relay.take(table, at) * relay.const(2.0)
    return tenloom.compile(relay.Function([table, at], relay.nn.softmax(scaled)), "c")


def test_a_graph_runs_with_nothing_but_libm(lookup, tmp_path):
    (tmp_path / "main.c").write_text(
        lookup.get_source()
        + r"""
        #include <stdio.h>
        int main(void) {
          const float table[] = {0, 1, 2};
          float result[2];
          for (uint8_t last = 2; last < 4; last++) {
            tl_context context = {0};
            const char *error = tl_main(&context, table, (uint8_t[]){1, last}, 2, result);
            error ? puts(error) : printf("%.4f\n", result[1]);
            tl_release(&context);
          }
        }"""
    )
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-lm"], cwd=tmp_path, check=True)
    output = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(f"{1 / (1 + np.exp(-2)):.4f}\n.*out of.*\n", output)


@pytest.mark.parametrize("suffix", [".tlm", ".so"])
def test_a_model_is_saved_and_exported(lookup, tmp_path, suffix):
    lookup.export_library(path := tmp_path / f"model{suffix}")
    arguments = np.float32([0, 1, 2]), np.uint8([2, 0])
    np.testing.assert_array_equal(tenloom.runtime.load_module(path)(*arguments), lookup(*arguments))


def test_names_and_messages_stay_text():
    names = ["int", "NAN", "expf", "a b", "a_b", "x */ y", "é", "tl_main", "context", "add_i32"]
    params = [relay.var(name, shape=(2,), dtype="int32") for name in names]
    body = relay.exp(sum(params[1:], params[0]).astype("float32"))
    functions = {name: relay.Function(params, body) for name in ("free", "context", "a.b", "a_b")}
    model = tenloom.compile(tenloom.IRModule(functions), "c")
    for name in functions:
        np.testing.assert_allclose(model[name](*[np.int32([0, 1])] * 10), np.exp([0, 10]), 1e-6)

    text = r"""func.func @f(%ok: i1) { cf.assert %ok, "\22); exit(1); ??/ \C3\A9\0A1\\"  return }"""
    with pytest.raises(tenloom.TenloomError, match=re.escape('"); exit(1); ??/ é\n1\\')):
        tenloom.compile(tenloom.parse(text), "c")(False)


def test_no_name_is_a_macro_of_the_headers():
    headers = ("math", "stdbool", "stddef", "stdint", "stdlib", "string", "time")
    source = "".join(f"#include <{name}.h>\n" for name in headers)
    command = ["cc", "-D_GNU_SOURCE", "-dM", "-E", "-"]
    listing = subprocess.run(command, input=source, capture_output=True, text=True).stdout
    macros = set(re.findall(r"#define (\w+) ", listing))
    assert "NAN" in macros and not macros & {harmless(name) for name in macros}


def test_what_c_cannot_say_is_refused(monkeypatch):
    text = """func.func @f(%x: memref<8xf32>) {
      %half = memref.subview %x[0] [4] [2] : memref<8xf32> to memref<4xf32, strided<[2]>>
      return
    }"""
    with pytest.raises(tenloom.TenloomError, match=r":2:.*cannot print 'memref.subview' as C"):
        tenloom.compile(tenloom.parse(text), "c")
    with pytest.raises(tenloom.TenloomError, match="takes no options"):
        tenloom.build(product(), target="c -mcpu=haswell")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(tenloom.TenloomError, match="needs a C compiler"):
        tenloom.build(product(), target="c")
