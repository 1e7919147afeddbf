"""Kernels that call C functions and registered Python ones."""

import shutil

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, te, tir
from tenloom.contrib import cblas, clang
from tenloom.ir import assert_structural_equal
from tenloom.script import from_source
from tenloom.script import tir as T
from tenloom.testing import assert_allclose

X, W = np.random.default_rng(0).integers(-4, 5, (2, 6, 8)).astype("float32")

# out[0] += x[0] * y[0] + x[1] * y[stride]
DOT = """
define i32 @dot(ptr %out, ptr %x, ptr %y, i64 %stride) {
  %x.1 = getelementptr float, ptr %x, i64 1
  %y.1 = getelementptr float, ptr %y, i64 %stride
  %a = load float, ptr %x
  %b = load float, ptr %y
  %c = load float, ptr %x.1
  %d = load float, ptr %y.1
  %old = load float, ptr %out
  %first = fmul float %a, %b
  %second = fmul float %c, %d
  %both = fadd float %first, %second
  %new = fadd float %old, %both
  store float %new, ptr %out
  ret i32 0
}"""


def run(model, shape, *inputs):
    model(*inputs, out := np.full(shape, np.nan, "float32"))
    return out


@tenloom.register_func("tests.scale", override=True)
def scale(x, out, factor):
    assert not x.flags.writeable
    tenloom.nd.array(x.numpy() * factor).copyto(out)


@pytest.mark.parametrize("way", ["plain", "fused", "compiled"])
def test_a_packed_call_between_stages(way):
    n = te.var("n")
    a = te.placeholder((n, 8), name="a")
    b = te.compute(a.shape, lambda i, j: a[i, j] + 1, name="b")
    c = te.extern(a.shape, [b], lambda ins, outs: tir.call_packed("tests.scale", *ins, *outs, 3))
    d = te.compute(a.shape, lambda i, j: c[i, j] - 2, name="d")
    s = te.create_schedule(d.op)
    if way == "fused":  # Its buffer is then addressed by one index.
        s[b].fuse(*b.op.axis)
    with pytest.raises(tir.ScheduleError, match="a call is given the address"):
        s[b].compute_inline()
    func = te.create_prim_func([a, d])
    model = tenloom.compile(func) if way == "compiled" else tenloom.build(s, [a, d])
    assert_allclose(run(model, X.shape, X), X * 3 + 1)


def test_cblas():
    a, b = te.placeholder((6, 8)), te.placeholder((6, 8))
    model = tenloom.build(te.create_prim_func([a, b, cblas.matmul(a, b, transb=True)]))
    assert_allclose(run(model, (6, 6), X, W), X @ W.T)


def test_a_function_of_the_c_library():
    a = te.placeholder((6, 8))
    b = te.compute(a.shape, lambda i, j: tir.call_pure_extern("float32", "cbrtf", a[i, j]))
    s = te.create_schedule(b.op)
    s[b].parallel(b.op.axis[0])
    s[b].vectorize(b.op.axis[1])
    assert_allclose(run(tenloom.build(s, [a, b]), X.shape, X), np.cbrt(X), rtol=1e-6)
    s = te.create_schedule(b.op)
    s[b].bind(b.op.axis[0], te.thread_axis("blockIdx.x"))
    with pytest.raises(TenloomError, match="cannot call 'cbrtf'"):
        tenloom.build(s, [a, b], "cuda")


def product(strided=True, update=True):
    """A schedule of `x.T @ w` whose innermost two terms go to `dot`."""
    x, y = te.placeholder((2,)), te.placeholder((2, 1))
    r = te.reduce_axis((0, 2))
    out = te.compute((1,), lambda j: te.sum(x[r] * y[r, j], r))
    column = tir.decl_buffer((2, 1), strides=[te.var("row"), 1] if strided else None)

    def call(ins, outs):
        pointers = [outs[0].access_ptr("rw"), *(each.access_ptr("r") for each in ins)]
        body = tir.call_extern("int32", "dot", *pointers, ins[1].strides[0])
        return (body, None, body) if update else body

    a, b, k = te.placeholder((6, 6)), te.placeholder((6, 8)), te.reduce_axis((0, 6))
    c = te.compute((6, 8), lambda i, j: te.sum(a[i, k] * b[k, j], k))
    s = te.create_schedule(c.op)
    s[c].tensorize(s[c].split(k, 2)[1], te.decl_tensor_intrin(out.op, call, binds={y: column}))
    s[c].parallel(c.op.axis[0])
    s[c].pragma(c.op.axis[0], "import_llvm", DOT)
    s[c].pragma(c.op.axis[1], "import_llvm", DOT + "\n; the same function again")
    return s, [a, b, c]


