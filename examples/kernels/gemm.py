"""A matrix product and a sum in two stages, which the default schedule runs as one."""

import numpy as np

import tenloom
from tenloom import te, tir

rows, depth, columns = 50, 70, 90
left = te.placeholder((rows, depth), name="left")
right = te.placeholder((depth, columns), name="right")
offset = te.placeholder((rows, columns), name="offset")
step = te.reduce_axis((0, depth), name="step")
product = te.compute(
    offset.shape, lambda y, x: te.sum(left[y, step] * right[step, x], axis=step), name="product"
)
shifted = te.compute(offset.shape, lambda y, x: product[y, x] + offset[y, x], name="shifted")

scheduled = tir.auto_schedule(te.create_prim_func([left, right, offset, shifted]))
tenloom.lower(scheduled).show()

random = np.random.default_rng(0)
a, b, c = (random.random(each.shape, dtype=np.float32) for each in (left, right, offset))
result = np.empty_like(c)
tenloom.build(scheduled)(a, b, c, result)
np.testing.assert_allclose(result, a @ b + c, rtol=1e-5)
