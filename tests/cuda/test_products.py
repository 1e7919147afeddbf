"""The default schedules of products, convolutions and attention: their results and their code."""

import ml_dtypes
import numpy as np
import pytest

import tenloom
from tenloom import IRModule, relay, te

from .assembling import assemble

rng = np.random.default_rng(0)
n, m = te.var("n"), te.var("m")


def numbers(shape, dtype="float32"):
    """Small whole numbers, whose sums are exact in any order."""
    return rng.integers(-3, 4, shape).astype(getattr(ml_dtypes, dtype, dtype))


def weight(*shape, dtype="float32"):
    return relay.const(numbers(shape, dtype))


def module(function, *shapes, dtype="float32"):
    inputs = [relay.var(f"x{at}", shape=shape, dtype=dtype) for at, shape in enumerate(shapes)]
    return IRModule.from_expr(relay.Function(inputs, function(*inputs)))


def assert_memory_is_used_well(simulator):
    for counts in simulator.counts.values() if simulator else ():
        assert counts.sectors <= 1.25 * counts.ideal_sectors and counts.bank_conflicts == 0


def convolution(**attributes):
    filters = weight(3, 3, 32, 64)
    layouts = {"data_layout": "NHWC", "kernel_layout": "HWIO"}
    return lambda x: relay.nn.relu(relay.nn.conv2d(x, filters, **layouts, **attributes))


TILED = {
    "square": (relay.matmul, (256, 128), (128, 256)),
    "large tiles": (relay.matmul, (1536, 32), (32, 1152)),
    "long sums": (relay.nn.dense, (32, 2048), (64, 2048)),
    "batch": (relay.matmul, (3, 40, 32), (3, 32, 48)),
    "layer": (lambda x: relay.nn.relu(relay.nn.dense(x, weight(96, 64)) + weight(96)), (128, 64)),
    "padded convolution": (convolution(padding=(1, 1)), (1, 14, 14, 32)),
    "strided convolution": (convolution(strides=(2, 2)), (2, 15, 15, 32)),
}


@pytest.mark.parametrize("name", TILED)
def test_a_product_is_tiled(name, agrees, maybe_simulator, tmp_path):
    function, *shapes = TILED[name]
    model = agrees(module(function, *shapes), *map(numbers, shapes), rtol=0, atol=0)
    assert_memory_is_used_well(maybe_simulator)
    ptx = model.get_source("ptx")
    assert "ld.shared.v4" in ptx and ".local" not in ptx
    assemble([ptx], tmp_path)


def test_double_buffers_leave_one_barrier_in_a_step():
    assert (
        tenloom.compile(module(*TILED["large tiles"]), "cuda").get_source("ptx").count("bar.") == 1
    )


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "float16"])
def test_a_product_of_any_size(dtype):
    model = tenloom.compile(module(relay.matmul, (n, m), (m, te.var("k")), dtype=dtype), "cuda")
    for rows, depth, columns in [(97, 131, 61), (1, 1, 1), (16, 32, 64), (3, 0, 5), (0, 4, 3)]:
        a, b = numbers((rows, depth), dtype), numbers((depth, columns), dtype)
        np.testing.assert_array_equal(model(a, b), a @ b)


def test_padding_a_tile_spreads_no_nan():
    a, b = numbers((20, 9)), numbers((9, 20))
    a[19, 8], b[8, 19] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(1)
    result = tenloom.compile(module(relay.matmul, a.shape, b.shape), "cuda")(a, b)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("sizes", [(100, 70, 50), (1536, 64, 1152)], ids=str)
def test_narrow_floats_take_tensor_cores(sizes, dtype, tmp_path):
    rows, depth, columns = sizes
    a, b = numbers((rows, depth), dtype), numbers((depth, columns), dtype)
    model = tenloom.compile(module(relay.matmul, a.shape, b.shape, dtype=dtype), "cuda")
    expected = (a.astype("float32") @ b.astype("float32")).astype(a.dtype)
    assert (model(a, b) == expected).all()
    assert "mma.sync" in model.get_source("ptx")
    assemble([model.get_source("ptx")], tmp_path)


@pytest.mark.parametrize("turned", ["", "a", "b", "ab"])
@pytest.mark.parametrize("sizes", [(64, 64, 64), (1536, 64, 1152)], ids=str)
def test_tensor_cores_read_their_factors_as_they_lie(sizes, turned, maybe_simulator):
    rows, depth, columns = sizes
    a, b = numbers((rows, depth), "float16"), numbers((depth, columns), "float16")
    x, y = a.T.copy() if "a" in turned else a, b.T.copy() if "b" in turned else b
    options = {"transpose_a": "a" in turned, "transpose_b": "b" in turned}
    product = module(lambda *it: relay.nn.matmul(*it, **options), x.shape, y.shape, dtype="float16")
    model = tenloom.compile(product, "cuda")
    np.testing.assert_array_equal(model(x, y), a.astype("float32") @ b.astype("float32"))
    ptx = model.get_source("ptx")
    assert "ldmatrix" in ptx and "ld.shared" not in ptx and "st.shared.b16" not in ptx
    assert (".trans" in ptx) == (turned != "b")
    for counts in maybe_simulator.counts.values() if maybe_simulator else ():
        assert counts.bank_conflicts == 0


