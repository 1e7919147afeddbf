"""Each kind of node pattern, in Python and again after a trip through the dpl dialect."""

import pytest

from tenloom import TenloomError
from tenloom.dialects.relay import Fusion, tensor_type
from tenloom.dialects.symbolic import symbol
from tenloom.dialects.text import parse_module
from tenloom.passes.patterns import captures, ops
from tenloom.passes.patterns.from_dpl import LoadedPattern
from tenloom.relax.dpl import (
    ExternFuncPattern,
    FunctionPattern,
    dominates,
    has_attr,
    has_dtype,
    has_shape,
    has_type,
    is_call_dps_packed,
    is_call_packed,
    is_const,
    is_dfv,
    is_expr,
    is_gv,
    is_if,
    is_let,
    is_op,
    is_shape,
    is_tuple,
    is_tuple_get_item,
    is_var,
    wildcard,
)

n, m = symbol("n"), symbol("m")
add, exp, subtract = is_op("add"), is_op("exp"), is_op("subtract")


def matches(pattern, value):
    reread = LoadedPattern(parse_module(pattern.mlir()).ops.first).pattern
    assert reread.mlir() == pattern.mlir()
    assert reread.match(value) == pattern.match(value) == bool(pattern.explain(value))
    return pattern.match(value)


def test_variables(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.exp(%a) \n %b")
    assert matches(is_var("x"), g.x) and not matches(is_var("y"), g.x)
    assert matches(is_dfv("a"), g.a) and matches(is_var("a"), g.a)
    assert matches(is_var(), g.b) and not matches(is_dfv(), g.b) and not matches(is_dfv(), g.x)


def test_an_unbound_relay_value_is_no_variable(graph):
    g = graph('%a = relay.exp(%x) \n %v = relay.let "v" = %a \n %v', in_block=False)
    assert not matches(is_var(), g.a)
    assert matches(is_var("v"), g.v)


@pytest.mark.parametrize("name", ["add", "relay.add", "relax.add"])
def test_an_operator_has_three_names(graph, name):
    assert matches(is_op(name)(is_var(), is_var()), graph("%a = relay.add(%x, %y) \n %a").a)


def test_a_misspelt_operator_is_an_error():
    with pytest.raises(TenloomError, match="did you mean 'multiply'"):
        is_op("relax.multipy")


def test_a_pattern_used_twice_is_one_value(graph):
    g = graph("%a = relay.add(%x, %x) \n %b = relay.add(%a, %y) \n %b")
    w = wildcard()
    assert matches(add(w, w), g.a) and not matches(add(w, w), g.b)
    assert matches(add(wildcard(), wildcard()), g.a)


def test_only_commutative_ops_commute_and_nothing_is_reassociated(graph):
    g = graph(
        "%a = relay.add(%x, %y) \n %b = relay.add(%a, %z) \n %c = relay.subtract(%b, %x) \n %c"
    )
    x, y, z = map(is_var, "xyz")
    assert matches(add(z, add(y, x)), g.b)
    assert not matches(add(x, add(y, z)), g.b)
    assert not matches(subtract(x, wildcard()), g.c)


def test_a_choice_deep_in_one_operand_is_revised_for_the_next(graph):
    g = graph("%a = relay.add(%x, %y) \n %b = relay.subtract(%a, %y) \n %b")
    first = wildcard()
    pattern = subtract(add(first, wildcard()), first)
    assert matches(pattern, g.b)
    assert pattern.extract_matched_expr(g.b)[first] is g.y


def test_not_sees_what_is_bound_after_it(graph):
    g = graph("%a = relay.subtract(%x, %y) \n %b = relay.subtract(%a, %a) \n %b")
    w = wildcard()
    assert matches(subtract(~w, w), g.a) and not matches(subtract(~w, w), g.b)


@pytest.mark.parametrize(
    ("data", "number", "expected"),
    [
        ("dense<0.0> : tensor<2xf32>", 0.0, True),
        ("dense<-0.0> : tensor<2xf32>", 0.0, False),
        ("dense<[0.0, -0.0]> : tensor<2xf32>", 0.0, False),
        ("dense<0.1> : tensor<f32>", 0.1, True),
        ("dense<[1, 2]> : tensor<2xi32>", 1, False),
        ("dense<1> : tensor<2xi32>", 1.0, True),
        ("dense<1> : tensor<2xi32>", 1.5, False),
        ("dense<255> : tensor<2xui8>", -1, False),
    ],
)
def test_filled_constants(graph, data, number, expected):
    g = graph(f"%c = relay.constant {data} \n %c")
    assert matches(is_const(), g.c)
    assert matches(is_const(number), g.c) == expected


def test_types_and_symbolic_shapes(graph):
    x = graph("%x", "!relay.tensor<[n, n + m, m], f32>", in_block=False).x
    assert matches(has_shape([n, m + n, m]), x) and matches(has_shape([None, None, "m"]), x)
    assert not matches(has_shape([m, m + n, n]), x) and not matches(has_shape([n]), x)
    assert matches(has_dtype("float32"), x) and not matches(has_dtype("int32"), x)
    assert matches(has_type(tensor_type(None, "float32")), x)
    assert not matches(has_type(tensor_type((n,), None)), x)


def test_same_shape(graph):
    g = graph(
        "%s = relay.sum(%y, axis = [0]) \n %a = relay.add(%x, %s) \n %b = relay.add(%a, %y) \n %b"
    )
    left, right = wildcard(), wildcard()
    pattern = add(left.same_shape_as(right), right)
    assert matches(pattern, g.b) and not matches(pattern, g.a)
    unknown = graph("%a = relay.add(%x, %y) \n %a", "tensor<?xf32>")
    assert not matches(pattern, unknown.a)


def test_attributes(graph):
    g = graph(
        "%a = relay.sum(%x, axis = [0], keepdims = true) \n %b = relay.sum(%a, axis = [1]) \n %b"
    )
    x, axis = captures("x axis")
    assert matches(has_attr({"axis": [0], "exclude": False}), g.a)
    assert not matches(has_attr({"axes": [0]}), g.a)
    assert matches(ops.sum(ops.sum(x, axis=0), axis=axis), g.b)
    assert not matches(ops.sum(ops.sum(x, axis=axis), axis=axis), g.b)
    assert matches(has_attr({"TOpPattern": Fusion.REDUCTION})(None), g.a)
    with pytest.raises(TenloomError, match="no attribute 'axes'"):
        ops.sum(x, axes=0)


def test_tuples_and_items(graph):
    g = graph("%t = relay.tuple(%x, %y, %x) \n %i = relay.item %t[2] \n %i")
    x, y = is_var("x"), is_var("y")
    assert matches(is_tuple([x, y, x]), g.t) and not matches(is_tuple([x, y]), g.t)
    assert matches(is_tuple([wildcard(), x, x], unordered=True), g.t)
    assert not matches(is_tuple([y, y, x], unordered=True), g.t)
    assert matches(is_tuple(None)[None], g.i) and matches(is_tuple_get_item(wildcard(), -1), g.i)
    assert not matches(is_tuple([x, y, x])[0], g.i)


def test_a_wide_unordered_tuple_fails_without_trying_every_order(graph):
    names = [f"%v{index}" for index in range(30)]
    lines = [f"{name} = relay.exp(%x)" for name in names]
    g = graph("\n".join([*lines, f"%t = relay.tuple({', '.join(names)})", "%t"]))
    assert not is_tuple([wildcard() for _ in range(29)] + [is_const()], unordered=True).match(g.t)
    two_alike = [is_var("v3"), is_var("v3")]
    assert not is_tuple([wildcard() for _ in range(28)] + two_alike, unordered=True).match(g.t)


def test_variadic_operands_match_flat_or_as_a_tuple(graph):
    g = graph("%c = relay.concatenate(%x, %y) \n %c")
    x, y = is_var("x"), is_var("y")
    assert matches(is_op("concatenate")(x, y), g.c)
    assert matches(is_op("relax.concat")(is_tuple([y, x], unordered=True)), g.c)
    assert matches(is_op("concatenate")(x, varg_default_wildcard=True), g.c)


def test_calls_that_leave_the_graph(graph):
    g = graph("""
        %s = dataflow.shape [4, 4]
        %a = dataflow.call_dps_packed "f"(%x, %y) : tensor<4xf32>
        %b = dataflow.call_packed pure "g"(%a, %s) : tensor<4xf32>
        %b""")
    assert matches(is_call_dps_packed("f", [is_var("x"), wildcard()]), g.a)
    assert matches(
        is_call_dps_packed("f", is_tuple([is_var("y"), wildcard()], unordered=True)), g.a
    )
    assert not matches(is_call_dps_packed("g"), g.a)
    assert matches(is_call_packed("g", [is_call_dps_packed("f"), is_shape([4, 4])]), g.b)
    assert not matches(ExternFuncPattern("g")(wildcard()), g.b)


def test_functions_if_and_let(graph):
    g = graph(
        """
        %c = relay.constant dense<true> : tensor<i1>
        %f = relay.fn(%p: tensor<4x4xf32>) attributes {Composite = "e"} {
          %e = relay.exp(%p)
          relay.return %e
        }
        %call = relay.apply %f(%x)
        %v = relay.let "v" = %call
        %w = relay.let "w" = %y
        %r = relay.if %c { relay.yield %v } else { relay.yield %w }
        %r""",
        in_block=False,
    )
    p, v, w = wildcard(), is_var("v"), is_var("w")
    function = FunctionPattern([p], exp(p)).has_attr({"Composite": "e"})
    assert matches(function(is_var("x")), g.call) and not matches(is_gv()(None), g.call)
    assert matches(is_let(v, function(None), is_let(w, is_var("y"), is_if(is_const(), v, w))), g.v)
    assert not matches(is_if(wildcard(), w, v), g.r)


def test_optional_prefers_the_longer_match(graph):
    g = graph("%a = relay.exp(%x) \n %b = relay.exp(%a) \n %b")
    inner = exp(wildcard())
    pattern = inner.optional(exp)
    assert matches(pattern, g.a)
    assert pattern.extract_matched_expr(g.b)[inner] is g.a


DIAMOND = """
    %m = relay.matmul(%x, %y)
    %l = relay.exp(%m)
    %l2 = relay.add(%z, %l)
    %r = relay.{}(%m)
    %join = relay.multiply(%l2, %r)
    {}"""


@pytest.mark.parametrize(
    ("side", "outputs", "expected"),
    [("tanh", "%join", True), ("transpose", "%join", False), ("tanh", "%join, %l", False)],
)
def test_dominates(graph, side, outputs, expected):
    path = (has_attr({"TOpPattern": Fusion.ELEMENTWISE}) | add)(None)
    pattern = dominates(is_op("matmul")(None), path, is_op("multiply")(None))
    assert matches(pattern, graph(DIAMOND.format(side, outputs)).join) == expected


def test_a_dominator_over_many_diamonds_takes_no_exponential_time(graph):
    lines = ["%v0 = relay.matmul(%x, %y)"]
    lines += [f"%v{index + 1} = relay.add(%v{index}, %v{index})" for index in range(1500)]
    g = graph("\n".join([*lines, "%v1500"]))
    assert add(None).dominates(is_op("matmul")(None)).match(g.v1500)


def test_ops_of_any_dialect():
    module = parse_module("""func.func @f(%a: i32) -> i32 {
        %c = arith.constant 2 : i32
        %p = arith.muli %c, %a : i32
        func.return %p : i32 }""")
    product = module.ops.first.body.block.last_op.prev_op
    two = is_op("arith.constant")().has_attr({"value": 2})
    assert matches(is_op("arith.muli")(is_var("a").has_dtype("int32"), two), product)
    assert not matches(is_op("arith.addi")(None), product)


def test_is_expr(graph):
    g = graph("%a = relay.exp(%x) \n %a")
    assert exp(is_expr(g.x)).match(g.a) and not exp(is_expr(g.y)).match(g.a)
    with pytest.raises(TenloomError, match="no spelling"):
        is_expr(g.x).mlir()


def test_explain_names_the_deepest_failure(graph):
    g = graph("%a = relay.tanh(%x) \n %b = relay.exp(%a) \n %c = relay.add(%y, %b) \n %c")
    wanted = is_op("log")(wildcard())
    why = add(exp(wanted), wildcard()).explain(g.c)
    assert (why.candidate, why.pattern, why.subject) == (g.c, wanted, g.a)
    assert str(why).splitlines() == [
        "no match: the nearest candidate is relay.add (%c) at graph.mlir:5:6",
        "  expected: log(*)",
        "  found:    relay.tanh (%a) at graph.mlir:3:6",
    ]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: add(1, 2),
        lambda: wildcard() | "add",
        lambda: wildcard().match(3),
        lambda: wildcard().has_shape(4),
        lambda: wildcard().has_dtype("float33"),
        lambda: wildcard().has_type("float32"),
        lambda: wildcard() >> wildcard(),
        lambda: is_tuple([None]),
    ],
)
def test_misuse_is_a_clear_error(misuse):
    with pytest.raises(TenloomError):
        misuse()


