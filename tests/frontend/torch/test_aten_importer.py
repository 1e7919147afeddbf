"""The importer from ATen graphs against eager PyTorch: sizes, control flow, numbers and errors."""

import io
import math

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError

torch = pytest.importorskip("torch")
importer = pytest.importorskip("tenloom.frontend.torch.importer")
functional, randn, tensor = torch.nn.functional, torch.randn, torch.tensor
AUTO = torch.export.Dim.AUTO


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def exported(function, args, sizes=None):
    return torch.export.export(Calls(function).eval(), args, dynamic_shapes=sizes and (sizes,))


def compiled(program):
    model = tenloom.compile(importer.import_program(program))

    def run(*args):
        results = model(*(arg.numpy() for arg in args))
        if isinstance(results, np.ndarray):
            return torch.from_numpy(results)
        return [torch.from_numpy(result) for result in results]

    return run


def check(function, *calls, sizes=None, **tolerances):
    """Trace with the first arguments, and compare with eager PyTorch on all."""
    run = compiled(exported(function, calls[0], sizes))
    for args in calls:
        torch.testing.assert_close(run(*args), function(*args), equal_nan=True, **tolerances)
    return run


def test_layers_stay_whole():
    def layers(x, filters):
        x = functional.max_pool2d(functional.conv2d(x, filters).relu_(), 2)
        x = functional.gelu(functional.layer_norm(x, [3]))
        return functional.scaled_dot_product_attention(x, x, x)

    text = str(importer.import_program(exported(layers, (randn(1, 2, 8, 8), randn(4, 2, 3, 3)))))
    for name in ("conv2d", "relu", "max_pool2d", "layer_norm", "gelu", "attention"):
        assert f"relay.nn.{name}" in text
    assert "max_pool_indices" not in text


def test_weights_that_are_not_frozen_are_the_last_parameters():
    layer, x = torch.nn.Linear(3, 2), randn(4, 3)
    program = torch.export.export(layer, (x,))
    model = tenloom.compile(importer.import_program(program, freeze_params=False))
    weights = [it.detach().numpy() * 2 for it in importer.weights_of(program).values()]
    torch.testing.assert_close(torch.from_numpy(model(x.numpy(), *weights)), layer(x) * 2)


# Sizes


