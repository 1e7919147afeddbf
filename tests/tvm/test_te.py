"""Tensor expressions as TVM's tutorials write them."""

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, te, tir, topi
from tenloom.testing import assert_allclose

RANDOM = np.random.default_rng(0)


def run(schedule, tensors, *inputs, target="llvm"):
    """The outputs, which follow the inputs and have the first one's sizes where symbolic."""
    sizes = dict(zip(map(str, tensors[0].shape), inputs[0].shape, strict=True))
    outputs = [
        np.full([sizes.get(str(n), n) for n in each.shape], np.nan, each.dtype)
        for each in tensors[len(inputs) :]
    ]
    tenloom.build(schedule, tensors, target)(*inputs, *outputs)
    return outputs


def test_arithmetic_on_tensors_broadcasts():
    n = te.var("n")
    a, b = te.placeholder((n, 1, 3)), te.placeholder((2, 1))
    out = topi.elemwise_sum([a + b, 1 - a * b]) / 2.0 + n * -b
    x, y = RANDOM.random((4, 1, 3), "float32"), RANDOM.random((2, 1), "float32")
    (result,) = run(te.create_schedule(out.op), [a, b, out], x, y)
    assert_allclose(result, (x + y + 1 - x * y) / 2 - 4 * y, atol=1e-5)
    with pytest.raises(TenloomError, match="do not broadcast"):
        a + te.placeholder((2,))


def test_a_float_var_is_an_argument():
    a, bias = te.placeholder((3,)), te.var("bias", "float32")
    out = te.compute((3,), lambda i: a[i] + bias)
    s = te.create_schedule(out.op)
    s[out].vectorize(out.op.axis[0])
    (result,) = run(s, [a, bias, out], np.ones(3, "float32"), 0.5)
    assert result.tolist() == [1.5] * 3
    with pytest.raises(TenloomError, match="reads 'bias', which is not among its arguments"):
        tenloom.build(s, [a, out])


@pytest.mark.parametrize("inline", [False, True])
def test_a_moved_stage_that_is_an_argument_is_computed_whole(inline):
    a = te.placeholder((6,))
    b = te.compute((6,), lambda i: a[i] + 1, name="b")
    c = te.compute((3,), lambda i: b[2 * i] * 2, name="c")
    s = te.create_schedule(c.op)
    s[b].compute_inline() if inline else s[b].compute_at(s[c], c.op.axis[0])
    x = RANDOM.random(6, "float32")
    first, second = run(s, [a, b, c], x)
    assert_allclose(first, x + 1)
    assert_allclose(second, (x[::2] + 1) * 2)


def recurrence():
    m, n = te.var("m"), te.var("n")
    x, state = te.placeholder((m, n), name="x"), te.placeholder((m, n))
    init = te.compute((1, n), lambda _, i: x[0, i])
    half = te.compute((m, n), lambda t, i: state[t - 1, i] * 0.5, name="half")
    update = te.compute((m, n), lambda t, i: half[t, i] + x[t, i], name="update")
    return x, init, half, update, te.scan(init, update, state, inputs=[x])


@pytest.mark.parametrize("way", ["plain", "compute_at", "inline", "cuda"])
def test_scan(way):
    x, init, half, update, result = recurrence()
    s = te.create_schedule(result.op)
    outer, _ = s[update].split(update.op.axis[1], factor=4)
    if way == "compute_at":
        s[half].compute_at(s[update], outer)
    elif way != "plain":
        s[half].compute_inline()
    if way == "cuda":
        s[update].bind(outer, te.thread_axis("blockIdx.x"))
        s[init].bind(init.op.axis[1], te.thread_axis("blockIdx.x"))
    data = RANDOM.random((5, 7), "float32")
    expected = data.copy()
    for t in range(1, 5):
        expected[t] += expected[t - 1] / 2
    with tenloom.simulate_cuda():
        (found,) = run(s, [x, result], data, target="cuda" if way == "cuda" else "llvm")
    assert_allclose(found, expected, rtol=1e-6)


def test_the_steps_of_a_scan_are_not_parallel():
    _, _, _, update, result = recurrence()
    with pytest.raises(tir.ScheduleError, match="in parallel"):
        te.create_schedule(result.op)[update].parallel(update.op.axis[0])


@pytest.mark.parametrize("lead", [0, 1])
def test_a_step_reads_only_earlier_rows(lead):
    state = te.placeholder((4, 2))
    update = te.compute((4, 2), lambda t, i: state[t + lead, 1 - i])
    with pytest.raises(TenloomError, match="not made yet"):
        te.scan(te.compute((1, 2), lambda *_: 1.0), update, state)


def test_scan_of_two_states_that_read_each_other():
    x, a, b = (te.placeholder((6, 2)) for _ in range(3))
    inits = [te.compute((1, 2), lambda _, i, k=k: x[0, i] * k) for k in (1, 2)]
    updates = [
        te.compute((6, 2), lambda t, i: b[t - 1, 1 - i]),
        te.compute((6, 2), lambda t, i: a[t - 1, i] + b[t - 1, i]),
    ]
    results = te.scan(inits, updates, [a, b])
    data = RANDOM.random((6, 2), "float32")
    rows = [(data[0], data[0] * 2)]
    for _ in range(5):
        rows.append((rows[-1][1][::-1], sum(rows[-1])))
    found = run(te.create_schedule(results[0].op), [x, *results], data)
    assert_allclose(np.stack(found, 1), np.array(rows))
    with pytest.raises(TenloomError, match="an init and an update of its own"):
        te.scan([inits[0]] * 2, updates, [a, b])
    with pytest.raises(TenloomError, match="do not fit the state"):
        te.scan(inits[0], updates[0], te.placeholder((6, 3)))


@pytest.mark.parametrize("kind", ["x86", "cuda"])
def test_topi_schedules_are_the_default_ones(kind):
    a = te.placeholder((8, 64))
    out = topi.sum(a * a, axis=1)
    s = getattr(topi, kind).schedule_reduce(out)
    assert ("thread_binding" if kind == "cuda" else "vectorized") in str(tenloom.lower(s, [a, out]))
    x = RANDOM.random((8, 64), "float32")
    with tenloom.simulate_cuda():
        (found,) = run(s, [a, out], x, target="cuda" if kind == "cuda" else "llvm")
    assert_allclose(found, (x * x).sum(1), rtol=1e-5)
    with pytest.raises(tir.ScheduleError, match="is final"):
        s[out].parallel(out.op.axis[0])


def test_a_stage_between_the_inputs_and_the_update_runs_step_by_step():
    x, state = te.placeholder((4, 2)), te.placeholder((4, 2))
    earlier = te.compute((4, 2), lambda t, i: x[t - 1][i] * 2)
    update = te.compute((4, 2), lambda t, i: state[t - 1, i] + earlier[t, i])
    result = te.scan(te.compute((1, 2), lambda *_: 0.0), update, state, inputs=[x])
    data = RANDOM.random((4, 2), "float32")
    (found,) = run(te.create_schedule(result.op), [x, result], data)
    assert_allclose(found, 2 * (data.cumsum(0) - data), atol=1e-5)
    with pytest.raises(TenloomError, match="has 2 dimensions, not 1"):
        te.compute((4,), lambda t: x[t] + 1)