def test_tensorize_a_stage_with_a_c_function(tmp_path):
    tenloom.build(*product()).save(tmp_path / "model.tlm")
    square = X[:, :6].copy()
    assert_allclose(run(tenloom.load(tmp_path / "model.tlm"), W.shape, square, W), square @ W)


def test_an_intrinsic_that_does_not_fit_is_refused():
    with pytest.raises(TenloomError, match=r"rows of \[1\] elements, but the buffer's are \[8\]"):
        tenloom.build(*product(strided=False))
    with pytest.raises(tir.ScheduleError, match="only do a whole reduction"):
        tenloom.build(*product(update=False))


@T.prim_func
def dot_desc(x: T.Buffer((2,)), y: T.Buffer((2, 1)), out: T.Buffer((1,))):
    for k in range(2):
        out[0] += x[k] * y[k, 0]


@T.prim_func
def dot_impl(x: T.Buffer((2,)), y: T.handle, out: T.Buffer((1,))):
    row = T.int32()
    Y = T.match_buffer(y, (2, 1), strides=[row, 1], offset_factor=1)
    T.evaluate(T.call_extern("dot", out.data, x.access_ptr("r"), Y.access_ptr("r"), row, dtype=""))


def test_strides_follow_a_buffer_that_shrinks():
    tir.TensorIntrin.register("tests.dot", dot_desc, dot_impl, override=True)
    a, b, k = te.placeholder((6, 6)), te.placeholder((6, 8), name="b"), te.reduce_axis((0, 6))
    c = te.compute((6, 8), lambda i, j: te.sum(a[i, k] * b[k, j], k), name="c")
    sch = tir.Schedule(te.create_prim_func([a, b, c]))
    _, j, terms = sch.get_loops("c")
    panel, _ = sch.split(j, [None, 4])
    sch.tensorize(sch.split(terms, [None, 2])[1], "tests.dot")
    sch.compute_at(sch.cache_read("c_o", "b", "local"), panel)
    sch.annotate(panel, "pragma_import_llvm", DOT)
    with pytest.raises(tir.ScheduleError, match="a call is given its address"):
        sch.transform_layout("c_o", "b_local", lambda i, j: (j, i))
    assert "alloc_buffer((6, 4)" in str(tenloom.lower(sch))
    assert_structural_equal(from_source(sch.mod.script()), sch.mod)
    square = X[:, :6].copy()
    assert_allclose(run(tenloom.build(sch), W.shape, square, W), square @ W)


def test_a_function_that_does_not_exist():
    @T.prim_func
    def kernel(A: T.Buffer((4,))):
        T.call_extern("int32", "no_such_function", A.data)

    with pytest.raises(TenloomError, match="'no_such_function' has no definition"):
        tenloom.build(kernel)(np.zeros(4, "float32"))
    with pytest.raises(TenloomError, match="cannot call out of a kernel"):
        tir.interpret(kernel, np.zeros(4, "float32"))


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_clang():
    a = te.placeholder((6, 8))
    b = te.compute(a.shape, lambda i, j: tir.call_extern("float32", "halve", a[i, j]))
    s = te.create_schedule(b.op)
    text = clang.create_llvm('extern "C" float halve(float x) { return x / 2; }')
    s[b].pragma(b.op.axis[0], "import_llvm", text)
    assert_allclose(run(tenloom.build(s, [a, b]), X.shape, X), X / 2)


def script(*lines):
    header = "@T.prim_func\ndef f(A: T.Buffer((6, 8)), B: T.Buffer((6, 8))):"
    return from_source("\n  ".join([header, *lines]))


@pytest.mark.parametrize(
    "view",
    [
        "T.match_buffer(A[0:2, 0:8], (2, 8))",
        "T.decl_buffer((48,), data=A.data)",
        "T.decl_buffer((6, 8), data=A.data, strides=[1, 6])",
    ],
)
def test_a_packed_call_is_not_given_a_buffer_for_its_view(view):
    with pytest.raises(TenloomError, match="whole"):
        tenloom.build(script(f"V = {view}", "T.call_packed('tests.scale', V, B, 3)"))


@pytest.mark.parametrize("form", ["{} + 1", "T.if_then_else(A[0, 0] < 9, {}, 0)"])
def test_evaluate_makes_a_call_inside_an_expression(form):
    source = "A.access_ptr('r', 'float32', offset=8)"
    call = f"T.call_extern('int32', 'memcpy', B.data, {source}, T.int64(32))"
    kernel = script(f"T.evaluate({form.format(call)})")
    assert_allclose(run(tenloom.build(kernel), X.shape, X)[0], X[1])
