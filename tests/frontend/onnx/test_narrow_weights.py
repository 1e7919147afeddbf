"""Models whose weights are stored narrow, against ONNX Runtime. The weights must stay narrow."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import tenloom
from tenloom import TenloomError

RANDOM = np.random.default_rng(0)
slow = pytest.mark.slow


def floats(*shape, dtype="float32"):
    return RANDOM.standard_normal(shape).astype(dtype)


def levels(*shape, dtype="uint8"):
    limits = ml_dtypes.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max + 1, shape).astype(dtype)


def model_of(text, x, **weights):
    """A graph from `x`, whose first size is symbolic, to `y`."""
    kind = {"float32": "float", "float16": "float16", "int64": "int64"}[x.dtype.name]
    shape = ",".join(["n", *map(str, x.shape[1:])])
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
        g ({kind}[{shape}] x) => (y) {{ {text} }}""")
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, weights.values(), weights))
    return model


def check(model, x, tolerance=1e-5, most_bytes=None):
    # Its optimiser would quantise the activations unasked.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    peer = onnxruntime.InferenceSession(model.SerializeToString(), options)
    compiled = tenloom.compile(model)
    for given in (x, x[:1]):
        (want,), got = peer.run(None, {"x": given}), compiled(given)
        np.testing.assert_allclose(got, want, 0, tolerance * abs(want).max(), strict=True)
    weights = compiled["main"].signature.of_kind("weight")
    size = sum(np.prod(it.shape) * np.dtype(it.dtype).itemsize for it in weights)
    assert most_bytes is None or size <= most_bytes


def nbits(k, n, bits=4, block_size=32, zeros=None, dtype="float32", bias=False, level=0):
    blocks = -(-k // block_size)
    weights = {"w": levels(n, blocks, block_size * bits // 8), "s": floats(n * blocks, dtype=dtype)}
    if zeros == "packed":
        weights["z"] = levels(n, -(-blocks * bits // 8))
    elif zeros:
        weights["z"] = floats(n, blocks) + 8
    if bias:
        weights["b"] = floats(n, dtype=dtype)
    inputs = f"x, w, s, {'z' if zeros else chr(34) * 2}" + ', "", b' * bias
    sizes = f"K={k}, N={n}, bits={bits}, block_size={block_size}, accuracy_level={level}"
    x = floats(6, k, dtype=dtype)
    return model_of(f"y = com.microsoft.MatMulNBits<{sizes}>({inputs})", x, **weights), x


def test_matmul_nbits_keeps_four_bits():
    check(*nbits(128, 32, zeros="packed"), most_bytes=128 * 32 * (0.5 + 5 / 32))


@slow
@pytest.mark.parametrize(
    "options",
    [
        {"k": 64, "n": 8},
        {"k": 77, "n": 19, "block_size": 16, "zeros": "packed", "bias": True},
        {"k": 200, "n": 17, "block_size": 128, "zeros": "packed"},
        {"k": 96, "n": 16, "bits": 8, "zeros": "packed"},
        {"k": 96, "n": 16, "bits": 2},
        {"k": 96, "n": 5, "zeros": "float"},
    ],
    ids=str,
)
def test_matmul_nbits(options):
    check(*nbits(**options))


@slow
def test_matmul_nbits_in_float16():
    check(*nbits(64, 16, dtype="float16", bias=True), 4e-3)


@slow
@pytest.mark.parametrize(("bits", "block_size"), [(4, 32), (8, 64), (4, 16)])
def test_matmul_nbits_may_ask_for_int8_activations(bits, block_size):
    """ONNX Runtime rounds them in other blocks, so the reference is its product in float32."""
    model, x = nbits(160, 20, bits, block_size, "packed", level=4)
    compiled = tenloom.compile(model)
    assert ("quantize" in compiled.get_source()) == (block_size >= 32)
    next(it for it in model.graph.node[0].attribute if it.name == "accuracy_level").i = 1
    (exact,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    # A step is 1/127 of a block's largest, which makes the error about 0.5% of a typical element.
    for rows in (6, 1):
        error = np.linalg.norm(compiled(x[:rows]) - exact[:rows])
        assert error < 0.01 * np.linalg.norm(exact[:rows])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 3}, "3 bits in uint8, in blocks of 32"),
        ({"block_size": 24}, "4 bits in uint8, in blocks of 24"),
    ],
)
def test_an_unknown_format_is_named_with_its_operator(options, message):
    with pytest.raises(TenloomError, match=f"(?s)(?=.*MatMulNBits).*{message}"):
        tenloom.compile(nbits(96, 8, **options)[0])


@pytest.mark.parametrize(
    ("dtype", "axis", "block_size", "transposed"),
    [
        ("int4", 0, 32, False),
        pytest.param("uint4", 1, 16, True, marks=slow),
        pytest.param("int8", 1, 0, False, marks=slow),
        pytest.param("int4", 1, 8, False, marks=slow),
        pytest.param("uint4", 0, 5, False, marks=slow),
    ],
)
def test_dequantize_into_matmul(dtype, axis, block_size, transposed):
    x, shape = floats(5, 80), [24, 80] if transposed else [80, 24]
    blocks = [shape[axis]]
    if block_size:
        blocks = [-(-size // block_size) if at == axis else size for at, size in enumerate(shape)]
    weights = {
        "w": levels(*shape, dtype=dtype),
        "s": floats(*blocks),
        "z": levels(*blocks, dtype=dtype),
    }
    product = f"Gemm<transB={int(transposed)}>(x, d)"
    text = f"d = DequantizeLinear<axis={axis}, block_size={block_size}>(w, s, z) y = {product}"
    check(model_of(text, x, **weights), x, most_bytes=80 * 24 * 2.5)


@pytest.mark.parametrize(
    ("dtype", "bits", "has_zeros"),
    [
        ("int4", 4, True),
        pytest.param("uint4", 4, False, marks=slow),
        pytest.param("uint8", 4, True, marks=slow),
        pytest.param("uint8", 8, False, marks=slow),
    ],
)
def test_gather_block_quantized(dtype, bits, has_zeros):
    per_byte = 8 // bits if dtype == "uint8" else 1
    weights = {"w": levels(21, 48 // per_byte, dtype=dtype), "s": floats(21, 3)}
    if has_zeros:
        weights["z"] = levels(21, -(-3 // per_byte), dtype=dtype)
    x, inputs = np.array([[0, 20, -21], [-1, 7, 7]]), "w, x, s" + ", z" * has_zeros
    text = f"y = com.microsoft.GatherBlockQuantized<bits={bits}, block_size=16>({inputs})"
    model = model_of(text, x, **weights)
    check(model, x, most_bytes=21 * 48 * 3)
    assert not tenloom.compile(model)(np.array([[21, -22, 99]])).any()


@pytest.mark.parametrize("dtype", ["float16", pytest.param("bfloat16", marks=slow)])
def test_a_cast_weight_stays_narrow(dtype):
    x, weights = np.array([3, 0, 31]), {name: floats(32, 32, dtype=dtype) for name in "ew"}
    text = """table = Cast<to=1>(e)  h = Gather(table, x)
              matrix = Cast<to=1>(w)  y = Gemm<transB=1>(h, matrix)"""
    check(model_of(text, x, **weights), x, most_bytes=2 * 32 * 32 * 2)
