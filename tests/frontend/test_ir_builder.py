"""Kernels written with the IR builder."""

import numpy as np
import pytest

import tenloom
from tenloom import te, tir


def test_extern_with_two_outputs_between_computed_stages():
    def running_extremes(inputs, outputs):
        ib = tir.ir_builder.create()
        x, low, high = map(ib.buffer_ptr, [*inputs, *outputs])
        # A loop may have the name of a size.
        with ib.for_range(0, x.shape[0] * 3, name="n") as at:
            with ib.if_scope(at == 0):
                low[at], high[at] = x[at], x[at]
            with ib.else_scope():
                value = ib.let("value", x[at])
                low[at], high[at] = te.min(low[at - 1], value), te.max(high[at - 1], value)
        return ib.get()

    A = te.placeholder((te.var("n"), 3), "int32", "A")
    B = te.compute(A.shape, lambda i, j: A[i, j] * 2)
    low, high = te.extern([A.shape, A.shape], [B], running_extremes)
    spread = te.compute(A.shape, lambda i, j: high[i, j] - low[i, j])
    data = np.random.default_rng(0).integers(-50, 50, (5, 3), dtype=np.int32)
    tenloom.build(te.create_prim_func([A, spread]))(data, result := np.empty_like(data))
    flat = data.ravel() * 2
    np.testing.assert_array_equal(
        result.ravel(), np.maximum.accumulate(flat) - np.minimum.accumulate(flat)
    )


def test_lanes_that_share_a_counter_run_in_order():
    out = tir.decl_buffer((8,), "int32")
    ib = tir.ir_builder.create()
    counter, result = ib.allocate("int32", (1,), name="i", scope="local"), ib.buffer_ptr(out)
    counter[0] = 0
    with ib.for_range(0, 8, kind="vectorize") as j:
        with ib.while_loop(counter[0] < j * j):
            counter[0] += 2
        result[j] = counter[0]
    tenloom.build(tir.PrimFunc([out], ib.get()))(squares := np.empty(8, np.int32))
    assert squares.tolist() == [0, 2, 4, 10, 16, 26, 36, 50]


def test_one_builder_emits_the_statements_of_another():
    out, outer, inner = tir.decl_buffer((3, 2), "int64"), *(tir.ir_builder.create() for _ in "ab")
    with outer.for_range(1, 3) as i:
        with inner.for_range(0, 2) as j:
            inner.buffer_ptr(out)[i, j] = i * 10 + j
        outer.emit(inner.get())
    tir.interpret(tir.PrimFunc([out], outer.get()), result := np.zeros((3, 2), np.int64))
    assert result.tolist() == [[0, 0], [10, 11], [20, 21]]


def test_mistakes():
    ib, buffer = tir.ir_builder.create(), tir.decl_buffer((4,))
    with pytest.raises(tenloom.TenloomError, match="straight after its if"), ib.else_scope():
        pass
    with pytest.raises(tenloom.TenloomError, match="after the last"), ib.for_range(0, 4):
        ib.get()
    ib.buffer_ptr(buffer)[0] = 1.0
    with pytest.raises(tenloom.TenloomError, match="no parameter"):
        tir.PrimFunc([], ib.get())
    with pytest.raises(tenloom.TenloomError, match=r"get\(\)"):
        te.extern((4,), [buffer], lambda inputs, outputs: None)
