"""Passes written as TVM teaches: visitors, mutators, decorators and instruments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenloom
from tenloom import TenloomError, relax, relay, te, tir, topi
from tenloom.instrument import pass_instrument
from tenloom.ir import assert_structural_equal
from tenloom.script import ir as I
from tenloom.script import relax as R
from tenloom.script import tir as T
from tenloom.transform import PassContext, PrintIR, Sequential, module_pass

DATA = np.float32([-2, -1, 1, 3])
tenloom.register_func("tests.halve", lambda x: x / 2, override=True)


@I.ir_module
class Everything:
    @T.prim_func(private=True)
    def increment(a: T.handle):
        n = T.int64()
        A = T.match_buffer(a, (n,))
        for i in range(n):
            A[i] = A[i] + 1.0

    @R.function(private=True)
    def flip(x: R.Tensor(("k",), "float32")):
        return R.flip(R.nn.relu(x), 0)

    @R.function
    def main(x: R.Tensor((None,), "float32"), c: R.Tensor((), "bool")):
        n = T.int64()
        y = R.match_cast(x, R.Tensor((n,), "float32"))
        R.assert_size(n, "<=", 4, "too long")

        @R.function
        def shift(z: R.Tensor((n,), "float32")):
            return R.nn.relu(z) + y

        with R.dataflow():
            a = R.call_tir_inplace(Everything.increment, R.nn.relu(y), 0, R.Tensor((n,), "float32"))
            b = R.call_pure_packed("tests.halve", a, sinfo_args=R.Tensor((n,), "float32"))
            both = R.concat([Everything.flip(-b), b])
            R.output(both)
        if c:  # noqa: SIM108
            out = R.nn.relu(-both)
        else:
            out = R.concat([shift(y), y])
        return out


def everything(x, c, relu):
    b = (relu(x) + 1) / 2
    return relu(-np.concatenate([relu(-b)[::-1], b])) if c else np.concatenate([relu(x) + x, x])


def mutated(kind, mod):
    @relax.transform.function_pass(opt_level=0)
    def mutate(func, mod, ctx):
        return kind(mod).visit_expr(func)

    return mutate(mod)


class ToAbs(relax.PyExprMutator):
    def visit_call_(self, call):
        call = self.visit_expr_post_order(call)
        return R.abs(call.args[0]) if call.op == tenloom.ir.Op.get("relax.nn.relu") else call


class AddOne(relax.PyExprMutator):
    def visit_call_(self, call):
        is_relu = getattr(call.op, "name", "") == "relax.nn.relu"
        return call + self.builder_.emit(R.const(1.0)) if is_relu else call


class EmitAroundIt(relax.PyExprMutator):
    def visit_call_(self, call):
        if getattr(call.op, "name", "") != "relax.nn.relu":
            return call
        return self.builder_.emit(self.builder_.match_cast(call, call.struct_info) + call)


class Rename(relax.PyExprMutator):
    def visit_var_def(self, var):
        return type(var)(var.name_hint + "_new", var.struct_info)


@pytest.mark.parametrize("kind", [relax.PyExprMutator, Rename])
def test_a_mutator_rebuilds_every_kind_of_binding(kind):
    assert_structural_equal(mutated(kind, Everything), Everything)


@pytest.mark.parametrize(
    ("kind", "relu"),
    [(ToAbs, np.abs), (AddOne, lambda x: x.clip(0) + 1), (EmitAroundIt, lambda x: x.clip(0) * 2)],
)
def test_a_mutator_reaches_branches_and_local_functions_and_keeps_checks(kind, relu):
    model = tenloom.compile(mutated(kind, Everything))
    for choice in (True, False):
        assert_array_equal(model(DATA, choice), everything(DATA, choice, relu))
    with pytest.raises(TenloomError, match="too long"):
        model(np.ones(5, "float32"), True)


def test_a_call_keeps_the_attributes_that_its_new_operator_has():
    swaps = {"nn.softmax": "nn.log_softmax", "nn.leaky_relu": "abs"}

    def swap(op):
        return tenloom.ir.Op.get(swaps[op.ir_name.removeprefix("relay.")])

    data = DATA.reshape(2, 2)
    expected = abs(data) - np.log(np.exp(abs(data)).sum(0))
    x, mutator = relax.Var("x", R.Tensor((2, 2), "float32")), relax.PyExprMutator()
    mutator.visit_op_ = swap
    function = mutator.visit_expr(relax.Function([x], R.nn.softmax(R.nn.leakyrelu(x, 0.5), 0)))
    assert_allclose(tenloom.compile(function)(data), expected, atol=1e-6)


def test_so_does_a_call_in_relay():
    class Logarithm(relay.ExprMutator):
        def visit_op(self, op):
            return tenloom.ir.Op.get("nn.log_softmax")

    x, data = relay.var("x", shape=(2, 2)), DATA.reshape(2, 2)
    function = Logarithm().visit(relay.Function([x], relay.nn.softmax(x, axis=0)))
    assert_allclose(tenloom.compile(function)(data), data - np.log(np.exp(data).sum(0)), atol=1e-6)


def test_the_text_of_a_print_is_no_constant(capsys):
    @R.function(pure=False)
    def noisy(x: R.Tensor((), "int32")):
        y = x + R.const(1, "int32")
        _ = R.print(y, format="y is {}")
        return y

    mutator = relax.PyExprMutator()
    mutator.visit_constant_ = lambda constant: relax.const(constant.data.numpy() * 2)
    assert tenloom.compile(mutator.visit_expr(noisy))(5) == 7
    assert capsys.readouterr().out == "y is 7\n"


def test_a_mutator_that_returns_nothing_is_told_so():
    mutator = relax.PyExprMutator()
    mutator.visit_dataflow_block_ = lambda block: None
    with pytest.raises(TenloomError, match="visit_dataflow_block_ must return"):
        mutator.visit_expr(Everything["main"])


def test_the_order_of_a_blocks_outputs_does_not_count():
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            a = R.exp(x)
            b = R.abs(x)
            R.output(b, a)
        return a - b

    assert_structural_equal(relax.PyExprMutator().visit_expr(main), main)
    swapped = tenloom.script.from_source(main.script().replace("(a, b)", "(b, a)"))
    assert not tenloom.ir.structural_equal(swapped, main)


def test_a_visitor_sees_each_call_and_definition():
    @relax.expr_functor.visitor
    class Collect(relax.PyExprVisitor):
        def __init__(self):
            self.seen = []

        def visit_op_(self, op):
            self.seen.append(op.name)

        def visit_var_def_(self, var):
            self.seen.append(var.name_hint)

    (collect := Collect()).visit_expr(Everything["main"])
    assert collect.seen.count("relax.nn.relu") == 3
    assert {"x", "y", "z", "a", "both", "out"} <= set(collect.seen)


def test_a_mutator_looks_through_bindings_and_follows_a_change_of_type():
    class Fuse(relax.PyExprMutator):
        def visit_var_def_(self, var):
            return relax.Var("x", R.Tensor((2,), "float32")) if var == x else var

        def visit_call_(self, call):
            call = self.visit_expr_post_order(call)
            product = self.lookup_binding(call.args[0])
            if call.op.name != "relax.add":
                return call
            return relax.Call(
                tenloom.ir.Op.get("relax.ewise_fma"), [*product.args, product.args[0]]
            )

    x, bb = relax.Var("x", R.Tensor((4,), "float32")), relax.BlockBuilder()
    with bb.function("main", [x]):
        bb.emit_func_output(bb.emit(x * x) + R.const(9.0))
    assert bb.get()["main"].params == [x] != [relax.Var("x", x.struct_info)]
    function = relax.analysis.remove_all_unused(Fuse().visit_expr(bb.get()["main"]))
    assert function.script().count("R.multiply") == 1
    assert tenloom.compile(function)(DATA[:2]).tolist() == [2, 0]


def test_a_block_pass_is_given_each_dataflow_block():
    @relax.transform.dataflowblock_pass(opt_level=0)
    def swap(block, mod, ctx):
        return ToAbs().visit_binding_block(block)

    assert swap(Everything).script().count("R.abs") == 1


def test_relay_functors_visit_a_shared_node_once():
    class Count(relay.ExprVisitor):
        calls = 0

        def visit_call(self, call):
            self.calls += 1
            super().visit_call(call)

    @relay.transform.function_pass(opt_level=1)
    class Scale:
        def __init__(self, factor):
            self.factor = factor

        def transform_function(self, func, mod, ctx):
            mutator = relay.ExprMutator()
            mutator.visit_constant = lambda constant: constant * self.factor
            return mutator.visit(func)

    x, v = relay.var("x", shape=(4,)), relay.var("v")
    shared = relay.concatenate([x + relay.const(1.0), x], 0)
    body = relay.Let(v, shared * shared, relay.If(relay.const(1.0) > 2.0, relay.Tuple([v])[0], -v))
    (count := Count()).visit(body)
    assert count.calls == 5
    assert relay.ExprMutator().visit(body) == body
    scale = Scale(3.0)
    assert (scale.info.name, scale.factor) == ("Scale", 3.0)
    result = tenloom.compile(scale(tenloom.IRModule.from_expr(body)))(DATA)
    assert_array_equal(result, -(np.concatenate([DATA + 3, DATA]) ** 2))


def test_relay_functors_recurse_only_through_what_is_overridden():
    class Names(relay.ExprVisitor):
        def visit_var(self, var):
            names.append(var.name_hint)

    class Calls(relay.ExprMutator):
        def visit_call(self, call):
            return super().visit_call(call)

    class Everything(relay.ExprVisitor):
        def visit(self, expr):
            seen.append(expr)
            super().visit(expr)

    x, y, z = (relay.var(name, shape=(4,)) for name in "xyz")
    chain, expected, names, seen = x, z, [], []
    for _ in range(2000):
        chain, expected = chain + y, expected + y
    Names().visit(chain)
    assert names == ["x", "y"]
    assert_structural_equal(relay.bind(chain, {x: z}), expected)
    with pytest.raises(TenloomError, match=r"too deep for Calls\.visit_call"):
        Calls().visit(chain)
    Everything().visit(outer := -(inner := -x))
    assert seen == [outer, outer.op, inner, inner.op, x]


def test_a_kernel_pass_runs_in_lower_and_in_build():
    def split(loop):
        if loop.extent.value != 8:
            return None
        outer, inner = te.var("outer"), te.var("inner")
        body = tir.stmt_functor.substitute(loop.body, {loop.loop_var: outer * 4 + inner - 4})
        return tir.For(
            outer, 1, 1, tir.ForKind.SERIAL, tir.For(inner, 0, 4, tir.ForKind.UNROLLED, body)
        )

    @tir.transform.prim_func_pass(opt_level=0)
    def first_half(func, mod, ctx):
        return func.with_body(tir.stmt_functor.ir_transform(func.body, None, split, ["tir.For"]))

    a = te.placeholder((3, 8), name="a")
    b = te.compute((3, 8), lambda i, j: a[i, j] * 2, name="b")
    schedule, seen = te.create_schedule(b.op), []
    with PassContext(config={"tir.add_lower_pass": [(1, first_half)]}):
        tir.stmt_functor.post_order_visit(tenloom.lower(schedule, [a, b])["main"].body, seen.append)
        model = tenloom.build(schedule, [a, b])
    assert [type(it) for it in seen] == [tir.BufferLoad, tir.BufferStore, *[tir.For] * 3]
    assert isinstance(seen[2].extent, tir.IntImm) and seen[2].kind == tir.ForKind.UNROLLED
    model(np.ones((3, 8), "float32"), out := np.zeros((3, 8), "float32"))
    assert out.tolist() == [[2] * 4 + [0] * 4] * 3


@T.prim_func
def two_steps(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    for i in range(4):
        B[i] = A[i] * 2.0
        B[i] = B[i] + 1.0


def repeat_stores(loop):
    def twice(store):
        return tir.SeqStmt([store, store])

    return tir.stmt_functor.ir_transform(loop, None, twice, ["tir.BufferStore"])


def reverse_stores(loop):
    return tir.For(loop.loop_var, 0, 4, loop.kind, tir.SeqStmt(loop.body.seq[::-1]))


@pytest.mark.parametrize(("edit", "added"), [(repeat_stores, 2), (reverse_stores, 0)])
def test_a_store_takes_its_loads_along(edit, added):
    tenloom.build(two_steps.with_body(edit(two_steps.body)))(DATA, out := np.zeros(4, "float32"))
    assert_array_equal(out, DATA * 2 + added)


@pass_instrument
class Log:
    def __init__(self, fails=False):
        self.events, self.fails = [], fails

    def enter_pass_ctx(self):
        if self.fails:
            raise ValueError("refused")

    def exit_pass_ctx(self):
        self.events.append("exit")

    def should_run(self, mod, info):
        return info.name != "FuseOps"

    def run_after_pass(self, mod, info):
        self.events.append(info.name)


def test_instruments_watch_and_veto_passes(capsys):
    steps = Sequential([relay.transform.InferType(), relay.transform.FuseOps(), PrintIR("here")])
    with PassContext(instruments=[log := Log()]):
        steps(Everything)
    assert log.events == ["InferType", "PrintIR", "sequential", "exit"]
    assert "def flip" in capsys.readouterr().out

    PassContext.current().override_instruments([log := Log()])
    PrintIR()(Everything)
    PassContext.current().override_instruments([])
    assert log.events == ["PrintIR", "exit"]

    with (
        pytest.raises(ValueError, match="refused"),
        PassContext(1, instruments=[log := Log(), Log(True)]),
    ):
        pass
    assert log.events == ["exit"] and PassContext.current().opt_level == 3


def test_a_pass_gets_a_copy_and_must_give_a_valid_module():
    @module_pass(opt_level=0)
    def drop_callee(mod, ctx):
        del mod["flip"]
        return mod

    with pytest.raises(TenloomError, match="no graph function @flip"):
        drop_callee(Everything)
    assert "flip" in Everything
    with pytest.raises(TenloomError, match="to return an IRModule"):
        module_pass(lambda mod, ctx: None, opt_level=0)(Everything)
    with pytest.raises(TenloomError, match="needs an opt_level"):
        module_pass(lambda mod, ctx: mod)


def test_an_operator_can_be_legalised_by_the_user():
    x = relax.Var("x", R.Tensor((4,), "float32"))
    mod = tenloom.IRModule({"main": relax.Function([x], R.exp(R.nn.relu(x)))})
    custom = {"relax.nn.relu": lambda bb, call: bb.call_te(topi.abs, call.args[0])}
    legal = relax.transform.LegalizeOps(custom)(mod)
    assert legal.script().count("R.call_tir") == 2
    assert_allclose(tenloom.compile(legal)(DATA), np.exp(abs(DATA)), rtol=1e-6)
    with pytest.raises(TenloomError, match="not one operator here"):
        relax.transform.LegalizeOps({"relax.nn.silu": custom["relax.nn.relu"]})


def test_a_variable_and_the_parameters_made_of_it_stand_for_each_other():
    x = relax.Var("x", R.Tensor((4,), "float32"))
    again = relax.Function([x], relax.Function([x], -x).body)
    assert_array_equal(tenloom.compile(again)(DATA), -DATA)

    y, other = (relay.var("y", shape=(4,)) for _ in range(2))
    body = relay.transform.SimplifyExpr()(tenloom.IRModule.from_expr(relay.exp(y * 1.0)))[
        "main"
    ].body
    assert_structural_equal(body, relay.exp(y))
    assert not tenloom.ir.structural_equal(body, relay.exp(other))


def test_settings_that_are_no_instruments_or_passes_are_refused():
    with pytest.raises(TenloomError, match="expected an instrument"):
        PassContext(instruments=[Log])
    with (
        PassContext(config={"tir.add_lower_pass": [PrintIR()]}),
        pytest.raises(TenloomError, match="pairs"),
    ):
        tenloom.lower(Everything["increment"])
