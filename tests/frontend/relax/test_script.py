"""The Relax script: what it reads, what it prints, what it refuses, and that all of it runs."""

import random
import re

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError
from tenloom.dialects.relay import OPERATORS
from tenloom.ir import assert_structural_equal
from tenloom.passes.relay.interpreter import interpret
from tenloom.script import from_source
from tenloom.script import ir as I
from tenloom.script import relax as R
from tenloom.script import tir as T

rng = np.random.default_rng(0)


def floats(*shape):
    return rng.normal(size=shape).astype("float32")


def assert_round_trips(mod):
    again = from_source(mod.script())
    assert again.script() == mod.script()
    assert_structural_equal(again, mod)


@I.ir_module
class Mixed:
    @T.prim_func
    def scale(a: T.handle, b: T.handle):
        n = T.int64()
        A, B = T.match_buffer(a, (n, 4)), T.match_buffer(b, (n, 4))
        for i, j in T.grid(n, 4):
            with T.block():
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = A[vi, vj] * 2.0

    @T.prim_func
    def count(out: T.handle, n: T.int64):
        Out = T.match_buffer(out, (n * 2,))
        for i in range(n * 2):
            with T.block():
                vi = T.axis.remap("S", [i])
                Out[vi] = T.float32(vi)

    @R.function(private=True)
    def shift(x: R.Tensor(("m", 4), "float32")):
        return x + R.const(0.1)

    @R.function
    def main(x: R.Tensor(("n", 4), "float32"), flag: R.Tensor((), "bool")) -> R.Tuple:
        R.func_attr({"num_input": 2, "note": 'a "quoted" word'})
        cls = Mixed
        n = T.int64()
        with R.dataflow():
            doubled = R.call_tir(cls.scale, x, R.Tensor((n, 4), "float32"))
            steps = R.call_tir(cls.count, [], R.Tensor((n * 2,), "float32"), R.shape([n]))
            flat: R.Tensor((n * 4,), "float32") = R.reshape(cls.shift(doubled), (n * 4,))
            R.output(flat, steps)
        if flag:
            chosen = R.exp(flat)
        else:
            with R.dataflow():
                negated = -flat
                R.output(negated)
            chosen = negated
        return chosen, steps


def test_kernels_and_functions_in_one_module():
    assert_round_trips(Mixed)
    model, x = tenloom.compile(Mixed), floats(3, 4)
    flat = (x * 2 + 0.1).ravel()
    np.testing.assert_allclose(model(x, np.array(True))[0], np.exp(flat), rtol=1e-5)
    chosen, steps = model(x, np.array(False))
    np.testing.assert_allclose(chosen, -flat, rtol=1e-6)
    np.testing.assert_array_equal(steps, np.arange(6))


PACKED = """
@I.ir_module
class Module:
    @R.function(pure=False)
    def main(x: R.Tensor(dtype="float32", ndim=1)):
        n, m = T.int64(), T.int64()
        sized = R.match_cast(x, R.Tensor((n,), "float32"))
        with R.dataflow():
            low, high = R.call_dps_packed("script.halves", sized, [R.Tensor((n,), "float32")] * 2)
            total = R.call_pure_packed("script.add", low, high, sinfo_args=sized.struct_info)
            R.output(total)
        unique = R.call_packed("script.unique", total, sinfo_args=R.Tensor("float32", ndim=1))
        fewer = R.match_cast(unique, R.Tensor((m,), "float32"))
        R.assert_size(m, "<", n, "nothing was removed")
        R.call_packed("script.record", R.shape_of(fewer), sinfo_args=R.Tuple())
        return R.concat((fewer, fewer))
"""


def test_packed_functions_and_sizes_that_depend_on_data():
    seen = []

    def halves(x, low, high):
        low[:], high[:] = np.minimum(x, 0), np.maximum(x, 0)

    def record(shape):
        seen.append(tuple(shape))
        return ()

    for name, function in {
        "halves": halves,
        "add": np.add,
        "unique": np.unique,
        "record": record,
    }.items():
        tenloom.register_func(f"script.{name}", function, override=True)
    mod = from_source(PACKED)
    assert_round_trips(mod)
    model = tenloom.compile(mod)
    np.testing.assert_array_equal(model(np.float32([3, -1, 3])), [-1, 3, -1, 3])
    assert seen == [(2,)]
    with pytest.raises(TenloomError, match="nothing was removed"):
        model(np.float32([1, 2]))
    tenloom.register_func("script.unique", lambda x: 1 / 0, override=True)
    with pytest.raises(ZeroDivisionError):
        tenloom.compile(mod)(np.float32([1, 1]))