def test_a_gpu_without_that_instruction_gets_the_plain_tiles(agrees):
    a = numbers((64, 64), "float16")
    product = module(relay.matmul, a.shape, a.shape, dtype="float16")
    assert "mma" not in agrees(product, a, a, target="cuda -arch=sm_75").get_source("ptx")


def test_one_row_reads_each_weight_once(agrees, simulator):
    agrees(module(lambda x: relay.matmul(x, weight(512, 256)), (1, 512)), numbers((1, 512)))
    (counts,) = simulator.counts.values()
    assert counts.sectors == counts.ideal_sectors <= 2.1 * 512 * 256 * 4 / 32


@pytest.mark.parametrize(("precision", "bits"), [("int4", 4), ("int8", 8)])
def test_quantised_weights_are_read_packed(precision, bits, maybe_simulator, tmp_path):
    matrix = rng.normal(size=(250, 1024)).astype("float32")
    layer = module(lambda x: relay.nn.dense(x, relay.const(matrix)), (n, 1024))
    model = tenloom.compile(layer, "cuda", precision=precision)
    # One-hot rows pick the weights out, and the CPU quantises such rows exactly.
    rows = np.eye(1024, dtype="float32")[::7]
    expected = tenloom.compile(layer, precision=precision)(rows)
    np.testing.assert_allclose(model(rows[:1]), expected[:1], atol=1e-5)
    if maybe_simulator:
        read = sum(counts.sectors for counts in maybe_simulator.counts.values()) * 32
        assert read < 4 * matrix.size * bits / 8
    np.testing.assert_allclose(model(rows[:9]), expected[:9], atol=1e-5)
    assemble([model.get_source("ptx")], tmp_path)


def attention(q, k, v, mask=0):
    scores = q.astype(float) @ k.mT / np.sqrt(q.shape[-1]) + mask
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True) @ v


@pytest.mark.parametrize(("depth", "width"), [(32, 32), (64, 64), (128, 128), (20, 40)])
def test_attention_is_one_launch_with_no_matrix_of_scores(depth, width, maybe_simulator, tmp_path):
    shapes = (2, 2, n, depth), (2, 1, m, depth), (2, 1, m, width)
    causal = module(lambda *it: relay.nn.attention(*it, causal="bottom_right"), *shapes)
    model = tenloom.compile(causal, "cuda")
    for queries, keys in [(64, 128), (37, 70), (1, 5)]:
        q = rng.normal(size=(2, 2, queries, depth)).astype("float32")
        k, v = (rng.normal(size=(2, 1, keys, it)).astype("float32") for it in (depth, width))
        mask = np.where(np.tri(queries, keys, keys - queries), 0, -np.inf)
        np.testing.assert_allclose(model(q, k, v), attention(q, k, v, mask), atol=1e-5)
    if depth % 32 == 0:
        assert_memory_is_used_well(maybe_simulator)
    ptx = model.get_source("ptx")
    assert ptx.count(".entry") == 1 and ".local" not in ptx
    assemble([ptx], tmp_path)


def test_attention_gives_the_nans_of_its_formula(agrees):
    q, k, v = rng.normal(size=(3, 4, 40, 16)).astype("float32")
    mask = np.zeros((4, 40, 40), "float32")
    mask[0, 3], mask[1, 5, 7], q[2, 9, 0], v[3, 39, 2] = -np.inf, np.inf, np.nan, np.inf
    masked = module(relay.nn.attention, q.shape, k.shape, v.shape, mask.shape)
    result = agrees(masked, q, k, v, mask)(q, k, v, mask)
    assert np.isnan(result[1, 5]).all() and np.isnan(result[2, 9]).all()
    assert np.isinf(result[3, :, 2]).all() and np.isfinite(result[0, :3]).all()


def test_tensor_cores_take_the_factors_in_either_order(agrees):
    x = relay.var("x", shape=(4, 8, 9), dtype="float16")
    filters = relay.const(np.arange(192).reshape(8, 8, 3) % 5, "float16")
    layer = relay.Function([x], relay.nn.conv1d(x, filters, padding=1))
    with tenloom.transform.PassContext(opt_level=2):
        model = agrees(layer, (np.arange(288).reshape(4, 8, 9) % 3).astype("float16"))
    assert "mma.sync" in model.get_source("ptx")


def test_a_product_of_a_long_chain_of_reshapes(agrees):
    data = np.arange(2310, dtype="float32").reshape(2, 3, 5, 7, 11)
    y = x = relay.var("x", shape=data.shape)
    for _ in range(12):
        y = relay.reshape(relay.transpose(y), data.shape)
    weight = relay.const(np.eye(16, 11, dtype="float32"))
    agrees(relay.Function([x], relay.nn.dense(y, weight)), data)
