"""The pattern language on Relay expressions."""

import numpy as np

import tenloom
from tenloom import relay
from tenloom.ir import assert_structural_equal
from tenloom.relay.dataflow_pattern import (
    DFPatternCallback,
    dominates,
    is_constant,
    is_if,
    is_let,
    is_op,
    is_var,
    rewrite,
    wildcard,
)

x, y = relay.var("x", shape=(4,)), relay.var("y", shape=(4,))
flag = relay.var("flag", "bool")


class Replace(DFPatternCallback):
    def __init__(self, name, build, **options):
        super().__init__(**options)
        self.operand, self.build = wildcard(), build
        self.pattern = is_op(name)(self.operand)

    def callback(self, pre, post, node_map):
        return self.build(node_map[self.operand][0])


def test_if_and_let():
    v = relay.var("v")
    expr = relay.Let(v, x + relay.const(1.0), relay.If(flag, v, y))
    bound = is_var("v")
    assert is_let(bound, wildcard() + is_constant(), is_if(is_var(), bound, wildcard())).match(expr)
    assert not is_let(bound, wildcard(), is_if(is_var(), wildcard(), bound)).match(expr)


def test_other_expressions_on_a_value_are_not_its_users():
    parent = relay.exp(x)
    unrelated = relay.log(parent)
    pattern = dominates(is_op("exp")(None), is_op("tanh")(None), wildcard() + wildcard())
    assert pattern.match(relay.tanh(parent) + parent)
    assert not pattern.match(relay.tanh(parent) + unrelated)


def test_callbacks_run_to_a_fixed_point_inside_branches_and_keep_free_variables():
    expr = relay.If(flag, relay.exp(x), relay.log(y))
    got = rewrite([Replace("log", relay.tanh), Replace("exp", relay.log)], expr)
    assert_structural_equal(got, relay.If(flag, relay.tanh(x), relay.tanh(y)))
    assert_structural_equal(expr, relay.If(flag, relay.exp(x), relay.log(y)))


def test_rewrite_once():
    got = Replace("exp", lambda it: relay.exp(-it), rewrite_once=True).rewrite(relay.exp(x))
    assert_structural_equal(got, relay.exp(-x))


def test_a_replacement_may_hold_control_flow_and_variables_of_the_expression():
    guarded = Replace("log", lambda it: relay.If(relay.sum(it) > 0, relay.sqrt(it), y))
    got = guarded.rewrite(relay.log(x) + y)
    assert_structural_equal(got, relay.If(relay.sum(x) > 0, relay.sqrt(x), y) + y)
    function = guarded.rewrite(relay.Function([x, y], relay.log(x) + y))
    assert_structural_equal(function, relay.Function([x, y], got))


def test_partition_makes_a_local_function_that_runs():
    pattern = is_op("exp")(wildcard() + wildcard())
    function = relay.Function([x, y], relay.exp(x + y) * y)
    assert_structural_equal(pattern.partition(function, check=lambda _: False), function)
    got = pattern.partition(function, {"Composite": "add_exp"})
    attrs = got.body.args[0].op.attrs
    assert (attrs.Composite, attrs.PartitionedFromPattern) == ("add_exp", "add_exp_")
    assert_structural_equal(pattern.partition(got), got)
    data = np.float32([0, 1, 2, 3])
    model = tenloom.compile(tenloom.IRModule.from_expr(got))
    np.testing.assert_allclose(model(data, data), np.exp(data * 2) * data, rtol=1e-5)
