"""Graph patterns, and above all where they are stricter than TVM's."""

import pytest

from tenloom.relax.dpl import PatternContext, is_call_dps_packed, is_const, is_op, is_var, wildcard


def node(name):
    return is_op(name)(None)


def test_a_match_is_one_to_one(graph):
    twice = graph("%a = relay.exp(%x) \n %b = relay.add(%a, %a) \n %b")
    parallel = graph("%a = relay.exp(%x) \n %c = relay.exp(%x) \n %b = relay.add(%a, %c) \n %b")
    with PatternContext() as ctx:
        is_op("add")(wildcard(), wildcard())
    assert ctx.match_dfb(parallel.block) and not ctx.match_dfb(twice.block)
    assert "another node has taken" in str(ctx.explain(twice.block))


@pytest.mark.parametrize(
    "shared", ["relay.constant dense<1.0> : tensor<f32>", "dataflow.shape [4]"]
)
def test_constants_and_shapes_may_stand_for_two_nodes(graph, shared):
    g = graph(f'%c = {shared} \n %a = dataflow.call_dps_packed "f"(%c, %c) : tensor<4xf32> \n %a')
    with PatternContext() as ctx:
        is_call_dps_packed("f", [wildcard(), wildcard()])
    assert ctx.match_dfb(g.block)


def test_patterns_that_describe_one_value_are_one_node(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %c = relay.add(%a, %b) \n %c")
    with PatternContext() as ctx:
        exp = node("exp")
        (exp.has_dtype("float32") & is_var("a")) ^ node("log")
        exp ^ node("add")
    assert ctx.match_dfb(g.block)[exp] is g.a


def test_backtracking_is_complete(graph):
    g = graph("""
        %a = relay.exp(%x)
        %b = relay.exp(%x)
        %c = relay.log(%a)
        %d = relay.add(%b, %c)
        %d""")
    with PatternContext() as ctx:
        plain, logged = node("exp"), node("exp")
        is_var("x").fork_to(plain, logged)
        logged ^ node("log")
    found = ctx.match_dfb(g.block)
    assert (found[plain], found[logged]) == (g.b, g.a)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [("%b", True), ("%b, %a", False), ("%c = relay.log(%a) \n %b, %c", False)],
)
def test_only_used_by_counts_consumers_and_outputs(graph, rest, expected):
    g = graph(f"%a = relay.exp(%x) \n %b = relay.add(%a, %a) \n {rest}")
    with PatternContext() as ctx:
        node("exp") >> node("add")
    assert bool(ctx.match_dfb(g.block)) == expected


@pytest.mark.parametrize(("index", "expected"), [(None, True), (0, False), (1, True), (2, False)])
@pytest.mark.parametrize("op", ["relay.add", 'dataflow.call_dps_packed "f"'])
def test_an_index_is_the_position_even_if_the_op_commutes(graph, op, index, expected):
    g = graph(f"%a = relay.exp(%x) \n %b = {op}(%y, %a) : tensor<4x4xf32> \n %b")
    with PatternContext() as ctx:
        node("exp").used_by(is_var("b"), index)
    assert bool(ctx.match_dfb(g.block)) == expected


def test_calls_commute_and_choose_among_alternatives(graph):
    g = graph("%c = relay.constant dense<1.0> : tensor<f32> \n %a = relay.multiply(%c, %x) \n %a")
    with PatternContext() as ctx:
        x, c = is_var("x"), is_const()
        is_op("add")(x, c) | is_op("multiply")(x, c)
    assert ctx.match_dfb(g.block)[c] is g.c


def test_dup_keeps_the_kind_and_index_of_each_edge(graph):
    g = graph("""
        %a = relay.exp(%x)
        %b = relay.subtract(%y, %a)
        %c = relay.log(%b)
        %d = relay.exp(%x)
        %e = relay.subtract(%y, %d)
        %f = relay.log(%e)
        %c, %f, %b, %e""")
    with PatternContext() as ctx:
        x = is_var("x")
        chain = is_op("exp")(x).only_used_by(node("subtract"), 1) ^ node("log")
        copy = chain.dup()
        x.fork_to(chain, copy)
    assert [(edge.only, edge.index) for edge in copy.edges] == [(True, 1), (False, None)]
    assert {ctx.match_dfb(g.block)[it[2]] for it in (chain, copy)} == {g.c, g.f}


def test_nested_and_incremental_contexts(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %b")
    with PatternContext() as outer:
        node("tanh") >> node("exp")
        for incremental in (False, True):
            with PatternContext(incremental) as inner:
                node("exp") >> node("log")
                assert PatternContext.current() is inner
                assert bool(inner.match_dfb(g.block)) != incremental
        assert PatternContext.current() is outer


def test_all_matches_come_in_program_order(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.exp(%a) \n %c = relay.exp(%b) \n %c")
    with PatternContext() as ctx:
        first, second = node("exp"), node("exp")
        first >> second
    pairs = [(found[first], found[second]) for found in ctx.match_all(g.block)]
    assert pairs == [(g.a, g.b), (g.b, g.c)]


def test_a_long_pattern_needs_no_deep_stack(graph):
    lines = [f"%v{index + 1} = relay.exp(%v{index})" for index in range(1200)]
    g = graph("\n".join(["%v0 = relay.log(%x)", *lines, "%v1200"]))
    with PatternContext() as ctx:
        chain = node("log")
        for _ in lines:
            chain = chain >> node("exp")
    assert ctx.match_dfb(g.block)[chain[-1]] is g.v1200


def test_explain_names_the_edge_that_fails(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.log(%a) \n %a, %b")
    with PatternContext() as ctx:
        node("exp") >> node("log")
    why = str(ctx.explain(g.block))
    assert "expected: exp(...) >> log(...)" in why
    assert "relay.exp (%a) also leaves the block" in why
