"""Multiply matrices of any shape element by element, then save the kernel and load it again."""

import tempfile

import numpy as np

import tenloom
from tenloom import te

shape = te.var("rows"), te.var("columns")
image, mask = te.placeholder(shape, name="image"), te.placeholder(shape, name="mask")
masked = te.compute(shape, lambda y, x: image[y, x] * mask[y, x], name="masked")

with tempfile.TemporaryDirectory() as folder:
    tenloom.build(te.create_prim_func([image, mask, masked])).save(f"{folder}/product.tlm")
    kernel = tenloom.load(f"{folder}/product.tlm")

pixels, weights = np.random.default_rng(0).random((2, 9, 13), dtype=np.float32)
result = np.empty_like(pixels)
kernel(pixels, weights, result)
np.testing.assert_array_equal(result, pixels * weights)
