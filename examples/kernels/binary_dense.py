"""A dense layer on signs: topi packs 32 of them in a word, and multiplies by counting bits."""

import numpy as np

import tenloom
from tenloom import te, topi

inputs = te.placeholder((5, 96), name="inputs")
weights = te.placeholder((7, 96), name="weights")
scores = topi.nn.binary_dense(topi.nn.binarize_pack(inputs), topi.nn.binarize_pack(weights))
kernel = tenloom.build(te.create_prim_func([inputs, weights, scores]))

random = np.random.default_rng(0)
x, w = (random.standard_normal(each.shape, dtype=np.float32) for each in (inputs, weights))
result = np.empty((5, 7), np.float32)
kernel(x, w, result)
np.testing.assert_array_equal(result, np.sign(x) @ np.sign(w).T)
