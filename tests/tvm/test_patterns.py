"""Patterns as TVM's users write them: Relax's operands, diamonds, rewriters and partitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenloom
from tenloom import TenloomError, relax, relay, te
from tenloom.dialects.relay import OPERATORS, find_operator
from tenloom.ir import Op, assert_structural_equal
from tenloom.relax.dpl import dominates, is_op, is_shape, is_tuple, rewrite_call, wildcard
from tenloom.relay.dataflow_pattern import (
    DFPatternCallback,
    FunctionPattern,
    is_constant,
    rewrite,
)
from tenloom.script import ir as I
from tenloom.script import relax as R
from tenloom.script import tir as T

DATA = np.arange(-4, 8, dtype="float32").reshape(3, 4)
X = relax.Var("x", R.Tensor((3, 4), "float32"))


def run(function, *arrays):
    return tenloom.compile(tenloom.IRModule({"main": function}))(*arrays)


def operators(function):
    return [op.short_name for op in function.op.walk() if hasattr(op, "short_name")]


@pytest.mark.parametrize(
    ("call", "short", "long"),
    [
        (R.reshape(X, (2, -1)), 1, 2),
        (R.broadcast_to(X, (2, 3, 4)), 1, 2),
        (R.clip(X, 0, 6), 1, 3),
        (R.strided_slice(X, [1], [0], [4], [2]), 1, 5),
        (R.strided_slice(X, [1], [0], [2]), 1, 4),
        (R.zeros((2, 3), "float32"), 0, 1),
        (R.full((2,), R.const(3.0)), 1, 2),
        (R.arange(1, 7, 2), 0, 3),
    ],
    ids=lambda it: it.op.name if isinstance(it, relax.Call) else None,
)
def test_both_spellings_match_and_the_long_one_rebuilds_the_call(call, short, long):
    assert is_op(call.op.name)(*(wildcard() for _ in range(short))).match(call)
    assert not is_op(call.op.name)(*(wildcard() for _ in range(6))).match(call)
    args = [wildcard() for _ in range(long)]
    found = is_op(call.op.name)(*args).extract_matched_expr(call)
    again = relax.Call(call.op, [found[it] for it in args], call.attrs)
    assert_array_equal(*(run(relax.Function([X], it), DATA) for it in (call, again)))


def test_attributes_as_arguments_can_be_looked_into():
    assert is_op("relax.reshape")(wildcard(), is_shape([2, 6])).match(R.reshape(X, (2, -1)))
    assert not is_op("relax.reshape")(wildcard(), is_shape([6, 2])).match(R.reshape(X, (2, -1)))
    pattern = is_op("relax.strided_slice")(
        wildcard(), is_tuple([axis := wildcard()]), varg_default_wildcard=True
    )
    assert pattern.extract_matched_expr(R.strided_slice(X, [1], [0], [2]))[axis].value == 1
    assert is_op("relax.sort")(None).has_attr({"descending": True}).match(R.sort(X, 0, True))
    assert is_op("relax.split")(None).has_attr({"axis": T.int64(1)}).match(R.split(X, 2, 1))


def test_every_operator_has_one_name_in_relax():
    from tenloom.dialects.relay.spellings import relax_name

    for kind in OPERATORS.values():
        name = relax_name(kind.name)
        assert find_operator(name) is kind
        assert is_op(name).name == Op.get(name).ir_name == kind.name
    with pytest.raises(TenloomError, match=r"built as multiply\(x, sigmoid"):
        is_op("relax.nn.silu")


def test_a_dominator_needs_a_diamond():
    x, y = relay.var("x"), relay.var("y")
    pattern = dominates(is_op("exp")(None), is_op("nn.relu")(None), is_op("add")(None))
    shared = relay.exp(x)
    assert pattern.match(relay.nn.relu(shared) + relay.nn.relu(shared))
    assert pattern.match(relay.nn.relu(shared) + y)
    assert not pattern.match(relay.nn.relu(shared) + relay.nn.relu(relay.exp(y)))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [((4,), (8,), True), (("n",), ("n * 2",), True), ((4,), (4,), False), ((None,), (8,), False)],
)
def test_struct_info_binds_its_symbols(left, right, expected):
    n = te.var("n")
    pattern = is_tuple([wildcard().has_struct_info(R.Tensor([it])) for it in (n * 2, n)])
    pair = relax.Tuple([relax.Var("v", R.Tensor(it, "float32")) for it in (right, left)])
    assert pattern.match(pair) == expected
    assert "binding" in pattern.mlir()


def test_the_second_alternative_is_tried_when_the_first_is_declined():
    kept, arg = is_op("add")(wildcard(), wildcard()), wildcard()
    pattern = kept | is_op("add")(arg, is_op("relax.zeros")(wildcard()))
    function = relax.Function([X], R.exp(X) + R.zeros((3, 4), "float32"))
    after = rewrite_call(pattern, lambda expr, it: expr if kept in it else it[arg], function)
    assert operators(after) == ["exp"]


def test_a_recursive_pattern_matches_a_chain_of_any_length():
    rest = wildcard()
    chain = is_op("negative")(rest)
    rest.redirect_to(rest | chain | is_op("exp")(wildcard()))
    x = relay.var("x", shape=(3, 4))
    expr = relay.negative(relay.negative(relay.negative(relay.exp(x))))
    assert not chain.match(relay.negative(relay.negative(x)))
    call = chain.partition(expr)
    assert call.op.attrs["PartitionedFromPattern"] == "exp_negative_negative_negative_"
    assert_allclose(run(relay.Function([x], call), DATA), -np.exp(DATA), rtol=1e-6)


def test_rewriting_once_takes_the_later_of_two_overlapping_matches():
    class Halve(DFPatternCallback):
        pattern = is_op("exp")(is_op("exp")(wildcard()))

        def callback(self, pre, post, node_map):
            return relay.abs(post.args[0].args[0])

    x = relay.var("x")
    after = rewrite(Halve(rewrite_once=True), relay.exp(relay.exp(relay.exp(x))))
    assert_structural_equal(after, relay.abs(relay.exp(x)))
    assert rewrite(Halve(), after) == after


def test_a_partition_holds_its_constants_and_callees_and_takes_each_input_once():
    x, p = relay.var("x", shape=(3, 4)), relay.var("p", shape=(3, 4))
    expr = relay.Function([p], relay.negative(p))(x) * relay.const(2.0) + x
    called = FunctionPattern(None, is_op("negative")(wildcard()))(wildcard())
    call = (called * is_constant() + wildcard()).partition(expr)
    assert call.args == [x]
    assert_array_equal(run(relay.Function([x], call), DATA), -DATA)
    assert len((called * wildcard()).partition(expr).args[0].args) == 2


def test_merge_composite_follows_the_order_of_its_table():
    x = relay.var("x", shape=(3, 4))
    relu_sum = is_op("nn.relu")(wildcard() + wildcard())
    table = [("never", relu_sum, lambda _: False), ("both", relu_sum), ("sum", is_op("add")(None))]
    mod = relay.transform.MergeComposite(table)(
        tenloom.IRModule.from_expr(relay.nn.relu(x + x) + x)
    )
    outer = mod["main"].body
    assert [it.op.attrs["Composite"] for it in (outer, outer.args[0])] == ["sum", "both"]
    assert_array_equal(tenloom.compile(mod)(DATA), np.maximum(DATA * 2, 0) + DATA)


@R.rewriter
class StackProducts:
    @R.function
    def pattern(a: R.Tensor(("p", "k")), b: R.Tensor(("q", "k")), x: R.Tensor(("k",))):
        return (R.matmul(a, x), R.matmul(b, x))

    @R.function
    def replacement(a: R.Tensor(("r", "k")), b: R.Tensor(("s", "k")), x: R.Tensor(("k",))):
        r, s = T.int64(), T.int64()
        both = R.matmul(R.concat([a, b]), x)
        return (R.strided_slice(both, [0], [0], [r]), R.strided_slice(both, [0], [r], [r + s]))


@R.rewriter
class RowSums:
    @T.prim_func
    def main(x: T.Buffer((3, 4), "float32"), out: T.Buffer((3,), "float32")):
        for i in range(3):
            out[i] = x[i, 0] + x[i, 1] + x[i, 2] + x[i, 3]

    @R.function
    def pattern(x: R.Tensor((3, 4), "float32")):
        return R.sum(x, axis=1)

    @R.function
    def replacement(x: R.Tensor((3, 4), "float32")):
        return R.call_tir(RowSums.main, x, R.Tensor((3,), "float32"))


@I.ir_module
class Model:
    @R.function
    def main(a: R.Tensor((3, 4), "float32"), b: R.Tensor(("n", 4), "float32")):
        with R.dataflow():
            x = R.sum(a, axis=0)
            out = (R.matmul(a, x) + R.sum(a, axis=1), R.matmul(b, x))
            R.output(out)
        return out


def test_rewriters_bind_sizes_compare_attributes_and_bring_their_kernels():
    after = (StackProducts | RowSums)(Model)
    assert [operators(after["main"]).count(it) for it in ("matmul", "sum")] == [1, 1]
    first, second = tenloom.compile(after)(DATA, DATA[:2] + 1)
    assert_array_equal(first, DATA @ DATA.sum(0) + DATA.sum(1))
    assert_array_equal(second, (DATA[:2] + 1) @ DATA.sum(0))
    with pytest.raises(TenloomError, match="rewrite the whole module"):
        RowSums(Model["main"])


def test_a_rewriter_does_not_match_across_a_print(capsys):
    @R.rewriter
    class Cancel:
        @R.function
        def pattern(x: R.Tensor):
            return R.negative(R.negative(x))

        @R.function
        def replacement(x: R.Tensor):
            return x

    @R.function(pure=False)
    def main(x: R.Tensor((2,), "int32")):
        y = -(-(-x))  # noqa: B002
        R.print(y, format="y is {}")
        return -y

    after = Cancel(main)
    assert operators(after) == ["negative", "negative"]
    assert run(after, np.int32([1, 2])).tolist() == [1, 2]
    assert capsys.readouterr().out == "y is [-1 -2]\n"


def function_of_x(body):
    return relax.Function([X], body)


@R.function(pure=False)
def printing(x: R.Tensor((3, 4), "float32")):
    R.print(x)
    return -x


@R.function
def asserting(x: R.Tensor(("n",), "float32")):
    n = T.int64()
    R.assert_size(n, "<=", 2, "too long")
    return -x


@R.function
def casting(x: R.Tensor((3, 4), "float32")):
    n = T.int64()
    y = R.match_cast(R.sum(x, 0), R.Tensor((n,), "float32"))
    return x + R.sum(y + R.ones((n,), "float32"))


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (function_of_x(-X), None, "a Relax function called 'replacement'"),
        (Model["main"], function_of_x(X), "same signature"),
        (function_of_x((-X, X * X)), function_of_x((X,)), "the type that the pattern does"),
        (function_of_x(X), function_of_x(-X), "must compute each"),
        (function_of_x(-X), printing, "leave out this dataflow.call_packed"),
        (asserting, asserting, "leave out this dataflow.assert"),
        (function_of_x(-X), casting, "uses 'n', which the pattern does not match"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_rewriter_that_cannot_mean_what_it_says_is_refused(pattern, replacement, message):
    functions = {"pattern": pattern} | ({"replacement": replacement} if replacement else {})
    with pytest.raises(TenloomError, match=message):
        R.rewriter(tenloom.IRModule(functions))


@pytest.mark.parametrize(("body", "calls", "factor"), [(-X, 0, 1), (X + X, 2, 4)], ids=["-", "+"])
def test_a_pattern_knows_its_callee_by_more_than_its_name(body, calls, factor):
    step = relax.GlobalVar("step", function_of_x(X).struct_info)
    twice = function_of_x(step(step(X)))
    example = {"step": function_of_x(-X), "pattern": twice, "replacement": function_of_x(X)}
    program = tenloom.IRModule({"step": function_of_x(body), "main": twice})
    after = R.rewriter(tenloom.IRModule(example))(program)
    assert after["main"].mlir().count("@step") == calls
    assert_array_equal(tenloom.compile(after)(DATA), DATA * factor)
