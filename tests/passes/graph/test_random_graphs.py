"""Random programs with `if`, `let` and shared nodes: optimised, they give what they gave before.

A failure names its seed. To look at one, print `Generator(seed).module()`.
"""

import math
import random
from dataclasses import dataclass

import ml_dtypes  # noqa: F401 (NumPy learns the narrow dtypes from it)
import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.dialects.relay import tensor_of
from tenloom.dialects.symbolic import product, symbol
from tenloom.lowering.pipeline import pipeline
from tenloom.passes.manager.runner import run_passes, verify_after
from tenloom.passes.relay.interpreter import interpret
from tenloom.relay import nn
from tenloom.transform import PassContext

SIZES = [1, 2, 3, 4, 5, 8, 16, 17, 33]


@dataclass(frozen=True)
class Node:
    """A value. If it is `exact`, no rounding has touched it, so it may steer a choice."""

    expr: relay.Expr
    exact: bool

    @property
    def shape(self):
        return tensor_of(self.expr.ssa).shape

    @property
    def dtype(self):
        return tensor_of(self.expr.ssa).dtype

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return "float" in self.dtype

    def moved(self, expr):
        return Node(expr, self.exact)

    def computed(self, expr):
        return Node(expr, self.exact and not self.is_float)


class Generator:
    """Grows a program one step at a time. A step that does not fit its operand returns None."""

    dtypes = ("float32",) * 5 + ("float64", "int32", "int64", "int8", "uint8")

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.choose = self.random.choice
        self.params = []
        self.depth = 0

    def module(self):
        shape = [self.choose(SIZES) for _ in range(self.choose([1, 2, 2, 3, 3, 4, 4, 4]))]
        while math.prod(shape) > 6000:
            shape[shape.index(max(shape))] = 4
        for axis, name in ((0, "n"), (-1, "m")):
            if self.random.random() < 0.25:
                shape[axis] = symbol(name)
        nodes = [self.parameter(shape, self.choose(self.dtypes))]
        self.grow(nodes, self.random.randint(3, 14))
        results = [nodes[-1], *self.random.sample(nodes, self.choose([0, 0, 1]))]
        body = relay.Tuple([it.expr for it in results])
        return tenloom.IRModule.from_expr(relay.Function(self.params, body))

    def arguments(self):
        sizes = {"n": self.choose([1, 2, 7]), "m": self.choose([1, 3, 16, 21])}
        tensors = (tensor_of(param.ssa) for param in self.params)
        return [self.array([dim.evaluate(sizes) for dim in it.shape], it.dtype) for it in tensors]

    def grow(self, nodes, count):
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        steps += [self.step_unary, self.step_binary, self.step_binary, self.step_window] * 2
        while count:
            source = nodes[-1] if self.random.random() < 0.75 else self.choose(nodes)
            node = self.choose(steps)(source, nodes)
            if node is not None and product(node.shape).evaluate({"n": 7, "m": 21}) < 200_000:
                nodes.append(node)
                count -= 1

    def array(self, shape, dtype):
        if "float" in dtype:
            return np.asarray(self.numbers.standard_normal(shape), dtype)
        return np.asarray(self.numbers.integers(-9, 10, shape)).astype(dtype)

    def parameter(self, shape, dtype):
        self.params.append(relay.var(f"x{len(self.params)}", shape=shape, dtype=dtype))
        return Node(self.params[-1], exact=True)

    def constant(self, shape, dtype, fan_in=1):
        array = self.array([int(size) for size in shape], dtype)
        return relay.const(array / math.sqrt(fan_in) if "float" in dtype else array, dtype)

    def partner(self, x, nodes):
        """Something that broadcasts to `x`: an earlier node if there is one, or a new leaf."""
        fitting = [it for it in nodes if it.dtype == x.dtype and broadcasts(it.shape, x.shape)]
        if self.random.random() < 0.55:
            return self.choose(fitting or [x])
        if self.random.random() < 0.4:
            return Node(relay.const(self.choose([0, 1, 2, 3]), x.dtype), exact=True)
        shape = [self.choose([size, 1]) for size in x.shape[self.random.randint(0, x.rank) :]]
        if self.random.random() < 0.7:
            shape = [size if size == 1 or size.constant is not None else 1 for size in shape]
            return Node(self.constant(shape, x.dtype), exact=True)
        is_plain = all(size == 1 or size.constant is not None or size.name for size in shape)
        return self.parameter(shape, x.dtype) if is_plain else x

    def step_unary(self, x, nodes):
        if x.is_float and self.random.random() < 0.5:
            function = self.choose([relay.tanh, relay.sigmoid, relay.erf, nn.gelu, nn.leaky_relu])
            return x.computed(function(x.expr))
        functions = [nn.relu, relay.negative, relay.abs, relay.copy, lambda e: relay.clip(e, 0, 2)]
        return x.moved(self.choose(functions)(x.expr))

    def step_binary(self, x, nodes):
        y = self.partner(x, nodes)
        name = self.choose(["add", "add", "subtract", "multiply", "divide", "maximum", "minimum"])
        operands = [x.expr, y.expr]
        if name == "divide" and x.is_float:
            operands[1] = relay.abs(y.expr) + relay.const(1, x.dtype)
        elif name == "multiply" and x.is_float and not y.exact:
            operands[1] = relay.tanh(y.expr)
        elif self.random.random() < 0.3:
            operands.reverse()
        rounds = x.is_float and name not in ("maximum", "minimum")
        return Node(getattr(relay, name)(*operands), x.exact and y.exact and not rounds)

    def step_select(self, x, nodes):
        y, z = self.partner(x, nodes), self.partner(x, nodes)
        if x.exact and y.exact:
            condition = self.choose([relay.less, relay.greater_equal, relay.equal])(x.expr, y.expr)
            return z.moved(relay.where(condition, x.expr, z.expr))
        return None

    def step_cast(self, x, nodes):
        dtype = self.choose(self.dtypes)
        if x.exact or "float" in dtype:
            return x.moved(relay.cast(x.expr, dtype))
        return None

    def step_narrow(self, x, nodes):
        """A detour through a narrow dtype. Its rounding is the same wherever it is computed."""
        if not x.exact:
            return None
        dtype = self.choose(["bfloat16", "bfloat16", "float16", "int4", "uint4"])
        narrow = x.moved(relay.cast(x.expr, dtype))
        if "float" in dtype and self.random.random() < 0.6:
            operator = self.choose([relay.add, relay.multiply, relay.maximum])
            narrow = x.moved(operator(narrow.expr, relay.const(self.choose([0.3, -1.7]), dtype)))
        move = self.choose(
            [self.step_transpose, self.step_slice, self.step_take, self.step_reshape]
        )
        narrow = move(narrow, nodes) or narrow
        return narrow.moved(relay.cast(narrow.expr, x.dtype))

    def step_narrow_weight(self, x, nodes):
        if not x.rank or x.dtype != "float32" or (depth := x.shape[-1].constant) is None:
            return None
        units, dtype = (
            self.choose(SIZES),
            self.choose(["bfloat16", "float16", "int4", "uint4", "int8"]),
        )
        if "float" in dtype:
            weight = relay.cast(self.constant([units, depth], dtype, depth), "float32")
        else:
            block_size = self.choose([3, 8, 16, 32])
            blocks = [units, -(-depth // block_size)]
            levels, zeros = (self.constant(it, dtype) for it in ([units, depth], blocks))
            scales = self.constant(blocks, "float32", 64 * depth)
            weight = relay.dequantize(levels, scales, zeros, block_size=block_size)
        return x.computed(nn.dense(x.expr, weight))

    def step_transpose(self, x, nodes):
        return x.moved(relay.transpose(x.expr, self.random.sample(range(x.rank), x.rank)))

    def step_reshape(self, x, nodes):
        axis = self.random.randint(0, x.rank)
        before, after = x.shape[:axis], x.shape[axis:]
        if len(after) >= 2 and self.random.random() < 0.5:
            return x.moved(relay.reshape(x.expr, [*before, after[0] * after[1], *after[2:]]))
        if after and after[0].constant in (4, 8, 16) and x.rank < 5:
            return x.moved(relay.reshape(x.expr, [*before, 2, after[0] // 2, *after[1:]]))
        return x.moved(relay.expand_dims(x.expr, axis)) if x.rank < 4 else None

    def step_reduce(self, x, nodes):
        if not x.rank:
            return None
        axes = self.random.sample(range(x.rank), self.random.randint(1, min(x.rank, 2)))
        function = self.choose([relay.max, relay.min, relay.sum, relay.mean])
        result = function(x.expr, axis=axes, keepdims=self.random.random() < 0.6)
        return x.moved(result) if function in (relay.max, relay.min) else x.computed(result)

    def step_concatenate(self, x, nodes):
        y = self.choose([it for it in nodes if (it.shape, it.dtype) == (x.shape, x.dtype)])
        if x.rank:
            joined = relay.concatenate([x.expr, y.expr], self.random.randrange(x.rank))
            return Node(joined, x.exact and y.exact)
        return None

    def step_slice(self, x, nodes):
        axis = self.random.randrange(x.rank) if x.rank else None
        if axis is None or (size := x.shape[axis].constant or 0) < 2:
            return None
        cut = self.random.randrange(1, size)
        if self.random.random() < 0.5:
            return x.moved(relay.split(x.expr, [cut], axis)[self.choose([0, 1])])
        step = self.choose([1, 1, 2, -1])
        ends = [0, cut][::step] if step < 0 else [cut - 1, size]
        return x.moved(relay.strided_slice(x.expr, ends[:1], ends[1:], [step], axes=[axis]))

    def step_take(self, x, nodes):
        axis = self.random.randrange(x.rank) if x.rank else None
        if axis is None or not (size := x.shape[axis].constant):
            return None
        indices = relay.const(self.numbers.integers(0, size, self.choose([1, 3, 8])))
        return x.moved(relay.take(x.expr, indices, axis=axis))

    def step_pad(self, x, nodes):
        widths = [(0, 0)] * min(x.rank, 2)
        widths += [(self.choose([0, 1]), self.choose([0, 1, 2])) for _ in x.shape[2:]]
        if x.rank < 3:
            return None
        padded = x.moved(nn.pad(x.expr, widths, self.choose([0, 0, 1])))
        return self.step_window(padded, nodes) or padded

    def step_matmul(self, x, nodes):
        if not x.rank:
            return None
        if x.rank >= 2 and x.is_float and self.random.random() < 0.25:
            bounded = relay.tanh(x.expr)
            return x.computed(relay.matmul(bounded, bounded, transpose_b=True))
        if (depth := x.shape[-1].constant) is None:
            return None
        units = self.choose([depth, self.choose(SIZES)])
        if self.random.random() < 0.5:
            return x.computed(nn.dense(x.expr, self.constant([units, depth], x.dtype, depth)))
        return x.computed(relay.matmul(x.expr, self.constant([depth, units], x.dtype, depth)))

    def step_window(self, x, nodes):
        if x.rank not in (3, 4) or (depth := x.shape[1].constant) is None:
            return None
        size, suffix = self.choose([1, 3]), f"{x.rank - 2}d"
        window = {"strides": self.choose([1, 1, 2]), "padding": size // 2}
        if self.random.random() < 0.25:
            kind = self.choose(["max_pool", "avg_pool"]) if x.is_float else "max_pool"
            return x.computed(getattr(nn, kind + suffix)(x.expr, pool_size=size, **window))
        groups = self.choose([1, 1, depth, math.gcd(depth, 2)])
        channels = self.choose([depth, groups * self.choose([1, 3, 8])])
        shape = [channels, depth // groups, *[size] * (x.rank - 2)]
        weight = self.constant(shape, x.dtype, math.prod(shape[1:]))
        result = x.computed(getattr(nn, "conv" + suffix)(x.expr, weight, groups=groups, **window))
        return (self.random.random() < 0.5 and self.step_batch_norm(result, nodes)) or result

    def step_batch_norm(self, x, nodes):
        if x.rank < 2 or not x.is_float or (depth := x.shape[1].constant) is None:
            return None
        gamma, beta, mean, spread = (self.constant([depth], x.dtype) for _ in range(4))
        variance = relay.abs(spread) + relay.const(0.5, x.dtype)
        return x.computed(nn.batch_norm(x.expr, gamma, beta, mean, variance)[0])

    def step_softmax(self, x, nodes):
        if not x.rank or not x.is_float:
            return None
        axis = self.random.randrange(x.rank)
        if self.random.random() < 0.5:
            return x.computed(nn.softmax(x.expr, axis))
        powers = relay.exp(x.expr - relay.max(x.expr, axis, keepdims=True))
        return x.computed(powers / relay.sum(powers, axis, keepdims=True))

    def step_layer_norm(self, x, nodes):
        if not x.rank or not x.is_float:
            return None
        centred = x.expr - relay.mean(x.expr, -1, keepdims=True)
        variance = relay.mean(centred * centred, -1, keepdims=True)
        return x.computed(centred / relay.sqrt(variance + relay.const(0.1, x.dtype)))

    def step_attention(self, x, nodes):
        if x.rank < 2 or not x.is_float or x.shape[-2].evaluate({"n": 7, "m": 21}) > 64:
            return None
        key = relay.transpose(relay.tanh(x.expr), [*range(x.rank - 2), x.rank - 1, x.rank - 2])
        scores = x.computed(relay.matmul(x.expr, key) / relay.const(3, x.dtype))
        masked = scores.expr + self.partner(scores, nodes).expr
        return x.computed(relay.matmul(nn.softmax(self.choose([scores.expr, masked])), x.expr))

    def step_if(self, x, nodes):
        if self.depth == 2:
            return None
        steering = self.choose([it for it in nodes if it.exact])
        condition = relay.less(relay.min(steering.expr), relay.const(0, steering.dtype))
        condition = self.choose([condition, relay.logical_not(condition), relay.const(True)])
        then, otherwise = self.scope(x, nodes), self.scope(x, nodes)
        return Node(relay.If(condition, then.expr, otherwise.expr), then.exact and otherwise.exact)

    def step_let(self, x, nodes):
        if self.depth == 2:
            return None
        variable = x.moved(relay.var("v", shape=x.shape, dtype=x.dtype))
        body = self.scope(variable, nodes)
        return body.moved(relay.Let(variable.expr, x.expr, body.expr))

    def scope(self, x, nodes):
        """A value of the type of `x`, from steps that may share nodes with the code around them."""
        inner = [*nodes, x]
        self.depth += 1
        self.grow(inner, self.random.randint(1, 4))
        self.depth -= 1
        return next(it for it in reversed(inner) if (it.shape, it.dtype) == (x.shape, x.dtype))


def broadcasts(shape, target):
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)


def assert_same(actual, expected):
    for ours, reference in zip(actual, expected, strict=True):
        assert (ours.shape, ours.dtype) == (reference.shape, reference.dtype)
        if reference.dtype.kind == "f":
            margin = 3e-4 * max(float(np.abs(reference).max(initial=0)), 1)
            np.testing.assert_allclose(ours, reference, rtol=0, atol=margin)
        else:
            np.testing.assert_array_equal(ours, reference)


def long_run(quick, total):
    slow = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, total)]
    return [*range(quick), *slow]


@pytest.fixture
def restore_threads():
    threads = tenloom.get_num_threads()
    yield
    tenloom.set_num_threads(threads)


@pytest.mark.parametrize("seed", range(60))
def test_graph_passes_keep_the_meaning(seed):
    generator = Generator(10_000 + seed)
    module = generator.module().op
    arguments = generator.arguments()
    expected = interpret(module, arguments)
    with PassContext(opt_level=4):
        passes = pipeline("affine")
    names = [it.name for it in passes]
    run_passes(passes[: names.index("legalize-ops")], module, [verify_after])
    assert_same(interpret(module, arguments), expected)


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize("seed", long_run(quick=12, total=1700))
def test_native_code_equals_the_interpreter(seed):
    generator = Generator(seed)
    module = generator.module()
    with PassContext(opt_level=generator.choose([0, 1, 2, 3, 3, 3, 3, 4])):
        model = tenloom.compile(module)
    for threads in (1, generator.choose([2, 3])):
        tenloom.set_num_threads(threads)
        arguments = generator.arguments()
        assert_same(model(*arguments), interpret(module.op, arguments))
