"""Random programs with branches, loops, closures and shared nodes, against plain Python."""

import random

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.passes.context import PassContext
from tenloom.passes.relay.interpreter import interpret

VECTOR = relay.TensorType(["n"], "int32")


class Generator:
    """Builds each expression together with its meaning, a function of the variables' values."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def variable(self, type_=None):
        var = relay.var("v", type_)
        return var, lambda env: env[var]

    def expression(self, pool, depth):
        if depth == 0:
            return self.random.choice(pool)
        forms = [self.arithmetic, self.view, self.branch, self.let, self.item, self.loop, self.call]
        node = self.random.choice(forms)(pool, depth - 1)
        pool.append(node)
        return node

    def arithmetic(self, pool, depth):
        (a, f), (b, g) = self.expression(pool, depth), self.expression(pool, depth)
        if self.random.random() < 0.5:
            return a - b, lambda env: f(env) - g(env)
        return a * b + relay.const(3), lambda env: f(env) * g(env) + np.int32(3)

    def view(self, pool, depth):
        a, f = self.expression(pool, depth)
        return relay.squeeze(relay.expand_dims(a, 0), [0]), f

    def condition(self, pool):
        a, f = self.random.choice(pool)
        return relay.sum(a) > relay.const(0), lambda env: f(env).sum(dtype=np.int32) > 0

    def branch(self, pool, depth):
        c, test = self.condition(pool)
        (a, f), (b, g) = self.expression(pool, depth), self.expression(pool, depth)
        return relay.If(c, a, b), lambda env: f(env) if test(env) else g(env)

    def let(self, pool, depth):
        (a, f), bound = self.expression(pool, depth), self.variable()
        b, g = self.expression([*pool, bound, bound], depth)
        return relay.Let(bound[0], a, b), lambda env: g({**env, bound[0]: f(env)})

    def item(self, pool, depth):
        c, test = self.condition(pool)
        (a, f), (b, g) = self.expression(pool, depth), self.expression(pool, depth)
        pair = relay.If(c, relay.Tuple([a, b]), relay.Tuple([b, b]))
        return pair[0] + pair[1], lambda env: (f(env) if test(env) else g(env)) + g(env)

    def function(self, pool, depth):
        param = self.variable(self.random.choice([None, VECTOR]))
        body, f = self.expression([*pool, param, param], depth)
        return relay.Function([param[0]], body), lambda env, x: f({**env, param[0]: x})

    def call(self, pool, depth):
        c, test = self.condition(pool)
        (one, f), (other, g) = self.function(pool, depth), self.function(pool, 1)
        a, h = self.expression(pool, depth)
        if self.random.random() < 0.5:
            return one(a), lambda env: f(env, h(env))
        return relay.If(c, one, other)(a), lambda env: (f if test(env) else g)(env, h(env))

    def loop(self, pool, depth):
        loop, count, x, y = relay.var("loop"), relay.var("i"), self.variable(), self.variable()
        steps = [self.expression([*pool, x, y, x, y], self.random.randint(0, depth)) for _ in "xy"]
        starts = [self.random.choice(pool) for _ in "xy"]
        again = loop(count - relay.const(1), *(step for step, _ in steps))
        body = relay.If(count > relay.const(0), again, x[0] - y[0])
        start = loop(relay.const(3), *(value for value, _ in starts))

        def meaning(env):
            state = [f(env) for _, f in starts]
            for _ in range(3):
                state = [f({**env, x[0]: state[0], y[0]: state[1]}) for _, f in steps]
            return state[0] - state[1]

        return relay.Let(loop, relay.Function([count, x[0], y[0]], body), start), meaning


def check(seed):
    generator = Generator(seed)
    inputs = [generator.variable(VECTOR), generator.variable(VECTOR)]
    body, meaning = generator.expression(list(inputs), 3)
    module = tenloom.IRModule.from_expr(relay.Function([var for var, _ in inputs], body))
    reparsed = tenloom.parse(str(module) if seed % 3 else module.mlir())
    with PassContext(opt_level=3 * (seed % 2)):
        model = tenloom.compile(reparsed)
    for size in (1, 5, 40):
        arrays = np.random.default_rng([seed, size]).integers(-9, 9, (2, size), np.int32)
        expected = meaning({var: array for (var, _), array in zip(inputs, arrays, strict=True)})
        np.testing.assert_array_equal(interpret(module.op, list(arrays)), expected)
        np.testing.assert_array_equal(model(*arrays), expected)


@pytest.mark.parametrize("seed", range(12))
def test_random_program(seed):
    check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12, 150))
def test_more_random_programs(seed):
    check(seed)
