"""Type inference as a Python user meets it. The lit tests cover the rules themselves."""

import numpy as np
import pytest

import tenloom
from tenloom import IRModule, TenloomError, relay
from tenloom.passes.relay.interpreter import interpret


def infer(expr):
    return relay.transform.InferType()(IRModule.from_expr(expr))["main"]


def test_an_error_names_the_operator_both_types_and_the_line():
    x, y = relay.var("x", shape=(2, 3)), relay.var("y", shape=(4,))
    wrong = relay.multiply(x, y)
    with pytest.raises(TenloomError) as caught:
        infer(relay.log(wrong))
    assert "multiply to Tensor[(2, 3), float32] and Tensor[(4), float32]" in str(caught.value)
    assert caught.value.location.file == __file__
    assert "wrong = relay.multiply(x, y)" in str(caught.value)


def test_the_first_call_specialises_a_function():
    a = relay.var("a")
    double = relay.Function([a], a + a)
    assert infer(double(relay.var("x", "int8"))).ret_type == relay.scalar_type("int8")
    with pytest.raises(TenloomError, match="must be int32, but is float32") as caught:
        infer(relay.Tuple([double(relay.const(1)), double(relay.const(1.0))]))
    assert "got their types from the call at" in str(caught.value)


def test_each_any_is_a_size_of_its_own():
    type_ = relay.TensorType([relay.Any()] * 2)
    x, y = relay.var("x", type_), relay.var("y", type_)
    function = infer(relay.Tuple([relay.transpose(x), relay.sum(y, axis=1)]))
    assert function.ret_type.fields == [type_, relay.TensorType([relay.Any()])]
    first, second = tenloom.compile(function)(np.ones((1, 2), "f"), np.ones((3, 4), "f"))
    assert (first.shape, second.tolist()) == ((2, 1), [4, 4, 4])


def test_sizes_are_checked_on_entry_or_can_be_fixed():
    x, y = relay.var("x", shape=("n", 2)), relay.var("y", shape=("n", 2))
    module, ones = IRModule.from_expr(x + y), np.ones((3, 2), "f")
    with pytest.raises(TenloomError, match="argument 'y' must have shape"):
        tenloom.compile(module)(ones, ones[:2])
    fixed = tenloom.compile(module, shapes={"x": (3, 2)})
    assert [it.shape for it in fixed.signature.arguments] == [(3, 2), (3, 2)]
    with pytest.raises(TenloomError, match="'x' must be"):
        tenloom.compile(module, shapes={"x": (3, 5)})


def test_an_untyped_entry_is_compiled_by_its_calls(tmp_path):
    x = relay.var("x")
    model = tenloom.compile(x * x)
    with pytest.raises(TenloomError, match="call it first"):
        model.save(tmp_path / "model.tlm")
    assert model(np.arange(3)).tolist() == [0, 1, 4]
    assert model["main"](x=1.5) == np.float32(2.25)
    model.save(tmp_path / "model.tlm")
    assert tenloom.load(tmp_path / "model.tlm")(3.0) == 9


@pytest.mark.parametrize("count", [1200, pytest.param(10_000, marks=pytest.mark.slow)])
def test_more_lets_than_python_has_stack_frames(count):
    builder, x = relay.ScopeBuilder(), relay.var("x", "int32")
    value = x
    for _ in range(count):
        value = builder.let("v", value + x)
    builder.ret(value)
    module = tenloom.parse(str(infer(builder.get())))
    assert interpret(module.op, [2]) == 2 * count + 2


@pytest.mark.slow
def test_ten_thousand_lets_compile():
    lets = "let %v = %v + %x;" * 10_000
    model = tenloom.compile(tenloom.parse(f"def @main(%x: int32) {{ let %v = %x; {lets} %v }}"))
    assert model(2) == 20_002
