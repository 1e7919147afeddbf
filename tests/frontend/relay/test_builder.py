"""Building expressions and modules in Python, and running them."""

import numpy as np
import pytest

import tenloom
from tenloom import IRModule, TenloomError, relay


def evaluate(expr, mod=None):
    return relay.create_executor("debug", mod).evaluate(expr)


def test_a_shared_node_is_placed_in_the_lowest_common_scope():
    x, c = relay.var("x"), relay.var("c", "bool")
    both, inner = relay.log(x), relay.exp(x)
    body = relay.If(c, relay.If(c, inner, inner + both), both)
    assert str(relay.Function([x, c], body)).splitlines() == [
        "fn (%x, %c: bool) {",
        "  %0 = log(%x);",
        "  if (%c) {",
        "    %1 = exp(%x);",
        "    if (%c) {",
        "      %1",
        "    } else {",
        "      add(%1, %0)",
        "    }",
        "  } else {",
        "    %0",
        "  }",
        "}",
    ]


def test_a_variable_means_its_innermost_binding():
    x = relay.var("x", "int32")
    square = x * x
    local = relay.Function([x], square)
    body = relay.Tuple([square, local(relay.const(3)), relay.Let(x, x + 2, square), square])
    assert [it.numpy() for it in evaluate(relay.Function([x], body))(5)] == [25, 9, 49, 25]


def test_a_parameter_cannot_be_used_outside_its_function():
    x, y = relay.var("x", "int32"), relay.var("y", "int32")
    square = y * y
    with pytest.raises(TenloomError, match="%y is used outside"):
        IRModule.from_expr(relay.Function([x], relay.Function([y], square)(x) + square))


def test_a_global_function_has_no_free_variables():
    x, y = relay.var("x"), relay.var("y")
    with pytest.raises(TenloomError, match="free variables %y"):
        IRModule({"f": relay.Function([x], x + y)})
    assert relay.analysis.free_vars(relay.Function([x], x + y)) == [y]


def test_a_function_from_a_module_can_be_taken_apart_and_reused():
    x, builder = relay.var("x", shape=(2,)), relay.ScopeBuilder()
    builder.ret(relay.sum(builder.let("v", x + x), axis=0))
    function = relay.transform.InferType()(IRModule.from_expr(builder.get()))["main"]
    assert function.checked_type == relay.FuncType(
        [x.type_annotation], relay.scalar_type("float32")
    )
    assert function.body.var.name_hint == "v"
    assert function.body.value.args == [function.params[0]] * 2
    assert (function.body.body.op.name, function.body.body.attrs.axis) == ("sum", (0,))
    negated = relay.Function(function.params, -function.body)
    assert evaluate(negated)([1, 2]).numpy() == -6


def test_module_operations():
    x = relay.var("x")
    identity, double = relay.Function([x], x), relay.Function([x], x + x)
    mod = IRModule({relay.GlobalVar("b"): identity})
    mod.update({"a": identity, "b": double})
    assert mod.get_global_vars() == [mod.get_global_var("b"), relay.GlobalVar("a")]
    assert str(mod) == "def @a(%x) {\n  %x\n}\n\ndef @b(%x1) {\n  add(%x1, %x1)\n}\n"
    del mod["a"]
    assert "a" not in mod
    with pytest.raises(TenloomError, match="no function 'a'"):
        mod["a"]


def test_numbers_take_the_dtype_beside_them():
    for dtype in ("uint8", "int64", "float64"):
        x = relay.var("x", dtype)
        assert (2 * x + 1).checked_type.dtype == dtype
    assert evaluate(relay.const(1, "float64") + 0.1).numpy() == 1.1
    assert relay.const(np.arange(2)).checked_type.dtype == "int64"
    with pytest.raises(TenloomError, match="out of bounds"):
        relay.const(2**40)


def test_a_constant_does_not_follow_its_array():
    array = np.zeros(1000)
    constant = relay.const(array)
    array[:] = 1
    assert not constant.data.numpy().any()


def test_a_comparison_has_no_truth_value_in_python():
    with pytest.raises(TenloomError, match="no truth value"):
        bool(relay.var("x") < 1)


def test_scope_builder_misuse():
    builder, x = relay.ScopeBuilder(), relay.var("x")
    with pytest.raises(TenloomError, match="must end in ret"):
        builder.get()
    with builder.if_scope(x):
        builder.ret(x)
    with pytest.raises(TenloomError, match="no else_scope"):
        builder.get()


