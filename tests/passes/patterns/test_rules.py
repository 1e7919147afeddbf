"""Rules, their index and their driver."""

import random

import numpy as np
import pytest
from xdsl.dialects import arith
from xdsl.ir import Block
from xdsl.pattern_rewriter import PatternRewriteWalker

from tenloom import TenloomError
from tenloom.dialects import dataflow, relay
from tenloom.dialects.text import location_of, make_context, parse_module, verify
from tenloom.passes.patterns import (
    PatternContext,
    RuleSet,
    array_of,
    captures,
    constant,
    is_call_dps_packed,
    is_const,
    is_op,
    ops,
    rule,
)
from tenloom.passes.patterns.constants import constant_like
from tenloom.passes.patterns.index import RuleIndex
from tenloom.passes.patterns.order import Order
from tenloom.passes.relay.interpreter import interpret

x, y, inner, outer = captures("x y inner outer")


@rule(ops.transpose(ops.transpose(x, axes=inner), axes=outer))
def merge_transposes(x, inner, outer):
    return ops.transpose(x, axes=tuple(inner[axis] for axis in outer))


@rule(ops.log(ops.exp(x)))
def log_of_exp(x):
    return x


@rule(ops.exp(x))
def exp_to_tanh(x):
    return ops.tanh(x)


@rule(ops.tanh(x))
def tanh_to_exp(x):
    return ops.exp(x)


def own_driver(rules, module):
    rules.apply(module)


def xdsl_driver(rules, module):
    PatternRewriteWalker(rules).rewrite_module(module)


def as_pass(rules, module):
    rules.as_pass("mine")().apply(make_context(), module)


drivers = pytest.mark.parametrize("drive", [own_driver, xdsl_driver, as_pass])


@drivers
def test_a_rewrite_keeps_the_name_type_and_location(graph, drive):
    g = graph(
        """%a = relay.transpose(%x, axes = [1, 2, 0])
        %b = relay.transpose(%a, axes = [0, 2, 1])
        %c = relay.transpose(%b, axes = [2, 1, 0])
        %c""",
        "tensor<2x3x4xf32>",
    )
    before = g.c.type, location_of(g.c.op)
    drive(RuleSet(merge_transposes), g.module)
    assert g.op_names() == ["transpose"]
    assert (g.c.type, location_of(g.c.op)) == before
    assert g.c.op.axes == (2, 0, 1)


