"""Functions of linalg and tensor ops, some of them from MLIR's lowering of TOSA."""

import warnings
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom.dialects.text import parse_module
from tenloom.lowering.registry import parse_passes
from tenloom.passes.manager.runner import run_passes
from tenloom.runtime.errors import Remark

PROGRAMS = Path(__file__).parent / "programs"
FROM_TOSA = (
    "--pass-pipeline=builtin.module(func.func("
    "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor,cse))"
)
GRAPHS = ["tosa_network", "tosa_attention", "tosa_movement", "structured", "slices"]


def program(name, mlir):
    text = (PROGRAMS / f"{name}.mlir").read_text()
    return mlir.opt(FROM_TOSA, text) if name.startswith("tosa") else text


@pytest.mark.filterwarnings("error::tenloom.runtime.errors.Remark")
@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_agrees_with_mlir(name, mlir):
    mlir.check(program(name, mlir))


@pytest.mark.parametrize("name", ["tosa_network", "tosa_attention", "structured"])
def test_a_graph_agrees_on_the_gpu(name, mlir):
    text = program(name, mlir)
    arrays = mlir.arguments(text)
    with tenloom.simulate_cuda():
        results = tenloom.compile(tenloom.parse(text), "cuda")["f"](*arrays)
    expected = tenloom.compile(tenloom.parse(text))["f"](*arrays)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-5, atol=1e-6)


def test_control_flow_agrees_with_mlir_and_is_remarked_on(mlir):
    with pytest.warns(
        Remark, match=r"<string>:8:14: remark: @f runs without fusion: it uses scf.for"
    ):
        mlir.check(program("control_flow", mlir))


def test_an_unknown_size_of_one_is_broadcast_as_tosa_says(mlir):
    text = program("tosa_movement", mlir)
    *others, u, v = mlir.arguments(text)
    model = tenloom.compile(tenloom.parse(text))["f"]
    for left, right in ((u[:1], v), (u, v[:1]), (u[:1], v[:1])):
        np.testing.assert_array_equal(model(*others, left, right)[-1], left + right)


SWAPPING = """
func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %c1 = arith.constant 1 : index
  %r:3 = scf.while (%a = %x, %b = %y, %left = %n)
      : (tensor<?xf32>, tensor<?xf32>, index) -> (tensor<?xf32>, tensor<?xf32>, index) {
    %more = arith.cmpi sge, %left, %c1 : index
    scf.condition(%more) %a, %b, %left : tensor<?xf32>, tensor<?xf32>, index
  } do {
  ^bb0(%a: tensor<?xf32>, %b: tensor<?xf32>, %left: index):
    %longer = tensor.concat dim(0) %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %fewer = arith.subi %left, %c1 : index
    scf.yield %longer, %a, %fewer : tensor<?xf32>, tensor<?xf32>, index
  }
  return %r#0, %r#1 : tensor<?xf32>, tensor<?xf32>
}"""


def test_a_loop_may_swap_tensors_and_change_their_sizes():
    with warnings.catch_warnings(action="ignore"):
        model = tenloom.compile(tenloom.parse(SWAPPING))
    a, b = x, y = np.array([1], "float32"), np.array([2, 3], "float32")
    for count in range(5):
        assert [it.tolist() for it in model(x, y, count)] == [a.tolist(), b.tolist()]
        a, b = np.concatenate([a, b]), a


PRODUCT = """
func.func @f(%a: {0}<?x?xf32>, %b: {0}<?x?xf32>, %c: {0}<?x?xf32>) {1} {{
  {2} linalg.matmul ins(%a, %b : {0}<?x?xf32>, {0}<?x?xf32>) outs(%c : {0}<?x?xf32>) {1}
  return {3}
}}"""
ON_TENSORS = PRODUCT.format("tensor", "-> tensor<?x?xf32>", "%r =", "%r : tensor<?x?xf32>")
ON_MEMREFS = PRODUCT.format("memref", "", "", "")


@pytest.mark.parametrize("text", [ON_TENSORS, ON_MEMREFS], ids=["tensors", "memrefs"])
@pytest.mark.parametrize("target", ["llvm", "cuda"])
def test_unknown_sizes_are_checked_and_may_be_zero(text, target):
    random = np.random.default_rng(0)
    with tenloom.simulate_cuda():
        model = tenloom.compile(tenloom.parse(text), target)
        for m, k, n in [(37, 19, 21), (3, 0, 2), (0, 3, 2)]:
            a, b, c = (
                random.integers(-4, 5, it).astype("float32") for it in [(m, k), (k, n), (m, n)]
            )
            expected, result = c + a @ b, model(a, b, c)
            np.testing.assert_array_equal(c if result is None else result, expected)
        with pytest.raises(tenloom.TenloomError, match="the sizes of the operands do not agree"):
            model(*(np.ones(shape, "float32") for shape in [(2, 3), (4, 2), (2, 2)]))


