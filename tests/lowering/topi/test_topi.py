"""topi as a kernel author calls it: on TE tensors, with no operator and no default schedule."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tenloom
from tenloom import te, topi

random = np.random.default_rng(0)


def placeholders(*arrays):
    return [te.placeholder(x.shape, x.dtype, f"x{number}") for number, x in enumerate(arrays)]


def run(define, *arrays):
    inputs = placeholders(*arrays)
    result = define(*inputs)
    output = np.empty(result.shape, result.dtype)
    tenloom.build(te.create_prim_func([*inputs, result]))(*arrays, output)
    return output


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def test_binarize_pack_puts_the_first_sign_in_the_top_bit():
    x = normal(64, 3)
    x[0] = 0
    expected = np.packbits(x.T >= 0, axis=1).copy().view(">u4").T
    np.testing.assert_array_equal(run(lambda x: topi.nn.binarize_pack(x, axis=0), x), expected)


def test_binary_dense_is_the_product_of_the_signs():
    x, w = normal(3, 96), normal(5, 96)

    def define(x, w):
        return topi.nn.binary_dense(topi.nn.binarize_pack(x), topi.nn.binarize_pack(w))

    np.testing.assert_array_equal(run(define, x, w), np.sign(x) @ np.sign(w).T, strict=True)


def test_conv2d_with_same_padding():
    x, w = normal(1, 5, 6, 3), normal(3, 3, 3, 4)
    windows = sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    actual = run(lambda x, w: topi.nn.conv2d_nhwc(x, w, 1, "SAME", 1), x, w)
    np.testing.assert_allclose(actual, np.einsum("nhwcij,ijco->nhwo", windows, w), atol=1e-5)


def test_dense_with_a_bias_and_scalar_operands():
    x, w, b = normal(2, 5), normal(3, 5), normal(3)
    actual = run(
        lambda x, w, b: topi.subtract(1, topi.multiply(topi.nn.dense(x, w, b), 2)), x, w, b
    )
    np.testing.assert_allclose(actual, 1 - 2 * (x @ w.T + b), atol=1e-5)


@pytest.mark.parametrize(
    ("define", "shapes", "message"),
    [
        (topi.add, [(2, 3), (4,)], "do not broadcast"),
        (topi.nn.dense, [(2, 3), (4, 5)], "reduction axes of dense differ"),
        (topi.nn.binarize_pack, [(2, 33)], "multiple of 32"),
        (topi.nn.binary_dense, [(2, 3), (4, 3)], "uint32"),
        (lambda x, w: topi.nn.conv2d(x, w, 1, 0, 1), [(1, 3, 4, 4), (2, 2, 1, 1)], "3 channels"),
        (lambda x: topi.reshape(x, (4, -1)), [(2, 3)], "cannot reshape"),
        (lambda x: topi.broadcast_to(x, (1, 3)), [(2, 3)], "cannot broadcast"),
        (lambda *parts: topi.concatenate(parts), [(2, 3), (2, 4)], "cannot join"),
        (lambda x: topi.sum(x, axis=2), [(2, 3)], "axis 2 is out of range"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(define, shapes, message):
    with pytest.raises(tenloom.TenloomError, match=message):
        define(*placeholders(*(normal(*shape) for shape in shapes)))
