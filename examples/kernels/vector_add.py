"""Add two vectors of any length, with threads for the chunks and vectors within each."""

import numpy as np

import tenloom
from tenloom import te

length = te.var("length")
left, right = (te.placeholder((length,), name=name) for name in ("left", "right"))
total = te.compute((length,), lambda i: left[i] + right[i], name="total")

schedule = te.create_schedule(total.op)
chunk, lane = schedule[total].split(total.op.axis[0], factor=16)
schedule[total].parallel(chunk)
schedule[total].vectorize(lane)
kernel = tenloom.build(schedule, [left, right, total])

for count in (0, 5, 1000):
    x, y = np.random.default_rng(count).random((2, count), dtype=np.float32)
    result = tenloom.nd.empty((count,), "float32")
    kernel(tenloom.nd.array(x), tenloom.nd.array(y), result)
    np.testing.assert_array_equal(result.numpy(), x + y)
