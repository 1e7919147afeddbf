"""Layout conversion and folding around convolutions, against the interpreter."""

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.passes.relay.interpreter import interpret
from tenloom.relay import const, nn

RNG = np.random.default_rng(0)


def random(*shape):
    return RNG.standard_normal(shape, "float32")


def weights(*shape):
    return const(random(*shape))


def conv(x, channels=6):
    return nn.conv2d(x, weights(4, channels, 1, 1))


def shuffle(x):
    parts = relay.transpose(relay.reshape(x, [2, 2, 3, 5, 7]), [0, 2, 1, 3, 4])
    return relay.reshape(parts, [2, 6, 5, 7])


def squeeze_and_excite(x):
    gate = nn.dense(relay.mean(x, [2, 3]), weights(6, 6))
    return x * relay.reshape(relay.sigmoid(gate), [2, 6, 1, 1])


BETWEEN = {
    "prelu": lambda x: nn.prelu(x, weights(6)),
    "softmax": lambda x: nn.softmax(x, 1),
    "lrn": nn.lrn,
    "group_norm": lambda x: nn.group_norm(x, weights(6), weights(6), num_groups=2),
    "instance_norm": lambda x: nn.instance_norm(x, weights(6), weights(6)),
    "reverse": lambda x: relay.reverse(x, 2),
    "repeat": lambda x: relay.repeat(x, 2, -1),
    "upsampling": lambda x: nn.upsampling(x, 2, 3),
    "resize": lambda x: relay.image.resize2d(x, (4, 9)),
    "adaptive_pool": lambda x: nn.adaptive_avg_pool2d(x, (2, 3)),
    "reflection": lambda x: nn.pad(x, [(0, 0), (0, 0), (1, 2), (0, 1)], pad_mode="reflect"),
    "split": lambda x: relay.concatenate(list(relay.split(x, 2, 1))[::-1], 1),
    "broadcast": lambda x: relay.broadcast_to(relay.max(x, 3, keepdims=True), (2, 6, 5, 3)),
    "argmax": lambda x: x * relay.argmax(x, 1, keepdims=True).astype("float32"),
    "row_constant": lambda x: x - weights(5, 1),
    "transposed": lambda x: nn.conv2d_transpose(x, weights(6, 3, 2, 2), strides=2, groups=2),
    "shuffle": shuffle,
    "squeeze_and_excite": squeeze_and_excite,
}


@pytest.fixture
def checked(module_of, optimised, operators):
    """The operators that are left of a function, once its result is seen to be the same."""

    def check(function, *shape):
        x = random(*shape)
        module = module_of(function, x)
        result = optimised(module, before="fuse-ops")
        ours, reference = interpret(result.op, [x]), interpret(module.op, [x])
        np.testing.assert_allclose(ours, reference, rtol=1e-4, atol=1e-4)
        return operators(result)

    return check


@pytest.mark.parametrize("name", BETWEEN)
def test_no_transpose_is_left_between_convolutions(name, checked):
    def network(x):
        return conv(BETWEEN[name](nn.conv2d(x, weights(6, 3, 1, 1))))

    *inside, last = checked(network, 2, 3, 5, 7)[1:]
    assert last == "transpose"
    assert inside.count("transpose") == (name == "shuffle")


def test_a_position_among_several_axes_keeps_their_order(checked):
    assert "argmax" in checked(lambda x: relay.argmax(conv(x), axis=[1, 3]), 2, 6, 5, 7)


SCALED = {
    "grouped": lambda x: nn.conv2d(x, weights(4, 2, 1, 1), groups=2) * weights(4, 1, 1),
    "transposed": lambda x: nn.conv2d_transpose(x, weights(4, 4, 2, 2)) * weights(4, 1, 1),
    "before": lambda x: nn.conv2d(x * weights(4, 1, 1), weights(4, 4, 3, 3), padding=1),
    "before_transposed": lambda x: nn.conv2d_transpose(x * weights(4, 1, 1), weights(4, 4, 2, 2)),
    "other_layouts": lambda x: (
        weights(4) * nn.conv2d(x, weights(1, 1, 4, 4), data_layout="NHWC", kernel_layout="HWOI")
    ),
    "batched": lambda x: relay.matmul(x * weights(4), weights(4, 4, 4)) * weights(4),
    "by_hand": lambda x: (conv(x, 4) - weights(4, 1, 1)) / const(3.0) * weights(1, 4, 1, 1),
}
UNFOLDABLE = {
    "rows": lambda x: conv(x, 4) * weights(4, 1),
    "before_groups": lambda x: nn.conv2d(x * weights(4, 1, 1), weights(4, 2, 1, 1), groups=2),
    "transposed_groups": lambda x: (
        weights(4, 1, 1) * nn.conv2d_transpose(x, weights(4, 2, 1, 1), groups=2)
    ),
    "left_transposed": lambda x: relay.matmul(x * weights(4), weights(4, 4), transpose_a=True),
    "integers": lambda x: nn.dense(
        x.astype("int8") * const(100, "int8"),
        const(np.full((2, 4), 3, "int8")),
        out_dtype="float32",
    ),
}


@pytest.mark.parametrize("name", SCALED | UNFOLDABLE)
def test_scales_fold_along_channels_only(name, checked):
    """Every axis has one size, so that no shape rule would notice a wrong axis."""
    left = checked((SCALED | UNFOLDABLE)[name], 4, 4, 4, 4)
    assert ("multiply" in left) == (name in UNFOLDABLE)


@pytest.mark.parametrize("own_padding", [0, 1])
@pytest.mark.parametrize("filler", [0, -np.inf])
def test_pads_before_pools(own_padding, filler, checked):
    def padded(x):
        return nn.pad(x, [(0, 0), (0, 0), (1, 0), (2, 1)], filler)

    window = {"pool_size": 3, "strides": 2, "padding": own_padding}
    largest = checked(lambda x: nn.max_pool2d(padded(x), **window), 1, 2, 5, 6)
    average = checked(lambda x: nn.avg_pool2d(padded(x), **window), 1, 2, 5, 6)
    assert ("nn.pad" in largest) == (filler == 0)
    assert ("nn.pad" in average) == (filler != 0 or own_padding > 0)


def test_sizes_that_are_any():
    x = relay.var("x", shape=(relay.Any(), 6, relay.Any(), 4))
    y = relay.var("y", shape=(relay.Any(), 1))
    module = tenloom.IRModule.from_expr(relay.Function([x, y], nn.relu(conv(x) * const(2.0) + y)))
    model = tenloom.compile(module)
    for height, rows in [(3, 3), (3, 1), (1, 5)]:
        arrays = [random(2, 6, height, 4), random(rows, 1)]
        np.testing.assert_allclose(model(*arrays), interpret(module.op, arrays), atol=1e-4)
