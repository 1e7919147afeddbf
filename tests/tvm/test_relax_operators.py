"""Where Relax's operators mean something else than Relay's of the same name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tenloom
from tenloom import TenloomError, relax, relay
from tenloom.script import relax as R
from tenloom.script import tir as T

DATA = np.arange(24, dtype="float32").reshape(4, 6)
POINTS = np.int64([[0, 1], [2, 5], [3, 3]])


def scattered():
    result = DATA.copy()
    result[*POINTS.T] += [5, 7, 9]
    return result


def causal_attention(x):
    scores = np.where(np.tri(4, dtype=bool), x @ x.T / np.sqrt(6), -np.inf)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True) @ x


def attend(x):
    heads = R.reshape(x / 16, (1, 4, 1, 6))
    return R.reshape(R.nn.attention(heads, heads, heads, causal_mask="TopLeft"), (4, 6))


def stretch(x):
    options = {"method": "nearest_neighbor", "coordinate_transformation_mode": "asymmetric"}
    return R.image.resize2d(R.reshape(x, (1, 1, 4, 6)), (5, 6), roi=None, **options)


def normalise(x):
    twos = R.const(np.full(6, 2, "float32"))
    return R.nn.batch_norm(x, twos, twos, twos, twos, 1, 7.0, False, True, 0.9)[0]


CASES = {
    "gather_nd": (lambda x: R.gather_nd(x, R.const(POINTS)), DATA[*POINTS.T]),
    "gather_nd of rows": (lambda x: R.gather_nd(x, R.const(POINTS[:, :1])), DATA[POINTS[:, 0]]),
    "gather_nd in batches": (
        lambda x: R.gather_nd(x, R.const([[5], [0], [2], [1]]), batch_dims=1),
        DATA[range(4), [5, 0, 2, 1]],
    ),
    "scatter_nd": (
        lambda x: R.scatter_nd(x, R.const(POINTS), R.const([5.0, 7.0, 9.0]), "add"),
        scattered(),
    ),
    "gather_elements": (
        lambda x: R.gather_elements(x, R.const(POINTS), axis=1),
        np.take_along_axis(DATA[:3], POINTS, 1),
    ),
    "resize2d": (stretch, DATA[None, None, [0, 1, 2, 2, 3]]),
    "short strides": (lambda x: R.strided_slice(x, [0, 1], [0, 1], [4, 5], [2]), DATA[::2, 1:5]),
    "pad": (
        lambda x: R.nn.pad(x, [0, 1, 2, 0], 7.0),
        np.pad(DATA, [(0, 1), (2, 0)], constant_values=7),
    ),
    "pad by mode": (
        lambda x: R.nn.pad(x, [0, 1, 2, 0], "edge"),
        np.pad(DATA, [(0, 1), (2, 0)], "edge"),
    ),
    "keywords": (lambda x: R.subtract(x2=R.sum(x=x, axis=0), x1=x), DATA - DATA.sum(0)),
    "where": (lambda x: R.where(x > 5, x1=x, x2=-x), np.where(DATA > 5, DATA, -DATA)),
    "masked_fill": (lambda x: R.masked_fill(x, x > 5, R.const(1.0)), np.where(DATA > 5, 1, DATA)),
    "ones_like": (lambda x: R.left_shift(R.ones_like(x, "int8"), R.const(2, "int8")), DATA * 0 + 4),
    "prim_value": (lambda x: R.clip(x, R.prim_value(2), R.prim_value(9.5)), DATA.clip(2, 9.5)),
    "bounds as values": (lambda x: R.arange(R.prim_value(0.5), T.float32(3)), [0.5, 1.5, 2.5]),
    "batch_norm": (normalise, (DATA - 2) / np.sqrt(2 + 7) * 2),
    "shape_to_tensor": (lambda x: R.shape_to_tensor(x.struct_info.shape), [4, 6]),
    "causal attention": (attend, causal_attention(DATA / 16)),
}


@pytest.mark.parametrize(("build", "expected"), CASES.values(), ids=CASES)
def test_an_operator_computes_what_it_does_in_tvm_and_prints_back(build, expected):
    x = relax.Var("x", R.Tensor(DATA.shape, "float32"))
    mod = tenloom.IRModule({"main": relax.Function([x], build(x))})
    tenloom.ir.assert_structural_equal(tenloom.script.from_source(mod.script()), mod)
    assert_allclose(tenloom.compile(mod)(DATA), expected, rtol=1e-5)


def test_relay_reads_missing_strides_as_one_when_folding():
    cut = relay.strided_slice(relay.const(DATA), begin=[0, 1], end=[4, 5], strides=[2])
    folded = relay.transform.FoldConstant()(tenloom.IRModule.from_expr(cut))
    assert_allclose(folded["main"].body.data.numpy(), DATA[::2, 1:5])


def test_group_norm_takes_only_the_axes_that_it_normalises():
    x, scale = relax.Var("x", R.Tensor((1, 4, 2, 2), "float32")), R.const(np.ones(4, "float32"))
    assert R.nn.group_norm(x, scale, scale, 2, 1, [2, 3], 1e-3).attrs.epsilon == 1e-3
    with pytest.raises(TenloomError, match="all but the batch"):
        R.nn.group_norm(x, scale, scale, 2, channel_axis=1, axes=[3])
