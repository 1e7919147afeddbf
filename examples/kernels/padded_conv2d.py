"""A convolution layer in NCHW, with a stage that pads its input, under the default schedule."""

import numpy as np

import tenloom
from tenloom import te, tir


def convolution(batch, channels, filters, side, size=3):
    """The kernel `(images, weights, features)`, whose features are as large as its images."""
    border = size // 2
    images = te.placeholder((batch, channels, side, side), name="images")
    weights = te.placeholder((filters, channels, size, size), name="weights")

    def pixel(n, c, y, x):
        is_inside = te.all(y >= border, y < side + border, x >= border, x < side + border)
        return te.if_then_else(is_inside, images[n, c, y - border, x - border], 0.0)

    padded = te.compute((batch, channels, side + 2 * border, side + 2 * border), pixel, "padded")
    c = te.reduce_axis((0, channels), name="c")
    dy, dx = te.reduce_axis((0, size), name="dy"), te.reduce_axis((0, size), name="dx")
    features = te.compute(
        (batch, filters, side, side),
        lambda n, f, y, x: te.sum(
            padded[n, c, y + dy, x + dx] * weights[f, c, dy, dx], axis=[c, dy, dx]
        ),
        name="features",
    )
    return te.create_prim_func([images, weights, features])


if __name__ == "__main__":
    kernel = tenloom.build(tir.auto_schedule(convolution(batch=2, channels=8, filters=24, side=14)))

    random = np.random.default_rng(0)
    data = random.random((2, 8, 14, 14), dtype=np.float32)
    taps = random.random((24, 8, 3, 3), dtype=np.float32)
    result = np.empty((2, 24, 14, 14), np.float32)
    kernel(data, taps, result)

    bordered = np.pad(data, [(0, 0), (0, 0), (1, 1), (1, 1)])
    patches = np.lib.stride_tricks.sliding_window_view(bordered, (3, 3), axis=(2, 3))
    np.testing.assert_allclose(result, np.einsum("ncyxij,fcij->nfyx", patches, taps), rtol=1e-5)
