"""TE schedules, against NumPy."""

import numpy as np
import pytest

import tenloom
from tenloom import te, tir

RANDOM = np.random.default_rng(0)


def run(s, args, *inputs, shape):
    tenloom.build(s, args)(*inputs, result := np.full(shape, np.nan, np.float32))
    return result


def whole_numbers(*shape):
    return RANDOM.integers(-4, 5, shape).astype(np.float32)


def chain(size):
    A = te.placeholder((size, size), name="A")
    B = te.compute(A.shape, lambda i, j: A[i, j] + 1)
    C = te.compute(A.shape, lambda i, j: B[i, j] * 2)
    return A, B, C, te.compute(A.shape, lambda i, j: C[i, j] - B[i, j])


@pytest.mark.parametrize("symbolic", [False, True])
def test_a_product_with_caches_at_two_levels(symbolic):
    m, n, depth = [te.var(name) for name in "mnl"] if symbolic else (37, 45, 21)
    A, B = te.placeholder((m, depth), name="A"), te.placeholder((depth, n), name="B")
    k = te.reduce_axis((0, depth), "k")
    C = te.compute((m, n), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), "C")
    s = te.create_schedule(C.op)
    panel = s.cache_read(B, "shared", [C])
    row = s.cache_read(panel, "local", [C])
    tile = s.cache_write(C, "local")
    io, jo, _, ji = s[C].tile(*C.op.axis, 4, 8)
    s[C].vectorize(ji)
    s[C].parallel(tiles := s[C].fuse(io, jo))
    ko, ki = s[tile].split(s[tile].op.reduce_axis[0], factor=4)
    s[tile].compute_at(s[C], tiles)
    s[tile].reorder(ko, ki, *s[tile].op.axis)
    s[panel].compute_at(s[tile], ko)
    s[row].compute_at(s[tile], ki)
    s[tile].unroll(ki)
    s[tile].vectorize(s[tile].op.axis[1])

    text = str(tenloom.lower(s, [A, B, C], simple_mode=True))
    assert text.count("alloc_buffer((4, 8)") == 2 and "alloc_buffer((1, 8)" in text
    a, b = whole_numbers(37, 21), whole_numbers(21, 45)
    np.testing.assert_array_equal(run(s, [A, B, C], a, b, shape=(37, 45)), a @ b)


def test_one_cache_for_two_readers_and_an_inlined_stage():
    A, B, C, D = chain(9)
    s = te.create_schedule(D.op)
    cache = s.cache_read(B, "local", [C, D])
    outer, _ = s[D].split(D.op.axis[0], nparts=2)
    s[cache].compute_at(s[D], outer)
    s[C].compute_inline()
    s[B].compute_inline()
    assert str(tenloom.lower(s, [A, D])).count("alloc_buffer") == 1
    np.testing.assert_array_equal(run(s, [A, D], a := whole_numbers(9, 9), shape=(9, 9)), a + 1)


@pytest.mark.parametrize("part", [0, 1])
@pytest.mark.parametrize("factor_axis", [0, 1])
def test_rfactor(part, factor_axis):
    A = te.placeholder((te.var("n"), te.var("m")), name="A")
    k = te.reduce_axis((0, A.shape[1]), "k")
    B = te.compute(A.shape[:1], lambda i: te.sum(A[i, k], axis=k), "B")
    s = te.create_schedule(B.op)
    partial = s.rfactor(B, s[B].split(k, factor=4)[part], factor_axis)
    s[partial].parallel(s[partial].op.axis[factor_axis])
    s[B].split(s[B].op.reduce_axis[0], factor=2)
    np.testing.assert_array_equal(run(s, [A, B], a := whole_numbers(5, 11), shape=5), a.sum(1))


def test_refusals_come_at_once_where_they_can():
    A, B, C, D = chain(8)
    s = te.create_schedule(D.op)
    i, j = D.op.axis
    s[D].split(i, factor=2)
    for message, request in {
        "'i' is not a loop of stage": lambda: s[D].parallel(i),
        "'j' is not a loop of stage": lambda: s[C].vectorize(j),
        "the caller sees": s[D].compute_inline,
        "is an input": s[A].compute_inline,
        "not all of its consumers": lambda: s[B].compute_at(s[C], C.op.axis[0]),
        "either factor or nparts": lambda: s[D].split(j),
        "not a stage of this schedule": lambda: s[te.placeholder((1,))],
    }.items():
        with pytest.raises(tir.ScheduleError, match=message):
            request()
    np.testing.assert_array_equal(run(s, [A, D], a := whole_numbers(8, 8), shape=(8, 8)), a + 1)
