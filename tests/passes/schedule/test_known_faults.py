"""Mistakes that other tensor compilers have shipped, each with its right answer."""

import numpy as np
import pytest

import tenloom
from tenloom import te, tir
from tenloom.dialects.symbolic import Ranges, symbol
from tenloom.script import from_source
from tenloom.script import tir as T


def schedule(*tensors):
    return tir.Schedule(te.create_prim_func(tensors))


def run(program, *inputs, shape, dtype="float32"):
    tenloom.build(program)(*inputs, result := np.full(shape, 99, dtype))
    return result


def total_of(count, reducer=te.sum):
    A, k = te.placeholder((count,), "int32", "A"), te.reduce_axis((0, count), "k")
    return schedule(A, te.compute((), lambda: reducer(A[k], k), "B"))


def test_cache_write_keeps_the_guard_of_a_split():
    sch = schedule(te.compute((28,), lambda i: te.const(1.0), "A"))
    outer, _ = sch.split(*sch.get_loops("A"), [None, 16])
    sch.reverse_compute_at(sch.cache_write("A", 0, "local"), outer)
    memory = np.zeros(32, np.float32)
    tenloom.build(sch)(memory[:28])
    assert memory.tolist() == [1] * 28 + [0] * 4


def test_rfactor_keeps_the_guard_of_a_split():
    A, k = te.placeholder((128, 128), "int32", "A"), te.reduce_axis((0, 128), "k")
    sch = schedule(A, te.compute((128,), lambda i: te.sum(A[i, k], k), "B"))
    sch.rfactor(sch.split(sch.get_loops("B")[1], [13, 10])[0], 1)
    data = np.arange(128 * 128, dtype=np.int32).reshape(128, 128)
    np.testing.assert_array_equal(run(sch, data, shape=128, dtype="int32"), data.sum(1))


@pytest.mark.parametrize("around", ["loop", "block"])
def test_spare_iterations_do_not_run_init_again(around):
    sch = total_of(10)
    sch.split(sch.add_unit_loop(sch.get_loops("B")[0] if around == "loop" else "B"), [None, 20])
    assert run(sch, np.arange(10, dtype=np.int32), shape=(), dtype="int32") == 45


def test_reverse_compute_at_computes_every_output():
    A = te.placeholder((te.var("n"),), name="A")
    B = te.compute(A.shape, lambda i: A[i] + 1, "B")
    C = te.compute(A.shape, lambda i: B[i] * 2, "C")
    sch = schedule(A, te.compute(A.shape, lambda i: C[i] - 3, "D"))
    sch.reverse_compute_at("D", sch.split(*sch.get_loops("C"), [None, 8])[0])
    kernel = tenloom.build(sch)
    for length in (0, 1, 8, 13):
        kernel(data := np.arange(length, dtype=np.float32), result := np.zeros(length, np.float32))
        np.testing.assert_array_equal(result, data * 2 - 1)


def test_cache_read_serves_only_the_read_that_was_named():
    @T.prim_func
    def bounce(A: T.Buffer((8,)), Out: T.Buffer((8,))):
        Scratch = T.alloc_buffer((8,))
        for i in range(8):
            with T.block("save"):
                vi = T.axis.remap("S", [i])
                Scratch[vi] = A[vi]
        for i in range(8):
            with T.block("change"):
                vi = T.axis.remap("S", [i])
                A[vi] = Scratch[vi] + 1
        for i in range(8):
            with T.block("use"):
                vi = T.axis.remap("S", [i])
                Out[vi] = A[vi]

    sch = tir.Schedule(bounce)
    with pytest.raises(tir.ScheduleError, match="may change between them"):
        sch.cache_read("save", 0, "local", consumer_blocks=["use"])
    cache = sch.cache_read("save", 0, "local")
    assert [each.label for each in sch.get_consumers(cache)] == ["save"]
    assert run(sch, np.arange(8, dtype=np.float32), shape=8).tolist() == list(range(1, 9))


def test_a_stage_that_writes_an_argument_is_not_inlined():
    A = te.placeholder((4,), name="A")
    B = te.compute((4,), lambda i: A[i] + 1, "B")
    sch = schedule(A, B, te.compute((4,), lambda i: B[i] * 2, "C"))
    for step in (lambda: sch.compute_inline("B"), lambda: sch.reverse_compute_inline("C")):
        with pytest.raises(tir.ScheduleError, match="the caller sees buffer 'B'"):
            step()


def test_a_block_with_an_init_is_not_inlined():
    A, k = te.placeholder((4, 4), name="A"), te.reduce_axis((0, 4), "k")
    B = te.compute((4,), lambda i: te.sum(A[i, k], k), "B")
    with pytest.raises(tir.ScheduleError, match="is a reduction"):
        schedule(A, te.compute((4,), lambda i: B[i] * 2, "C")).compute_inline("B")


def test_a_vectorized_sum_counts_every_lane():
    sch = total_of(128)
    sch.vectorize(*sch.get_loops("B"))
    assert run(sch, np.ones(128, np.int32), shape=(), dtype="int32") == 128


