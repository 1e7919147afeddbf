"""`tir.Schedule` as its users see it: copies, mistakes, traces and intrinsics."""

import contextlib

import numpy as np
import pytest

import tenloom
from tenloom import te, tir
from tenloom.script import tir as T


def matmul(rows=8, columns=8, depth=8):
    A, B = te.placeholder((rows, depth), name="A"), te.placeholder((depth, columns), name="B")
    k = te.reduce_axis((0, depth), "k")
    C = te.compute((rows, columns), lambda i, j: te.sum(A[i, k] * B[k, j], k), "C")
    return te.create_prim_func([A, B, C])


def assert_multiplies(program, rows=8, columns=8, depth=8):
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 4, s).astype("float32") for s in [(rows, depth), (depth, columns)])
    tenloom.build(program)(a, b, c := np.full((rows, columns), np.nan, np.float32))
    np.testing.assert_array_equal(c, a @ b)


def test_no_module_that_the_caller_holds_is_changed():
    module = tenloom.IRModule({"main": matmul()})
    text, sch = module.mlir(), tir.Schedule(module)
    snapshot = sch.mod
    sch.split(sch.get_loops("C")[0], [2, 4], preserve_unit_iters=True, disable_predication=False)
    copy = sch.copy()
    copy.parallel(copy.get_loops("C")[0])
    assert module.mlir() == snapshot.mlir() == text
    assert "i_0" in sch.mod.mlir() and "parallel" not in sch.mod.mlir()
    assert "i_0 to 2 parallel" in copy.mod.mlir()


def test_a_refusal_shows_the_loop_and_leaves_no_mark():
    sch = tir.Schedule(matmul())
    k = sch.get_loops("C")[2]
    before = sch.mod.mlir(), str(sch.trace)
    with pytest.raises(tir.ScheduleError, match=r"(?s)test_schedule.py.*reduction axis.*tir.for k"):
        sch.parallel(k)
    assert (sch.mod.mlir(), str(sch.trace)) == before


