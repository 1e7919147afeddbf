"""Mistakes that other pattern matchers have shipped."""

import numpy as np

import tenloom
from tenloom import relay
from tenloom.passes.patterns import RuleSet, captures, ops, rule
from tenloom.passes.patterns.partition import Composite, partition
from tenloom.relay.dataflow_pattern import (
    DFPatternCallback,
    FunctionPattern,
    dominates,
    is_constant,
    is_op,
    wildcard,
)


def test_partitioning_leaves_a_match_whose_inner_value_is_used_outside(graph):
    body = "%c = relay.nn.conv2d(%x, %y) \n %r = relay.nn.relu(%c) \n %a = relay.add(%c, %r) \n %a"
    g = graph(body, "tensor<1x1x4x4xf32>")
    partition(g.module, [Composite("conv_relu", is_op("nn.relu")(is_op("nn.conv2d")(None)))])
    assert g.op_names() == ["nn.conv2d", "nn.relu", "add"]


def test_each_op_is_in_at_most_one_group(graph):
    g = graph("""
        %m1 = relay.matmul(%x, %y)
        %m2 = relay.matmul(%y, %x)
        %a = relay.add(%m1, %z)
        %b = relay.add(%a, %m2)
        %c = relay.add(%b, %z)
        %c""")
    add = is_op("add")
    pattern = add(add(is_op("matmul")(None), wildcard()), wildcard())
    partition(g.module, [Composite("matmul_add_add", pattern)])
    assert g.op_names() == ["matmul", "add", "call"]
    names = [op.name for op in g.module.walk()]
    assert (names.count("relay.matmul"), names.count("relay.add")) == (2, 3)
    x, y, z = np.random.default_rng(0).normal(size=(3, 4, 4)).astype("float32")
    got = tenloom.compile(tenloom.IRModule(g.module))(x, y, z)
    np.testing.assert_allclose(got, x @ y + y @ x + 2 * z, rtol=1e-4, atol=1e-5)


def test_an_alternative_of_commutative_ops_commutes():
    expr = relay.add(relay.const(1.0), relay.var("x"))
    assert is_op("add")(wildcard(), is_constant()).match(expr)
    assert (is_op("add") | is_op("multiply"))(wildcard(), is_constant()).match(expr)


def test_a_diamond_that_ends_in_a_function_call_is_rewritten():
    x, a, b = (relay.var(name, shape=(4, 4)) for name in "xab")
    product = relay.matmul(x, x)
    expr = relay.Function([a, b], a + b)(relay.exp(product), relay.tanh(product))

    class ToParent(DFPatternCallback):
        parent = is_op("matmul")(None)
        pattern = dominates(parent, wildcard()(None), FunctionPattern(None, wildcard())(None))

        def callback(self, pre, post, node_map):
            return node_map[self.parent][0]

    assert tenloom.ir.structural_equal(ToParent().rewrite(expr), product)


def test_a_replacement_that_equals_its_match_stops_the_rewriter(graph):
    x, y = captures("x y")
    rules = [
        rule(ops.add(x, y))(lambda x, y: ops.add(x, y)),
        rule(ops.exp(ops.add(x, y)))(lambda x, y: ops.exp(ops.add(x, y))),
        rule(ops.multiply(x, 2))(lambda x: ops.multiply(x, 2)),
        rule(wildcard())(lambda root: root),
    ]
    g = graph("""
        %two = relay.constant dense<2.0> : tensor<f32>
        %a = relay.add(%x, %y)
        %b = relay.exp(%a)
        %c = relay.multiply(%b, %two)
        %c""")
    assert RuleSet(rules).apply(g.module) == 0
