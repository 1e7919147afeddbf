"""`rewrite_call`, `rewrite_bindings` and `fuse_ops_by_pattern`, with the results run."""

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, relax
from tenloom.ir import assert_structural_equal
from tenloom.relax.dpl import (
    FusionPattern,
    PatternContext,
    fuse_ops_by_pattern,
    is_call_tir,
    is_const,
    is_op,
    is_shape,
    rewrite_bindings,
    rewrite_call,
    wildcard,
)
from tenloom.script import ir as I
from tenloom.script import relax as R
from tenloom.script import tir as T

X, W = np.random.default_rng(0).normal(size=(2, 4, 4)).astype("float32")
EXPECTED = np.maximum(np.maximum(X @ W + 1, 0) @ X + W, 0)


@I.ir_module
class Layers:
    @R.function
    def main(x: R.Tensor((4, 4), "float32"), w: R.Tensor((4, 4), "float32")):
        with R.dataflow():
            hidden = R.nn.relu(R.add(R.matmul(x, w), R.const(np.ones((4, 4), "float32"))))
            out = R.nn.relu(R.add(w, R.matmul(hidden, x)))
            R.output(out)
        return out


@T.prim_func
def layer(A: T.Buffer((4, 4)), B: T.Buffer((4, 4)), Bias: T.Buffer((4, 4)), Out: T.Buffer((4, 4))):
    for i, j in T.grid(4, 4):
        Out[i, j] = Bias[i, j]
        for k in range(4):
            Out[i, j] += A[i, k] * B[k, j]
        Out[i, j] = T.max(Out[i, j], 0.0)


bias = wildcard()
LAYER = is_op("nn.relu")(is_op("add")(is_op("matmul")(wildcard(), wildcard()), bias))


def assert_computes_layers(mod):
    np.testing.assert_allclose(tenloom.compile(mod)(X, W), EXPECTED, rtol=1e-4, atol=1e-5)


def test_rewrite_call_changes_a_copy():
    before, x = Layers.script(), wildcard()

    def to_maximum(expr, matchings):
        assert expr.op.name == "relax.nn.relu" and isinstance(matchings[x], relax.Var)
        return R.maximum(matchings[x], R.const(0.0))

    function = rewrite_call(is_op("relax.nn.relu")(x), to_maximum, Layers["main"])
    assert function.script().count("R.maximum") == 2 and "out: " in function.script()
    assert Layers.script() == before
    assert_computes_layers(tenloom.IRModule({"main": function}))


@pytest.mark.parametrize("decline", [lambda expr, _: expr, lambda *_: None])
def test_rewrite_call_may_decline(decline):
    assert_structural_equal(rewrite_call(LAYER, decline, Layers), Layers)


def test_a_mistyped_replacement_is_an_error():
    with pytest.raises(TenloomError, match="rule '<lambda>': cannot apply add"):
        rewrite_call(LAYER, lambda _, found: found[bias] + R.const([1, 2]), Layers["main"])


def test_the_parts_of_a_call_tir():
    bb, x = relax.BlockBuilder(), relax.Var("x", R.Tensor((4,), "float32"))
    with bb.function("main", [x]):
        call = relax.call_tir(relax.GlobalVar("k"), [x], x.struct_info, tir_vars=[4])
        bb.emit_func_output(call)
    inputs = wildcard()
    found = is_call_tir("k", inputs, is_shape([4])).extract_matched_expr(call)
    assert list(found[inputs]) == [x]
    assert [call.op.name, call.args[0].name_hint, list(call.args[2])] == [
        "relax.call_tir",
        "k",
        [4],
    ]


def test_rewrite_bindings_with_symbolic_sizes_and_weights_defined_late():
    @R.function
    def before(x: R.Tensor(("n", 4), "float32"), w: R.Tensor((4, 4), "float32")):
        with R.dataflow():
            first = R.exp(R.matmul(x, w))
            second = R.matmul(x, R.permute_dims(w))
            out = first + second
            R.output(out)
        return out

    with PatternContext() as ctx:
        x, w1, w2 = wildcard(), wildcard(), wildcard()
        p1, p2 = is_op("matmul")(x, w1), is_op("matmul")(x, w2)

    def merge(found, bindings):
        assert bindings[found[p1]].op.name == "relax.matmul"
        both = R.split(R.matmul(found[x], R.concat([found[w1], found[w2]], axis=1)), 2, axis=1)
        return {found[p1]: both[0], found[p2]: both[1]}

    after = rewrite_bindings(ctx, merge, before)
    assert after.script().count("R.matmul") == 1
    got = tenloom.compile(tenloom.IRModule({"main": after}))(X[:3], W)
    np.testing.assert_allclose(got, np.exp(X[:3] @ W) + X[:3] @ W.T, rtol=1e-4)


@pytest.mark.parametrize(("bind_constants", "arities"), [(True, [2, 3]), (False, [3, 3])])
def test_matches_become_composite_functions(bind_constants, arities):
    mod = relax.transform.FuseOpsByPattern([("my.layer", LAYER)], bind_constants)(Layers)
    calls = [binding.value for binding in mod["main"].body.blocks[0].bindings]
    assert [len(call.args) for call in calls] == arities
    assert {mod[call.op].attrs["Composite"] for call in calls} == {"my.layer"}
    assert_structural_equal(fuse_ops_by_pattern([("my.layer", LAYER)], mod), mod)
    assert_computes_layers(mod)


def test_earlier_patterns_pick_first_and_a_check_may_refuse():
    def has_constant_bias(context):
        return is_const().match(context.annotated_expr["bias"])

    patterns = [
        ("layer", LAYER, {"bias": bias}, has_constant_bias),
        ("relu", is_op("nn.relu")(None)),
    ]
    mod = fuse_ops_by_pattern(patterns, Layers)
    composites = [it.attrs["Composite"] for it in mod.functions.values() if "Composite" in it.attrs]
    assert sorted(composites) == ["layer", "relu"]


def test_a_kernel_or_a_registered_function_implements_a_composite():
    @tenloom.register_func("test.layer", override=True)
    def registered(a, b, bias, out):
        out[:] = np.maximum(a @ b + bias, 0)

    for implementation, call in [(layer, "R.call_tir"), ("test.layer", "R.call_dps_packed")]:
        mod = fuse_ops_by_pattern(
            [FusionPattern("layer", LAYER, implementation=implementation)], Layers
        )
        assert mod["main"].script().count(call) == 2
        assert_computes_layers(mod)


def test_a_composite_is_passed_the_sizes_that_its_inputs_do_not_bind():
    @I.ir_module
    class Doubled:
        @R.function
        def main(x: R.Tensor(("n", 4), "float32")):
            return R.exp(R.concat([x, x]))

    mod = fuse_ops_by_pattern([("exp", is_op("exp")(wildcard()))], Doubled)
    assert "R.shape([n])" in mod["main"].script()
    np.testing.assert_allclose(tenloom.compile(mod)(X), np.exp(np.concatenate([X, X])), rtol=1e-5)