def test_a_reduction_by_subtraction_is_not_factored():
    sch = total_of(12, te.comm_reducer(lambda total, x: total - x, lambda t: te.const(0, t)))
    outer, inner = sch.split(*sch.get_loops("B"), [3, 4])
    for step in (lambda: sch.rfactor(outer, 0), lambda: sch.vectorize(inner)):
        with pytest.raises(tir.ScheduleError):
            step()
    assert run(sch, np.arange(12, dtype=np.int32), shape=(), dtype="int32") == -66


def test_one_parallel_loop_inside_another():
    sch = schedule(te.compute((40, 50), lambda i, j: i * 50 + j, "A"))
    for loop in sch.get_loops("A"):
        sch.parallel(loop)
    assert run(sch, shape=(40, 50), dtype="int64").ravel().tolist() == list(range(2000))


def test_the_range_of_a_remainder_is_never_empty():
    low, high = Ranges(sizes=True).interval((symbol("n") * 320 + 255) % 256)
    assert low <= 63 and high >= 255


def test_lanes_of_a_remainder_wrap():
    A = te.placeholder((64,), name="A")
    sch = schedule(A, te.compute((16, 5), lambda x, lane: A[(4 * x + lane) % 64], "B"))
    sch.vectorize(sch.get_loops("B")[1])
    assert run(sch, np.arange(64, dtype=np.float32), shape=(16, 5))[15].tolist() == [
        60,
        61,
        62,
        63,
        0,
    ]


def test_a_comparison_with_a_scalar_that_may_be_negative():
    r = te.var("r")
    sch = schedule(r, te.compute((4,), lambda x: 8 * x + r < 16))
    assert run(sch, -1, shape=4, dtype="bool").tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "function", [lambda x: x * 0.0, lambda x: x - x, lambda x: te.max(x - x, 0)]
)
def test_nan_survives(function):
    A = te.placeholder((19,), name="A")
    func = te.create_prim_func([A, te.compute((19,), lambda i: function(A[i]))])
    data = np.resize(np.array([np.inf, -np.inf, np.nan], np.float32), 19)
    assert np.isnan(run(tir.auto_schedule(func), data, shape=19)).all()


def test_the_two_zeros_stay_distinct():
    A = te.placeholder((), name="A")
    sch = schedule(A, te.compute((2,), lambda i: te.Select(i == 0, A[()] / 0.0, A[()] / -0.0)))
    assert run(sch, np.ones((), np.float32), shape=2).tolist() == [np.inf, -np.inf]


def test_a_chain_of_bounds_is_not_exponential():
    ranges = Ranges().with_range("x0", 0, 1)
    for index in range(1, 64):
        ranges = ranges.with_range(f"x{index}", -symbol(f"x{index - 1}"), symbol(f"x{index - 1}"))
    assert ranges.interval(symbol("x63")) == (-1, 1)
    assert ranges.proves(symbol("x0") - symbol("x63"))
    assert not ranges.proves(symbol("x63"))


ROW_SUMS = """
@T.prim_func
def main(A: T.Buffer((4, 3), "int32"), B: T.Buffer((4,), "int32")):
    for i in {loop}(4):
        for j in range(3):
            with T.block("sum"):
                vi, vj = T.axis.opaque(4, i), T.axis.reduce(3, j)
                with T.init():
                    B[{at}] = 0
                B[{at}] += A[vi, vj]
"""
ROWS = np.arange(12, dtype=np.int32).reshape(4, 3)


def results_on_rows(func):
    outputs = np.ones((2, 4), np.int32)
    tir.interpret(func, ROWS, outputs[0])
    tenloom.build(func)(ROWS, outputs[1])
    return outputs.tolist()


def test_a_loop_that_restarts_a_reduction_is_no_part_of_its_sum():
    sch = tir.Schedule(from_source(ROW_SUMS.format(loop="range", at=0)))
    with pytest.raises(tir.ScheduleError, match="as a vector"):
        sch.vectorize(sch.get_loops("sum")[0])
    marked = from_source(ROW_SUMS.format(loop="T.vectorized", at=0))
    assert results_on_rows(marked) == [[ROWS[-1].sum(), 1, 1, 1]] * 2


def test_init_runs_for_each_value_of_an_opaque_axis_wherever_its_loop_stands():
    sch = tir.Schedule(from_source(ROW_SUMS.format(loop="range", at="vi")))
    i, j = sch.get_loops("sum")
    sch.reorder(j, i)
    assert results_on_rows(sch.mod["main"]) == [ROWS.sum(1).tolist()] * 2


FOLD = """
@T.prim_func
def main(A: T.Buffer((4, 3), "int32"), B: T.Buffer((4,), "int32")):
    S = T.alloc_buffer((4,), "int32")
    for i, j, repeat in T.grid(4, 3, {repeats}):
        with T.block("fold"):
            vi, vj = T.axis.spatial(4, i), T.axis.reduce(3, {term})
            with T.init():
                S[vi] = 0
            S[vi] = S[vi]{scale} + A[vi, vj]
    for i in range(4):
        with T.block("copy"):
            vi = T.axis.spatial(4, i)
            B[vi] = S[vi]
"""