@pytest.mark.parametrize("disabled", [[], ["linalg-to-relay"]])
def test_softmax(disabled):
    text = """func.func @f(%x: tensor<?x5x2xf32>) -> tensor<?x5x2xf32> {
      %y = linalg.softmax dimension(1) ins(%x : tensor<?x5x2xf32>) outs(%x : tensor<?x5x2xf32>)
          -> tensor<?x5x2xf32>
      return %y : tensor<?x5x2xf32>
    }"""
    x = np.random.default_rng(0).standard_normal((3, 5, 2), "float32")
    with tenloom.transform.PassContext(3, None, disabled):
        result = tenloom.compile(tenloom.parse(text))(x)
    np.testing.assert_allclose(result, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


def on_both_routes(text, *arrays):
    for disabled in ([], ["linalg-to-relay"]):
        with tenloom.transform.PassContext(3, None, disabled):
            yield tenloom.compile(tenloom.parse(text))(*arrays)


def test_a_body_reads_the_old_value_of_the_tensor_that_its_output_starts_from():
    text = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = linalg.map outs(%x : tensor<4xf32>) (%old: f32) {
        %i = linalg.index 0 : index
        %j = affine.apply affine_map<(i) -> (3 - i)>(%i)
        %element = tensor.extract %x[%j] : tensor<4xf32>
        linalg.yield %element : f32
      }
      return %y : tensor<4xf32>
    }"""
    for result in on_both_routes(text, np.array([1, 2, 3, 4], "float32")):
        assert result.tolist() == [4, 3, 2, 1]


def test_a_buffer_is_freed_after_the_last_use_of_a_view_of_it():
    module = parse_module("""func.func @f(%x: tensor<8xf32>) -> tensor<2xf32> {
      %y = arith.negf %x : tensor<8xf32>
      %part = tensor.extract_slice %y[1] [2] [1] : tensor<8xf32> to tensor<2xf32>
      return %part : tensor<2xf32>
    }""")
    run_passes(parse_passes("tensor-bufferize"), module)
    names = [op.name for op in module.walk()]
    assert names.index("memref.copy") < names.index("memref.dealloc")


@pytest.mark.filterwarnings("ignore::tenloom.runtime.errors.Remark")
def test_a_reshape_to_sizes_in_a_tensor_after_a_branch_without_results():
    text = """func.func @f(%x: tensor<?xf32>, %shape: tensor<2xi64>, %c: i1) -> tensor<?x?xf32> {
      scf.if %c { vector.print str "" }
      %y = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    result = tenloom.compile(tenloom.parse(text))(np.arange(6, dtype="f"), np.array([2, 3]), False)
    assert result.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.filterwarnings("ignore::tenloom.runtime.errors.Remark")
@pytest.mark.parametrize(
    ("sizes", "message"), [((4, 2, 2), "an index is out of bounds"), ((4, 3, 2), "do not agree")]
)
def test_plain_loops_check_sizes_too(sizes, message):
    model = tenloom.compile(
        tenloom.parse("""#same = affine_map<(i) -> (i)>
        func.func @f(%a: memref<?xi1>, %b: memref<?xi1>, %c: memref<?xi1>) {
          linalg.generic {indexing_maps = [affine_map<(i) -> (i + 3)>, #same, #same],
                          iterator_types = ["parallel"]}
              ins(%a, %b : memref<?xi1>, memref<?xi1>) outs(%c : memref<?xi1>) {
          ^bb0(%x: i1, %y: i1, %z: i1):
            linalg.yield %x : i1
          }
          return
        }""")
    )
    with pytest.raises(tenloom.TenloomError, match=f"3:11: linalg.generic: .*{message}"):
        model(*(np.zeros(size, bool) for size in sizes))


def test_overlapping_views_are_updated_in_order():
    text = """!rest = memref<4xf32, strided<[1], offset: 1>>
    func.func @f(%m: memref<5xf32>) {
      %a = memref.subview %m[0] [4] [1] : memref<5xf32> to memref<4xf32>
      %b = memref.subview %m[1] [4] [1] : memref<5xf32> to !rest
      linalg.add ins(%a, %b : memref<4xf32>, !rest) outs(%b : !rest)
      return
    }"""
    tenloom.compile(tenloom.parse(text))(numbers := np.ones(5, "float32"))
    assert numbers.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("rows", "depth", "target"),
    [("97", 131, "llvm"), ("?", 3000, "llvm"), ("97", 40, "cuda")],
    ids=["odd", "deep", "gpu"],
)
def test_a_product_that_adds_to_a_memref_is_tiled(rows, depth, target):
    a, b, c = (f"memref<{it}xf32>" for it in (f"{rows}x{depth}", f"{depth}x61", f"{rows}x61"))
    module = tenloom.parse(f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) {{
      linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})
      return
    }}""")
    scheduled = module.clone()
    run_passes(parse_passes(f"linalg-to-tir,auto-schedule{{target={target}}}"), scheduled.op)
    assert "fallback" not in scheduled.mlir()
    draw = np.random.default_rng(0).integers
    x, y, z = (draw(-3, 4, it).astype("float32") for it in [(97, depth), (depth, 61), (97, 61)])
    expected = z + x @ y
    with tenloom.simulate_cuda():
        tenloom.compile(module, target)(x, y, z)
    np.testing.assert_array_equal(z, expected)