RECURSIVE = """
@I.ir_module
class Module:
    @R.function
    def main(n: R.Tensor((), "int32"), step: R.Tensor((), "int32")):
        @R.function
        def total(k: R.Tensor((), "int32")) -> R.Tensor((), "int32"):
            if k > 0:
                result = total(k - 1) + step
            else:
                result = R.const(0, "int32")
            return result

        return Module.factorial(total(n))

    @R.function(private=True)
    def factorial(n: R.Tensor((), "int32")) -> R.Tensor((), "int32"):
        if n > 1:
            result = n * Module.factorial(n - 1)
        else:
            result = n
        return result
"""


def test_local_and_recursive_functions():
    mod = from_source(RECURSIVE)
    assert_round_trips(mod)
    assert tenloom.compile(mod)(np.array(2, "int32"), np.array(3, "int32")) == 720


def test_a_module_from_mlir_with_awkward_names_and_values_round_trips():
    assert_round_trips(
        tenloom.parse("""
        dataflow.func @main(
          %R: !relay.tensor<[T, ?], f32>, %0: !relay.tensor<*, ?>, %s: !relay.shape<[k]>
        ) -> tensor<4xf32> {
          %c = relay.constant dense<[0.1, -0.0, 1.0e-45, 0x7F800000]> : tensor<4xf32>
          %1 = relay.constant dense<> : tensor<0x3xi64>
          %2 = relay.tuple()
          %3 = dataflow.shape [min(T, k), T floordiv 2]
          %class = relay.argmax(%c)
          %4 = relay.argmax(%c, dtype = "int64")
          %5 = dataflow.call_dps_packed "one"(%1, %3) : tuple<tensor<4xf32>>
          %6 = relay.item %5[0]
          %7 = relay.clip(%6, a_min = -inf, a_max = 6.0)
          relay.return %7
        }""")
    )


def test_an_op_with_a_region_that_no_script_spells_is_an_error():
    module = tenloom.parse("""
    dataflow.func impure @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = scf.execute_region -> tensor<2xf32> { scf.yield %x : tensor<2xf32> }
      relay.return %0
    }""")
    with pytest.raises(TenloomError, match="execute_region' has no script form"):
        module.script()


def test_a_weight_is_printed_by_name_only():
    source = "@R.function\ndef f():\n    return R.const(data)"
    function = from_source(source, {"data": floats(40, 40)})
    assert 'R.weight("weight", R.Tensor((40, 40), dtype="float32"))' in function.script()
    assert from_source(function.script()).script() == function.script()


def test_every_operator_has_a_name_in_the_script():
    renamed = {
        "cast",
        "concatenate",
        "nn.attention",
        "nn.leaky_relu",
        "reverse",
        "shape_of",
        "transpose",
    }
    # Other tests define operators of their own.
    ours = {name for name, kind in OPERATORS.items() if kind.__module__.startswith("tenloom.")}
    for name in ours - renamed:
        namespace, _, function = name.rpartition(".")
        holder = getattr(R, namespace) if namespace else R
        assert callable(getattr(holder, function))
        assert (function in holder.__all__) != OPERATORS[name].is_internal


