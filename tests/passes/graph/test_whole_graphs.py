"""What the passes make of whole programs: kernels, memory, and long graphs."""

import gc
import weakref

import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.dialects.relay import ConstantOp, graph_functions
from tenloom.lowering.pipeline import lower
from tenloom.lowering.registry import parse_passes
from tenloom.passes.manager.runner import run_passes
from tenloom.passes.relay.interpreter import interpret
from tenloom.relay import const, nn, transform

RNG = np.random.default_rng(0)


def random(*shape):
    return RNG.standard_normal(shape, "float32")


def count(module, name):
    return sum(op.name == name for op in module.op.walk())


def conv_norm(x, inputs, outputs, size, stride=1):
    weight = const(random(outputs, inputs, size, size) / size / inputs**0.5)
    statistics = [const(abs(random(outputs)) + 0.5) for _ in range(4)]
    return nn.batch_norm(nn.conv2d(x, weight, strides=stride, padding=size // 2), *statistics)[0]


def resnet(x):
    x = nn.max_pool2d(nn.relu(conv_norm(x, 3, 8, 7, 2)), pool_size=3, strides=2, padding=1)
    x = nn.relu(x + conv_norm(nn.relu(conv_norm(x, 8, 8, 3)), 8, 8, 3))
    x = nn.relu(
        conv_norm(x, 8, 16, 1, 2) + conv_norm(nn.relu(conv_norm(x, 8, 16, 3, 2)), 16, 16, 3)
    )
    return nn.dense(nn.batch_flatten(nn.global_avg_pool2d(x)), const(random(10, 16)))


def test_a_resnet_is_its_convolutions(module_of, optimised, operators):
    image = random(2, 3, 32, 32)
    module = module_of(resnet, image)
    result = optimised(module)
    *groups, main = map(operators, graph_functions(result.op))
    assert main == ["nn.max_pool2d", "nn.global_avg_pool2d", "reshape", "matmul"]
    assert all(group.count("nn.conv2d") == 1 for group in groups)
    assert count(result, "relay.call") == 6
    assert count(result, "relay.transpose") == 1
    assert count(result, "relay.multiply") == 0
    expected = interpret(module.op, [image])
    np.testing.assert_allclose(tenloom.compile(module)(image), expected, rtol=1e-3, atol=1e-3)


def test_an_elementwise_chain_is_one_kernel_with_no_temporary(module_of):
    x = random(64, 100)
    module = module_of(lambda x: -nn.relu(relay.abs(x) * const(3.0) - x), x)
    np.testing.assert_allclose(tenloom.compile(module)(x), -(abs(x) * 3 - x), rtol=1e-6)
    lower(module.op, "affine")
    assert count(module, "func.call") == 1
    assert count(module, "memref.alloc") + count(module, "memref.alloca") == 0


def test_shared_values_in_a_run_of_gathers_are_not_duplicated(module_of, optimised, operators):
    """Inlining each value at both of its uses would make 2**30 copies of the first."""

    def function(x, indices):
        for _ in range(30):
            other = relay.take(x, indices, axis=0)
            x = relay.where(x < other, other, x)
        return x

    x, indices = random(40), np.roll(np.arange(40), 1)
    module = module_of(function, x, indices)
    assert len(operators(optimised(module))) <= 90
    expected = np.max([np.roll(x, shift) for shift in range(31)], axis=0)
    np.testing.assert_array_equal(tenloom.compile(module)(x, indices), expected)


def test_a_long_run_of_elementwise_diamonds(module_of):
    def function(x):
        for _ in range(40):
            x = relay.where(x < const(3), x + x, x - const(5))
        return x

    x = np.arange(-20, 20, dtype="int32")
    module = module_of(function, x)
    np.testing.assert_array_equal(tenloom.compile(module)(x), interpret(module.op, [x]))


@pytest.mark.parametrize("count", [1200, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_long_chain_of_lets(count):
    variables = [relay.var(f"v{index}", shape=(2,), dtype="int32") for index in range(count + 1)]
    body, one = variables[-1], const(1)
    for previous, variable in zip(variables[-2::-1], variables[:0:-1], strict=True):
        body = relay.Let(variable, previous + one, body)
    model = tenloom.compile(relay.Function(variables[:1], body))
    assert model(np.array([0, 5], "int32")).tolist() == [count, count + 5]


def test_two_allocations_stay_two_buffers():
    zeros = [relay.zeros((300, 300), "float32") for _ in range(2)]
    first, second = tenloom.compile(relay.Function([], relay.Tuple(zeros)))()
    first += 1
    assert not second.any()


def weights_of(module):
    return [op.array for op in module.op.walk() if isinstance(op, ConstantOp)]


def test_folding_a_transpose_copies_nothing():
    weight = const(random(100, 50))
    module = tenloom.IRModule.from_expr(relay.reshape(relay.transpose(weight), [50, 1, 100]))
    (folded,) = weights_of(transform.FoldConstant()(module))
    assert np.shares_memory(folded, weights_of(module)[0])


def test_a_folded_weight_is_freed_without_the_cycle_collector():
    module = tenloom.IRModule.from_expr(-const(random(100, 50)))
    original = weakref.ref(weights_of(module)[0].base)
    gc.collect()
    gc.disable()
    try:
        assert original() is not None
        run_passes(parse_passes("fold-constant"), module.op)
        assert original() is None
    finally:
        gc.enable()


def test_the_context_chooses_the_passes(module_of, optimised, operators):
    x = random(4)
    module = module_of(lambda x: relay.exp(x * (const(3.0) - const(2.0))), x)
    with transform.PassContext(opt_level=0):
        assert operators(optimised(module)) == ["subtract", "multiply", "exp"]
    with transform.PassContext(disabled_pass=["SimplifyExpr"]):
        assert operators(optimised(module)) == ["multiply", "exp"]
    assert operators(optimised(module)) == ["exp"]

    passes = transform.Sequential([transform.FoldConstant(), transform.SimplifyExpr()])
    assert operators(passes(module)) == ["exp"]
    with relay.build_config(opt_level=1, required_pass=["FoldConstant"]):
        assert operators(passes(module)) == ["multiply", "exp"]


NEED_ARGUMENTS = ("Pass", "Seq", "build", "InferTypeLocal", "MergeComposite", "function_pass")


@pytest.mark.parametrize(
    "name", [name for name in transform.__all__ if not name.startswith(NEED_ARGUMENTS)]
)
def test_each_pass_keeps_the_meaning_of_a_relay_module(name, module_of):
    image = random(1, 3, 16, 16)
    module = module_of(resnet, image)
    result = tenloom.parse(getattr(transform, name)()(module).mlir(weights=True))
    expected = interpret(module.op, [image])
    np.testing.assert_allclose(interpret(result.op, [image]), expected, rtol=1e-3, atol=1e-3)


def test_a_fused_relay_module_compiles_with_its_groups_intact(module_of):
    def function(x):
        y = nn.conv2d(relay.negative(-x), const(random(32, 32, 3, 3) / 17), padding=1)
        return nn.bias_add(y, const(random(32))) * const(1.0)

    x = random(1, 32, 28, 28)
    module = module_of(function, x)
    fused = transform.FuseOps()(module)
    assert count(fused, "relay.call") == 2
    np.testing.assert_allclose(tenloom.compile(fused)(x), interpret(module.op, [x]), atol=1e-3)


def test_another_layout_is_refused():
    with pytest.raises(tenloom.TenloomError, match="channels-last"):
        transform.ConvertLayout({"nn.conv2d": ["NCHW", "OIHW"]})


def test_parallel_products_become_one(module_of, optimised):
    def function(x):
        q, k, v = (nn.dense(x, const(random(6, 8))) + const(random(6)) for _ in range(3))
        return relay.tanh(q) * k + v

    x = random(2, 5, 8)
    module = module_of(function, x)
    with transform.PassContext(opt_level=4):
        assert count(optimised(module), "relay.matmul") == 1
        model = tenloom.compile(module)
    np.testing.assert_allclose(model(x), interpret(module.op, [x]), atol=1e-4)


def test_shape_arithmetic_needs_one_kernel(optimised, operators):
    x = relay.var("x", shape=("n", 4, "m"))
    shape = relay.shape_of(x, "int64")
    area = relay.take(shape, const(0, "int64")) * relay.take(shape, const(2, "int64"))
    rest = relay.strided_slice(shape, [1], [3]) - const(1, "int64")
    sizes = relay.concatenate([relay.expand_dims(area, 0), rest], 0)
    module = tenloom.IRModule.from_expr(relay.Function([x], sizes))
    assert operators(optimised(module)) == ["sizes"]
    assert tenloom.compile(module)(random(3, 4, 5)).tolist() == [15, 3, 4]