@pytest.mark.parametrize("kind", ["graph", "debug"])
def test_executor(kind):
    a, b, flag = relay.var("a"), relay.var("b"), relay.var("flag", "bool")
    mod = IRModule({"add": relay.Function([a, b], a + b)})
    executor = relay.create_executor(kind, mod)
    add = executor.evaluate(mod.get_global_var("add"))
    assert add(1, b=2).numpy() == 3
    assert add(np.ones(2), tenloom.nd.array(np.ones((3, 1)))).numpy().tolist() == [[2, 2]] * 3
    assert executor.evaluate(relay.GlobalVar("add")(1.5, 2.0)).numpy() == 3.5

    builder = relay.ScopeBuilder()
    with builder.if_scope(flag):
        builder.ret(builder.let("t", a + relay.const(1, "float32")))
    with builder.else_scope():
        builder.ret(b)
    choose = executor.evaluate(relay.Function([a, b, flag], builder.get()))
    assert [choose(1.0, 5.0, it).numpy() for it in (True, False)] == [2, 5]

    closure = relay.Let(a, relay.const(2), relay.Function([b], a * b))
    assert executor.evaluate(closure)(relay.const(21)).numpy() == 42
    with pytest.raises(TenloomError, match=r"takes \(a, b\)"):
        add(1)


def test_executor_binds_params():
    x, w = relay.var("x", shape=("n",)), relay.var("w", shape=("n",))
    mod, weight = IRModule.from_expr(x * w), np.array([1, 2], np.float32)
    run = relay.create_executor(mod=mod, params={"w": weight}).evaluate()
    assert run(weight).numpy().tolist() == [1, 4]


def test_binding_parameters_by_name():
    x, w = relay.var("x", dtype="int64"), relay.var("w")
    bound = relay.build_module.bind_params_by_name(relay.Function([x, w], x * w), {"w": 3})
    assert [param.name_hint for param in bound.params] == ["x"]
    assert evaluate(bound)([1, 2]).numpy().tolist() == [3, 6]


def test_a_comparison_of_handles_is_not_taken_for_an_operand():
    x, y = relay.var("x", shape=(2,)), relay.var("y", shape=(2,))
    for build in (lambda: x * (x != 0), lambda: relay.where(x == y, x, y), lambda: y(x == 0)):
        with pytest.raises(TenloomError, match="compare handles"):
            build()


def test_python_cannot_branch_on_any_kind_of_condition():
    flag, v = relay.var("flag", "bool"), relay.var("v")
    for condition in (flag, relay.equal(v, v), relay.logical_not(v), relay.isnan(relay.const(1.0))):
        with pytest.raises(TenloomError, match="no truth value"):
            bool(condition)
    assert all([v, v + v, relay.Tuple([])])


def test_a_number_is_not_rounded_on_its_way_to_a_wider_dtype():
    filled = [
        relay.full(0.1, (1,), "float64"),
        relay.full(2**40, (1,), "int64"),
        relay.one_hot(relay.const(0), 0.1, 0.0, 1, -1, "float64"),
        relay.cast(0.1, "float64"),
    ]
    assert [it.numpy().item() for it in evaluate(relay.Tuple(filled))] == [0.1, 2**40, 0.1, 0.1]


def test_a_number_stays_an_integer_as_an_index_or_an_argument():
    data = relay.const([1.5, 2.5])
    assert evaluate(relay.take(data, 1)).numpy() == 2.5

    x, n, wide = relay.var("x", shape=(2,)), relay.var("n"), relay.var("wide", "float64")
    scalars = relay.Function([x, n, wide], relay.Tuple([n, wide]))
    count, tenth = evaluate(scalars(data, 3, 0.1))
    assert (count.dtype, count.numpy().item(), tenth.numpy().item()) == ("int32", 3, 0.1)


def test_parameters_of_one_name_are_told_apart_alike_everywhere():
    first, second, third = (relay.var(name, "int32") for name in ("x", "x", "x_1"))
    function = relay.Function([first, second, third], first * 100 + second * 10 + third)
    assert tenloom.compile(function)(x=1, x_2=2, x_1=3) == 123
    assert evaluate(function)(x=1, x_2=2, x_1=3).numpy() == 123
    bind = relay.build_module.bind_params_by_name
    assert evaluate(bind(function, {"x": np.int32(1)}))(x_2=2, x_1=3).numpy() == 123
    assert evaluate(bind(function, {"x_2": np.int32(2)}))(1, 3).numpy() == 123


def test_an_operator_in_a_function_of_another_dialect_is_pointed_out():
    mod = tenloom.parse("""
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = relay.add(%x, %x) : tensor<2xf32>
      func.return %0 : tensor<2xf32>
    }""")
    with pytest.raises(TenloomError, match="add is outside any graph function"):
        tenloom.compile(mod)


def test_an_executor_keeps_the_params_that_it_was_given():
    x, w = relay.var("x", shape=(1,)), relay.var("w", shape=(1,))
    weights = np.ones(1, "float32")
    executor = relay.create_executor("debug", IRModule.from_expr(x + w), params={"w": weights})
    weights[:] = 5
    assert executor.evaluate()([1]).numpy() == [2]


def test_sequential_wants_a_list():
    with pytest.raises(TenloomError, match="a list of passes"):
        relay.transform.Sequential(relay.transform.InferType())
