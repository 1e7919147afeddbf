"""The smallest kernel: copy a matrix, and look at its loops and its LLVM IR."""

import numpy as np

import tenloom
from tenloom import te

source = te.placeholder((12, 7), name="source")
duplicate = te.compute(source.shape, lambda row, column: source[row, column], name="duplicate")
schedule = te.create_schedule(duplicate.op)

print(tenloom.lower(schedule, [source, duplicate], simple_mode=True))
kernel = tenloom.build(schedule, [source, duplicate], name="copy_matrix")
print(f"{len(kernel.get_source().splitlines())} lines of LLVM IR")

data = np.random.default_rng(0).random((12, 7), dtype=np.float32)
result = np.empty_like(data)
kernel(data, result)
np.testing.assert_array_equal(result, data)
