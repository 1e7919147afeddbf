"""`precision=`, against the same model at full precision."""

import re

import ml_dtypes
import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, relay, te
from tenloom.passes.graph.block_rounding import round_to_int8, round_to_uint4
from tenloom.passes.target import Target
from tenloom.transform import PassContext

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.standard_normal((40, 272), "float32")
HIDDEN = RANDOM.standard_normal((272, 272), "float32") / 16
IDS = np.array([3, -1, 0, 39, 7])
slow = pytest.mark.slow


def tied_model():
    """The last product has the embedding's own weights, transposed as an exporter leaves them."""
    ids = relay.var("ids", shape=(te.var("n"),), dtype="int64")
    hidden = relay.matmul(relay.take(relay.const(TABLE), ids, axis=0), relay.const(HIDDEN))
    return relay.Function([ids], relay.matmul(hidden, relay.const(TABLE.T.copy())))


def dense(weight, rows=2):
    x = relay.var("x", shape=(rows, weight.shape[1]), dtype=weight.dtype)
    return relay.Function([x], relay.nn.dense(x, relay.const(weight)))


def error(got, want):
    return np.linalg.norm(got.astype("float64") - want) / np.linalg.norm(want)


def weight_bytes(model):
    weights = model["main"].signature.of_kind("weight")
    return sum(np.prod(it.shape) * np.dtype(it.dtype).itemsize for it in weights)


@pytest.mark.parametrize(
    ("precision", "least", "most", "size"),
    [
        pytest.param("bfloat16", 1e-3, 6e-3, 2 * (272 + 40 + 64) * 272, marks=slow),
        pytest.param("int8", 4e-3, 2e-2, (272 + 48) * 288 * 17 / 16 + 160, marks=slow),
        ("int4", 3e-2, 0.1, (272 * 19 / 32 + 48 * 17 / 16) * 288 + 160),
    ],
)
def test_weights_shrink_and_results_stay_near(precision, least, most, size):
    model = tenloom.compile(tied_model(), precision=precision)
    assert model(IDS).dtype == "float32"
    assert least < error(model(IDS), TABLE[IDS] @ HIDDEN @ TABLE.T) < most
    assert weight_bytes(model) <= size
    # The last panel has room for 48 rows, or on some CPUs for 64.
    with pytest.raises(TenloomError, match="40"):
        model(np.array([40]))


def decoded(rounded):
    arrays = [np.asarray(it) for it in rounded]
    operands = (relay.const(it) for it in arrays)
    return relay.dequantize(*operands, block_size=32).ssa.owner.evaluate(arrays)


@pytest.mark.parametrize("magnitude", [1, 1e-9, 1e9, 1e37, 1e-36])
def test_rounding_works_at_any_magnitude(magnitude):
    weight = HIDDEN[:, :70] * np.float32(magnitude)
    weight[0], weight[1], weight[2] = 0, magnitude, -abs(weight[2])
    exact = weight.astype("float64")
    assert error(decoded(round_to_int8(weight)), exact) < 6e-3
    assert error(decoded(round_to_uint4(weight)), exact) < 0.08


def test_four_bits_beat_scaling_each_block_by_its_peak():
    blocks = HIDDEN.reshape(-1, 32)
    scales = np.take_along_axis(blocks, abs(blocks).argmax(1, keepdims=True), 1) / -8
    plain = np.rint(blocks / scales).clip(-8, 7) * scales
    assert error(decoded(round_to_uint4(blocks)), blocks) < 0.92 * error(plain, blocks)


@slow
def test_nan_and_infinity_in_a_row_stay_in_it():
    x = RANDOM.standard_normal((4, 272), "float32")
    x[0, 5], x[1, 271], x[2] = np.nan, np.inf, 0
    got = tenloom.compile(dense(HIDDEN, 4), precision="int8")(x)
    assert not np.isfinite(got[:2]).any() and not got[2].any()
    assert error(got[3], x[3] @ HIDDEN.T) < 0.02


@slow
@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16])
def test_a_narrow_model_keeps_its_dtype(dtype):
    x = TABLE[:2].astype(dtype)
    got = tenloom.compile(dense(HIDDEN.astype(dtype)), precision="int8")(x)
    assert got.dtype == dtype and error(got, TABLE[:2] @ HIDDEN.T) < 0.02


@slow
def test_a_saved_model_remembers_its_precision(tmp_path):
    tenloom.compile(dense(HIDDEN), precision="bfloat16").save(tmp_path / "narrow.tlm")
    assert weight_bytes(tenloom.compile(tmp_path / "narrow.tlm")) < 0.6 * HIDDEN.nbytes
    full = tenloom.compile(tmp_path / "narrow.tlm", precision="float32")
    assert error(full(TABLE[:2]), TABLE[:2] @ HIDDEN.T) < 1e-6


@slow
def test_the_cache_of_models_tells_precisions_apart(tmp_path):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[2,272] x) => (y) { y = MatMul(x, w) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(HIDDEN, "w"))
    onnx.save(model, path := tmp_path / "model.onnx")
    sizes = [weight_bytes(tenloom.compile(path, precision=it)) for it in (None, "int4", None)]
    with PassContext(precision="int4"), PassContext(opt_level=3):
        sizes.append(weight_bytes(tenloom.compile(path)))
    assert sizes[0] == sizes[2] > 5 * sizes[1] == 5 * sizes[3]


def test_an_unknown_precision():
    with pytest.raises(TenloomError, match=r"(?s)unknown precision 'int2'.*bfloat16, int8, int4"):
        tenloom.compile(dense(HIDDEN), precision="int2")


@slow
@pytest.mark.parametrize("rows", [1, 24, te.var("n")], ids=str)
def test_bfloat16_products_use_the_instruction_where_there_is_one(rows):
    target = Target.parse("llvm -mtriple=x86_64-linux-gnu -mcpu=znver4")
    model = tenloom.compile(dense(HIDDEN, rows), target, precision="bfloat16")
    assert re.search(r"vdpbf16ps.*zmm", model.get_source("asm"))