@pytest.mark.parametrize(
    ("call", "reference"),
    [
        ("R.permute_dims(x, [0, 1, 3, 2])", lambda x: x.swapaxes(2, 3)),
        ("R.argmax(x, 1)", lambda x: x.argmax(1)),
        ("R.clip(x, min=0, max=1)", lambda x: x.clip(0, 1)),
        ("R.strided_slice(x, [3], [1], [3])", lambda x: x[..., 1:3]),
        ("R.full((2,), R.const(3.0))", lambda x: np.float32([3, 3])),
        ("R.linear(x, R.reshape(x, shape=(8, 4)))", lambda x: x @ x.reshape(8, 4).T),
        ("R.nn.silu(R.flatten(x))", lambda x: (x / (1 + np.exp(-x))).ravel()),
        ("R.nn.max_pool2d(x, 1, 1, (0, 0), (2, 2))", lambda x: x),
        ("R.split(x, 2, axis=1)[-1].astype('int8')", lambda x: x[:, 1:].astype("int8")),
        ("R.concat((x, x), axis=None)", lambda x: np.concatenate((x, x), axis=None)),
        ("R.repeat(x, 2)", lambda x: x.repeat(2)),
        ("R.expand_dims(x, [-1, 1])", lambda x: np.expand_dims(x, (-1, 1))),
        ("R.arange(2, 7, 2) ** 2 // 3", lambda x: np.arange(2, 7, 2) ** 2 // 3),
        ("R.arange(1.5)", lambda x: np.float32([0, 1])),
        ("R.ewise_fma(R.tril(x), x, R.triu(x, 1))", lambda x: np.tril(x) * x + np.triu(x, 1)),
        ("R.std(x, 3)", lambda x: x.std(3)),
        ("R.sort(x, -1, True)", lambda x: -np.sort(-x)),
        ("R.topk(x, 2, largest=False)[0]", lambda x: np.sort(x)[..., :2]),
        (
            "R.nn.pad(x, [0, 0, 0, 0, 0, 0, 1, 2], pad_value=3)",
            lambda x: np.pad(x, [(0, 0)] * 3 + [(1, 2)], constant_values=3),
        ),
    ],
)
def test_operators_take_their_arguments_as_in_relax(call, reference):
    function = from_source(
        f'@R.function\ndef f(x: R.Tensor((1, 2, 4, 4), "float32")):\n  return {call}'
    )
    assert_round_trips(function)
    x = floats(1, 2, 4, 4)
    got = interpret(tenloom.IRModule({"main": function}).op, [x])
    assert got.dtype == reference(x).dtype
    np.testing.assert_allclose(got, reference(x), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("with R.dataflow():\n  a = R.exp(x)\nreturn a", 5, "'a' is local to a block"),
        ("with R.dataflow():\n  a = R.call_packed('f', x)\nreturn x", 4, "impure"),
        ("with R.dataflow():\n  if c:\n    a = x\n  else:\n    a = x\nreturn x", 4, "control flow"),
        ("a = R.call_packed('f', x)\nreturn x", 3, "its function is pure"),
        ("a = R.exp(x)\nb = R.add(a, R.const([1.0, 2.0]))\nreturn b", 4, "cannot apply add"),
        ("a: R.Tensor((5,)) = R.exp(x)\nreturn a", 3, "is declared as"),
        ("a = R.call_dps_packed('f', x, R.Tensor(ndim=1))\nreturn a", 3, "known shape"),
        ("a = R.match_cast(x, R.Tensor((5,)))\nreturn a", 3, "can never match"),
        ("if c:\n  a = x\nelse:\n  b = x\nreturn a", 6, "other branch ends in 'a'"),
        ("if x:\n  a = x\nelse:\n  a = x\nreturn a", 3, "scalar bool"),
        ("R.output(x)\nreturn x", 3, "only a dataflow block"),
        ("a = R.expo(x)\nreturn a", 3, "has no 'expo'"),
        ("for i in range(2):\n  x = R.exp(x)\nreturn x", 3, "cannot stand in a script"),
        ("a = R.exp(x)", 3, "must end by returning"),
        ("return 3", 3, "expected a Relax expression"),
        ("a = x if c else x\nreturn a", 3, "no truth value"),
    ],
)
def test_a_mistake_is_reported_at_its_line(body, line, message):
    head = '@R.function\ndef f(x: R.Tensor((4,), "float32"), c: R.Tensor((), "bool")):\n'
    with pytest.raises(TenloomError, match=message) as error:
        from_source(head + "".join(f"    {it}\n" for it in body.splitlines()), name="f.py")
    assert (error.value.location.file, error.value.location.line) == ("f.py", line)


def test_an_unknown_option_of_a_decorator_is_reported_in_the_script():
    with pytest.raises(TenloomError, match="no option 'purer'") as error:
        from_source("\n@R.function(purer=True)\ndef f(x: R.Tensor()):\n  return x", name="f.py")
    assert (error.value.location.file, error.value.location.line) == ("f.py", 2)


