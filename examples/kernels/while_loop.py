"""A stage written with the IR builder: each element is a sum whose length depends on data."""

import numpy as np

import tenloom
from tenloom import te, tir


def repeated_addition(inputs, outputs):
    """`sums[j]` is `terms[j]` added up `counts[j]` times."""
    ib = tir.ir_builder.create()
    terms, counts, sums = map(ib.buffer_ptr, [*inputs, *outputs])
    with ib.for_range(0, sums.shape[0], name="j", kind="vectorize") as j:
        sums[j] = 0.0
    with ib.for_range(0, sums.shape[0], name="j", kind="parallel") as j:
        done = ib.allocate("int32", (1,), name="done", scope="local")
        done[0] = 0
        with ib.while_loop(done[0] < counts[j]):
            sums[j] += terms[j]
            done[0] += 1
        with ib.if_scope(counts[j] < 0):
            sums[j] = float("nan")
    return ib.get()


terms, counts = te.placeholder((24,), name="terms"), te.placeholder((24,), "int32", name="counts")
sums = te.extern((24,), [terms, counts], repeated_addition, name="sums", dtype="float32")
kernel = tenloom.build(te.create_schedule(sums.op), [terms, counts, sums])

values, repeats = np.arange(24, dtype=np.float32) / 4, np.arange(-2, 22, dtype=np.int32)
result = np.empty_like(values)
kernel(values, repeats, result)
np.testing.assert_array_equal(result, np.where(repeats < 0, np.nan, values * repeats))