@pytest.mark.parametrize(
    ("repeats", "term", "scale", "outcome"),
    [
        (2, "j", "", "once for each iteration of loop 'repeat'"),
        (1, "2 - j", " * 2", "their order matters"),
        (1, "2 - j", "", [1, 1, 1]),
        (1, "j", " * 2", [4, 2, 1]),
    ],
)
def test_new_loops_keep_the_number_and_the_order_of_terms(repeats, term, scale, outcome):
    sch = tir.Schedule(from_source(FOLD.format(repeats=repeats, term=term, scale=scale)))
    if isinstance(outcome, str):
        with pytest.raises(tir.ScheduleError, match=outcome):
            sch.compute_at("fold", sch.get_loops("copy")[0])
    else:
        sch.compute_at("fold", sch.get_loops("copy")[0])
        assert results_on_rows(sch.mod["main"]) == [(ROWS @ outcome).tolist()] * 2


CARRIED = """
@T.prim_func
def main(A: T.Buffer((4, 3), "int32"), B: T.Buffer((4,), "int32")):
    S, count = T.alloc_buffer((4,), "int32"), T.alloc_buffer((), "int32")
    count[()] = 0
    for i in range(4):
        count[()] += 1
        with T.block("save"):
            vi = T.axis.spatial(4, i)
            S[vi] = count[()]
        for j in range(1):
            with T.block("use"):
                vi = T.axis.spatial(4, i)
                B[vi] = S[{at}]
"""


@pytest.mark.parametrize(
    "step",
    [
        lambda sch: sch.compute_inline("save"),
        lambda sch: sch.compute_at("save", sch.get_loops("use")[1]),
    ],
    ids=["compute_inline", "compute_at"],
)
def test_what_an_earlier_iteration_saved_is_not_recomputed_from_newer_inputs(step):
    with pytest.raises(tir.ScheduleError, match="as an earlier iteration left it"):
        step(tir.Schedule(from_source(CARRIED.format(at="T.max(vi - 1, 0)"))))
    step(sch := tir.Schedule(from_source(CARRIED.format(at="vi"))))
    assert results_on_rows(sch.mod["main"]) == [[1, 2, 3, 4]] * 2


def test_init_stays_inside_a_loop_that_reaches_one_element_twice():
    twice = ROW_SUMS.format(loop="range", at="vi").replace("opaque(4, i)", "spatial(4, i // 2)")
    sch = tir.Schedule(from_source(twice))
    with pytest.raises(tir.ScheduleError, match="one element more than once"):
        sch.decompose_reduction("sum", sch.get_loops("sum")[0])


def test_an_empty_sum_starts_from_zero_in_a_loop_that_its_reader_shares():
    a, k = te.placeholder((3, 0), name="a"), te.reduce_axis((0, 0))
    total = te.compute((3,), lambda i: te.sum(a[i, k], k), "total")
    sch = schedule(a, te.compute(a.shape, lambda i, j: a[i, j] * total[i], "scaled"), total)
    sch.merge(sch.get_loops("total")[1], sch.get_loops("scaled")[1])
    empty = [np.zeros((3, 0), "float32") for _ in range(2)]
    assert run(sch.mod, *empty, shape=3).tolist() == [0, 0, 0]


def test_a_second_layout_keeps_a_buffer_whose_size_has_an_unknown_sign():
    a = te.placeholder((te.var("n"), 1), name="a")
    twice = te.compute(a.shape, lambda i, j: a[i, j] * 2, "twice")
    sch = schedule(a, te.compute(a.shape, lambda i, j: twice[i, j] + 1))
    sch.transform_layout("twice", ("write", 0), lambda i, j: [i * 4 + j])
    sch.transform_layout("twice", ("write", 0), lambda i: [i])
    for rows in (3, 0):
        data = np.arange(rows, dtype="float32").reshape(rows, 1)
        np.testing.assert_array_equal(run(sch.mod, data, shape=data.shape), data * 2 + 1)


def test_prefetching_passes_over_a_loop_that_is_no_vector():
    a = te.placeholder((3, te.var("m")), name="a")
    sch = schedule(a, te.compute(a.shape, lambda i, j: a[i, j] + 1, "b"))
    rows, columns = sch.get_loops("b")
    sch.annotate(rows, "prefetch", 16)
    sch.parallel(columns)
    assert run(sch.mod, np.ones((3, 5), "float32"), shape=(3, 5)).tolist() == [[2] * 5] * 3


def test_blockize_inside_a_split_that_overshoots_a_unit_axis():
    A = te.placeholder((1, 3), name="A")
    sch = schedule(A, te.compute((3,), lambda j: A[0, j] + 1, "B"))
    sch.transform_block_layout("B", lambda j: [j // 3, j % 3])
    _, inner = sch.split(sch.get_loops("B")[0], [4, None])
    sch.blockize(inner)
    assert run(sch.mod, np.float32([[1, 2, 3]]), shape=3).tolist() == [2, 3, 4]
