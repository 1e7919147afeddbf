"""The ways in which models spell attention, layer norm and GELU all become the one operator."""

import math

import numpy as np
import pytest

from tenloom import relay
from tenloom.passes.relay.interpreter import interpret
from tenloom.relay import const, nn

RNG = np.random.default_rng(0)
CAUSAL = np.tril(np.ones((5, 5), bool))
SLOPE = const(math.sqrt(2 / math.pi))


def random(*shape):
    return RNG.standard_normal(shape, "float32")


@pytest.fixture
def becomes(module_of, optimised, operators):
    def check(function, arrays, expected):
        module = module_of(function, *arrays)
        result = optimised(module, before="fuse-ops")
        assert [name for name in operators(result) if name != "transpose"] == expected
        ours, reference = interpret(result.op, arrays), interpret(module.op, arrays)
        np.testing.assert_allclose(ours, reference, rtol=1e-4, atol=1e-5)

    return check


def gelu_bert(x):
    return x * (relay.erf(x / const(math.sqrt(2))) + const(1.0)) * const(0.5)


def gelu_torch(x):
    return x * (const(0.5) * (const(1.0) + relay.erf(x * const(math.sqrt(0.5)))))


def gelu_gpt2(x):
    inner = SLOPE * (x + const(0.044715) * relay.power(x, const(3.0)))
    return const(0.5) * x * (const(1.0) + relay.tanh(inner))


def gelu_factored(x):
    inner = x * SLOPE * (const(1.0) + const(0.044715) * x * x)
    return const(0.5) * x * (const(1.0) + relay.tanh(inner))


@pytest.mark.parametrize("gelu", [gelu_bert, gelu_torch, gelu_gpt2, gelu_factored])
def test_gelu(gelu, becomes):
    x = np.concatenate([random(50) * 3, np.array([np.inf, -np.inf, np.nan, 0, 1e20], "float32")])
    becomes(gelu, [x], ["nn.gelu"])


@pytest.mark.parametrize("axes", [[-1], [1, 2]])
@pytest.mark.parametrize("steps", ["", "*", "+", "*+"])
def test_layer_norm(axes, steps, becomes):
    gamma, beta = (const(random(1, *(3, 8)[-len(axes) :])) for _ in range(2))

    def layer_norm(x):
        centred = x - relay.mean(x, axes, keepdims=True)
        y = centred * relay.rsqrt(relay.mean(centred * centred, axes, keepdims=True) + const(1e-5))
        y = y * gamma if "*" in steps else y
        return y + beta if "+" in steps else y

    x = random(4, 3, 8)
    x[0, 0, 0], x[1, 1, 1] = np.inf, np.nan
    becomes(layer_norm, [x], ["nn.layer_norm"])


def test_a_residual_is_no_shift(becomes):
    def layer_norm(x):
        centred = x - relay.mean(x, -1, keepdims=True)
        return centred / relay.sqrt(relay.variance(x, -1, keepdims=True) + const(1e-5)) + x

    becomes(layer_norm, [random(8, 8)], ["nn.layer_norm", "add"])


def test_rms_norm(becomes):
    def rms_norm(x, weight):
        return weight * (x * relay.rsqrt(relay.mean(x * x, -1, keepdims=True) + const(1e-6)))

    becomes(rms_norm, [random(4, 8), random(8)], ["nn.rms_norm"])


def swapped(key):
    return relay.transpose(key, [0, 1, 3, 2])


def attention_bert(q, k, v, mask):
    return relay.matmul(nn.softmax(relay.matmul(q, swapped(k)) / const(3.0) + mask), v)


def attention_gpt2(q, k, v, mask):
    scores = relay.where(const(CAUSAL), relay.matmul(q, swapped(k)) / const(8.0), const(-1e4))
    return relay.matmul(nn.softmax(scores + mask), v)


def attention_masked_fill(q, k, v, mask):
    scores = relay.matmul(q * const(0.3), swapped(k))
    return relay.matmul(nn.softmax(relay.where(const(~CAUSAL), const(-np.inf), scores)), v)


def attention_torch(q, k, v, mask):
    flat = relay.transpose(relay.reshape(k, [6, 5, 4]), [0, 2, 1])
    key = relay.reshape(flat, [2, 3, 4, 5])
    weights = nn.softmax(relay.matmul(q * const(0.7), key * const(0.7)) + mask)
    return relay.matmul(relay.where(relay.isnan(weights), const(0.0), weights), v)


def attention_plain(q, k, v, mask):
    return relay.matmul(nn.softmax(relay.matmul(q, swapped(k))), v)


@pytest.mark.parametrize(
    "attention",
    [attention_bert, attention_gpt2, attention_masked_fill, attention_torch, attention_plain],
)
def test_attention(attention, becomes):
    q, k, v, mask = random(2, 3, 5, 4), random(2, 3, 5, 4), random(2, 3, 5, 4), random(2, 1, 5, 5)
    mask[0, 0, 1] = -np.inf
    k[1, 1, 4, 0] = np.nan
    becomes(attention, [q, k, v, mask], ["nn.attention"])


def test_a_softmax_over_queries_is_no_attention(becomes):
    def function(x):
        return relay.matmul(nn.softmax(relay.matmul(x, x), axis=0), x)

    becomes(function, [random(4, 4)], ["matmul", "nn.softmax", "matmul"])