def test_a_wildcard_stands_for_any_value_of_an_attribute(graph):
    g = graph("""
        %a = relay.transpose(%x, axes = [1, 0])
        %b = relay.transpose(%a, axes = [1, 0])
        %c = relay.transpose(%b, axes = [0, 1])
        %c""")
    axes = wildcard()
    twice = ops.transpose(ops.transpose(wildcard(), axes=axes), axes=axes)
    assert matches(has_attr({"axes": axes}), g.a) and not matches(has_attr({"axis": axes}), g.a)
    assert matches(twice, g.b) and not matches(twice, g.c)
    assert twice.extract_matched_expr(g.b)[axes] == (1, 0)


def test_a_call_in_place_is_told_from_other_calls_of_a_kernel():
    module = parse_module("""
    tir.func @k(%A: memref<2xf32>) {}
    dataflow.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %a = dataflow.call_tir @k() : tensor<2xf32>
      %b = dataflow.call_tir updating @k(%a) : tensor<2xf32>
      relay.return %b
    }""")
    fresh, updating, _ = module.ops.last.block.ops
    in_place = is_op("relax.call_tir_inplace")(is_gv("k"), is_tuple(None))
    assert matches(in_place, updating) and not matches(in_place, fresh)


def test_two_calls_with_effects_are_different_expressions(graph):
    call = 'dataflow.call_packed "next"() : tensor<4x4xf32>'
    g = graph(f"%a = {call} \n %b = {call} \n %b", in_block=False)
    assert is_expr(g.a).match(g.a) and not is_expr(g.a).match(g.b)
