"""Slide a 5 by 5 window over a square image of any size, with no padding."""

import numpy as np

import tenloom
from tenloom import te

side = te.var("side")
image, window = te.placeholder((side, side), name="image"), te.placeholder((5, 5), name="window")
down, across = te.reduce_axis((0, 5), name="down"), te.reduce_axis((0, 5), name="across")
filtered = te.compute(
    (side - 4, side - 4),
    lambda y, x: te.sum(image[y + down, x + across] * window[down, across], axis=[down, across]),
    name="filtered",
)
kernel = tenloom.build(te.create_schedule(filtered.op), [image, window, filtered])

random = np.random.default_rng(0)
pixels, weights = random.random((19, 19), dtype=np.float32), random.random((5, 5), dtype=np.float32)
result = np.empty((15, 15), np.float32)
kernel(pixels, weights, result)
patches = np.lib.stride_tricks.sliding_window_view(pixels, (5, 5))
np.testing.assert_allclose(result, np.einsum("yxij,ij->yx", patches, weights), rtol=1e-5)