def test_a_value_that_is_used_outside_the_match_stays(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %c = relay.add(%a, %b) \n %c")
    RuleSet(log_of_exp).apply(g.module)
    assert g.op_names() == ["exp", "add"]


def test_an_impure_operand_stays(graph):
    body = '%a = dataflow.call_packed "f"(%x) : tensor<4x4xf32> \n %b = relay.exp(%a) \n %b'
    g = graph(body, in_block=False)
    RuleSet(rule(ops.exp(x))(lambda: g.y)).apply(g.module)
    assert g.op_names() == ["call_packed"]


def test_priority_side_conditions_and_drafts(graph):
    @rule(ops.add(x, is_const().named("c")), when=lambda c: array_of(c) > 1, priority=1)
    def large(x):
        return ops.exp(x)

    @rule(ops.add(x, y), priority=2)
    def declines(x):
        ops.negative(x)

    fallback = rule(ops.add(x, is_const()))(lambda x: ops.log(x))
    g = graph("""
        %one = relay.constant dense<1.0> : tensor<f32>
        %two = relay.constant dense<2.0> : tensor<f32>
        %a = relay.add(%two, %x)
        %b = relay.add(%a, %one)
        %b""")
    assert RuleSet(fallback, large, declines).apply(g.module) == 2
    assert g.op_names() == ["exp", "log"]
    assert g.x.has_one_use()


def test_a_use_count_that_drops_enables_a_rule(graph):
    alone = rule(ops.tanh(ops.exp(x).has_one_user()))(lambda x: ops.sigmoid(x))
    g = graph("%a = relay.exp(%x) \n %b = relay.tanh(%a) \n %c = relay.log(%a) \n %b, %c")
    RuleSet(alone, log_of_exp).apply(g.module)
    assert g.op_names() == ["sigmoid", "tuple"]


def test_a_value_from_an_earlier_block_becomes_its_output():
    module = parse_module("""dataflow.func @f(%x: tensor<4xf32>) {
        %r = dataflow.block {
          %a = relay.tanh(%x)
          %b = relay.exp(%a)
          dataflow.output %b
        }
        %c = relay.log(%r)
        relay.return %c }""")
    RuleSet(log_of_exp).apply(module)
    verify(module)
    block = module.ops.first.returned.op
    assert [op.name for op in block.block.ops] == ["relay.tanh", "dataflow.output"]


def test_a_constant_that_a_rule_keeps_can_serve_many_functions(graph):
    two = constant(2, "float32")
    rules = RuleSet(rule(ops.add(x, x))(lambda x: ops.multiply(x, two)))
    for _ in range(2):
        g = graph("%a = relay.add(%x, %x) \n %a")
        rules.apply(g.module)
        assert g.op_names() == ["constant", "multiply"]


def test_rules_on_another_dialect():
    module = parse_module("""func.func @f(%a: i32) -> i32 {
        %p = arith.addi %a, %a : i32
        func.return %p : i32 }""")
    double = rule(is_op("arith.addi")(x, x))(
        lambda x: arith.ShLIOp(x, arith.ConstantOp.from_int_and_width(1, 32))
    )
    RuleSet(double).apply(module)
    verify(module)
    assert [op.name for op in module.ops.first.body.ops][:2] == ["arith.constant", "arith.shli"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: ops.sum(x), "replaces a value of type Tensor.*with one of type float32"),
        (lambda x: ops.cast(x, dtype="int32"), "replaces a value of type"),
        (lambda x: ops.add(x, np.ones(3, "float32")), "cannot apply add"),
        (lambda x: dataflow.CallPackedOp("f", [x], x.type), "has effects"),
        (lambda x: 3, "expected an expression"),
        (lambda x: y, "must give values"),
        (lambda x: Block(arg_types=[x.type]).args[0], "not visible here"),
    ],
)
def test_a_bad_replacement_is_an_error_that_changes_nothing(graph, build, message):
    g = graph("%a = relay.exp(%x) \n %a")
    with pytest.raises(TenloomError, match=f"cannot apply the rule '<lambda>'.*{message}"):
        RuleSet(rule(ops.exp(x))(build)).apply(g.module)
    assert g.op_names() == ["exp"]


def test_a_type_that_is_not_provably_the_same_declines():
    module = parse_module("""
    relay.func @f(%a: !relay.tensor<[n], f32>, %b: !relay.tensor<[m], f32>) {
        %c = dataflow.call_dps_packed "f"(%a, %b) : !relay.tensor<[n], f32>
        relay.return %c }""")
    assert RuleSet(rule(is_call_dps_packed("f", [x, y]))(lambda y: y)).apply(module) == 0


def test_a_parameter_that_nothing_captures_is_an_error():
    with pytest.raises(TenloomError, match="captures nothing called 'z'"):
        rule(ops.exp(x))(lambda z: z)


@drivers
def test_rules_that_never_settle_are_named(graph, drive):
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %c = relay.exp(%b) \n %c")
    with pytest.raises(TenloomError, match=r"never settle.*'exp_to_tanh', 'tanh_to_exp' after"):
        drive(RuleSet(log_of_exp, exp_to_tanh, tanh_to_exp), g.module)


def test_a_rule_that_wraps_its_root_runs_once_or_never_settles(graph):
    rules = RuleSet(rule(ops.exp(x))(lambda root: ops.abs(root)))
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %b")
    rules.apply(g.module, once=True)
    assert g.op_names() == ["exp", "abs", "log"]
    with pytest.raises(TenloomError, match="never settle"):
        rules.apply(g.module)


def merge_exps():
    with PatternContext() as pair:
        ops.exp(x).named("p"), ops.exp(y).named("q")

    @rule(pair)
    def merge(p, q, x, y):
        both = ops.sinh(ops.stack(x, y))
        return {p: ops.take(both, constant(0), axis=0), q: ops.take(both, constant(1), axis=0)}

    return RuleSet(merge)