MISTAKES = {
    "takes a loop, not block 'C'": lambda sch, i: sch.split(sch.get_block("C"), [2, 4]),
    "takes a loop, not a list": lambda sch, i: sch.fuse([i]),
    "must be a list, not 4": lambda sch, i: sch.split(i, 4),
    "takes a size or None, not 2.5": lambda sch, i: sch.split(i, [None, 2.5]),
    "may not be positive": lambda sch, i: sch.split(i, [None, 0]),
    "missing a required argument": lambda sch, i: sch.split(i),
    "unexpected keyword argument 'place'": lambda sch, i: sch.compute_at("C", i, place=0),
    "no block is called 'D'": lambda sch, i: sch.compute_inline("D"),
    "not in this schedule": lambda sch, i: tir.Schedule(matmul()).parallel(i),
    "has no read buffer 'Z'": lambda sch, i: sch.cache_read("C", "Z", "local"),
    "function of 2 indices": lambda sch, i: sch.transform_layout("C", "A", lambda i: i),
    "expected an integer": lambda sch, i: sch.transform_layout("C", "A", lambda i, j: "ji"),
    "an annotation is a number": lambda sch, i: sch.annotate(i, "key", object()),
    "no intrinsic is called": lambda sch, i: sch.tensorize(i, "missing"),
    "no kernel 'other'": lambda sch, i: sch.work_on("other"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistaken_call_is_a_schedule_error(message):
    sch = tir.Schedule(matmul())
    with pytest.raises(tir.ScheduleError, match=message):
        MISTAKES[message](sch, sch.get_loops("C")[0])


def test_several_kernels_in_one_schedule():
    module = tenloom.IRModule({"small": matmul(4), "large": matmul(16)})
    sch = tir.Schedule(module)
    with pytest.raises(tir.ScheduleError, match="work_on"):
        sch.get_block("C")
    sch.parallel(sch.get_loops(sch.get_block("C", func_name="large"))[0])
    sch.work_on("small")
    sch.unroll(sch.get_loops("C")[0])
    assert "unrolled" in sch.mod["small"].mlir() and "parallel" in sch.mod["large"].mlir()
    assert sch.copy().mod.mlir() == sch.mod.mlir()


def test_a_trace_replays_from_python_and_from_mlir():
    n = te.var("n")
    sch = tir.Schedule(func := matmul(rows=n))
    _, *rest = sch.get_loops("C")
    panel = sch.cache_read(block="C", read_buffer_index=1, storage_scope="local")
    sch.transform_layout(panel, ("write", 0), lambda k, j: (j // 4, k, j % 4))
    sch.loop_partition(sch.get_loops("C")[0], [n // 4 * 4])
    sch.annotate(rest[0], "note", [1.5, "text", True])
    exec(str(sch.trace), names := {"tir": tir})
    names["apply_trace"](again := tir.Schedule(func))
    assert again.mod.mlir() == sch.mod.mlir()
    assert_multiplies(tenloom.IRModule({"main": func}).mlir() + sch.trace.mlir(), rows=7)


def test_the_default_schedule_has_a_trace_that_replays():
    from tenloom.lowering.auto_schedule import auto_schedule

    auto_schedule(sch := tir.Schedule(matmul(50, 70, 30)))
    assert "vectorize" in str(sch.trace)
    assert sch.copy().mod.mlir() == sch.mod.mlir()


def test_the_layout_of_a_parameter_changes_the_signature():
    sch = tir.Schedule(matmul(2, 3, 4))
    sch.transform_layout("C", "B", lambda k, j: (j, k))
    a, b = np.arange(8, dtype="float32").reshape(2, 4), np.arange(12, dtype="float32").reshape(3, 4)
    tenloom.build(sch)(a, b, c := np.empty((2, 3), np.float32))
    np.testing.assert_array_equal(c, a @ b.T)


def test_storage_align_pads_the_lowered_buffer():
    sch = tir.Schedule(matmul())
    sch.storage_align(sch.cache_read("C", "B", "local"), 0, 0, 16, 1)
    assert "alloc_buffer((8, 17)" in tenloom.lower(sch).script()
    assert_multiplies(sch)


def test_reindex_one_of_two_loads():
    A, k = te.placeholder((5, 5), name="A"), te.reduce_axis((0, 5), "k")
    C = te.compute((5, 5), lambda i, j: te.sum(A[i, k] * A[k, j], k), "C")
    sch = tir.Schedule(te.create_prim_func([A, C]))
    with pytest.raises(tir.ScheduleError, match="must read one element"):
        sch.reindex("C", "A")
    sch.reindex("C", "A", load=1)
    assert "A[vi, vk] * A_reindex[vj, vk]" in sch.mod.script()
    tenloom.build(sch)(a := np.arange(25, dtype="float32").reshape(5, 5), c := np.empty_like(a))
    np.testing.assert_array_equal(c, a @ a)


EMPTY_STEPS = {
    "fuse": lambda sch, i, j: sch.fuse(i, j),
    "fuse and split": lambda sch, i, j: sch.split(sch.fuse(i, j), [4, None]),
    "split and fuse": lambda sch, i, j: sch.fuse(i, *sch.split(j, [None, 2])),
    "fuse and rfactor": lambda sch, i, j: sch.rfactor(sch.split(sch.fuse(i, j), [None, 2])[1], 0),
    "split": lambda sch, i, j: [sch.split(loop, [2, None]) for loop in (i, j)],
    "blockize": lambda sch, i, j: sch.blockize(j),
    "new axes": lambda sch, i, j: sch.transform_block_layout("B", lambda i, j: (j, i)),
}


@pytest.mark.parametrize("step", EMPTY_STEPS)
@pytest.mark.parametrize("shape", [(2, 0), (0, 2), (1, 0), (0, 1), (0, 0)])
def test_an_empty_reduction_still_runs_its_init(shape, step):
    A = te.placeholder(shape, "int32")
    i, j = (te.reduce_axis((0, extent)) for extent in shape)
    sch = tir.Schedule(
        te.create_prim_func([A, te.compute((), lambda: te.sum(A[i, j], [i, j], init=5), "B")])
    )
    with contextlib.suppress(tir.ScheduleError):
        EMPTY_STEPS[step](sch, *sch.get_loops("B"))
    tir.interpret(
        tenloom.lower(sch)["main"], np.zeros(shape, "int32"), total := np.zeros((), "int32")
    )
    assert total == 5


def test_a_unit_axis_that_indexes_no_output_is_not_padded():
    sch = tir.Schedule(matmul(rows=2))
    sch.transform_block_layout("C", lambda i, j, k: (i // 2, i % 2, j, k))
    with pytest.raises(tir.ScheduleError, match="does not index its output"):
        sch.pad_einsum("C", [4, 1, 1, 1])


def test_a_reordered_kernel_refuses_arguments_that_overlap():
    @T.prim_func
    def copy(A: T.Buffer((4,)), B: T.Buffer((4,))):
        for i in range(4):
            B[i] = A[i]

    sch, memory = tir.Schedule(copy), np.arange(5, dtype="float32")
    outer, inner = sch.split(*sch.get_all_loops(), [2, 2])
    tenloom.build(sch)(memory[:4], memory[1:])
    assert memory.tolist() == [0] * 5
    sch.reorder(inner, outer)
    with pytest.raises(tenloom.TenloomError, match="shares memory"):
        tenloom.build(sch)(memory[:4], memory[1:])


def test_partition_inside_a_reduction_that_may_be_empty():
    sch = tir.Schedule(matmul(depth=te.var("depth")))
    _, j, k = sch.get_loops("C")
    sch.reorder(k, j)
    with pytest.raises(tir.ScheduleError, match="decompose_reduction"):
        sch.loop_partition(j, [3])
    sch.decompose_reduction("C", k)
    sch.loop_partition(j, [3])
    assert_multiplies(sch, depth=0)


def test_zeros_may_not_meet_an_unpadded_float():
    A, scale = te.placeholder((6,), name="A"), te.placeholder((), name="scale")
    k = te.reduce_axis((0, 6), "k")
    B = te.compute((), lambda: te.sum(A[k] * scale[()], k), "B")
    with pytest.raises(tir.ScheduleError, match="a factor lacks axis 'vk'"):
        tir.Schedule(te.create_prim_func([A, scale, B])).pad_einsum("B", [4])


@T.prim_func
def tile_desc(a: T.handle, b: T.handle, c: T.handle):
    A = T.match_buffer(a, (4, 4), offset_factor=1)
    B = T.match_buffer(b, (4, 4), offset_factor=1)
    C = T.match_buffer(c, (4, 4), offset_factor=1)
    with T.block("root"):
        T.reads(C[0:4, 0:4], A[0:4, 0:4], B[0:4, 0:4])
        T.writes(C[0:4, 0:4])
        for i, j, k in T.grid(4, 4, 4):
            with T.block("update"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


@T.prim_func
def tile_impl(A: T.Buffer((4, 4)), B: T.Buffer((4, 4)), C: T.Buffer((4, 4))):
    for k, i in T.grid(4, 4):
        for j in T.vectorized(4):
            C[i, j] += A[i, k] * B[k, j]


def tiled(sch, order=(0, 1, 2)):
    parts = [sch.split(loop, [None, 4]) for loop in sch.get_loops("C")]
    sch.reorder(*(outer for outer, _ in parts), *(parts[at][1] for at in order))
    return parts[order[0]][1]


@pytest.mark.parametrize("through_block", [False, True])
def test_pad_then_tensorize(through_block):
    tir.TensorIntrin.register("tile", tile_desc, tile_impl, override=True)
    sch = tir.Schedule(matmul(6, 9, 7))
    sch.pad_einsum("C", [4, 4, 4])
    loop = tiled(sch)
    sch.tensorize(sch.blockize(loop) if through_block else loop, "tile")
    assert "T.vectorized(4)" in sch.mod.script()
    assert_multiplies(sch, 6, 9, 7)


def test_a_tile_that_indexes_otherwise_is_not_tensorized():
    tir.TensorIntrin.register("tile", tile_desc, tile_impl, override=True)
    sch = tir.Schedule(matmul())
    loop = tiled(sch, order=(1, 0, 2))
    before = sch.mod.mlir()
    with pytest.raises(tir.ScheduleError, match="otherwise than the description"):
        sch.tensorize(loop, "tile")
    assert sch.mod.mlir() == before


def test_an_implementation_must_agree_with_its_description():
    @T.prim_func
    def transposed(A: T.Buffer((4, 4)), B: T.Buffer((4, 4)), C: T.Buffer((4, 4))):
        for i, j, k in T.grid(4, 4, 4):
            C[i, j] += A[i, k] * B[j, k]

    with pytest.raises(tir.ScheduleError, match="different values in 'C'"):
        tir.TensorIntrin.register("wrong", tile_desc, transposed)
