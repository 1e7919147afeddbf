"""A matrix product of any size, computed in tiles that need not divide it."""

import numpy as np

import tenloom
from tenloom import te

rows, depth, columns = te.var("rows"), te.var("depth"), te.var("columns")
left = te.placeholder((rows, depth), name="left")
right = te.placeholder((depth, columns), name="right")
step = te.reduce_axis((0, depth), name="step")
product = te.compute(
    (rows, columns), lambda y, x: te.sum(left[y, step] * right[step, x], axis=step), name="product"
)

schedule = te.create_schedule(product.op)
stage = schedule[product]
tile_y, tile_x, y, x = stage.tile(*stage.op.axis, x_factor=4, y_factor=16)
stage.reorder(tile_y, tile_x, step, y, x)
stage.vectorize(x)
kernel = tenloom.build(schedule, [left, right, product])

random = np.random.default_rng(0)
for m, k, n in [(32, 32, 32), (13, 7, 21), (3, 0, 2)]:
    a, b = random.random((m, k), dtype=np.float32), random.random((k, n), dtype=np.float32)
    result = np.full((m, n), np.nan, np.float32)
    kernel(a, b, result)
    np.testing.assert_allclose(result, a @ b, rtol=1e-5)
