"""Steps that TVM's users expect a schedule to accept, each run against NumPy."""

import numpy as np
import pytest

import tenloom
from tenloom import te, tir
from tenloom.ir import structural_equal
from tenloom.testing import assert_allclose

X = np.random.default_rng(0).integers(-5, 5, (10, 12)).astype("float32")
A = te.placeholder(X.shape, name="A")
B = te.compute(X.shape, lambda i, j: A[i, j] + 1, name="B")


def start(*outputs):
    return tir.Schedule(te.create_prim_func([A, *outputs]))


def check(sch, expected):
    out = np.full(expected.shape, np.nan, "float32")
    tenloom.build(sch.copy(), check_bounds=True)(X, out)  # A copy replays the trace.
    assert_allclose(out, expected)


@pytest.mark.parametrize(
    ("shape", "indices", "expected"),
    [
        ((7, 11), lambda i, j: (i + 2, j), lambda b: b[2:9, :11]),
        ((10, 3, 4), lambda i, j, k: (9 - i, j * 4 + k), lambda b: b[::-1].reshape(10, 3, 4)),
        ((120,), lambda f: (f // 12, f % 12), np.ravel),
        ((10,), lambda i: (i, 5), lambda b: b[:, 5]),
    ],
)
def test_inlining_a_consumer_that_crops_or_regroups(shape, indices, expected):
    sch = start(te.compute(shape, lambda *i: B[indices(*i)] * 2, name="C"))
    sch.reverse_compute_inline("C")
    assert len(sch.get_blocks()) == 1
    check(sch, expected(X + 1) * 2)


@pytest.mark.parametrize("indices", [lambda i, j: (i // 2, j), lambda i, j: (i, j * 2)])
def test_a_consumer_that_repeats_or_skips_is_not_inlined(indices):
    sch = start(te.compute((4, 4), lambda i, j: B[indices(i, j)], name="C"))
    with pytest.raises(tir.ScheduleError, match="elements once"):
        sch.reverse_compute_inline("C")


def test_inlining_a_consumer_under_a_shared_loop():
    sch = start(te.compute(X.shape, lambda i, j: B[i, j] * 2, name="C"))
    sch.compute_at("B", sch.get_loops("C")[0])
    sch.reverse_compute_inline("C")
    check(sch, (X + 1) * 2)


@pytest.mark.parametrize("size", [2, 4])
def test_caching_and_moving_a_block_of_tiles(size):
    k = te.reduce_axis((0, 12), "k")
    sch = start(te.compute((10, 10), lambda i, j: te.sum(A[i, k] * A[j, k], k), name="C"))
    outer, inner = zip(*(sch.split(it, [None, size]) for it in sch.get_loops("C")), strict=True)
    sch.reorder(*outer, *inner)
    tiles = sch.blockize(inner[0])
    sch.reverse_compute_at(sch.cache_write(tiles, 0, "local"), outer[1])
    assert f"alloc_buffer(({size}, {size})" in str(tenloom.lower(sch))
    check(sch, X @ X.T)


def test_computing_tiles_at_a_consumer():
    sch = start(te.compute((8, 12), lambda i, j: B[i, j] + B[i + 2, j], name="C"))
    tiles = sch.blockize(sch.split(sch.get_loops("B")[0], [None, 4])[1])
    sch.compute_at(tiles, sch.get_loops("C")[0])
    check(sch, X[:8] + X[2:] + 2)


def test_index_chooses_the_place():
    D = te.compute(X.shape, lambda i, j: A[i, j] * 3, name="D")
    sch = start(te.compute(X.shape, lambda i, j: B[i, j] - D[i, j], name="C"))
    rows = sch.get_loops("C")[0]
    sch.compute_at("B", rows)
    with pytest.raises(tir.ScheduleError, match="index must be from 0 to 1, not 2"):
        sch.compute_at("D", rows, index=2)
    sch.compute_at("D", rows, index=-2)
    assert [block.name_hint for block in sch.get_child_blocks("root")] == ["D", "B", "C"]
    assert sch.get_output_blocks(sch.get_block("root")) == [sch.get_block("C")]
    check(sch, 1 - 2 * X)


def test_pad_value_fills_the_gaps_of_an_output():
    sch = start(B)
    mapping = tir.IndexMap.from_func(lambda i, j: (i // 4, j + 1, i % 4))
    with pytest.raises(tir.ScheduleError, match="pad_value must be a number of float32"):
        sch.transform_layout("B", "B", mapping, pad_value=lambda *_: 0)
    sch.transform_layout("B", "B", mapping, pad_value=tir.const(-7.5))
    padded = np.pad(X + 1, [(0, 2), (1, 0)], constant_values=-7.5)
    check(sch, padded.reshape(3, 4, 13).transpose(0, 2, 1))


def test_caches_in_a_layout_of_their_own():
    sch = start(B)
    with pytest.raises(tir.ScheduleError, match="two elements to one place"):
        sch.reindex_cache_read("B", 0, "local", lambda i, j: j)
    sch.reindex_cache_read("B", 0, "local", lambda i, j: (j, i))
    sch.reindex_cache_write("B", 0, "local", lambda i, j: (j // 5, i, j % 5))
    assert "alloc_buffer((3, 10, 5)" in sch.mod.script()
    check(sch, X + 1)


def test_rfactor_of_a_block_that_stores_nothing():
    sch = tir.Schedule(
        tenloom.script.from_source("""
@T.prim_func
def f(S: T.Buffer(())):
    for k in range(4):
        with T.block("S"):
            vk = T.axis.reduce(4, k)
            with T.init():
                S[()] = 0.0
""")
    )
    with pytest.raises(tir.ScheduleError, match="is not a sum"):
        sch.rfactor(*sch.get_loops("S"), 0)


def test_index_map():
    mapping = tir.IndexMap.from_func(lambda i, j: (j // 4, i, j % 4))
    assert (mapping.map_indices([3, 6]), mapping.map_shape([5, 10])) == ([1, 3, 2], [3, 5, 4])
    assert mapping.inverse([5, 8]).map_indices([1, 3, 2]) == [3, 6]
    with pytest.raises(tir.ScheduleError, match="onto a box"):
        mapping.inverse([5, 10])


def test_equality_ignores_only_what_a_schedule_adds():
    func = te.create_prim_func([A, B])
    assert structural_equal(func, func.with_attr({"tir.noalias": False, "global_symbol": "f"}))
    assert not structural_equal(func, func.with_attr("mine", 1))


def test_what_an_init_reads_is_not_computed_in_a_reduction_that_may_be_empty():
    k = te.reduce_axis((0, n := te.var("n")), "k")
    total = te.compute(X.shape, lambda i, j: te.sum(A[i, j], k, init=B[i, j]), name="C")
    sch = start(total, n)
    _, column, terms = sch.get_loops("C")
    with pytest.raises(tir.ScheduleError, match="even if loop 'k' is empty"):
        sch.compute_at("B", terms)
    sch.compute_at("B", column)
    tenloom.build(sch)(X, out := np.empty_like(X), 0)
    assert_allclose(out, X + 1)