def test_a_long_function_needs_no_deep_stack():
    lines = "".join("    x = R.exp(x)\n" for _ in range(1500))
    function = from_source(
        f'@R.function\ndef f(x: R.Tensor((4,), "float32")):\n{lines}    return x'
    )
    assert function.script().count("R.exp") == 1500


@pytest.mark.parametrize("count", [150, pytest.param(6000, marks=pytest.mark.slow)])
def test_a_mutated_script_parses_and_round_trips_or_gives_a_located_error(count):
    shuffle, parsed = random.Random(count), 0
    main = f"@I.ir_module\nclass Module:\n{Mixed.script()[Mixed.script().index('    @T.prim') :]}"
    sources = [re.findall(r"\w+|\s+|.", text) for text in (main, PACKED, RECURSIVE)]
    for _ in range(count):
        tokens = list(shuffle.choice(sources))
        start = next(index for index, it in enumerate(tokens) if it == "function")
        at = shuffle.choice([it for it in range(start, len(tokens)) if tokens[it].strip()])
        words = [it for it in tokens[start:] if it.strip() and it.isalnum() == tokens[at].isalnum()]
        tokens[at] = shuffle.choice(["", "None", "-1", "()", *shuffle.sample(words, 8)])
        text = "".join(tokens)
        try:
            mod = from_source(text)
        except TenloomError as error:
            assert error.location is not None and error.location.file == "<string>", text
            continue
        parsed += 1
        if "factorial" in text:
            # A recursive call has the declared type, which may be vaguer than the printed one.
            mod = from_source(mod.script())
        assert from_source(mod.script()).script() == mod.script(), text
    assert parsed


@pytest.mark.parametrize(
    "expression",
    [
        "R.where(x > 0 and x < 5, x, -x)",
        "R.where(0 < x < 5, x, -x)",
        "x if x > 0 else -x",
        "max(x, -x)",
        "x * (x != 0)",
    ],
)
def test_python_does_not_decide_a_condition_on_a_tensor(expression):
    text = f'@R.function\ndef main(x: R.Tensor((3,), "float32")):\n    return {expression}\n'
    with pytest.raises(TenloomError, match=r"no truth value|compare handles"):
        from_source(text)


@I.ir_module
class InPlace:
    @T.prim_func(private=True)
    def exchange(
        a: T.Buffer((4,), "float32"), b: T.Buffer((4,), "float32"), total: T.Buffer((4,), "float32")
    ):
        for i in range(4):
            total[i] = a[i] + b[i]
            a[i] = b[i]
            b[i] = total[i] - b[i]

    @T.prim_func(private=True)
    def grow(a: T.Buffer((4,), "float32"), b: T.Buffer((4,), "float32")):
        for i in range(4):
            a[i] = a[i] + b[3 - i]

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        cls = InPlace
        vector = R.Tensor((4,), "float32")
        twice = R.add(x, x)
        three = R.call_tir_inplace(cls.exchange, (x, twice), [1, -1, 0], [vector, vector, vector])
        mirrored = R.call_tir_inplace(cls.grow, (three[1], three[1]), 0, vector)
        return (three[0], three[2], mirrored)


def test_a_kernel_that_changes_its_arguments():
    assert_round_trips(InPlace)
    assert_structural_equal(tenloom.parse(InPlace.mlir()), InPlace)
    x = np.float32([1, 2, 4, 8])
    expected = ([1, 2, 4, 8], [2, 4, 8, 16], [27, 18, 18, 27])
    np.testing.assert_equal(tenloom.compile(InPlace)(x), expected)
    np.testing.assert_equal(interpret(InPlace.op, [x]), expected)
    assert x.tolist() == [1, 2, 4, 8]


@pytest.mark.parametrize(
    ("indices", "message"),
    [
        ("[1]", "writes to one of its inputs"),
        ("[-1]", "an operand of its own"),
        ("[0, 1]", "for each output"),
        ("[2]", "must hold positions of arguments"),
    ],
)
def test_wrong_inplace_indices(indices, message):
    with pytest.raises(TenloomError, match=message):
        from_source(InPlace.script().replace("inplace_indices=[0]", f"inplace_indices={indices}"))
