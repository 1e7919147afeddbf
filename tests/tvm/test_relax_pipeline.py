"""Relax's usual pipeline: from `nn` modules and scripts, through fusion of kernels, to results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenloom
from tenloom import TenloomError, dlight, relax, te, topi
from tenloom.relax import transform
from tenloom.relax.frontend import nn
from tenloom.script import ir as I
from tenloom.script import relax as R
from tenloom.script import tir as T
from tenloom.transform import Sequential

RNG = np.random.default_rng(0)
FUSE = Sequential([transform.AnnotateTIROpPattern(), transform.FuseOps(), transform.FuseTIR()])


def random(*shape):
    return RNG.standard_normal(shape, "float32")


def kernel_calls(mod, name="main"):
    return mod[name].script().count("R.call_tir")


class Network(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(10, 8)
        self.layers = nn.ModuleList([nn.Linear(8, 16), nn.GELU(), nn.LayerNorm(16), nn.SiLU()])
        self.norm = nn.RMSNorm(16, -1, bias=False)
        self.conv = nn.Conv2D(1, 2, 3, padding=1)
        self.again = self.conv

    def forward(self, ids):
        x = self.norm(self.layers(self.embed(ids)))
        first, second = nn.split(self.again(x.reshape(-1, 1, 4, 4)), 2, axis=1)
        return nn.softmax(first * 2 - nn.tensor_expr_op(topi.exp, "exp", [second]))


def test_an_nn_module_computes_what_pytorch_does():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    mod, params = Network().export_tvm({"forward": {"ids": nn.spec.Tensor(("n",), "int64")}})
    assert [name for name, _ in params][:3] == ["embed.weight", "layers.0.weight", "layers.0.bias"]
    ids, arrays = np.int64([3, 9, 0]), [random(*it.shape) / 2 for _, it in params]
    table, weight, bias, gamma, beta, scale, *conv = map(torch.from_numpy, arrays)
    x = functional.gelu(functional.linear(table[ids], weight, bias))
    x = functional.silu(functional.layer_norm(x, [16], gamma, beta))
    x = functional.conv2d(
        functional.rms_norm(x, [16], scale, 1e-5).view(-1, 1, 4, 4), *conv, padding=1
    )
    expected = (x[:, :1] * 2 - x[:, 1:].exp()).softmax(-1)
    for pipeline in ("zero", Sequential([transform.LegalizeOps(), FUSE])):
        vm = relax.VirtualMachine(relax.build(mod, "llvm", pipeline=pipeline))
        assert_allclose(vm["forward"](ids, *arrays).numpy(), expected, atol=1e-5)


def test_nn_has_defaults_and_keywords_of_its_own():
    class Model(nn.Module):
        def forward(self, x):
            return nn.squeeze(x), nn.full((2,), 3), nn.triu(nn.subtract(b=x, a=x * 2), diagonal=-1)

    mod, _ = Model().export_tvm({"forward": {"x": nn.spec.Tensor((1, 3, 1), "float32")}})
    x = random(1, 3, 1)
    expected = x[..., 0], np.float32([3, 3]), np.triu(x, -1)
    for result, wanted in zip(tenloom.compile(mod)(x), expected, strict=True):
        assert_array_equal(result, wanted, strict=True)


def test_each_layer_converts_itself():
    layer = nn.Linear(2, 3, out_dtype="float32")
    layer.weight.data = weight = random(3, 2)
    model = nn.Module()
    model.layer, model.dtype = layer, "float32"
    nn.ModuleList([model]).to("float16")
    assert (layer.bias.dtype, model.dtype) == ("float32", "float16")
    assert_array_equal(layer.weight.data.numpy(), weight.astype("float16"), strict=True)


def test_nn_mistakes_are_explained():
    with pytest.raises(TenloomError, match="no truth value"):
        bool(nn.Tensor.placeholder((), "bool"))
    with pytest.raises(TenloomError, match="does not fit the method 'forward'"):
        nn.ReLU().export_tvm({"forward": {}})
    with pytest.raises(TenloomError, match="only while it is exported"):
        nn.ReLU()(nn.Tensor.placeholder((2,), "float32"))
    with pytest.raises(TenloomError, match="no parameter 'y'"):
        nn.ReLU().export_tvm({"forward": {"y": nn.spec.Tensor((2,), "float32")}})
    with pytest.raises(TenloomError, match="cannot hold"):
        nn.Linear(2, 3).weight.data = random(2, 3)


def halves(x):
    return [te.compute((x.shape[0] // 2,), lambda i, at=at: x[i * 2 + at]) for at in (0, 1)]


@I.ir_module
class Kernels:
    @R.function
    def main(like: R.Tensor(("i",), "float32"), x: R.Tensor(("i * 2",), "float32")):
        with R.dataflow():
            shifted = R.emit_te(topi.add, x, R.const(1.0))
            even, odd = R.emit_te(halves, shifted)
            product = R.emit_te(topi.multiply, even, odd)
            return R.emit_te(topi.add, product, even)


def test_kernels_with_symbolic_sizes_and_several_outputs_merge():
    fused, x = FUSE(Kernels), random(10)
    assert (kernel_calls(Kernels), kernel_calls(fused), len(fused.functions)) == (4, 1, 2)
    even, odd = x[::2] + 1, x[1::2] + 1
    assert_allclose(tenloom.compile(fused)(x[:5], x), even * odd + even, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_fusing_a_random_graph_keeps_its_results(seed):
    rng = np.random.default_rng(seed)
    steps = [
        (lambda a, b: R.matmul(a, b), lambda a, b: a @ b),
        (lambda a, b: a + b, lambda a, b: a + b),
        (lambda a, b: R.tanh(a), lambda a, b: np.tanh(a)),
        (lambda a, b: R.permute_dims(a), lambda a, b: a.T),
        (lambda a, b: R.max(a, 1, True) * b, lambda a, b: a.max(1, keepdims=True) * b),
    ]
    x = relax.Var("x", R.Tensor(("n", "n"), "float32"))
    exprs, arrays = [x], [random(5, 5) / 2]
    for _ in range(10):
        build, compute = steps[rng.integers(len(steps))]
        other = rng.integers(max(0, len(exprs) - 3), len(exprs))
        exprs.append(build(exprs[-1], exprs[other]))
        arrays.append(compute(arrays[-1], arrays[other]))
    bb = relax.BlockBuilder()
    with bb.function("main", [x]):
        with bb.dataflow():
            out = bb.emit_output((exprs[5], exprs[-1]))
        bb.emit_func_output(out)
    legal = transform.LegalizeOps()(bb.get())
    fused = FUSE(legal)
    assert kernel_calls(fused) < kernel_calls(legal)
    assert_allclose(tenloom.compile(fused)(arrays[0]), (arrays[5], arrays[-1]), 1e-4, 1e-5)


@I.ir_module
class Scale:
    @T.prim_func
    def times(
        A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32"), C: T.Buffer((4,), "float32")
    ):
        for i in range(4):
            with T.block("C"):
                vi = T.axis.spatial(4, i)
                C[vi] = A[vi] * B[vi]

    @R.function(private=True)
    def both(x: R.Tensor((4,), "float32")):
        R.func_attr({"Primitive": 1})
        y = R.call_tir(Scale.times, (x, R.const([1.0, 2.0, 3.0, 4.0])), R.Tensor((4,), "float32"))
        return (R.call_tir(Scale.times, (y, y), R.Tensor((4,), "float32")), y)

    @R.function
    def main(x: R.Tensor((4,), "float32"), w: R.Tensor((4,), "float32")):
        squares, _ = Scale.both(w)
        return R.call_dps_packed("times", (x, squares), R.Tensor((4,), "float32"))


def test_a_primitive_function_with_a_constant_merges_and_folds():
    x, w = random(4), random(4)
    merged = transform.FuseTIR()(Scale)
    assert isinstance(merged["both"], tenloom.tir.PrimFunc)
    folded = transform.FoldConstant()(transform.BindParams("main", {"w": w})(merged))
    assert (kernel_calls(merged), kernel_calls(folded)) == (1, 0)
    assert_allclose(tenloom.compile(folded)(x), x * (w * [1, 2, 3, 4]) ** 2, rtol=1e-6)


def test_dlight_schedules_for_the_current_target_and_asks_the_users_rules_first():
    class Unroll(dlight.ScheduleRule):
        def apply(self, func, target, tunable):
            sch = tenloom.tir.Schedule(func)
            sch.unroll(*sch.get_loops(sch.get_block("C")))
            return sch

    with pytest.raises(TenloomError, match="no target is current"):
        dlight.ApplyDefaultSchedule(dlight.gpu.Fallback())(Scale)
    with tenloom.target.Target("llvm"):
        assert (
            "T.unroll" in dlight.ApplyDefaultSchedule(Unroll(), dlight.gpu.Matmul())(Scale).script()
        )
    with tenloom.target.Target("cuda"), tenloom.simulate_cuda():
        scheduled = dlight.ApplyDefaultSchedule(dlight.gpu.Fallback())(Scale)
        assert "threadIdx.x" in scheduled.script()
        result = relax.VirtualMachine(relax.build(scheduled))["main"](*np.ones((2, 4), "float32"))
        assert_array_equal(result.numpy(), [1, 4, 9, 16])


def test_sizes_can_be_bound_and_private_entries_kept():
    bound = transform.BindSymbolicVars({te.var("i"): 3})(Kernels)
    assert bound["main"].params[1].struct_info.shape[0].value == 6
    mod = tenloom.IRModule({"spare": Scale["both"], "times": Scale["times"]})
    assert "spare" not in transform.DeadCodeElimination()(mod)
    kept = transform.DeadCodeElimination(["spare"])(mod)
    assert relax.analysis.well_formed(kept) and kept["spare"].op.is_private


def test_sizes_are_bound_in_each_public_function():
    x = relax.Var("x", R.Tensor(("n",), "float32"))
    mod = tenloom.IRModule({name: relax.Function([x], -x) for name in ("prefill", "decode")})
    bound = transform.BindSymbolicVars({"n": 2})(mod)
    assert [bound[name].ret_struct_info.shape[0] for name in bound] == [2, 2]
    with pytest.raises(TenloomError, match="has the symbolic size 'm'"):
        transform.BindSymbolicVars({"m": 2})(mod)
    with pytest.raises(TenloomError, match=r"not 2\.5"):
        transform.BindSymbolicVars({"n": 2.5})


def test_a_variable_binds_its_own_parameter_and_not_one_of_its_name():
    first, second, stranger = (relax.Var("w", R.Tensor((), "float32")) for _ in range(3))
    mod = tenloom.IRModule({"main": relax.Function([first, second], first - second)})
    bound = transform.BindParams("main", {second: R.const(1.0)})(mod)
    assert tenloom.compile(bound)(np.float32(5)) == 4
    with pytest.raises(TenloomError, match="several parameters are called 'w'"):
        transform.BindParams("main", {stranger: R.const(1.0)})(mod)


def test_a_shape_argument_gives_a_size_to_the_others():
    @R.function
    def main(x: R.Tensor(("n * 2",), "float32"), rows: R.Shape(["n"])):
        n = T.int64()
        return R.reshape(x, (n, 2))

    model, x = tenloom.compile(main), random(6)
    assert_array_equal(model(x, (3,)), x.reshape(3, 2))
    with pytest.raises(TenloomError, match=r"must be Tensor\[\(n \* 2\)"):
        model(x, (4,))


def test_an_assertion_in_a_branch_raises_with_its_values():
    @R.function(pure=False)
    def main(x: R.Tensor((), "int32"), check: R.Prim("bool")):
        if check:
            R.assert_op(x > 0, x, format="{} is not positive")
        else:
            R.assert_op(R.const(True))
        return x

    model = tenloom.compile(main)
    assert model(-3, False) == -3
    with pytest.raises(AssertionError, match="-3 is not positive"):
        model(-3, True)


def test_an_operator_knows_its_shape_without_a_dtype():
    x = relax.Var("x", R.Tensor(("n", 4)))
    assert R.sum(x + x, axis=1).struct_info == R.Tensor(("n",))
    assert (x > x).struct_info == R.Tensor(("n", 4), "bool")


def test_canonical_bindings_take_the_fields_of_known_tuples():
    x = relax.Var("x", R.Tensor((4,), "float32"))
    mod = tenloom.IRModule({"main": relax.Function([x], relax.TupleGetItem((x, -x), 0))})
    function = transform.CanonicalizeBindings()(mod)["main"]
    assert function.body.body == x and not function.body.blocks
