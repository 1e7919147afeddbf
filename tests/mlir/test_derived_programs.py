"""Programs that mlir-opt derives from linalg by tiling, vectorising and lowering to loops."""

import itertools

import pytest

ROWS, ALL = "affine_map<(i, j) -> (i)>", "affine_map<(i, j) -> (i, j)>"
# Each has its operands' shapes, the op, and a tile size for each loop.
OPS = {
    "matmul": (["10x7", "7x9", "10x9"], "linalg.matmul {operands}", [4, 4, 3]),
    "dynamic": (["?x7", "7x?", "?x?"], "linalg.matmul {operands}", [2, 2, 4]),
    "batch": (["2x4x6", "2x6x8", "2x4x8"], "linalg.batch_matmul {operands}", [1, 2, 4, 3]),
    "matvec": (["6x8", "8", "6"], "linalg.matvec {operands}", [3, 4]),
    "conv": (["2x9x3", "2x3x4", "2x8x4"], "linalg.conv_1d_nwc_wcf {operands}", [1, 4, 2, 0, 0]),
    "pool": (["1x9x4", "2", "1x8x4"], "linalg.pooling_nwc_max {operands}", [1, 4, 2, 0]),
    "largest": (
        ["6x10", "6"],
        f'linalg.generic {{{{indexing_maps = [{ALL}, {ROWS}], iterator_types = ["parallel", '
        '"reduction"]}} {operands} {{ ^bb0(%x: f32, %t: f32): '
        "%m = arith.maximumf %x, %t : f32 linalg.yield %m : f32 }}",
        [4, 4],
    ),
    "transposed": (
        ["5x6", "6", "6x5"],
        f"linalg.generic {{{{indexing_maps = [affine_map<(i, j) -> (j, i)>, {ROWS}, {ALL}], "
        'iterator_types = ["parallel", "parallel"]}} {operands} '
        "{{ ^bb0(%x: f32, %y: f32, %o: f32): "
        "%j = linalg.index 1 : index %n = arith.index_cast %j : index to i32 "
        "%g = arith.sitofp %n : i32 to f32 %p = arith.mulf %x, %g : f32 "
        "%s = arith.addf %p, %y : f32 linalg.yield %s : f32 }}",
        [4, 2],
    ),
}
TILE = "%t, %l:{count} = {do}.tile_using_for %op tile_sizes {sizes} : (!op) -> ({results}) "
VECTORIZE = (
    "%f = transform.get_parent_op %t {{isolated_from_above}} : (!op) -> !op "
    "%g = {do}.vectorize_children_and_apply_patterns %f : (!op) -> !op "
)
WHOLE = VECTORIZE.replace("%t", "%op")
SCHEDULES = {
    "plain": "",
    "tiled": TILE,
    "forall": "%t, %l = {do}.tile_using_forall %op tile_sizes {outer} : (!op) -> (!op, !op)",
    "vectorised": WHOLE,
    "tiled-vectorised": TILE + VECTORIZE,
    "masked": TILE + "{do}.vectorize %t vector_sizes {sizes} : !op",
    "outer-products": WHOLE
    + "transform.apply_patterns to %g {{ transform.apply_patterns.vector.lower_contraction "
    'lowering_strategy = "outerproduct" }} : !op',
}
BUFFERS = "--one-shot-bufferize=bufferize-function-boundaries --canonicalize"
LOWERINGS = {
    "tensors": "",
    "memrefs": BUFFERS,
    "loops": f"{BUFFERS} --convert-linalg-to-loops --lower-vector-multi-reduction",
    "parallel": f"{BUFFERS} --convert-linalg-to-parallel-loops --expand-strided-metadata",
    "rows": f"{BUFFERS} --lower-vector-mask --convert-vector-to-scf=full-unroll",
}
QUICK = [
    ("matmul", "masked", "tensors"),
    ("dynamic", "forall", "tensors"),
    ("batch", "outer-products", "memrefs"),
    ("conv", "tiled", "memrefs"),
    ("largest", "tiled-vectorised", "loops"),
    ("transposed", "tiled", "parallel"),
]
CASES = [
    pytest.param(*case, marks=[] if case in QUICK else [pytest.mark.slow])
    for case in itertools.product(OPS, SCHEDULES, LOWERINGS)
    if case[:2] not in (("conv", "masked"), ("pool", "masked"))  # MLIR cannot mask these.
]
LOWERINGS["affine"] = f"{BUFFERS} --convert-linalg-to-affine-loops"  # MLIR cannot do so to a tile.
CASES += [pytest.param(name, "plain", "affine", marks=pytest.mark.slow) for name in OPS]


def function(name):
    shapes, op, _ = OPS[name]
    *inputs, output = (f"tensor<{shape}xf32>" for shape in shapes)
    names = [f"%x{number}" for number in range(len(inputs))]
    params = ", ".join(f"{it}: {type_}" for it, type_ in zip(names, inputs, strict=True))
    operands = f"ins({', '.join(names)} : {', '.join(inputs)}) outs(%out : {output})"
    return f"""func.func @f({params}, %out: {output}) -> {output} {{
      %r = {op.format(operands=operands)} -> {output}
      return %r : {output}
    }}"""


def script(name, schedule):
    sizes = OPS[name][2]
    count = sum(map(bool, sizes))
    results = ", ".join(["!op"] * (count + 1))
    steps = SCHEDULES[schedule].format(
        do="transform.structured", sizes=sizes, outer=sizes[:1], count=count, results=results
    )
    return f"""!op = !transform.any_op
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%m: !op {{transform.readonly}}) {{
        %op = transform.structured.match interface{{LinalgOp}} in %m : (!op) -> !op
        {steps}
        transform.yield
      }}
    }}"""


@pytest.mark.parametrize("name, schedule, lowering", CASES)
def test_agrees_with_mlir_runner(name, schedule, lowering, mlir):
    text = mlir.with_main(function(name), mlir.arguments(function(name)))
    scheduled = mlir.opt("--transform-interpreter", text + script(name, schedule))
    without_script = scheduled[: scheduled.index("  module attributes")] + "}"
    derived = mlir.opt(f"--cse {LOWERINGS[lowering]}", without_script)
    mlir.assert_same_numbers(mlir.printed(derived), mlir.run(text))
