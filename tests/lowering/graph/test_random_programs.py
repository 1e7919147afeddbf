"""Random programs with branches, loops, closures and shared nodes, against plain Python."""

import random

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.dialects.text import print_module
from tenloom.lowering.registry import parse_passes
from tenloom.passes.manager.context import PassContext
from tenloom.passes.manager.runner import run_passes, verify_after
from tenloom.passes.relay.interpreter import interpret

VECTOR = relay.TensorType(["n"], "int32")
SEEDS = [*range(10), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(10, 300))]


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


def random_program(seed, depth=3):
    """A module, and some pairs of arguments and result."""
    generator = Generator(seed)
    (x, _), (y, _) = inputs = [generator.variable(VECTOR), generator.variable(VECTOR)]
    body, meaning = generator.expression(inputs, depth)
    rng = np.random.default_rng(seed)
    arguments = [list(rng.integers(-9, 9, (2, size), np.int32)) for size in (1, 5, 40)]
    cases = [(args, meaning({x: args[0], y: args[1]})) for args in arguments]
    return tenloom.IRModule.from_expr(relay.Function([x, y], body)), cases


@pytest.mark.parametrize("seed", SEEDS)
def test_native_code(seed):
    module, cases = random_program(seed)
    reparsed = tenloom.parse(str(module) if seed % 3 else module.mlir())
    with PassContext(opt_level=3 * (seed % 2)):
        model = tenloom.compile(reparsed)
    for args, expected in cases:
        np.testing.assert_array_equal(model(*args), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_lowered_closures_enter_the_pipeline_at_the_top(seed):
    module, cases = random_program(seed)
    run_passes(parse_passes("select-entries,lower-closures"), module.op, [verify_after])
    with PassContext(opt_level=3 * (seed % 2)):
        model = tenloom.compile(tenloom.parse(print_module(module.op)))
    for args, expected in cases:
        np.testing.assert_array_equal(model(*args), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_language_passes(seed):
    module, cases = random_program(seed)
    names = ["InferType", "Inline", "LambdaLift", "ToANormalForm", "ToGraphNormalForm"]
    for name in random.Random(seed).sample(names, len(names)):
        module = getattr(relay.transform, name)()(module)
        module = tenloom.parse(str(module)) if seed % 2 else tenloom.IRModule(module.functions)
        for args, expected in cases:
            np.testing.assert_array_equal(interpret(module.op, args), expected, err_msg=name)
