"""The constructors, `BlockBuilder`, and structural equality."""

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, relax, relay, te, tir, topi
from tenloom.ir import assert_structural_equal, structural_equal
from tenloom.relax.analysis import get_var2val
from tenloom.script import relax as R

n = tir.Var("n", "int64")
VECTOR = relax.TensorStructInfo([n], "float32")


@R.function
def written(x: R.Tensor(("k",), "float32")):
    with R.dataflow():
        a = R.exp(x)
        b = R.add(a, R.const(1.0))
        R.output(b)
    return R.multiply(b, x)


def test_the_constructors_and_the_builder_give_what_the_script_does():
    x, a, b = relax.Var("x", VECTOR), relax.DataflowVar("a"), relax.Var("b", VECTOR)
    bindings = [relax.VarBinding(a, relax.op.exp(x)), relax.VarBinding(b, a + relax.const(1.0))]
    assert_structural_equal(
        relax.Function([x], relax.SeqExpr([relax.DataflowBlock(bindings)], b * x)), written
    )
    bb = relax.BlockBuilder()
    with bb.function("main"):
        with bb.dataflow():
            y = bb.emit_output(relax.op.exp(x) + 1)
        bb.emit_func_output(y * x, params=[x])
    assert_structural_equal(bb.finalize()["main"], written)


def test_a_function_can_be_rebuilt_from_its_parts():
    assert_structural_equal(relax.Function(written.params, written.body), written)


def test_the_views_of_a_function():
    block, rest = written.body.blocks
    a, b = block.bindings
    assert (type(a.var), type(b.var), type(rest)) == (
        relax.DataflowVar,
        relax.Var,
        relax.BindingBlock,
    )
    assert b.value.op.name == "relax.add" and b.value.args[0] == a.var
    assert b.value.args[1].data.numpy() == 1
    assert rest.bindings[0].value.args[0] == b.var
    assert [str(dim) for dim in b.var.struct_info.shape] == ["k"]
    assert repr(get_var2val(written)[a.var]) == "R.exp(x)"


def test_emit_te_makes_each_kernel_once_and_passes_the_sizes_it_needs():
    def pair_sums(tensor):
        return te.compute((), lambda: te.sum(tensor[k * 2] + tensor[k * 2 + 1], axis=k))

    k = te.reduce_axis((0, n), "k")
    x, size = relax.Var("x", R.Tensor((n * 2,), "float32")), relax.Var("size", VECTOR)
    bb = relax.BlockBuilder()
    with bb.function("main", [size, x]):
        with bb.dataflow():
            twice = bb.emit_te(topi.tanh, bb.emit_te(topi.tanh, x))
            total = bb.emit_output(bb.call_te(pair_sums, twice))
        bb.emit_func_output(total)
    mod = bb.finalize()
    assert [var.name_hint for var in mod.get_global_vars()] == ["tanh", "pair_sums", "main"]
    assert "tir_vars=R.shape([n])" in mod.script()
    data = np.linspace(-1, 2, 6, dtype="float32")
    vm = relax.VirtualMachine(relax.build(mod, "llvm"), tenloom.cpu())
    got = vm["main"](tenloom.nd.array(data[:3]), tenloom.nd.array(data))
    np.testing.assert_allclose(got.numpy(), np.tanh(np.tanh(data)).sum(), rtol=1e-5)


def test_if_match_cast_and_calls_of_other_functions():
    x, flag = relax.Var("x", R.Tensor("float32", ndim=1)), relax.Var("c", R.Tensor((), "bool"))
    bb = relax.BlockBuilder()
    callee = bb.add_func(written, "written")
    with bb.function("main", [x, flag]):
        sized = bb.match_cast(x, VECTOR)
        bb.emit_func_output(relax.If(flag, callee(sized), -sized))
    model, data = tenloom.compile(bb.finalize()), np.float32([1, 2])
    np.testing.assert_allclose(model(data, np.array(True)), (np.exp(data) + 1) * data, rtol=1e-6)
    np.testing.assert_array_equal(model(data, np.array(False)), -data)


def leak(bb, x):
    with bb.dataflow():
        local = bb.emit(-x)
    bb.emit_func_output(local)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (leak, "local to a block"),
        (lambda bb, x: bb.emit(x + relax.Var("y", VECTOR)), "'y' is not bound"),
        (lambda bb, x: bb.emit(x + relax.const([1, 2])), "cannot apply add"),
        (lambda bb, x: bb.emit_output(-x), "only a dataflow block"),
        (lambda bb, x: bb.emit_te(lambda tensor: 3, x), "must return TE tensors"),
        (lambda bb, x: bb.emit(written.body.body), "not bound"),
        (lambda bb, x: None, "must end with emit_func_output"),
    ],
)
def test_a_mistake_points_at_the_users_python(build, message):
    bb, x = relax.BlockBuilder(), relax.Var("x", VECTOR)
    with pytest.raises(TenloomError, match=message) as error, bb.function("main", [x]):
        build(bb, x)
    assert error.value.location.file == __file__
    assert not bb.get().get_global_vars()


def test_structural_equality_ignores_only_names():
    def function(first="n", second="n", number=0.0, swap=False):
        x, y = (relax.Var(it, R.Tensor((it,), "float32")) for it in (first, second))
        return relax.Function(
            [x, y], relax.Tuple([*[x, y][:: -1 if swap else 1], relax.const(number)])
        )

    assert structural_equal(function(), function("m", "m"))
    for other in (function("n", "m"), function(number=-0.0), function(swap=True)):
        assert not structural_equal(function(), other) and not structural_equal(other, function())
    with pytest.raises(AssertionError, match="a constant differs"):
        assert_structural_equal(function(), function(number=1.0))


def test_structural_equality_of_expressions_and_lists():
    x, y = relay.var("x", shape=(2,)), relay.var("y", shape=(2,))
    assert structural_equal(relay.exp(x), relay.exp(x))
    assert not structural_equal(relay.exp(x), relay.exp(y))
    assert structural_equal(relay.exp(x), relay.exp(y), map_free_vars=True)
    assert not structural_equal(x + y, x + x, map_free_vars=True)
    assert structural_equal(relay.Function([x], -x), relay.Function([y], -y))
    assert structural_equal([n + 1, 2], relax.ShapeExpr([1 + n, 2]))
    assert not structural_equal([1, 2], [1, 2, 3]) and not structural_equal(x, 1)