def test_sizes_are_divided_as_in_python():
    def pieces(x):
        n = x.shape[0]
        return functional.pad(x, (0, 3))[: -(-n // 4) * 4], x * ((3 - n) % 5) + (7 - n) // 2

    check(pieces, (randn(10),), (randn(6),), (randn(13),), sizes=({0: AUTO},))


def test_sizes_pass_through_floats():
    def scaled(x):
        n = x.shape[-1]
        resized = [functional.interpolate(x, scale_factor=it) for it in (2.0, 1.7)]
        return [*resized, x / math.sqrt(2) * n**-0.5, x.new_ones(math.ceil(n / 3))]

    check(scaled, *[(randn(1, 2, n),) for n in (10, 7, 30)], sizes=({2: AUTO},))


def test_a_size_that_is_derived_from_another():
    half = torch.export.Dim("half")
    calls = (randn(7),), (randn(11),)
    run = check(lambda x: x[1:].view(-1, 2).sum(1), *calls, sizes=({0: 2 * half + 1},))
    with pytest.raises(TenloomError, match="traced the model for other sizes"):
        run(randn(8))


@pytest.mark.parametrize("is_saved", [False, True])
def test_guards_are_asserted(is_saved):
    def branches(x):
        n = x.shape[0]
        return x + 1 if (n % 2 == 0) | (n % 5 == 0) and n * 0.3 < 4.5 else x - 1

    program = exported(branches, (randn(6),), ({0: AUTO},))
    if is_saved:
        torch.export.save(program, file := io.BytesIO())
        program = torch.export.load(io.BytesIO(file.getvalue()))
    run = compiled(program)
    for size in (4, 8, 14):
        assert run(torch.zeros(size)).tolist() == [1] * size
    for size in (7, 16):
        with pytest.raises(TenloomError, match="traced the model for other sizes"):
            run(torch.zeros(size))


def test_a_size_of_one_is_right_or_refused():
    check(lambda x: x[-1:] * x, (randn(6),), (randn(1),), sizes=({0: AUTO},))
    for cut in (lambda x: x[:2] * 2, lambda x: x[2:] * 2):
        with pytest.raises(TenloomError):
            compiled(exported(cut, (randn(6),), ({0: AUTO},)))(randn(1))


def test_sizes_that_are_data():
    def select(x, bounds):
        return x[x > 0], x[bounds[0].item() : bounds[1].item()]

    check(select, (randn(9), tensor([2, 5])), (-torch.ones(9), tensor([-4, 50])))


# Control flow


def test_cond():
    def branch(x):
        return torch.cond(x.sum() > 0, torch.sin, lambda x: x * x.shape[0], (x,))

    check(branch, (torch.ones(4),), (-torch.ones(7),), sizes=({0: AUTO},))


def test_cond_on_a_truth_value_that_is_read_from_a_tensor():
    def branch(x):
        return torch.cond((x.sum() > 0).item(), torch.sin, torch.cos, (x,))

    check(branch, (torch.ones(3),), (-torch.ones(3),))


def test_while_loop():
    def doubled(x):
        return torch.while_loop(
            lambda n, x: x.sum() < 50, lambda n, x: (n + 1, x * 2), (tensor(0), x)
        )

    check(doubled, (torch.ones(3),), (torch.full((3,), 99.0),))


def test_an_assertion_on_data():
    def root(x):
        torch._assert_async((x >= 0).all(), "negative input")
        return x.sqrt()

    run = check(root, (tensor([4.0, 9.0]),))
    with pytest.raises(TenloomError, match="negative input"):
        run(tensor([4.0, -9.0]))


# Numbers


def test_dtypes_are_promoted():
    def mixed(flags, small, half, double):
        return [
            *(flags + flags, flags & ~flags, flags * 2.5, flags.sum(), flags.cumsum(0)),
            *(small + 200, small / 2, small > 2.5, small.sqrt(), small.prod(), small.clamp(0.5, 3)),
            *(half * 1e5 * 1e-5, half + double[0], half + double, half.cumsum(0), small * half),
            *(torch.where(flags, small, 0.5), torch.cat([small, half]), half == 0.1),
        ]

    small, half = tensor([100, 2, 3], dtype=torch.uint8), tensor([0.1, 0.25, 3]).half()
    check(mixed, (tensor([True, False, True]), small, half, randn(3).double()))


def test_float64_keeps_its_precision():
    def scaled(x):
        return x * 0.1, x + 1e-9, functional.leaky_relu(-x, 0.1), x.clamp(0.1, 2.7), x**0.3

    check(scaled, (tensor([1e-3, 1.0, 3.0], dtype=torch.float64),), rtol=1e-15, atol=0)


def test_division_is_exact():
    def divided(a, b, x):
        return a // b, torch.div(a, b, rounding_mode="trunc"), a % b, a.fmod(b), x // 0.1

    a, b = tensor([2**40 + 1, -(2**40) - 1, 2**62 + 3]), tensor([3, 3, -7])
    check(divided, (a, b, tensor([1.0, -1.0, 0.7], dtype=torch.float64)), rtol=0, atol=0)


def test_extreme_arguments():
    def functions(x):
        y = x.flip(0)
        binary = torch.logaddexp(x, y), torch.atan2(x, y), torch.hypot(x, x), torch.fmax(x, y)
        return *binary, functional.logsigmoid(x), x.sign(), x.erfc(), x.lgamma()

    x = tensor([-200.0, -math.inf, -0.0, 8.5, 1e30, math.nan, -2.5, 0.0, math.inf, 101.0])
    check(functions, (x,), rtol=1e-5, atol=1e-37)


def test_ldexp_beyond_the_range_of_its_power():
    x = tensor([0, 1e-300, 1e300, 5e-324, 1.5, math.inf, 1, 3], dtype=torch.float64)
    exponent = tensor([2000, 1100, -1100, 2090, -1074, -5000, 5000, -1])
    check(torch.ldexp, (x, exponent), rtol=0, atol=0)
    check(torch.ldexp, (x.float(), exponent), rtol=0, atol=0)
    check(lambda x: torch.ldexp(x, exponent), (x,), rtol=0, atol=0)


def test_a_long_running_sum_does_not_drift():
    x = torch.full((100_000,), 0.1, dtype=torch.float16)
    check(lambda x: x.cumsum(0, dtype=torch.float32), (x,), rtol=1e-6, atol=0)


@pytest.mark.parametrize("is_additive", [False, True])
def test_a_fully_masked_row_gives_zeros_and_nan_stays(is_additive):
    query, key, value = randn(3, 1, 2, 3, 4)
    query[0, 0, 2, 0] = math.nan
    mask = tensor([[True, True, False], [False, False, False], [True, True, True]])
    mask = mask.float().log() if is_additive else mask
    check(functional.scaled_dot_product_attention, (query, key, value, mask))


def test_uneven_pools():
    def pools(x):
        summed = functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True, divisor_override=3)
        return summed, *functional.adaptive_max_pool2d(x, (3, 2), return_indices=True)

    check(pools, (randn(1, 2, 8, 5),))


# Errors


def test_one_error_lists_every_unknown_operator_with_its_line():
    class Model(torch.nn.Module):
        def forward(self, x):
            x = torch.linalg.matrix_exp(x)
            return torch.linalg.qr(x).Q

    with pytest.raises(TenloomError) as caught:
        importer.import_program(torch.export.export(Model(), (randn(3, 3),)))
    error, line = caught.value, Model.forward.__code__.co_firstlineno
    assert "linalg_matrix_exp" in error.message and "linalg_qr" in error.message
    assert f"{__file__}:{line + 1}: x = torch.linalg.matrix_exp(x)" in error.notes[0]
    assert f"{__file__}:{line + 2}: return" in error.notes[1]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.to(torch.complex64), "complex64 is not supported"),
        (lambda x: functional.dropout(x, 0.5), "training mode is random"),
        (lambda x: x[1:].as_strided((2,), (1,), 0), "outside its operand"),
        (lambda x: x.add_(1), "changes args_0 in place"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(TenloomError, match=message):
        importer.import_program(exported(function, (randn(4),)))
