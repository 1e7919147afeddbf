"""Compiled kernels mean what their blocks and loops say."""

import numpy as np
import pytest

import tenloom
from tenloom.script import tir as T


@T.prim_func
def upper_sums(A: T.Buffer((4, 4), "int32"), B: T.Buffer((4,), "int32")):
    for i, k in T.grid(4, 4):
        with T.block("B"):
            vi, vk = T.axis.remap("SR", [i, k])
            T.where(k > i)
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]


@T.prim_func
def fused_upper_sums(A: T.Buffer((4, 4), "int32"), B: T.Buffer((4,), "int32")):
    for f in range(18):
        with T.block("B"):
            vi = T.axis.spatial(4, f // 4 % 4)
            vk = T.axis.reduce(4, f % 4)
            T.where(f < 16 and f % 4 > f // 4)
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]


@pytest.mark.parametrize("kernel", [upper_sums, fused_upper_sums])
def test_init_runs_although_the_predicate_skips_the_first_term(kernel):
    data, sums = np.arange(16, dtype=np.int32).reshape(4, 4), np.full(4, 99, np.int32)
    tenloom.build(kernel)(data, sums)
    np.testing.assert_array_equal(sums, np.triu(data, 1).sum(1))


@T.prim_func
def positive_sums(A: T.Buffer((4, 4), "int32"), B: T.Buffer((4,), "int32")):
    for i, k in T.grid(4, 4):
        if A[i, k] > 0:
            with T.block("B"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    B[vi] = 0
                B[vi] = B[vi] + A[vi, vk]


@T.prim_func
def lower_sums(A: T.Buffer((4, 4), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        for k in range(i):
            with T.block("B"):
                vi = T.axis.spatial(4, i)
                vk = T.axis.reduce(4, k)
                with T.init():
                    B[vi] = 0
                B[vi] = B[vi] + A[vi, vk]
            A[i, k] = B[i]


@pytest.mark.parametrize("kernel", [positive_sums, lower_sums])
def test_an_init_that_might_be_skipped_is_refused(kernel):
    with pytest.raises(tenloom.TenloomError, match="may be empty or start elsewhere"):
        tenloom.build(kernel)


@T.prim_func
def increment(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32")):
    for i in range(8):
        with T.block("B"):
            vi = T.axis.spatial(8, i)
            B[vi] = A[vi] + 1


@pytest.mark.parametrize("kind", ["vectorize", "parallel"])
def test_arguments_may_overlap_only_while_loops_run_in_order(kind):
    memory = np.zeros(9, np.int32)
    tenloom.build(increment)(memory[:8], memory[1:])
    assert memory.tolist() == list(range(9))
    sch = tenloom.tir.Schedule(increment)
    getattr(sch, kind)(*sch.get_loops(sch.get_block("B")))
    with pytest.raises(tenloom.TenloomError, match="shares memory"):
        tenloom.build(sch)(memory[:8], memory[1:])


@T.prim_func
def segment_sum(
    ends: T.Buffer((2,), "int32"), A: T.Buffer((4,), "int32"), B: T.Buffer((1,), "int32")
):
    for k in range(ends[0], ends[1]):
        B[0] = B[0] + A[k]


def test_a_loop_whose_bounds_are_data_stays_inside_its_buffers():
    kernel, data, total = tenloom.build(segment_sum), np.int32([1, 2, 3, 4]), np.int32([0])
    kernel(np.int32([1, 4]), data, total)
    assert total[0] == 9
    for ends in ([0, 5], [-1, 2]):
        with pytest.raises(tenloom.TenloomError, match="out of bounds for dimension 0 of 'A'"):
            kernel(np.int32(ends), data, total)


def test_scratch_too_large_to_count_is_a_failed_allocation():
    kernel = tenloom.build("""
    tir.func @main(%B: memref<i32>, n: index) {
      %T = tir.alloc : !tir.buffer<[n, n], i32>
      tir.for f to 6 {
        %x = tir.value f : i32
        tir.store %x, %T[f floordiv n, f mod n] : !tir.buffer<[n, n], i32>
      }
      %y = tir.load %T[1, 1] : !tir.buffer<[n, n], i32>
      tir.store %y, %B[] : memref<i32>
    }""")
    kernel(result := np.zeros((), "int32"), 3)
    assert result == 4
    with pytest.raises(tenloom.TenloomError, match=r"memory|alloc"):
        kernel(result, 2**32)