def test_several_roots_hoist_what_comes_later(graph):
    g = graph("""
        %a = relay.exp(%x)
        %b = relay.log(%a)
        %c = relay.tanh(%y)
        %d = relay.exp(%c)
        %b, %d""")
    assert merge_exps().apply(g.module) == 1
    names = g.op_names()
    assert names[:3] == ["tanh", "stack", "sinh"] and names[-2:] == ["log", "tuple"]


def test_a_rewrite_that_would_make_a_cycle_is_declined(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %c = relay.exp(%b) \n %c")
    assert merge_exps().apply(g.module) == 0
    assert g.op_names() == ["exp", "log", "exp"]


def test_no_effect_is_hoisted(graph):
    body = """%a = relay.exp(%x)
        %b = dataflow.call_packed "first"(%a) : tensor<4x4xf32>
        %c = dataflow.call_packed "second"(%y) : tensor<4x4xf32>
        %d = relay.exp(%c)
        %d"""
    assert merge_exps().apply(graph(body, in_block=False).module) == 0


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_compute_the_same_after_rewrites_with_several_roots(graph, seed):
    rng, names, lines = random.Random(seed), ["%x", "%y", "%z"], []
    for index in range(14):
        op, arity = rng.choice([("tanh", 1), ("tanh", 1), ("add", 2), ("negative", 1)])
        lines.append(f"%v{index} = relay.{op}({', '.join(rng.choices(names, k=arity))})")
        names.append(f"%v{index}")
    g = graph("\n".join([*lines, ", ".join(names[-4:])]))
    with PatternContext() as pair:
        ops.tanh(x).named("p"), ops.tanh(y).named("q")

    @rule(pair, when=lambda x, y: relay.tensor_of(x).ndim == relay.tensor_of(y).ndim == 2)
    def merge(p, q, x, y):
        both = ops.tanh(ops.stack(x, y))
        return {p: ops.take(both, constant(0), axis=0), q: ops.take(both, constant(1), axis=0)}

    args = list(np.random.default_rng(seed).normal(size=(3, 4, 4)).astype("float32"))
    expected = interpret(g.module, args)
    RuleSet(merge).apply(g.module)
    verify(g.module)
    np.testing.assert_allclose(interpret(g.module, args), expected, rtol=1e-5)


def test_a_long_chain_is_rewritten_without_recursion(graph):
    g = graph("%a = relay.tanh(%x) \n %a")
    value, end = g.a, g.block.output
    for step in [ops.exp, ops.log] * 2500:
        value = step(value)
        end.parent.insert_op_before(value.op, end)
    end.operands = [value]
    assert RuleSet(log_of_exp).apply(g.module) == 2500
    assert g.op_names() == ["tanh"]


def test_the_index_offers_only_rules_that_can_apply(graph):
    g = graph("""%a = dataflow.call_dps_packed "f"(%x) : tensor<4x4xf32>
        %b = relay.exp(%a)
        %c = relay.log(%b)
        %c""")
    by_callee = [rule(ops.exp(is_call_dps_packed(name)))(lambda: None) for name in "efg"]
    log_of_tanh = rule(ops.log(ops.tanh(x)))(lambda: None)
    index = RuleIndex([*by_callee, log_of_tanh, log_of_exp, merge_transposes])
    assert index.candidates(g.a.op) == []
    assert index.candidates(g.b.op) == [by_callee[1]]
    assert index.candidates(g.c.op) == [log_of_exp]


def test_ranks_follow_the_block_however_many_ops_go_in_one_place(graph):
    g, order = graph("%a = relay.exp(%x) \n %b = relay.exp(%a) \n %b"), Order()
    for _ in range(300):
        g.block.block.insert_op_before(new := ops.exp(g.x).op, g.b.op)
        order.rank(new)
    ranks = [order.rank(op) for op in g.block.block.ops]
    assert ranks == sorted(set(ranks))


@pytest.mark.parametrize("number", [0.5, float("inf"), float("nan")])
def test_a_number_that_no_integer_holds_is_an_error(number):
    like = arith.ConstantOp.from_int_and_width(1, 32).result
    assert array_of(constant_like(2.0, like)) == 2
    with pytest.raises(TenloomError, match="is not a value of i32"):
        constant_like(number, like)
